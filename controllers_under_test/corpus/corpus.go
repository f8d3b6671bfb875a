// Package corpus lists the bugs that levelcheck must find and the controllers that must pass, each with its
// harness.Config.
package corpus

import (
	"context"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/correct"
	"github.com/levelcheck/levelcheck/controllers_under_test/mutants"
	"github.com/levelcheck/levelcheck/controllers_under_test/replicaset"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
	"github.com/levelcheck/levelcheck/harness"
)

// Bug is a mutant controller with one defect, and its fixed variant.
type Bug struct {
	// Row numbers the bugs from 1. Each bug after ReportedBugCount needs a fault or a check that no earlier one
	// needs.
	Row int
	// Name is the name of its file in package mutants.
	Name         string
	Buggy, Fixed harness.Config
	// Properties holds the names of the properties that may report the bug.
	Properties []string
	// RequiredSetting names the option that is needed to find the bug. It is empty if the defaults suffice.
	RequiredSetting string
	// Waivers names the waivers that cover this bug's class of discrepancy and must not hide it.
	Waivers []string
}

// ReportedBugCount is the number of bugs that come from public reports.
const ReportedBugCount = 37

// Controller is a correct controller, for which levelcheck must report no violation.
type Controller struct {
	Name   string
	Config harness.Config
}

// GetBug returns the bug of that name, and panics if there is none.
func GetBug(name string) Bug {
	bugs := ListBugs()
	i := slices.IndexFunc(bugs, func(b Bug) bool { return b.Name == name })
	if i < 0 {
		panic("corpus: no bug is named " + name)
	}
	return bugs[i]
}

// NewReferenceConfig returns the Config of the reference controller.
func NewReferenceConfig() harness.Config {
	return NewConfig(func(mgr ctrl.Manager) error { return widget.New(mgr).SetupWithManager(mgr) })
}

// ListCorrectControllers returns the reference controller, those of package correct, and every fixed variant.
func ListCorrectControllers() []Controller {
	controllers := []Controller{
		{"reference", NewReferenceConfig()},
		{"tutorial", NewConfig(correct.AlwaysUpdatesStatus)},
		{"cron", NewConfig(correct.CreatesPeriodicJobs)},
		{"heartbeat", NewConfig(correct.WritesHeartbeat)},
		{"replicaset", NewConfig(func(mgr ctrl.Manager) error { return replicaset.New(mgr).SetupWithManager(mgr) })},
		{"applies", NewConfig(correct.UsesServerSideApply)},
		{"patches_scalars", NewConfig(correct.PatchesScalars)},
		{"retries_on_conflict", NewConfig(correct.RetriesOnConflict)},
		{"password", NewConfig(correct.GeneratesPassword)},
		{"keeps_volumes", newDeclaringConfig(correct.KeepsVolumes, "idempotence/PersistentVolumeClaim.drift/{owner}-*")},
		{"seeds_once", newDeclaringConfig(correct.SeedsOnce, "history-independence/ConfigMap.drift/{owner}-seed", "history-independence/ConfigMap.data.color/{owner}-seed")},
		{"ignores_conflict", NewConfig(correct.IgnoresConflict)},
		{"lacks_capacity", NewConfig(correct.LacksCapacity)},
		{"scaffolded", newDeclaringConfig(correct.FollowsScaffold, "ownership/Deployment/{owner}-server")},
		{"filters_generations", NewConfig(correct.FiltersGenerations)},
		{"keeps_template", newDeclaringConfig(correct.KeepsTemplate, "history-independence/ConfigMap.data.color/{owner}-*")},
		{"migrates", NewConfig(correct.RunsMigrationJob)},
		{"rolls_config", NewConfig(correct.RollsConfig)},
		{"cleans_up", NewConfig(correct.FinalizesSecret)},
		{"reports_failed_job", NewConfig(correct.ReportsFailedJob)},
		{"records_outages", NewConfig(correct.RecordsOutages)},
		{"uses_external_secret", NewConfig(correct.UsesExternalSecret)},
		{"reports_errors", NewConfig(correct.ReportsErrors)},
	}
	for _, b := range ListBugs() {
		controllers = append(controllers, Controller{b.Name, b.Fixed})
	}
	return controllers
}

// getScheme returns one scheme for all Configs, because every worker process builds the whole corpus.
var getScheme = sync.OnceValue(v1.NewScheme)

// NewConfig returns a Config with the four required fields for a Widget controller.
func NewConfig(setup func(ctrl.Manager) error) harness.Config {
	return harness.Config{Scheme: getScheme(), CRDs: []string{GetTestdataPath("crds")}, Samples: []string{GetTestdataPath("samples")}, Setup: setup}
}

// newDeclaringConfig is NewConfig for a controller whose intended behavior causes the findings with these IDs.
func newDeclaringConfig(setup func(ctrl.Manager) error, ids ...string) harness.Config {
	cfg := NewConfig(setup)
	cfg.Ignore = ids
	return cfg
}

// GetTestdataPath returns the absolute path of elements in the module's testdata directory.
func GetTestdataPath(elements ...string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "testdata", filepath.Join(elements...))
}

// variantConfigFunc returns the Config of either variant of a mutant.
type variantConfigFunc func(mutants.Variant) harness.Config

func useManager(setup func(ctrl.Manager, mutants.Variant) error) variantConfigFunc {
	return func(v mutants.Variant) harness.Config {
		return NewConfig(func(mgr ctrl.Manager) error { return setup(mgr, v) })
	}
}

func useClientGo(replicas int, run func(context.Context, *rest.Config, mutants.Variant) error) variantConfigFunc {
	return func(v mutants.Variant) harness.Config {
		cfg := NewConfig(nil)
		cfg.Operators = []harness.Operator{{Replicas: replicas, Run: func(ctx context.Context, c *rest.Config) error { return run(ctx, c, v) }}}
		return cfg
	}
}

// declare returns a modifier that declares the findings with these IDs as intended.
func declare(ids ...string) func(*harness.Config) {
	return func(cfg *harness.Config) { cfg.Ignore = append(cfg.Ignore, ids...) }
}

func (newConfig variantConfigFunc) with(modify func(*harness.Config)) variantConfigFunc {
	return func(v mutants.Variant) harness.Config {
		cfg := newConfig(v)
		modify(&cfg)
		return cfg
	}
}
