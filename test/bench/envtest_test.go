//go:build linux

package bench

import (
	"context"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/internal/controlplane"
	"github.com/levelcheck/levelcheck/internal/manifest"
)

// BenchmarkPlainEnvtest is the baseline: the same workload in a plain envtest test, without properties. One API
// server serves all runs, and its startup is not measured.
func BenchmarkPlainEnvtest(b *testing.B) {
	controlplane.Require(b)
	ctrl.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	definitions, err := new(manifest.Reader).ReadCRDs([]string{crdDirectory})
	require.NoError(b, err)
	plane, err := controlplane.Start(controlplane.Options{})
	require.NoError(b, err)
	defer func() { require.NoError(b, plane.Stop()) }()
	_, err = envtest.InstallCRDs(plane.Config, envtest.CRDInstallOptions{CRDs: definitions, MaxTime: time.Minute})
	require.NoError(b, err)
	cluster := rest.CopyConfig(plane.Config)
	cluster.QPS = -1
	user, err := client.New(cluster, client.Options{Scheme: scheme})
	require.NoError(b, err)

	runOnPlainEnvtest(b, cluster, user, newStepGenerator(10, 3).Example(0)) // The first request for a kind is slow.
	for seed := 1; b.Loop(); seed++ {
		runOnPlainEnvtest(b, cluster, user, newStepGenerator(10, 3).Example(seed))
	}
	measurements["envtest"] = measurement{time: b.Elapsed() / time.Duration(b.N)}
}

func runOnPlainEnvtest(b *testing.B, cluster *rest.Config, user client.Client, steps []step) {
	ctx := b.Context()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "run-"}}
	require.NoError(b, user.Create(ctx, namespace))
	user = client.NewNamespacedClient(user, namespace.Name)
	withNamespace := func(w *v1.Widget) *v1.Widget {
		w = w.DeepCopy()
		w.Namespace = namespace.Name
		return w
	}

	stop := startManager(b, cluster, namespace.Name)
	for i, s := range steps {
		if i == len(steps)/2 {
			stop()
			stop = startManager(b, cluster, namespace.Name)
		}
		switch {
		case s.before == nil:
			require.NoError(b, user.Create(ctx, withNamespace(s.after)))
		case s.after == nil:
			require.NoError(b, user.Delete(ctx, withNamespace(s.before)))
			// envtest has no garbage collector.
			for n := range 4 {
				child := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: s.before.Name + "-" + string(rune('0'+n))}}
				require.NoError(b, client.IgnoreNotFound(user.Delete(ctx, child)))
			}
		default:
			require.NoError(b, user.Patch(ctx, withNamespace(s.after), client.MergeFrom(withNamespace(s.before))))
		}
		if i%2 == 1 {
			require.NoError(b, wait.PollUntilContextTimeout(ctx, 5*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
				return isConverged(ctx, user)
			}))
		}
	}
	stop()
}

func isConverged(ctx context.Context, user client.Client) (bool, error) {
	var widgets v1.WidgetList
	if err := user.List(ctx, &widgets); err != nil {
		return false, err
	}
	for _, w := range widgets.Items {
		if w.Status.ObservedGeneration != w.Generation {
			return false, nil
		}
	}
	return true, nil
}

func startManager(b *testing.B, cluster *rest.Config, namespace string) (stop func()) {
	mgr, err := ctrl.NewManager(cluster, ctrl.Options{
		Scheme:     scheme,
		Cache:      cache.Options{DefaultNamespaces: map[string]cache.Config{namespace: {}}},
		Metrics:    metricsserver.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: new(true)},
	})
	require.NoError(b, err)
	require.NoError(b, setUpWidget(mgr))
	ctx, cancel := context.WithCancel(b.Context())
	done := make(chan error)
	go func() { done <- mgr.Start(ctx) }()
	return func() {
		cancel()
		require.NoError(b, <-done)
	}
}
