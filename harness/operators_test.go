package harness_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness"
	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/properties"
)

// needsLabel exempts the ConfigMaps that exist before any operator starts.
func needsLabel(o *corev1.ConfigMap) bool {
	return o.Labels["seen"] == "" && o.Namespace == metav1.NamespaceDefault && o.Name != "kube-root-ca.crt"
}

// newLabeler returns a plain client-go operator that labels every ConfigMap. If edgeTriggered is true, it
// skips those in the initial list.
func newLabeler(edgeTriggered bool) func(context.Context, *rest.Config) error {
	return func(ctx context.Context, config *rest.Config) error {
		ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM)
		defer stop()
		clientset, err := kubernetes.NewForConfig(config)
		if err != nil {
			return err
		}
		queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[toolscache.ObjectName]())
		defer queue.ShutDown()
		factory := informers.NewSharedInformerFactory(clientset, 0)
		configMaps := factory.Core().V1().ConfigMaps()
		enqueue := func(o any) { queue.Add(toolscache.MetaObjectToName(o.(*corev1.ConfigMap))) }
		_, err = configMaps.Informer().AddEventHandler(toolscache.ResourceEventHandlerDetailedFuncs{
			AddFunc: func(o any, initial bool) {
				if !initial || !edgeTriggered {
					enqueue(o)
				}
			},
			UpdateFunc: func(_, o any) { enqueue(o) },
		})
		if err != nil {
			return err
		}
		factory.Start(ctx.Done())
		factory.WaitForCacheSync(ctx.Done())

		label := func(name toolscache.ObjectName) error {
			o, err := configMaps.Lister().ConfigMaps(name.Namespace).Get(name.Name)
			if err != nil || !needsLabel(o) {
				return err
			}
			o = o.DeepCopy()
			metav1.SetMetaDataLabel(&o.ObjectMeta, "seen", "yes")
			_, err = clientset.CoreV1().ConfigMaps(o.Namespace).Update(ctx, o, metav1.UpdateOptions{})
			return err
		}
		go func() {
			for name, done := queue.Get(); !done; name, done = queue.Get() {
				if err := label(name); client.IgnoreNotFound(err) != nil {
					utilruntime.HandleError(err)
					queue.AddRateLimited(name)
				} else {
					queue.Forget(name)
				}
				queue.Done(name)
			}
		}()
		<-ctx.Done()
		return nil
	}
}

func checkAllLabeled(ctx context.Context, r client.Reader) error {
	var configMaps corev1.ConfigMapList
	err := r.List(ctx, &configMaps, client.InNamespace("default"))
	for _, o := range configMaps.Items {
		if needsLabel(&o) {
			return fmt.Errorf("%s has no label", o.Name)
		}
	}
	return err
}

func TestPlainClientGoOperator(t *testing.T) {
	t.Parallel()
	config := func(t *testing.T, edgeTriggered bool) harness.Config {
		return harness.Config{
			Samples:   writeTempFile(t, "a.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {key: value}"),
			Operators: []harness.Operator{{Name: "labeler", Run: newLabeler(edgeTriggered)}},
			Goal:      checkAllLabeled,
		}
	}
	t.Run("correct", func(t *testing.T) { checkFewSchedules(t, config(t, false)) })
	t.Run("edge-triggered", func(t *testing.T) {
		f := findFirstFinding(t, config(t, true))
		assert.Equal(t, "convergence/goal/perturbed", f.ID)
		assert.Len(t, f.Schedule.Faults, 1)
	})
}

// newReachabilityProperties returns a property that fails if isReached is true for a run. A finding therefore
// proves that the search can reach that state.
func newReachabilityProperties(isReached func(steps []history.Step) bool) []properties.Property {
	return []properties.Property{{Name: "reachability", Check: func(e *properties.Evidence) []properties.Finding {
		if isReached(slices.DeleteFunc(slices.Clone(e.Run.Steps), func(s history.Step) bool { return s.Phase != history.Chaos })) {
			return []properties.Finding{{Message: "the state was reached"}}
		}
		return nil
	}}}
}

func TestSeveralOperators(t *testing.T) {
	t.Parallel()
	c := newWidgetConfig(nil)
	c.Operators = []harness.Operator{
		{Name: "widgets", Setup: func(_ context.Context, mgr ctrl.Manager) error { return setUpWidgets(mgr) }},
		{Name: "labeler", Run: newLabeler(false)},
	}
	t.Run("converge together", func(t *testing.T) {
		c := c
		c.Goal = func(ctx context.Context, r client.Reader) error {
			return errors.Join(checkAllObserved(ctx, r), checkAllLabeled(ctx, r))
		}
		checkFewSchedules(t, c)
	})
	for _, crashing := range []string{"widgets", "labeler"} {
		t.Run(crashing+" crashes independently", func(t *testing.T) {
			c := c
			c.Faults = []faults.Kind{faults.Restart}
			c.Properties = newReachabilityProperties(func(steps []history.Step) bool {
				// Each start of an operator opens one watch of ConfigMaps.
				starts := map[bool]int{}
				for _, s := range steps {
					if s.Call != nil && s.Call.Verb == "watch" && s.Call.Key.Kind == "ConfigMap" {
						starts[s.Actor.Name == crashing]++
					}
				}
				return starts[true] > 1 && starts[false] == 1
			})
			assert.Equal(t, "reachability", findFirstFinding(t, c).Property)
		})
	}
}

func TestLeaderElection(t *testing.T) {
	t.Parallel()
	c := newWidgetConfig(setUpWidgets)
	c.Options = func() ctrl.Options {
		return ctrl.Options{LeaderElection: true, LeaderElectionID: "widgets.example.com"}
	}
	t.Run("passes", func(t *testing.T) {
		c := c
		c.Goal = checkAllObserved
		checkFewSchedules(t, c)
	})
	t.Run("the other replica takes over", func(t *testing.T) {
		c := c
		c.Faults = []faults.Kind{faults.Failover}
		c.Properties = newReachabilityProperties(func(steps []history.Step) bool {
			writers := map[int]bool{}
			for _, s := range steps {
				if s.Actor.Role == history.Operator && len(s.Changes) > 0 && !history.IsEventOrLease(s.Changes[0].Key) {
					writers[s.Actor.Replica] = true
				}
			}
			return writers[1] && writers[2]
		})
		assert.Equal(t, "reachability", findFirstFinding(t, c).Property)
	})
}

// As in client-go's example, this operator exits when it loses the lease or is stopped.
func TestPlainClientGoLeaderElection(t *testing.T) {
	for name, exit := range map[string]func(){
		"log.Fatal":  func() { log.Fatal("lost the lease") },
		"os.Exit(0)": func() { os.Exit(0) },
		"os.Exit(1)": func() { os.Exit(1) },
	} {
		t.Run(name, func(t *testing.T) { checkElectedLabeler(t, exit) })
	}
}

func checkElectedLabeler(t *testing.T, onStoppedLeading func()) {
	t.Parallel()
	runElected := func(ctx context.Context, config *rest.Config) error {
		identity := resourcelock.ResourceLockConfig{Identity: string(uuid.NewUUID())}
		lock, err := resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, "default", "labeler", identity, config, 10*time.Second)
		if err != nil {
			return err
		}
		leaderelection.RunOrDie(ctx, leaderelection.LeaderElectionConfig{
			Lock: lock, LeaseDuration: time.Minute, RenewDeadline: 30 * time.Second, RetryPeriod: 10 * time.Second,
			Callbacks: leaderelection.LeaderCallbacks{
				OnStartedLeading: func(ctx context.Context) { utilruntime.HandleError(newLabeler(false)(ctx, config)) },
				OnStoppedLeading: onStoppedLeading,
			},
		})
		return nil
	}
	c := newWidgetConfig(setUpWidgets)
	c.Operators, c.Goal = []harness.Operator{{Name: "labeler", Run: runElected, Replicas: 2}}, checkAllLabeled
	c.Faults = []faults.Kind{faults.Failover, faults.Restart}
	checkFewSchedules(t, c)
}

func TestOperatorCreatesCRD(t *testing.T) {
	t.Parallel()
	newGadget := func() *unstructured.Unstructured {
		return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "example.com/v1", "kind": "Gadget"}}
	}
	install := func(ctx context.Context, c client.Client) bool {
		err := c.Create(ctx, &apiextensionsv1.CustomResourceDefinition{
			ObjectMeta: metav1.ObjectMeta{Name: "gadgets.example.com"},
			Spec: apiextensionsv1.CustomResourceDefinitionSpec{
				Group: "example.com", Scope: apiextensionsv1.NamespaceScoped,
				Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: "Gadget", Plural: "gadgets"},
				Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
					Name: "v1", Served: true, Storage: true,
					Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object"}},
				}},
			},
		})
		return err == nil || apierrors.IsAlreadyExists(err)
	}
	c := newWidgetConfig(func(mgr ctrl.Manager) error {
		r := widget.New(mgr)
		return errors.Join(
			mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
				_ = wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) { return install(ctx, r), nil })
				return nil
			})),
			widget.NewBuilder(mgr).Owns(newGadget()).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
				child := newGadget()
				child.SetNamespace(w.Namespace)
				child.SetName(w.Name)
				return r.EnsureChild(ctx, w, child)
			})))
	})
	utilruntime.Must(apiextensionsv1.AddToScheme(c.Scheme))
	c.Goal = newWidgetCheck(func(ctx context.Context, r client.Reader, w *v1.Widget) error {
		return r.Get(ctx, client.ObjectKeyFromObject(w), newGadget())
	})
	checkFewSchedules(t, c)
}

func TestGoalAndInvariants(t *testing.T) {
	t.Parallel()
	// checkHasChildren holds at quiescence, but not between a user's write and the operator's.
	checkHasChildren := newWidgetCheck(func(ctx context.Context, r client.Reader, w *v1.Widget) (err error) {
		for i := range w.Spec.Replicas {
			err = errors.Join(err, r.Get(ctx, client.ObjectKey{Namespace: w.Namespace, Name: widget.NewChildMeta(w, i).Name}, &corev1.ConfigMap{}))
		}
		return err
	})
	t.Run("both hold", func(t *testing.T) {
		c := newWidgetConfig(setUpWidgets)
		c.Goal = checkHasChildren
		c.Invariants = append(c.Invariants, newWidgetCheck(func(_ context.Context, _ client.Reader, w *v1.Widget) error {
			if w.Status.ObservedGeneration > w.Generation {
				return errors.New("the status is ahead of the spec")
			}
			return nil
		}))
		checkFewSchedules(t, c)
	})
	t.Run("an invariant is checked in every state", func(t *testing.T) {
		c := newWidgetConfig(setUpWidgets)
		c.Invariants = append(c.Invariants, checkHasChildren)
		f := findFirstFinding(t, c)
		assert.Equal(t, "invariant", f.Property)
		assert.Contains(t, f.Message, "not found")
	})
	t.Run("a goal that is never met", func(t *testing.T) {
		c := newWidgetConfig(func(mgr ctrl.Manager) error {
			r := widget.New(mgr)
			return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(r.ReportReady))
		})
		c.Goal = checkHasChildren
		assert.Equal(t, "convergence/goal", findFirstFinding(t, c).ID)
	})
	t.Run("a goal that is met after Within", func(t *testing.T) {
		c := newWidgetConfig(func(mgr ctrl.Manager) error {
			r := widget.New(mgr)
			return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
				time.Sleep(20 * time.Second)
				return r.SyncWidget(ctx, w)
			}))
		})
		c.Within = 10 * time.Second
		assert.Equal(t, "convergence/slow", findFirstFinding(t, c).ID)
	})
}
