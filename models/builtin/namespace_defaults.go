package builtin

import (
	"github.com/levelcheck/levelcheck/internal/clusterca"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/levelcheck/levelcheck/models/api"
)

// The ServiceAccount and the ConfigMap that every namespace has.
const (
	defaultServiceAccount = "default"
	rootCAConfigMap       = "kube-root-ca.crt"
)

// enqueueNamespaceDefaults enqueues a namespace that is new, or that has lost one of its default objects.
func (c *Controllers) enqueueNamespaceDefaults(key api.Key, before, after *object) {
	switch kind := key.GroupKind(); {
	case kind == namespaceKind && before == nil:
		c.enqueueIfStarted(serviceAccountID, key)
		c.enqueueIfStarted(rootCAID, key)
	case after != nil:
	case kind == serviceAccountKind && key.Name == defaultServiceAccount:
		c.enqueueIfStarted(serviceAccountID, newKey(namespaceKind, "", key.Namespace))
	case kind == configMapKind && key.Name == rootCAConfigMap:
		c.enqueueIfStarted(rootCAID, newKey(namespaceKind, "", key.Namespace))
	}
}

func (c *Controllers) syncDefaultServiceAccount(namespace *object) error {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: defaultServiceAccount}}
	return c.createIfMissing(serviceAccountKind, namespace.key.Name, account.Name, account)
}

func (c *Controllers) syncRootCA(namespace *object) error {
	return c.createIfMissing(configMapKind, namespace.key.Name, rootCAConfigMap, &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: rootCAConfigMap, Annotations: map[string]string{"kubernetes.io/description": "The CA bundle of the API server."}},
		Data:       map[string]string{corev1.ServiceAccountRootCAKey: clusterca.GetCertificate()},
	})
}

func (c *Controllers) createIfMissing(kind schema.GroupKind, namespace, name string, o runtime.Object) error {
	if c.store.objects[newKey(kind, namespace, name)] != nil {
		return nil
	}
	if err := c.createObject(kind, namespace, o); !apierrors.IsAlreadyExists(err) {
		return err
	}
	return nil
}
