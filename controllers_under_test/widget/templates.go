package widget

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
)

// NewConfigMap returns an empty ConfigMap with the metadata of NewChildMeta.
func NewConfigMap[S string | int32](w *v1.Widget, suffix S) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: NewChildMeta(w, suffix)}
}

// NewVolumeClaim returns the claim for one of a Widget's replicas.
func NewVolumeClaim(w *v1.Widget, ordinal int32) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{ObjectMeta: NewChildMeta(w, ordinal), Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources: corev1.VolumeResourceRequirements{
			Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")},
		},
	}}
}

// NewPodSpec returns the spec of a Widget's Pods.
func NewPodSpec() corev1.PodSpec {
	return corev1.PodSpec{Containers: []corev1.Container{{Name: "widget", Image: "widget:1"}}}
}

// NewDeployment returns a Deployment with a Widget's replicas.
func NewDeployment(w *v1.Widget) *appsv1.Deployment {
	selector := map[string]string{"widget": w.Name}
	return &appsv1.Deployment{ObjectMeta: NewChildMeta(w, "server"), Spec: appsv1.DeploymentSpec{
		Replicas: new(w.Spec.Replicas),
		Selector: &metav1.LabelSelector{MatchLabels: selector},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: selector}, Spec: NewPodSpec()},
	}}
}

// NewJob returns a child Job of w.
func NewJob[S string | int32](w *v1.Widget, suffix S) *batchv1.Job {
	job := &batchv1.Job{ObjectMeta: NewChildMeta(w, suffix)}
	job.Spec.Template.Spec = NewPodSpec()
	job.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	return job
}

// NewApplyConfiguration returns a ConfigMap that holds the Widget's color, for server-side apply.
func NewApplyConfiguration[S string | int32](w *v1.Widget, suffix S) *corev1ac.ConfigMapApplyConfiguration {
	owner := metav1ac.OwnerReference().WithAPIVersion(v1.GroupVersion.String()).WithKind("Widget").
		WithName(w.Name).WithUID(w.UID).WithController(true).WithBlockOwnerDeletion(true)
	return corev1ac.ConfigMap(NewChildMeta(w, suffix).Name, w.Namespace).
		WithOwnerReferences(owner).WithData(map[string]string{"color": w.Spec.Color})
}
