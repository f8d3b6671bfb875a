package harness_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
	"github.com/levelcheck/levelcheck/harness"
)

// checkFewSchedules calls harness.Check with a small Config.Runs.
func checkFewSchedules(t *testing.T, c harness.Config) {
	t.Helper()
	c.Runs = 24
	harness.Check(t, c)
}

// newWidgetCheck returns a goal or invariant that calls checkWidget for every Widget that is not being
// deleted.
func newWidgetCheck(checkWidget func(context.Context, client.Reader, *v1.Widget) error) func(context.Context, client.Reader) error {
	return func(ctx context.Context, r client.Reader) error {
		var widgets v1.WidgetList
		err := r.List(ctx, &widgets)
		for _, w := range widgets.Items {
			if w.DeletionTimestamp.IsZero() {
				err = errors.Join(err, checkWidget(ctx, r, &w))
			}
		}
		return err
	}
}

var checkAllObserved = newWidgetCheck(func(_ context.Context, _ client.Reader, w *v1.Widget) error {
	if w.Status.ObservedGeneration != w.Generation {
		return errors.New(w.Name + " has a stale observedGeneration")
	}
	return nil
})

// assertPasses asserts that the controller passes all properties, and reports every generation in its status.
func assertPasses(t *testing.T, setup func(ctrl.Manager) error) {
	t.Helper()
	t.Parallel()
	c := newWidgetConfig(setup)
	c.Goal = checkAllObserved
	checkFewSchedules(t, c)
}

func TestMutexHeldAcrossRequests(t *testing.T) {
	t.Parallel()
	var mutex sync.Mutex
	c := newWidgetConfig(func(mgr ctrl.Manager) error {
		r := widget.New(mgr)
		return widget.NewBuilder(mgr).WithOptions(controller.Options{MaxConcurrentReconciles: 4}).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
			mutex.Lock()
			defer mutex.Unlock()
			return r.SyncWidget(ctx, w)
		}))
	})
	// These Widgets exist at the first start, so that the workers contend for the mutex.
	for _, name := range []string{"x", "y", "z"} {
		w := &v1.Widget{Spec: v1.WidgetSpec{Replicas: 1, Color: "red"}}
		w.Name = name
		c.Objects = append(c.Objects, w)
	}
	c.Goal = checkAllObserved
	checkFewSchedules(t, c)
}

func TestMetadataOnlyWatch(t *testing.T) {
	assertPasses(t, func(mgr ctrl.Manager) error {
		// An event without its kind is dropped, so drift would not be repaired.
		hasKind := predicate.NewPredicateFuncs(func(child client.Object) bool {
			return child.GetObjectKind().GroupVersionKind() == corev1.SchemeGroupVersion.WithKind("ConfigMap")
		})
		return ctrl.NewControllerManagedBy(mgr).For(&v1.Widget{}).
			Owns(&corev1.ConfigMap{}, builder.OnlyMetadata, builder.WithPredicates(hasKind)).Complete(widget.NewUncached(mgr))
	})
}

func TestMetricsRegisteredInSetup(t *testing.T) {
	assertPasses(t, func(mgr ctrl.Manager) error {
		reconciles := prometheus.NewCounter(prometheus.CounterOpts{Name: "reconciles_total"})
		metrics.Registry.MustRegister(reconciles)
		starts := promauto.NewCounter(prometheus.CounterOpts{Name: "starts_total"})
		starts.Inc()
		return newCallbackSetup(reconciles.Inc)(mgr)
	})
}

func TestLeakedGoroutines(t *testing.T) {
	assertPasses(t, newCallbackSetup(func() {
		go func() { <-make(chan int) }()
		go time.Sleep(1000 * time.Hour)
	}))
}

func TestWaitForever(t *testing.T) {
	assertPasses(t, func(mgr ctrl.Manager) error {
		go wait.Forever(func() { _ = mgr.GetAPIReader().List(context.Background(), &corev1.SecretList{}) }, time.Minute)
		go wait.Until(func() {}, 10*time.Second, wait.NeverStop)
		return setUpWidgets(mgr)
	})
}

func TestRetryLoopThatIgnoresItsContext(t *testing.T) {
	assertPasses(t, newHookSetup(func(ctx context.Context, r *widget.Reconciler, w *v1.Widget) error {
		for client.IgnoreNotFound(r.Delete(ctx, &corev1.Secret{ObjectMeta: widget.NewChildMeta(w, "stale")})) != nil {
			continue
		}
		return nil
	}))
}

func TestCustomEventBroadcaster(t *testing.T) {
	t.Parallel()
	c := newWidgetConfig(func(mgr ctrl.Manager) error {
		clientset, err := kubernetes.NewForConfig(mgr.GetConfig())
		if err != nil {
			return err
		}
		broadcaster := record.NewBroadcaster()
		broadcaster.StartStructuredLogging(0)
		broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: clientset.CoreV1().Events("")})
		recorder := broadcaster.NewRecorder(mgr.GetScheme(), corev1.EventSource{Component: "widgets"})
		return newHookSetup(func(_ context.Context, _ *widget.Reconciler, w *v1.Widget) error {
			recorder.Event(w, corev1.EventTypeNormal, "Synced", "synced the children")
			mgr.GetEventRecorder("widgets").Eventf(w, nil, corev1.EventTypeNormal, "Synced", "Sync", "synced the children")
			return nil
		})(mgr)
	})
	t.Run("passes", func(t *testing.T) { checkFewSchedules(t, c) })
	t.Run("its events arrive", func(t *testing.T) {
		c := c
		c.Invariants = append(c.Invariants, func(ctx context.Context, r client.Reader) error {
			var events corev1.EventList
			err := r.List(ctx, &events)
			for _, event := range events.Items {
				if event.Source.Component == "widgets" {
					return errors.New("there is an event")
				}
			}
			return err
		})
		require.Equal(t, "there is an event", findFirstFinding(t, c).Message)
	})
}

// findFirstFinding searches with a Config that must fail, and returns the shrunk finding.
func findFirstFinding(t *testing.T, c harness.Config) harness.Finding {
	t.Helper()
	findings := harness.New(t, c).Search(harness.Search{Seed: 1, Shrink: true}).Findings
	require.NotEmpty(t, findings)
	return findings[0]
}

func newSelfSignedCertificate() (*x509.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{NotBefore: time.Now(), NotAfter: time.Now().AddDate(1, 0, 0), IsCA: true, BasicConstraintsValid: true}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(der)
}

func TestCertificatesAreValidOnTheSimulatedClock(t *testing.T) {
	realClockCertificate, err := newSelfSignedCertificate()
	require.NoError(t, err)
	assertPasses(t, func(mgr ctrl.Manager) error {
		setupCertificate, err := newSelfSignedCertificate()
		if err != nil {
			return err
		}
		for _, certificate := range []*x509.Certificate{realClockCertificate, setupCertificate} {
			roots := x509.NewCertPool()
			roots.AddCert(certificate)
			if _, err := certificate.Verify(x509.VerifyOptions{Roots: roots}); err != nil {
				return err
			}
		}
		return setUpWidgets(mgr)
	})
}

func TestListenersAreDisabled(t *testing.T) {
	t.Parallel()
	c := newWidgetConfig(func(mgr ctrl.Manager) error {
		return errors.Join(mgr.AddHealthzCheck("healthz", healthz.Ping), setUpWidgets(mgr))
	})
	c.Options = func() ctrl.Options {
		const address = "127.0.0.1:0"
		return ctrl.Options{Metrics: metricsserver.Options{BindAddress: address}, HealthProbeBindAddress: address, PprofBindAddress: address}
	}
	checkFewSchedules(t, c)
}

func TestRequestsToLocalHTTPServer(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(server.Close)
	httpClient := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	assertPasses(t, newHookSetup(func(context.Context, *widget.Reconciler, *v1.Widget) error {
		response, err := httpClient.Get(server.URL)
		if err != nil {
			return err
		}
		return response.Body.Close()
	}))
}

func TestCommonFileLayoutsAreRead(t *testing.T) {
	t.Parallel()
	directory := t.TempDir()
	for name, text := range map[string]string{
		"kustomization.yaml": "resources:\n- widget.yaml\n",
		"widget.yaml":        "\ufeff" + strings.ReplaceAll("---\n# A sample.\n---\n"+widgetHeader+"metadata: {name: a, namespace: team}\nspec: {replicas: 1, color: red}\n", "\n", "\r\n"),
		"fixtures.json": `{"apiVersion": "v1", "kind": "List", "items": [
			{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "key", "namespace": "team"}, "stringData": {"key": "k"}},
			{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "team", "labels": {"tier": "gold"}}}]}`,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(directory, name), []byte(text), 0o600))
	}
	c := newWidgetConfig(setUpWidgets)
	c.Samples = []string{directory}
	c.Goal = func(ctx context.Context, r client.Reader) error {
		var secret corev1.Secret
		var namespace corev1.Namespace
		err := errors.Join(r.Get(ctx, client.ObjectKey{Namespace: "team", Name: "key"}, &secret), r.Get(ctx, client.ObjectKey{Name: "team"}, &namespace))
		if err == nil && (string(secret.Data["key"]) != "k" || namespace.Labels["tier"] != "gold") {
			return errors.New("a fixture was changed")
		}
		return err
	}
	checkFewSchedules(t, c)
}
