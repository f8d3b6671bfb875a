package workload_test

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/scheme"
	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/harness/workload"
)

func printActions(actions []schedule.Action) {
	for _, action := range actions {
		fmt.Print(action.Do, " ", action.Target.Name)
		if len(action.Body) > 0 {
			fmt.Print(" ", action.Body)
		}
		fmt.Println()
	}
}

var widget = workload.Sample{Object: &unstructured.Unstructured{Object: map[string]any{
	"apiVersion": "example.com/v1", "kind": "Widget",
	"metadata": map[string]any{"namespace": "default", "name": "a"},
	"spec":     map[string]any{"replicas": int64(2)},
}}}

func ExampleFromSamples() {
	printActions(workload.FromSamples([]workload.Sample{widget}, workload.Options{}).Example(3))
	// Output:
	// create a map[spec:map[replicas:2]]
	// edit a map[spec:map[replicas:1]]
	// edit a map[spec:map[replicas:0]]
	// drift a
}

func ExampleLifecycle() {
	printActions(workload.Lifecycle([]workload.Sample{widget}, workload.Options{}).Example(1))
	// Output:
	// create a map[spec:map[replicas:2]]
	// edit a map[spec:map[replicas:5]]
	// edit a map[spec:map[replicas:2]]
	// edit a map[spec:map[replicas:0]]
	// drift a map[metadata:map[labels:<nil>]]
	// delete a
	// create a map[spec:map[replicas:2]]
}

func ExampleObjects() {
	settings := rapid.Custom(func(t *rapid.T) *corev1.ConfigMap {
		return &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "settings"},
			Data:       map[string]string{"level": rapid.SampledFrom([]string{"info", "debug"}).Draw(t, "level")},
		}
	})
	printActions(workload.Objects(scheme.Scheme, settings, workload.Options{}).Example(3))
	// Output:
	// create settings map[data:map[level:info]]
	// add-finalizer settings
	// drift settings
	// edit settings map[data:map[level:debug]]
}

func ExampleScript() {
	before := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"}}
	before.Spec.ExternalName = "a.example.com"
	after := before.DeepCopy()
	after.Spec.ExternalName = "b.example.com"
	after.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: "192.0.2.1"}}

	user := workload.For(scheme.Scheme)
	printActions(workload.Script(
		user.Create(before),
		user.Edit(before, after),
		user.EditStatus(before, after),
		user.Drift(after, "EndpointSlice"),
		user.Label(after, "team", "blue"),
		user.AddFinalizer(after),
		user.Delete(after, metav1.DeletePropagationForeground),
		user.RemoveFinalizer(after),
	).Example(0))
	// Output:
	// create web map[spec:map[externalName:a.example.com]]
	// edit web map[spec:map[externalName:b.example.com]]
	// edit-status web map[status:map[loadBalancer:map[ingress:[map[ip:192.0.2.1]]]]]
	// drift web
	// label web map[metadata:map[labels:map[team:blue]]]
	// add-finalizer web
	// delete web
	// remove-finalizer web
}
