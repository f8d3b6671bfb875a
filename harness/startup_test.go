package harness_test

import (
	"context"
	"errors"
	"flag"
	"slices"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
	"github.com/levelcheck/levelcheck/harness"
	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/internal/manifest"
)

func TestMainFunctionDefinesKubeconfigFlag(t *testing.T) {
	t.Parallel()
	c := newWidgetConfig(setUpWidgets)
	c.Goal, c.Operators = checkAllLabeled, []harness.Operator{{Name: "labeler", Run: func(ctx context.Context, _ *rest.Config) error {
		path := flag.String("kubeconfig", "", "")
		flag.Parse()
		config, err := clientcmd.BuildConfigFromFlags("", *path)
		if err != nil {
			return err
		}
		return newLabeler(false)(ctx, config)
	}}}
	checkFewSchedules(t, c)
}

// wasKubeconfigFlagFree is true if this package could have defined the flag in an init function.
var wasKubeconfigFlagFree = flag.Lookup("kubeconfig") == nil

func TestInitFunctionCanDefineKubeconfigFlag(t *testing.T) { assert.True(t, wasKubeconfigFlagFree) }

func TestControllersMaySkipNameValidation(t *testing.T) {
	assertPasses(t, func(mgr ctrl.Manager) error {
		second := widget.NewBuilder(mgr).WithOptions(controller.Options{SkipNameValidation: new(true)})
		return errors.Join(setUpWidgets(mgr), second.Complete(reconcile.Func(func(context.Context, ctrl.Request) (ctrl.Result, error) { return ctrl.Result{}, nil })))
	})
}

type clusterRequest struct {
	cluster string
	object  types.NamespacedName
}

func TestReconcilesAreIdentified(t *testing.T) {
	withLogger := func(newLogger func(ctrl.Manager) logr.Logger) func(ctrl.Manager) error {
		return func(mgr ctrl.Manager) error {
			return widget.NewBuilder(mgr).WithLogConstructor(func(*ctrl.Request) logr.Logger { return newLogger(mgr) }).Complete(widget.New(mgr))
		}
	}
	for name, setup := range map[string]func(ctrl.Manager) error{
		"own logger":     withLogger(func(ctrl.Manager) logr.Logger { return logr.Discard() }),
		"verbose logger": withLogger(func(mgr ctrl.Manager) logr.Logger { return mgr.GetLogger().V(1) }),
		"custom request": func(mgr ctrl.Manager) error {
			toRequests := handler.TypedEnqueueRequestsFromMapFunc(func(_ context.Context, o client.Object) []clusterRequest {
				return []clusterRequest{{"local", client.ObjectKeyFromObject(o)}}
			})
			return builder.TypedControllerManagedBy[clusterRequest](mgr).Named("widget").Watches(&v1.Widget{}, toRequests).
				Complete(reconcile.TypedFunc[clusterRequest](func(ctx context.Context, request clusterRequest) (ctrl.Result, error) {
					return widget.New(mgr).Reconcile(ctx, ctrl.Request{NamespacedName: request.object})
				}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newWidgetConfig(setup)
			c.Properties = newReachabilityProperties(func(steps []history.Step) bool {
				return slices.ContainsFunc(steps, func(s history.Step) bool {
					return s.Call.IsWrite() && s.Call.Reconcile != nil && s.Call.Reconcile.Controller == "widget" && s.Call.Reconcile.Subject.Name == "a"
				})
			})
			assert.Equal(t, "reachability", findFirstFinding(t, c).Property)
		})
	}
}

func TestSampleOfRuntimeCRD(t *testing.T) {
	crds, err := new(manifest.Reader).ReadCRDs([]string{resolvePackagePath("../testdata/crds")})
	require.NoError(t, err)
	newConfig := func(setup func(ctrl.Manager) error) harness.Config {
		c := newWidgetConfig(func(mgr ctrl.Manager) error {
			for _, crd := range crds {
				if err := client.IgnoreAlreadyExists(mgr.GetClient().Create(context.Background(), crd.DeepCopy())); err != nil {
					return err
				}
			}
			return setup(mgr)
		})
		require.NoError(t, apiextensionsv1.AddToScheme(c.Scheme))
		c.CRDs, c.Goal = nil, checkAllObserved
		return c
	}
	t.Parallel()
	t.Run("a correct controller passes", func(t *testing.T) { checkFewSchedules(t, newConfig(setUpWidgets)) })
	t.Run("its fields are edited", func(t *testing.T) {
		finding := findFirstFinding(t, newConfig(newHookSetup(func(_ context.Context, _ *widget.Reconciler, w *v1.Widget) error {
			if w.Generation > 1 && w.Spec.Color != "red" {
				panic("edited")
			}
			return nil
		})))
		assert.Contains(t, finding.Message, "edited")
	})
}
