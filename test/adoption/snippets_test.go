package adoption_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"pgregory.net/rapid"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/corpus"
	"github.com/levelcheck/levelcheck/controllers_under_test/correct"
	"github.com/levelcheck/levelcheck/controllers_under_test/mutants"
	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness"
	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/harness/workload"
	"github.com/levelcheck/levelcheck/models/builtin"
	"github.com/levelcheck/levelcheck/properties"
	"github.com/levelcheck/levelcheck/test/adoption/testdata/readme"
	"github.com/levelcheck/levelcheck/test/adoption/testdata/sites/controller"
)

// TestSnippetsAreCompiled checks that the code which the tests of this file run contains every frozen snippet.
func TestSnippetsAreCompiled(t *testing.T) {
	// Ignore indentation, and the alignment that gofmt derives from the neighboring lines.
	normalize := func(code string) string {
		var normalized strings.Builder
		for line := range strings.Lines(code) {
			normalized.WriteString("\n" + strings.Join(strings.Fields(line), " "))
		}
		return normalized.String() + "\n"
	}
	var compiled string
	for _, path := range []string{"snippets_test.go", "testdata/readme/readme.go", "testdata/sites/controller/site_controller.go", "testdata/sites/controller/chaos.go"} {
		compiled += normalize(readFile(t, path))
	}
	// The packages of the getting-started project are part of this module, so that no nested build is needed.
	const sites = levelcheck + "/test/adoption/testdata/sites/"
	relocate := strings.NewReplacer("example.com/sites/internal/", sites, "example.com/sites/", sites)

	snippets := parseBlocks(t, "test/adoption/testdata/snippets.md")
	require.Len(t, snippets, 15)
	for _, snippet := range snippets {
		fragments := []string{relocate.Replace(snippet.text)}
		if strings.HasPrefix(snippet.text, "Faults:") {
			fragments = slices.Collect(strings.Lines(snippet.text)) // Each line is an alternative value of one field.
		}
		for _, fragment := range fragments {
			if !strings.Contains(compiled, normalize(fragment)) {
				assert.Fail(t, "snippet is not compiled", fragment)
			}
		}
	}
}

var expiredToken = faults.Kind{
	Name:     "expired-token",
	Hits:     func(s faults.Site) bool { return s.Commits },
	Draw:     func(*rapid.T, faults.Site) schedule.Fault { return schedule.Fault{} },
	Inject:   func(_ schedule.Fault, w faults.World) { w.Refuse(apierrors.NewUnauthorized("the token has expired")) },
	Describe: func(f schedule.Fault) string { return "the token expires before the next " + f.At.Verb },
}

var keepsClaims = properties.Property{
	Name: "keeps-claims",
	Fix:  "Leave claims to the user.",
	Check: func(e *properties.Evidence) (findings []properties.Finding) {
		for i, step := range e.Run.Steps {
			if c := step.Call; step.Actor.Role == history.Operator && c != nil && c.Verb == "delete" && c.Key.Kind == "PersistentVolumeClaim" {
				findings = append(findings, properties.Finding{Step: i, Message: "the operator deleted " + c.Key.String()})
			}
		}
		return findings
	},
}

func TestConfigSnippets(t *testing.T) {
	scheme := v1.NewScheme()
	user := workload.For(scheme)
	small := &v1.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "a"}, Spec: v1.WidgetSpec{Color: "red", Replicas: 1}}
	large := small.DeepCopy()
	large.Spec.Replicas = 3
	widgets := harness.Operator{Setup: func(_ context.Context, mgr ctrl.Manager) error { return correct.FinalizesSecret(mgr) }}
	labeller := harness.Operator{Run: func(ctx context.Context, config *rest.Config) error {
		return mutants.EditsListersObject(ctx, config, mutants.Fixed)
	}}

	for name, cfg := range map[string]harness.Config{
		"cluster": {
			Cluster: builtin.Options{
				Capacity: 4, // further Pods stay Pending and Unschedulable
				Pod: func(pod *corev1.Pod) builtin.PodFate {
					if strings.HasSuffix(pod.Spec.Containers[0].Image, ":broken") {
						return builtin.Fail
					}
					return builtin.Default
				},
			},
			Setup: correct.RollsConfig,
		},
		"accept": {
			Accept: map[string]string{"no-excess/ConfigMap": "the duplicate is deleted within a second"},
		},
		"additional fault": {
			Faults: append(faults.Default(), faults.Rewind), // one more

			// The reference controller prunes by its cached Widget, which Rewind exposes. This one reads it uncached.
			Setup: func(mgr ctrl.Manager) error { return mutants.PrunesByOldCount(mgr, mutants.Fixed) },
		},
		"selected faults": {
			Faults: []faults.Kind{faults.Restart, faults.StaleCache}, // only these
		},
		"no faults": {
			Faults: []faults.Kind{}, // none; the pace of user actions still varies
		},
		"custom fault": {Faults: []faults.Kind{expiredToken}},
		"manager options": {
			Options: func() ctrl.Options {
				return ctrl.Options{Cache: cache.Options{DefaultNamespaces: map[string]cache.Config{"default": {}}}}
			},
		},
		"goal": {
			Goal: func(ctx context.Context, cluster client.Reader) error {
				var widgets v1.WidgetList
				err := cluster.List(ctx, &widgets)
				for _, w := range widgets.Items {
					if w.DeletionTimestamp.IsZero() && w.Status.Replicas != w.Spec.Replicas {
						return fmt.Errorf("%s has %d replicas of %d", w.Name, w.Status.Replicas, w.Spec.Replicas)
					}
				}
				return err
			},
		},
		"operators": {
			Operators: []harness.Operator{
				{Name: "widgets", Setup: func(ctx context.Context, mgr ctrl.Manager) error { return widgets.Setup(ctx, mgr) }},
				{Name: "labeller", Run: func(ctx context.Context, config *rest.Config) error { return labeller.Run(ctx, config) }},
			},
		},
		"custom property": {Properties: append(properties.Default(), keepsClaims)},
		"workload options": {
			Actions: workload.Options{
				Keep: []string{"spec.storageClass", "spec.groups.name"},
				Valid: func(old, updated *unstructured.Unstructured) bool {
					n, _, _ := unstructured.NestedInt64(updated.Object, "spec", "replicas")
					return n%2 == 1
				},
			},
		},
		"generated objects": {
			Workload: workload.Objects(scheme, rapid.Custom(func(t *rapid.T) *v1.Widget {
				return &v1.Widget{
					ObjectMeta: metav1.ObjectMeta{Namespace: "default"},
					Spec:       v1.WidgetSpec{Color: "red", Replicas: rapid.Int32Range(0, 5).Draw(t, "replicas")},
				}
			}), workload.Options{}),
		},
		"script": {
			Workload: workload.Script(
				user.Create(small),
				user.Edit(small, large),
				user.Delete(large, metav1.DeletePropagationForeground),
			),
		},
	} {
		t.Run(name, func(t *testing.T) {
			reference := config()
			cfg.Scheme, cfg.CRDs, cfg.Samples, cfg.Runs = scheme, reference.CRDs, reference.Samples, 10
			if cfg.Setup == nil && cfg.Operators == nil {
				cfg.Setup = reference.Setup
			}
			harness.Check(t, cfg)
		})
	}
}

var config = corpus.NewReferenceConfig

func FuzzChaos(f *testing.F) { harness.Fuzz(f, config()) }

// subprocessVariable is set in the subprocess that runInProject starts.
const subprocessVariable = "LEVELCHECK_TEST_SNIPPET"

// runInProject reruns the test t in internal/controller of a temporary project, because the TestChaos snippets
// use relative paths and save counterexamples. It copies each key of directories to the path that it maps to.
func runInProject(t *testing.T, directories map[string]string) (output string, err error) {
	t.Helper()
	p := newProject(t)
	for source, destination := range directories {
		require.NoError(t, os.CopyFS(filepath.Join(p.dir, destination), os.DirFS(source)))
	}
	p.dir = filepath.Join(p.dir, "internal", "controller")
	require.NoError(t, os.MkdirAll(p.dir, 0o700))
	p.env = append(p.env, subprocessVariable+"=1", "LEVELCHECK_RUNS=20")
	executable, err := os.Executable()
	require.NoError(t, err)
	return p.tryCommand(executable, "-test.v", "-test.run=^"+t.Name()+"$")
}

func TestReadmeSnippet(t *testing.T) {
	if os.Getenv(subprocessVariable) != "" {
		readme.TestChaos(t)
		return
	}
	output, err := runInProject(t, map[string]string{corpus.GetTestdataPath("crds"): "config/crd/bases", corpus.GetTestdataPath("samples"): "config/samples"})
	require.NoError(t, err, output)
	assert.Contains(t, output, "20 schedules passed")
}

// The reconciler of the getting-started page does not watch its Deployment, and the page shows this finding.
func TestGettingStartedSnippets(t *testing.T) {
	if os.Getenv(subprocessVariable) != "" {
		controller.TestChaos(t)
		return
	}
	output, err := runInProject(t, map[string]string{"testdata/sites/config": "config"})
	require.Error(t, err, output)
	assert.Regexp(t, `idempotence: .*Site default/site-sample.*readyReplicas`, output)
}
