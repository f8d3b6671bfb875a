package harness_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	cryptorand "crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/upgrades"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
	"github.com/levelcheck/levelcheck/harness"
)

// syncRelease is the reconcile of one release of a Widget controller.
type syncRelease func(context.Context, *widget.Reconciler, *v1.Widget) error

func newReleaseConfig(sync syncRelease) harness.Config {
	return newWidgetConfig(func(mgr ctrl.Manager) error {
		r := widget.New(mgr)
		return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error { return sync(ctx, r, w) }))
	})
}

// listUpgradeIDs saves the state of previous, and returns the file's text and the findings of next on it.
func listUpgradeIDs(t *testing.T, previous, next harness.Config) (text string, ids []string) {
	t.Helper()
	previousHarness, nextHarness := harness.New(t, previous), harness.New(t, next)
	path := filepath.Join(t.TempDir(), "v1.yaml")
	previousHarness.SaveState(path)
	for _, finding := range nextHarness.Upgrade(path) {
		t.Log(finding)
		ids = append(ids, finding.ID)
	}
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data), ids
}

func ensureConfigMaps(suffixes ...string) syncRelease {
	return func(ctx context.Context, r *widget.Reconciler, w *v1.Widget) (err error) {
		for _, suffix := range suffixes {
			err = errors.Join(err, r.EnsureConfigMap(ctx, w, widget.NewConfigMap(w, suffix)))
		}
		return err
	}
}

// runIfChildExists calls onUpgrade if the Widget has the child "old", which only an earlier release creates.
func runIfChildExists(onUpgrade func(context.Context, *widget.Reconciler, *corev1.ConfigMap) error, always syncRelease) syncRelease {
	return func(ctx context.Context, r *widget.Reconciler, w *v1.Widget) error {
		if child := widget.NewConfigMap(w, "old"); r.Get(ctx, client.ObjectKeyFromObject(child), child) == nil {
			return onUpgrade(ctx, r, child)
		}
		return always(ctx, r, w)
	}
}

// createRandomChild creates one child, whose name has a suffix of suffixLength random characters.
func createRandomChild(suffixLength int) syncRelease {
	return func(ctx context.Context, r *widget.Reconciler, w *v1.Widget) error {
		if children, err := r.ListConfigMaps(ctx, w); err != nil || len(children) > 0 {
			return err
		}
		child := widget.NewConfigMap(w, rand.String(suffixLength))
		child.Data = map[string]string{"token": rand.String(suffixLength)}
		return r.Create(ctx, child)
	}
}

// ensurePod keeps one Pod with image, and replaces a Pod that has another.
func ensurePod(image string) syncRelease {
	return func(ctx context.Context, r *widget.Reconciler, w *v1.Widget) error {
		pod := &corev1.Pod{ObjectMeta: widget.NewChildMeta(w, "server"), Spec: widget.NewPodSpec()}
		pod.Spec.Containers[0].Image = image
		if err := r.EnsureChild(ctx, w, pod); err != nil || pod.Spec.Containers[0].Image == image {
			return err
		}
		return errors.Join(r.DeleteObjects(ctx, pod), errors.New("waiting for the Pod's removal"))
	}
}

func TestUpgradeFindings(t *testing.T) {
	deleteChild := func(ctx context.Context, r *widget.Reconciler, child *corev1.ConfigMap) error {
		return r.DeleteObjects(ctx, child)
	}
	returnError := func(context.Context, *widget.Reconciler, *corev1.ConfigMap) error {
		return errors.New("unknown layout")
	}
	doNothing := func(context.Context, *widget.Reconciler, *corev1.ConfigMap) error { return nil }
	raisePanic := func(context.Context, *widget.Reconciler, *corev1.ConfigMap) error { panic("unknown layout") }
	for _, testCase := range []struct {
		name           string
		previous, next syncRelease
		// expectedIDs holds prefixes.
		expectedIDs []string
	}{
		{"migrated child", ensureConfigMaps("old"), runIfChildExists(deleteChild, ensureConfigMaps("new")), nil},
		{"random name", createRandomChild(8), createRandomChild(9), nil},
		{"obsolete child", ensureConfigMaps("old", "new"), ensureConfigMaps("new"), []string{"upgrade/ConfigMap/{owner}-old"}},
		{"missing child", ensureConfigMaps("old"), runIfChildExists(doNothing, func(ctx context.Context, r *widget.Reconciler, w *v1.Widget) error {
			return ensureConfigMaps("old", "new")(ctx, r, w)
		}), []string{"upgrade/ConfigMap/{owner}-new"}},
		{"endless error", ensureConfigMaps("old"), runIfChildExists(returnError, ensureConfigMaps("new")), []string{"convergence/Widget.errors/returned"}},
		{"panic", ensureConfigMaps("old"), runIfChildExists(raisePanic, ensureConfigMaps("new")), []string{"no-panic/upgrade_test.go"}},
		{"replaced Pod", ensurePod("widget:1"), ensurePod("widget:2"), []string{"upgrade/Pod.restart/{owner}-server"}},
	} {
		t.Run(testCase.name, func(t *testing.T) {
			_, ids := listUpgradeIDs(t, newReleaseConfig(testCase.previous), newReleaseConfig(testCase.next))
			require.Len(t, ids, len(testCase.expectedIDs))
			for i, id := range ids {
				assert.True(t, strings.HasPrefix(id, testCase.expectedIDs[i]), id)
			}
		})
	}
}

func annotateTemplate(ctx context.Context, r *widget.Reconciler, w *v1.Widget, annotations map[string]string) error {
	deployment := widget.NewDeployment(w)
	return r.EnsureChild(ctx, w, deployment, func() { deployment.Spec.Template.Annotations = annotations })
}

// newCertificate returns a certificate that expires after a day. Go does not let a seed determine its key.
func newCertificate() ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), cryptorand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{NotBefore: time.Now(), NotAfter: time.Now().Add(24 * time.Hour)}
	encoded, err := x509.CreateCertificate(cryptorand.Reader, template, template, key.Public(), key)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: encoded}), err
}

// newSecretConfig returns a controller that reads the user's token, generates a certificate, and puts checksums and
// copies of them in its Pod template, along with version.
func newSecretConfig(token, version string) harness.Config {
	userSecret := &corev1.Secret{Namespace: "default", Name: "user", StringData: map[string]string{"token": token, "pin": "731"}}
	cfg := newReleaseConfig(func(ctx context.Context, r *widget.Reconciler, w *v1.Widget) (err error) {
		input, generated := &corev1.Secret{}, &corev1.Secret{ObjectMeta: widget.NewChildMeta(w, "tls")}
		if err := errors.Join(r.Get(ctx, client.ObjectKeyFromObject(userSecret), input), r.EnsureChild(ctx, w, generated, func() {
			if generated.Data == nil {
				generated.Data = map[string][]byte{"password": []byte(generatedPasswordPrefix + cryptorand.Text())}
				generated.Data["tls.crt"], err = newCertificate()
			}
		})); err != nil {
			return err
		}
		block, _ := pem.Decode(generated.Data["tls.crt"])
		if block == nil {
			return errors.Join(err, errors.New("tls.crt is not PEM"))
		}
		if certificate, err := x509.ParseCertificate(block.Bytes); err != nil || time.Now().Before(certificate.NotBefore) || time.Now().After(certificate.NotAfter) {
			return errors.Join(err, errors.New("tls.crt is not valid"))
		}
		return annotateTemplate(ctx, r, w, map[string]string{
			"tls-checksum":   fmt.Sprintf("%x", sha256.Sum256(generated.Data["tls.crt"])),
			"token-checksum": fmt.Sprintf("%x", sha256.Sum256(input.Data["token"])),
			"config":         fmt.Sprintf("requirepass %s\nurl db://u:%s@db", input.Data["token"], generated.Data["password"]),
			"header":         base64.StdEncoding.EncodeToString(append([]byte("u:"), generated.Data["password"]...)),
			"ca":             string(generated.Data["tls.crt"]),
			"version":        version,
		})
	})
	cfg.Objects = []client.Object{userSecret}
	return cfg
}

func TestUpgradeWithSecrets(t *testing.T) {
	const token = "wqzrtplmk"
	t.Run("substituted values pass", func(t *testing.T) {
		text, ids := listUpgradeIDs(t, newSecretConfig(token, "1"), newSecretConfig("another-token", "1"))
		assert.Empty(t, ids)
		assert.Contains(t, text, "((secret default/a-tls/tls.crt base64))")
		for _, value := range []string{token, generatedPasswordPrefix[:15], "u:" + generatedPasswordPrefix[:13], "-----BEGI"} {
			assert.NotContains(t, text, value)
			assert.NotContains(t, text, base64.StdEncoding.EncodeToString([]byte(value)))
		}
		assert.NotRegexp(t, `pin: "?(731|NzMx)`, text)
	})
	t.Run("a declared field passes", func(t *testing.T) {
		next := newSecretConfig(token, "2")
		next.Ignore = []string{"upgrade/Deployment.spec.template.metadata.annotations.version"}
		_, ids := listUpgradeIDs(t, newSecretConfig(token, "1"), next)
		assert.Empty(t, ids)
	})
	t.Run("another change is reported", func(t *testing.T) {
		_, ids := listUpgradeIDs(t, newSecretConfig(token, "1"), newSecretConfig(token, "2"))
		assert.Equal(t, []string{"upgrade/Deployment.restart/{owner}-server"}, ids)
	})
}

// The rotation is too far ahead for the install to await it, and near enough for the upgrade.
func TestUpgradeWaivesScheduledRestart(t *testing.T) {
	const rotationAge = 150 * time.Minute
	cfg := newWidgetConfig(func(mgr ctrl.Manager) error {
		r := widget.New(mgr)
		return widget.NewBuilder(mgr).Owns(&appsv1.Deployment{}).Complete(reconcile.AsReconciler(r.Client, objectReconciler(func(ctx context.Context, w *v1.Widget) (ctrl.Result, error) {
			remaining := max(0, time.Until(w.CreationTimestamp.Add(rotationAge)))
			return ctrl.Result{RequeueAfter: remaining}, annotateTemplate(ctx, r, w, map[string]string{"rotated": fmt.Sprint(remaining == 0)})
		})))
	})
	t.Run("default", func(t *testing.T) {
		_, ids := listUpgradeIDs(t, cfg, cfg)
		assert.Empty(t, ids)
	})
	t.Run("strict", func(t *testing.T) {
		strict := cfg
		strict.Strict = []string{"timer-driven"}
		_, ids := listUpgradeIDs(t, cfg, strict)
		assert.Equal(t, []string{"upgrade/Deployment.restart/{owner}-server"}, ids)
	})
}

type objectReconciler func(context.Context, *v1.Widget) (ctrl.Result, error)

func (r objectReconciler) Reconcile(ctx context.Context, w *v1.Widget) (ctrl.Result, error) {
	return r(ctx, w)
}

func TestUpgradeReportsRejectedSample(t *testing.T) {
	previous, next := newWidgetConfig(setUpWidgets), newWidgetConfig(setUpWidgets)
	crd, err := os.ReadFile(resolvePackagePath("../testdata/crds/corpus.levelcheck.test_widgets.yaml"))
	require.NoError(t, err)
	next.CRDs = []string{filepath.Join(t.TempDir(), "crd.yaml")}
	require.NoError(t, os.WriteFile(next.CRDs[0], []byte(strings.Replace(string(crd), "maximum: 10", "maximum: 1", 1)), 0o644))
	_, ids := listUpgradeIDs(t, previous, next)
	assert.Equal(t, []string{"upgrade/Widget.rejected"}, ids)
}

// Without conversion, pruning would turn the saved bright Lamp dark, and the operator would change its annotation.
func TestUpgradeConvertsToNewStorageVersion(t *testing.T) {
	next := newLampConfig(t, strings.NewReplacer("storage: true", "storage: false", "storage: false", "storage: true").Replace(lampCRD))
	next.Invariants = append(next.Invariants, func(ctx context.Context, r client.Reader) error {
		var lamp lampV2
		if r.Get(ctx, client.ObjectKey{Namespace: "default", Name: "a"}, &lamp) == nil && !lamp.Spec.Lit {
			return errors.New("spec.lit is false")
		}
		return nil
	})
	text, ids := listUpgradeIDs(t, newLampConfig(t, lampCRD), next)
	assert.Contains(t, text, "state: bright")
	assert.Empty(t, ids)
}

// TestScenarioUpgrade tests the release that RELEASE selects.
func TestScenarioUpgrade(t *testing.T) {
	skipUnlessSubprocess(t)
	release := map[string]upgrades.Release{"buggy": upgrades.Buggy, "fixed": upgrades.Fixed}[os.Getenv("RELEASE")]
	cfg := newWidgetConfig(func(mgr ctrl.Manager) error { return upgrades.KeepsOldTemplate(mgr, release) })
	if id := os.Getenv("ACCEPTED_ID"); id != "" {
		cfg.Accept = map[string]string{id: "known bug"}
	}
	cfg.Ignore = strings.Fields(os.Getenv("IGNORED_ID"))
	if os.Getenv("RELEASE") == "failing" {
		cfg.Goal = func(context.Context, client.Reader) error { return errors.New("never met") }
	}
	harness.Check(t, cfg)
}

func TestCheckSavesAndUpgradesStates(t *testing.T) {
	const id, save = "upgrade/ConfigMap.data.min-tls-version/{owner}-config", "LEVELCHECK_SAVE_STATE=v1.2.0"
	directory, path := t.TempDir(), filepath.Join("testdata", "levelcheck-states", "TestScenarioUpgrade", "v1.2.0.yaml")
	runScenario := func(env ...string) processResult {
		return testProcess{Test: "TestScenarioUpgrade", Dir: directory, Env: append(env, "LEVELCHECK_RUNS=1", "LEVELCHECK_WORKERS=1")}.run(t)
	}
	runScenario("LEVELCHECK_SAVE_STATE=../v1").requireFailure(t, "must be a name such as v1.2.0")
	runScenario(save, "RELEASE=failing").requireFailure(t, "was not saved", "convergence/goal")
	require.Empty(t, readFileTree(t, directory))

	first := runScenario(save)
	first.requirePass(t)
	assert.Contains(t, first.Output, "checked the upgrade from 1 saved state")
	files := readFileTree(t, directory)
	require.Contains(t, files, path)

	runScenario(save, "RELEASE=fixed").requireFailure(t, "the file exists")
	failed := runScenario("RELEASE=buggy")
	failed.requireFailure(t, "after an upgrade from v1.2.0.yaml", path, `Accept: map[string]string{"`+id)
	assert.NotContains(t, failed.Output, "LEVELCHECK_BACKEND")
	assert.Equal(t, files, readFileTree(t, directory))

	accepted := runScenario("RELEASE=buggy", "ACCEPTED_ID=upgrade/ConfigMap")
	accepted.requirePass(t)
	assert.Contains(t, accepted.Output, "matched: "+id)
	runScenario("RELEASE=buggy", "IGNORED_ID="+id).requirePass(t)

	require.NoError(t, os.WriteFile(filepath.Join(directory, path), []byte(strings.TrimSuffix(files[path], "format: 1\n")), 0o644))
	runScenario().requireFailure(t, path+" cannot be used", "may be truncated")
}

func TestFrozenStateStillUpgrades(t *testing.T) {
	path := resolvePackagePath("../testdata/frozen/state-format-1/secrets.yaml")
	findings := harness.New(t, newSecretConfig("wqzrtplmk", "2")).Upgrade(path)
	require.Len(t, findings, 1)
	assert.Contains(t, findings[0].Message, `annotations.version: "1" -> "2"`)
}
