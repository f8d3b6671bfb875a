package corpus

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/mutants"
	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness"
	"github.com/levelcheck/levelcheck/properties"
)

// ListBugs returns every bug, ordered by Row.
func ListBugs() (bugs []Bug) {
	add := func(name string, newConfig variantConfigFunc, requiredSetting string, expectedProperties ...properties.Property) {
		b := Bug{Row: len(bugs) + 1, Name: name, Buggy: newConfig(mutants.Buggy), Fixed: newConfig(mutants.Fixed), RequiredSetting: requiredSetting}
		for _, p := range expectedProperties {
			b.Properties = append(b.Properties, p.Name)
		}
		bugs = append(bugs, b)
	}
	convergence, idempotence, linearizable := properties.Convergence, properties.Idempotence, properties.LinearizableStatus
	sameEndState, independence, excess, leak := properties.SameEndState, properties.HistoryIndependence, properties.NoExcess, properties.NoLeak

	add("scales_by_difference", useManager(mutants.ScalesByDifference), "", sameEndState, excess, independence)
	add("creates_blindly", useManager(mutants.CreatesBlindly), "", convergence)
	add("counts_passes", useManager(mutants.CountsPasses), "", idempotence)
	add("remembers_children", useManager(mutants.RemembersChildren), "", idempotence, excess)
	add("creates_in_handler", useManager(mutants.CreatesInHandler), "", sameEndState, independence)
	add("fights_over_field", useManager(mutants.FightsOverField).with(addAutoscaler), "", convergence)
	add("one_step_per_wakeup", useManager(mutants.OneStepPerWakeup).with(ignoreDrift), "", idempotence, sameEndState, excess)
	add("cannot_resume", useManager(mutants.CannotResume), "", sameEndState, independence)
	add("lock_outlives_crash", enableLeaderElectionIfFixed(useManager(mutants.LockOutlivesCrash)), "", convergence, sameEndState)
	add("needs_delete_event", useManager(mutants.NeedsDeleteEvent).with(declareBuckets), "", leak)
	add("counts_from_cache", useManager(mutants.CountsFromCache), "", excess)
	add("waits_then_creates", useManager(mutants.WaitsThenCreates), "", excess)
	add("awaits_past_delete", useManager(mutants.AwaitsPastDelete), "", idempotence)
	add("expects_by_name", useManager(mutants.ExpectsByName).with(setConvergenceDeadline), "Within", convergence, idempotence)
	add("trips_on_tombstone", useManager(mutants.TripsOnTombstone), "", properties.NoPanic)
	add("restamps_condition", useManager(mutants.RestampsCondition), "", convergence)
	add("replaces_defaulted", useManager(mutants.ReplacesDefaulted), "", convergence, idempotence)
	add("patches_conditions", useManager(mutants.PatchesConditions), "", linearizable)
	add("appends_to_old_history", useManager(mutants.AppendsToOldHistory), "", linearizable, sameEndState)
	add("overlays_old_status", useManager(mutants.OverlaysOldStatus), "", linearizable, sameEndState)
	add("patches_finalizers", useManager(mutants.PatchesFinalizers), "", linearizable)
	add("stamps_unread_generation", useManager(mutants.StampsUnreadGeneration), "", properties.ObservedGeneration)
	add("finalizer_comes_late", useManager(mutants.FinalizerComesLate).with(declareBuckets), "", leak)
	add("records_id_late", useManager(mutants.RecordsIDLate).with(declareBuckets), "", leak)
	add("needs_terminating_pod", useManager(mutants.NeedsTerminatingPod), "", sameEndState)
	add("trusts_list_order", useManager(mutants.TrustsListOrder), "", sameEndState, idempotence)
	add("stores_phase_late", useManager(mutants.StoresPhaseLate).with(ignoreDrift).with(declare("idempotence/PersistentVolumeClaim.drift")), "", sameEndState, idempotence)
	add("deletes_by_name", useManager(mutants.DeletesByName).with(enableRewind), "faults.Rewind", excess, idempotence, properties.Ownership)
	add("prunes_by_old_count", useManager(mutants.PrunesByOldCount).with(enableRewind), "faults.Rewind", excess, properties.Ownership)
	add("deletion_as_update_only", useManager(mutants.DeletionAsUpdateOnly).with(declareBuckets), "", convergence, leak)
	add("readopts_orphan", useManager(mutants.ReadoptsOrphan).with(disableWaiver("readoption")), "Strict", sameEndState)
	add("filters_every_watch", useManager(mutants.FiltersEveryWatch), "", idempotence, sameEndState)
	add("edits_listers_object", useClientGo(1, mutants.EditsListersObject), "", sameEndState, idempotence)
	add("creates_to_finalize", useManager(mutants.CreatesToFinalize).with(useTenantSample).with(declare("no-leak/Secret/{owner}-backup")), "", convergence)
	add("blind_without_label", useManager(mutants.BlindWithoutLabel).with(useFilteredCache), "", convergence)
	add("acts_before_sync", useClientGo(1, mutants.ActsBeforeSync), "", excess, idempotence)
	add("outlives_lease", useClientGo(2, mutants.OutlivesLease), "", properties.LeaderOnly, excess)

	add("tallies_events", useManager(mutants.TalliesEvents), "", sameEndState, idempotence)
	add("takes_refusal_as_final", useManager(mutants.TakesRefusalAsFinal), "", idempotence)
	add("repeats_unsure_create", useManager(mutants.RepeatsUnsureCreate), "", sameEndState)
	add("gives_up_retrying", useManager(mutants.GivesUpRetrying), "", idempotence, properties.ObservedGeneration)
	add("counts_on_leftover", useManager(mutants.CountsOnLeftover).with(ignoreDrift), "", idempotence)
	add("forgets_half_done", useManager(mutants.ForgetsHalfDone).with(declare("history-independence/ConfigMap.drift", "history-independence/ConfigMap.data.color")), "", sameEndState)
	add("takes_timeout_as_final", useManager(mutants.TakesTimeoutAsFinal), "", idempotence, sameEndState)
	add("skips_observed_spec", useManager(mutants.SkipsObservedSpec).with(declare("history-independence/ConfigMap.drift")), "", properties.ObservedGeneration, sameEndState)
	add("overlaps_primaries", useManager(mutants.OverlapsPrimaries).with(addSinglePrimaryInvariant), "Invariants", properties.Invariants)
	add("edits_old_object", useManager(mutants.EditsOldObject), "", idempotence, sameEndState)
	return appendClusterBugs(appendPropertyBugs(bugs))
}

func declareBuckets(cfg *harness.Config)         { cfg.Outside = []string{mutants.Bucket} }
func setConvergenceDeadline(cfg *harness.Config) { cfg.Within = time.Minute }
func enableRewind(cfg *harness.Config)           { cfg.Faults = append(faults.Default(), faults.Rewind) }

// ignoreDrift is for the mutants whose bug shows only if they do not watch their ConfigMaps.
var ignoreDrift = declare("idempotence/ConfigMap.drift")

func disableWaiver(name string) func(*harness.Config) {
	return func(cfg *harness.Config) { cfg.Strict = []string{name} }
}

func addAutoscaler(cfg *harness.Config) {
	cfg.Operators = []harness.Operator{{Name: "autoscaler", Setup: func(_ context.Context, mgr ctrl.Manager) error { return mutants.SetUpAutoscaler(mgr) }}}
}

func useTenantSample(cfg *harness.Config) {
	cfg.Samples = []string{GetTestdataPath("tenant")}
}

func useFilteredCache(cfg *harness.Config) {
	cfg.Options = mutants.NewFilteredCacheOptions
}

func enableLeaderElectionIfFixed(newConfig variantConfigFunc) variantConfigFunc {
	return func(v mutants.Variant) harness.Config {
		cfg := newConfig(v)
		if v == mutants.Fixed {
			cfg.Options = mutants.NewLeaderElectionOptions
		}
		return cfg
	}
}

func addSinglePrimaryInvariant(cfg *harness.Config) {
	cfg.Invariants = append(cfg.Invariants, func(ctx context.Context, c client.Reader) error {
		var children corev1.ConfigMapList
		if err := c.List(ctx, &children); err != nil {
			return err
		}
		primaries := map[types.UID]string{}
		for _, child := range children.Items {
			owner := metav1.GetControllerOf(&child)
			if owner == nil || owner.APIVersion != v1.GroupVersion.String() {
				continue
			}
			if other, ok := primaries[owner.UID]; ok {
				return fmt.Errorf("both %s and %s are the primary of Widget %s", other, child.Name, owner.Name)
			}
			primaries[owner.UID] = child.Name
		}
		return nil
	})
}
