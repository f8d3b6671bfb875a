package harness_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/properties"
)

const canaryMarker = "QzCanaryVx"

var canaryOrigins = []string{"sample", "fixture", "action", "operator", "rejected", "patch", "webhook"}

// canaryGenerator generates one value for each origin. Values start differently, so that one does not mask another.
var canaryGenerator = rapid.SliceOfNDistinct(rapid.StringMatching(`[A-Z][a-z0-9"<&/+ ]{0,3}`+canaryMarker+`[a-z0-9"'\\>%é]{2,9}`),
	len(canaryOrigins), len(canaryOrigins), func(value string) byte { return value[0] })

type secretDefaulter string

func (d secretDefaulter) Default(_ context.Context, secret *corev1.Secret) error {
	secret.Data = map[string][]byte{"webhook": []byte(d)}
	return nil
}

// TestScenarioCanary puts a canary in a Secret of each origin, and leaks them all through the output that the
// subtest names.
func TestScenarioCanary(t *testing.T) {
	skipUnlessSubprocess(t)
	for seed, output := range []string{"goal", "crash", "assertion"} {
		t.Run(output, func(t *testing.T) {
			canaries, leak := map[string]string{}, "leak:"
			for i, value := range canaryGenerator.Example(seed) {
				canaries[canaryOrigins[i]] = value
				leak += fmt.Sprintf(" %s %q %s %s", value, value, url.QueryEscape(value), base64.StdEncoding.EncodeToString([]byte("ab"[:i%3]+value)))
			}
			newSecret := func(name, origin string) *corev1.Secret {
				return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}, Data: map[string][]byte{"key": []byte(canaries[origin])}}
			}
			setup := newHookSetup(func(ctx context.Context, r *widget.Reconciler, _ *v1.Widget) error {
				// Conflicts and rejections are expected.
				_ = r.Create(ctx, newSecret("operator", "operator"))
				_ = r.Create(ctx, newSecret("Invalid_Name", "rejected"))
				_ = r.Patch(ctx, newSecret("absent", ""), client.RawPatch("application/json-patch+json", fmt.Appendf(nil, `[{"op":"add","path":"/stringData/key","value":%q}]`, canaries["patch"])))
				_ = r.Create(ctx, &corev1.ConfigMap{ObjectMeta: newSecret("copy", "").ObjectMeta, Data: map[string]string{"copy": leak}})
				ctrl.LoggerFrom(ctx).Error(errors.New(leak), leak)
				switch output {
				case "crash":
					go func() { panic(leak) }()
				case "assertion":
					t.Error(leak)
				}
				return nil
			})
			cfg := newWidgetConfig(func(mgr ctrl.Manager) error {
				return errors.Join(setup(mgr), ctrl.NewWebhookManagedBy(mgr, &corev1.Secret{}).WithDefaulter(secretDefaulter(canaries["webhook"])).Complete())
			})
			cfg.Webhooks = writeTempFile(t, "webhook.yaml", strings.NewReplacer("corpus-levelcheck-test-v1-widget", "-v1-secret", "[corpus.levelcheck.test]", `[""]`, "widgets", "secrets").Replace(mutatingWebhookManifest))
			cfg.Samples = writeTempFile(t, "secret.yaml", fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: sample}, stringData: {key: %q}}", canaries["sample"]))
			cfg.Objects = []client.Object{newSecret("fixture", "fixture")}
			cfg.Workload = rapid.Just(append([]schedule.Action{{
				Do: schedule.Create, Target: schedule.Target{APIVersion: "v1", Kind: "Secret", Namespace: "default", Name: "action"},
				Body: map[string]any{"stringData": map[string]any{"key": canaries["action"]}},
			}}, newCreateSchedule().Actions...))
			cfg.Goal = newWidgetCheck(func(context.Context, client.Reader, *v1.Widget) error { return errors.New(leak) })
			harness.Check(t, cfg)
		})
	}
}

func TestCanariesAppearInNoOutput(t *testing.T) {
	t.Parallel()
	run := newGateProcess(t.TempDir(), "", "GITHUB_ACTIONS=true", "GITHUB_STEP_SUMMARY=summary.md", "LEVELCHECK_SHRINK=1ns")
	run.Test = "TestScenarioCanary"
	result := run.run(t)
	result.requireFailure(t, "convergence: ", "no-panic: panic: leak: ((secret", "through its testing.T")
	outputs := readFileTree(t, run.Dir)
	assert.Len(t, outputs, 7, "the step summary, and a saved file, a report and a copy for two findings")
	outputs["log"] = result.Output
	for name, text := range outputs {
		for offset := range 3 {
			encoded := base64.StdEncoding.EncodeToString([]byte("ab"[:offset] + canaryMarker))
			assert.Zero(t, strings.Count(text, canaryMarker)+strings.Count(text, encoded[3:12]), "%s contains a canary", name)
		}
	}
	for _, origin := range []string{"sample/key", "fixture/key", "action/key", "operator/key", "Invalid_Name/key", "absent/key", "/webhook"} {
		assert.Contains(t, result.Output, origin+"))")
	}
}

// Advisories come from runs that are not detailed, and a write that a fault rejects never reaches the server.
func TestSecretInFaultedWriteIsRedactedInAdvisory(t *testing.T) {
	t.Parallel()
	cfg := newWidgetConfig(newHookSetup(func(ctx context.Context, r *widget.Reconciler, w *v1.Widget) error {
		// Each attempt has a new prefix and suffix, so that no other write makes the marker known.
		value := fmt.Sprintf("%016x%s%d", rand.Uint64(), canaryMarker, rand.Uint64())
		secret := &corev1.Secret{ObjectMeta: widget.NewChildMeta(w, "generated"), StringData: map[string]string{"key": value}}
		return client.IgnoreAlreadyExists(r.Create(ctx, secret))
	}))
	cfg.Workload, cfg.Faults = rapid.Just(newCreateSchedule().Actions), []faults.Kind{{
		Name:     "reject-secret",
		Hits:     func(site faults.Site) bool { return site.Kind == "Secret" && site.Verb == "create" },
		Draw:     func(*rapid.T, faults.Site) schedule.Fault { return schedule.Fault{} },
		Inject:   func(_ schedule.Fault, world faults.World) { world.Refuse(apierrors.NewUnauthorized("injected")) },
		Describe: func(schedule.Fault) string { return "the create of a Secret is rejected" },
	}}
	cfg.Properties = []properties.Property{{Name: "prints-body", Check: func(e *properties.Evidence) (findings []properties.Finding) {
		for _, step := range e.Run.Steps {
			if call := step.Call; call.IsWrite() && call.Code == http.StatusUnauthorized {
				findings = append(findings, properties.Finding{Advisory: true, Message: fmt.Sprintf("%q", call.Body)})
			}
		}
		return findings
	}}}

	advisories := harness.New(t, cfg).Search(harness.Search{Seed: 1, Runs: 20}).Advisories
	require.NotEmpty(t, advisories)
	assert.Contains(t, advisories[0].Message, "((secret default/")
	assert.NotContains(t, advisories[0].Message, canaryMarker)
}

func TestSavedFileOfRenamedTestFails(t *testing.T) {
	t.Parallel()
	directory := t.TempDir()
	for path, text := range map[string]string{
		"a_test.go": "func TestScenarioGate(t *testing.T)\nfunc TestOther(t *testing.T)", gateSavedDirectory + "._a.yaml": "\x00",
		"testdata/levelcheck/TestOld/a.yaml": "", "testdata/levelcheck/TestOther/a.yaml": "",
	} {
		require.NoError(t, errors.Join(os.MkdirAll(filepath.Dir(filepath.Join(directory, path)), 0o700), os.WriteFile(filepath.Join(directory, path), []byte(text), 0o600)))
	}
	result := newGateProcess(directory, "", "LEVELCHECK_RUNS=1").run(t)
	result.requireFailure(t, "testdata/levelcheck/TestOld/a.yaml is never replayed")
	assert.Equal(t, 1, strings.Count(result.Output, "levelcheck: "), result.Output)
}
