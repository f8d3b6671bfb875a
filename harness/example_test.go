package harness_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
	"github.com/levelcheck/levelcheck/harness"
)

// exampleT replaces the argument of a test function, which an example does not have.
var exampleT *testing.T

// These four fields enable all default faults and properties.
func ExampleCheck() {
	harness.Check(exampleT, harness.Config{
		Scheme:  v1.NewScheme(),
		CRDs:    []string{"../../config/crd/bases"},
		Samples: []string{"../../config/samples"},
		Setup:   func(mgr ctrl.Manager) error { return widget.New(mgr).SetupWithManager(mgr) },
	})
}

// With leader election enabled, two replicas run, and the leader may lose its lease.
func ExampleConfig_options() {
	config := newWidgetConfig(setUpWidgets)
	config.Options = func() ctrl.Options {
		return ctrl.Options{
			LeaderElection:   true,
			LeaderElectionID: "widgets.example.com",
			Cache:            cache.Options{DefaultNamespaces: map[string]cache.Config{"default": {}}},
		}
	}
	harness.Check(exampleT, config)
}

// A goal must hold at quiescence, and an invariant in every stored state.
func ExampleConfig_goal() {
	config := newWidgetConfig(setUpWidgets)
	config.Within = time.Minute
	config.Goal = func(ctx context.Context, cluster client.Reader) error {
		var widgets v1.WidgetList
		err := cluster.List(ctx, &widgets)
		for _, w := range widgets.Items {
			if w.DeletionTimestamp.IsZero() && w.Status.Replicas != w.Spec.Replicas {
				return fmt.Errorf("%s has %d replicas of %d", w.Name, w.Status.Replicas, w.Spec.Replicas)
			}
		}
		return err
	}
	config.Invariants = append(config.Invariants, func(ctx context.Context, cluster client.Reader) error {
		return cluster.Get(ctx, client.ObjectKey{Namespace: "default", Name: "license"}, &corev1.Secret{})
	})
	config.Objects = []client.Object{&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "license"}}}
	harness.Check(exampleT, config)
}

// The webhook configurations determine when the handlers that Setup registers are called.
func ExampleConfig_webhooks() {
	config := newWidgetConfig(func(mgr ctrl.Manager) error {
		hooks := policyWebhook{mgr.GetClient()}
		if err := ctrl.NewWebhookManagedBy(mgr, &v1.Widget{}).WithDefaulter(hooks).WithValidator(hooks).Complete(); err != nil {
			return err
		}
		return widget.New(mgr).SetupWithManager(mgr)
	})
	config.Webhooks = []string{"../../deploy/webhooks.yaml"}
	harness.Check(exampleT, config)
}

// Ignore declares intended variation, and Accept lists bugs that are not fixed yet.
func ExampleConfig_knownFindings() {
	config := newWidgetConfig(setUpWidgets)
	config.Ignore = []string{"Widget.status.newest"}
	config.Accept = map[string]string{"no-leak/ConfigMap": "needs a finalizer"}
	harness.Check(exampleT, config)
}

// Each operator runs and crashes independently. An operator with Run does not need controller-runtime.
func ExampleOperator() {
	config := newWidgetConfig(setUpWidgets)
	config.Operators = []harness.Operator{{
		Name: "auditor",
		Run: func(ctx context.Context, cluster *rest.Config) error {
			clientset, err := kubernetes.NewForConfig(cluster)
			if err != nil {
				return err
			}
			factory := informers.NewSharedInformerFactory(clientset, 0)
			defer factory.Shutdown()
			factory.Core().V1().ConfigMaps().Informer() // Add handlers and workers here.
			factory.Start(ctx.Done())
			<-ctx.Done()
			return nil
		},
	}}
	harness.Check(exampleT, config)
}

// New is for a test that expects a finding, or that needs the statistics of a search.
func ExampleNew() {
	h := harness.New(exampleT, newWidgetConfig(setUpWidgets))
	for _, f := range h.Search(harness.Search{Seed: 7, Runs: 1000, Shrink: true}).Findings {
		exampleT.Logf("%s after %d schedules; reproduced: %t", f.ID, f.SchedulesUntilFailure, h.Replay(f.Schedule) != nil)
	}
}
