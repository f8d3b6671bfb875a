package mutants

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// UpdatesWithInvalidLabel uses only client-go, so its reconciles are not observable. It records its name in a label
// on each update, and the name contains a space, so every update is rejected. The fixed variant uses an annotation.
func UpdatesWithInvalidLabel(ctx context.Context, config *rest.Config, v Variant) error {
	c := newClientGoController()
	c.prepareForUpdate = func(cached *corev1.ConfigMap) *corev1.ConfigMap {
		child, setMetadata := cached.DeepCopy(), metav1.SetMetaDataAnnotation
		if v == Buggy {
			setMetadata = metav1.SetMetaDataLabel
		}
		setMetadata(&child.ObjectMeta, "updated-by", "widget controller")
		return child
	}
	return c.run(ctx, config)
}
