package harness_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
	"github.com/levelcheck/levelcheck/harness"
)

// These are the secrets in a sample file, in Config.Objects and in the environment. No output may contain any
// part of them.
const (
	fileSecret        = `xyzzy"<plugh>`
	objectSecret      = "frobozz-zorkmid-and-then-enough-text-that-a-trace-would-cut-it-short-grue"
	environmentSecret = "quendor-flathead"
)

const secretSamples = `{apiVersion: v1, kind: Secret, metadata: {name: file}, stringData: {value: '` + fileSecret + `'}}
---
apiVersion: corpus.levelcheck.test/v1
kind: Widget
metadata: {name: a, annotations: {copy: '` + fileSecret + `'}}
spec: {replicas: 1, color: red}
`

// TestScenarioLeaky has two controllers that overwrite each other's conditions if the Widget has fileSecret.
// They copy all secrets into those conditions and into the log.
func TestScenarioLeaky(t *testing.T) {
	skipUnlessSubprocess(t)
	cfg := newWidgetConfig(func(mgr ctrl.Manager) error {
		r := widget.New(mgr)
		addController := func(name string) error {
			return widget.NewBuilder(mgr).Named(name).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
				var secrets corev1.SecretList
				if err := r.List(ctx, &secrets); err != nil || w.Annotations["copy"] != fileSecret {
					return err
				}
				copies := os.Getenv("VENDOR_API_TOKEN")
				for _, s := range secrets.Items {
					value := s.Data["value"]
					copies += fmt.Sprintf(" %s %q %s", value, value, base64.StdEncoding.EncodeToString(value))
					ctrl.LoggerFrom(ctx).Error(errors.New(copies), "read", "data", s.Data)
				}
				patch := client.MergeFrom(w.DeepCopy())
				if !meta.SetStatusCondition(&w.Status.Conditions, metav1.Condition{Type: name, Status: "True", Reason: "Copied", Message: copies}) {
					return nil
				}
				return r.Status().Patch(ctx, w, patch)
			}))
		}
		return errors.Join(addController("one"), addController("two"))
	})
	cfg.Samples = []string{"../samples.yaml"}
	cfg.Objects = []client.Object{&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "object"}, Data: map[string][]byte{"value": []byte(objectSecret)}}}
	harness.Check(t, cfg)
}

func TestSecretsAppearInNoOutput(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "package")
	require.NoError(t, os.Mkdir(dir, 0o700))
	samples := filepath.Join(dir, "../samples.yaml")
	r := newGateProcess(dir, "", "VENDOR_API_TOKEN="+environmentSecret, "GITHUB_ACTIONS=true", "GITHUB_STEP_SUMMARY=summary.md")
	r.Test = "TestScenarioLeaky"
	run := func(text string, expected ...string) processResult {
		require.NoError(t, os.WriteFile(samples, []byte(text), 0o600))
		result := r.run(t)
		result.requireFailure(t, expected...)
		outputs := readFileTree(t, dir)
		outputs["output"] = result.Output
		for name, text := range outputs {
			for _, value := range []string{fileSecret, objectSecret, environmentSecret} {
				fragments := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(`"<>-`, r) })
				encoded := base64.StdEncoding.EncodeToString([]byte(value))
				for _, fragment := range []string{fragments[0], fragments[len(fragments)-1], encoded[:8], fmt.Sprintf("%d,%d,%d", value[0], value[1], value[2])} {
					assert.Zero(t, strings.Count(text, fragment), "%s has %s", name, fragment)
				}
			}
		}
		return result
	}

	run(secretSamples, "linearizable-status:", "((secret default/file/value bytes))")
	files := readFileTree(t, dir)
	assert.Contains(t, files["testdata/levelcheck/TestScenarioLeaky/linearizable-status.yaml"], `copy: "((secret default/file/value))"`)
	assert.Contains(t, files["reports/TestScenarioLeaky/linearizable-status.html"], "((secret $VENDOR_API_TOKEN))")
	_, visualization, _ := strings.Cut(files["reports/TestScenarioLeaky/linearizable-status.html"], "const data = ")
	visualization, _, _ = strings.Cut(visualization, "\n")
	assert.Contains(t, visualization, "((secret default/object/value base64))")

	assert.NotContains(t, run(secretSamples, "linearizable-status:").Output, "shrunk", "the saved file replays")
	run(strings.Replace(secretSamples, "color: red", "color: '"+fileSecret+"'", 1), "the cluster rejects it", "((secret default/file/value")
}
