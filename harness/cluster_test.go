package harness_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// checkChildOwner checks a controller that owns children of the kind of child, and requires expectedReplicas in the
// status of each Widget.
func checkChildOwner(t *testing.T, child client.Object, expectedReplicas int32, syncWidget func(context.Context, *widget.Reconciler, *v1.Widget) error) {
	t.Helper()
	c := newWidgetConfig(func(mgr ctrl.Manager) error {
		r := widget.New(mgr)
		return ctrl.NewControllerManagedBy(mgr).For(&v1.Widget{}).Owns(child).
			Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error { return syncWidget(ctx, r, w) }))
	})
	c.Goal = newWidgetCheck(func(_ context.Context, _ client.Reader, w *v1.Widget) error {
		if w.Status.Replicas != expectedReplicas {
			return fmt.Errorf("status.replicas of %s is %d; expected %d", w.Name, w.Status.Replicas, expectedReplicas)
		}
		return nil
	})
	checkFewSchedules(t, c)
}

func TestOwnerOfACronJob(t *testing.T) {
	// The first schedule starts its Jobs in every run, the second only with long timeouts, and the third in the longest runs.
	for _, schedule := range []string{"* * * * *", "@hourly", "0 */3 * * *"} {
		t.Run(schedule, func(t *testing.T) {
			checkChildOwner(t, &batchv1.CronJob{}, 0, func(ctx context.Context, r *widget.Reconciler, w *v1.Widget) error {
				cronJob := &batchv1.CronJob{ObjectMeta: widget.NewChildMeta(w, "backup")}
				if err := r.EnsureChild(ctx, w, cronJob, func() {
					cronJob.Spec.Schedule, cronJob.Spec.Suspend = schedule, new(w.Spec.Color == "blue")
					if cronJob.CreationTimestamp.IsZero() {
						cronJob.Spec.JobTemplate.Spec = widget.NewJob(w, "backup").Spec
					}
				}); err != nil {
					return err
				}
				return r.UpdateStatus(ctx, w, func() {
					w.Status.ObservedGeneration, w.Status.Replicas, w.Status.Heartbeat = w.Generation, int32(len(cronJob.Status.Active)), cronJob.Status.LastSuccessfulTime
				})
			})
		})
	}
}

func TestOwnerOfADaemonSet(t *testing.T) {
	checkChildOwner(t, &appsv1.DaemonSet{}, 3, func(ctx context.Context, r *widget.Reconciler, w *v1.Widget) error {
		set, desired := &appsv1.DaemonSet{ObjectMeta: widget.NewChildMeta(w, "agent")}, widget.NewDeployment(w).Spec
		if err := r.EnsureChild(ctx, w, set, func() {
			if set.CreationTimestamp.IsZero() {
				set.Spec.Selector, set.Spec.Template = desired.Selector, desired.Template
			}
			set.Spec.Template.Annotations = map[string]string{"color": w.Spec.Color}
		}); err != nil {
			return err
		}
		return r.UpdateStatus(ctx, w, func() { w.Status.ObservedGeneration, w.Status.Replicas = w.Generation, set.Status.NumberReady })
	})
}

// syncServiceOwner runs a Deployment behind a load balancer, and reports its address and the number of ready endpoints.
func syncServiceOwner(ctx context.Context, r *widget.Reconciler, w *v1.Widget) error {
	deployment, desired := widget.NewDeployment(w), widget.NewDeployment(w).Spec
	service := &corev1.Service{ObjectMeta: widget.NewChildMeta(w, "web")}
	var endpointSlices discoveryv1.EndpointSliceList
	if err := errors.Join(
		r.EnsureChild(ctx, w, deployment, func() { deployment.Spec.Replicas = &w.Spec.Replicas }),
		r.EnsureChild(ctx, w, service, func() {
			service.Labels = map[string]string{"widget": w.Name}
			service.Spec.Type, service.Spec.Selector = corev1.ServiceTypeLoadBalancer, desired.Selector.MatchLabels
			if service.CreationTimestamp.IsZero() {
				service.Spec.Ports = []corev1.ServicePort{{Port: 80}}
			}
		}),
		r.List(ctx, &endpointSlices, client.InNamespace(w.Namespace), client.MatchingLabels{"widget": w.Name}),
	); err != nil {
		return err
	}
	return r.UpdateStatus(ctx, w, func() {
		w.Status.ObservedGeneration, w.Status.Replicas, w.Status.ExternalID = w.Generation, 0, ""
		for _, ingress := range service.Status.LoadBalancer.Ingress {
			w.Status.ExternalID = ingress.IP
		}
		for _, slice := range endpointSlices.Items {
			for _, endpoint := range slice.Endpoints {
				if *endpoint.Conditions.Ready {
					w.Status.Replicas++
				}
			}
		}
	})
}

func TestReaderOfEndpointSlices(t *testing.T) {
	c := newWidgetConfig(func(mgr ctrl.Manager) error {
		r := widget.New(mgr)
		return ctrl.NewControllerManagedBy(mgr).For(&v1.Widget{}).Owns(&appsv1.Deployment{}).Owns(&corev1.Service{}).
			Watches(&discoveryv1.EndpointSlice{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, slice client.Object) []ctrl.Request {
				if name := slice.GetLabels()["widget"]; name != "" {
					return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: slice.GetNamespace(), Name: name}}}
				}
				return nil
			})).
			Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error { return syncServiceOwner(ctx, r, w) }))
	})
	c.Goal = newWidgetCheck(func(_ context.Context, _ client.Reader, w *v1.Widget) error {
		if w.Status.Replicas != w.Spec.Replicas || w.Status.ExternalID == "" {
			return fmt.Errorf("%s has %d of %d endpoints, and the address %q", w.Name, w.Status.Replicas, w.Spec.Replicas, w.Status.ExternalID)
		}
		return nil
	})
	checkFewSchedules(t, c)
}

func TestFirstReadSeesTheObjectsOfANewCluster(t *testing.T) {
	c := newWidgetConfig(setUpWidgets)
	c.Invariants = append(c.Invariants, func(ctx context.Context, r client.Reader) error {
		return errors.Join(
			r.Get(ctx, client.ObjectKey{Name: "node-3"}, &corev1.Node{}),
			r.Get(ctx, client.ObjectKey{Namespace: "default", Name: "default"}, &corev1.ServiceAccount{}),
			r.Get(ctx, client.ObjectKey{Namespace: "kube-system", Name: "kube-root-ca.crt"}, &corev1.ConfigMap{}),
		)
	})
	checkFewSchedules(t, c)
}

func TestFixturesReplaceTheObjectsOfANewCluster(t *testing.T) {
	c := newWidgetConfig(setUpWidgets)
	c.Objects = []client.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "other"}},
		&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "worker"}},
		&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "kube-root-ca.crt"}, Data: map[string]string{"ca.crt": "custom"}},
	}
	c.Invariants = append(c.Invariants, func(ctx context.Context, r client.Reader) error {
		var nodes corev1.NodeList
		var rootCA corev1.ConfigMap
		if err := errors.Join(r.List(ctx, &nodes), r.Get(ctx, client.ObjectKey{Namespace: "default", Name: "kube-root-ca.crt"}, &rootCA)); err != nil {
			return err
		}
		if len(nodes.Items) != 1 || rootCA.Data["ca.crt"] != "custom" {
			return fmt.Errorf("the cluster has %d Nodes and the root CA %q; expected only the fixtures", len(nodes.Items), rootCA.Data["ca.crt"])
		}
		return nil
	})
	checkFewSchedules(t, c)
}
