package builtin

import (
	"reflect"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/levelcheck/levelcheck/internal/clusterca"
	"github.com/levelcheck/levelcheck/internal/rbac"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

// InitialObjects lists the objects of one resource in a new cluster.
type InitialObjects struct {
	// Objects are shared between servers, and lack the metadata that a server assigns.
	Objects []kind.Object
	// FirstIndex is the number of objects in the resources before this one.
	FirstIndex int
}

// GetInitialObjects returns what kube-apiserver creates when it starts, except namespaces.
var GetInitialObjects = sync.OnceValue(func() map[schema.GroupResource]InitialObjects {
	byResource, count := map[schema.GroupResource]InitialObjects{}, 0
	add := func(resource schema.GroupResource, objects []kind.Object) {
		byResource[resource] = InitialObjects{Objects: objects, FirstIndex: count}
		count += len(objects)
	}
	add(toObjects(newKubernetesService()))
	add(toObjects(newKubernetesEndpoints()))
	add(toObjects(newKubernetesEndpointSlice()))
	add(toObjects(newAuthenticationConfigMap()))
	add(toObjects(rbac.NewAuthenticationReaderRole()))
	add(toObjects(rbac.DefaultClusterRoles()...))
	add(toObjects(rbac.DefaultClusterRoleBindings()...))
	add(toObjects(systemPriorityClasses...))
	return byResource
})

// toObjects returns the resource of T, and defaulted copies of values.
func toObjects[T any](values ...T) (resource schema.GroupResource, objects []kind.Object) {
	k := Kinds()[slices.IndexFunc(Kinds(), func(k *kind.Kind) bool { return k.Kind == reflect.TypeFor[T]().Name() })]
	for i := range values {
		o, err := k.Strategy.(*strategy[T]).FromTyped(any(&values[i]).(runtime.Object).DeepCopyObject())
		if err != nil {
			panic(err) // The values are constants.
		}
		objects = append(objects, o)
	}
	return k.GroupResource(), objects
}

// The name of the API server's Service, and the addresses of that Service and of its endpoint.
const (
	kubernetesName, kubernetesPortName = "kubernetes", "https"
	kubernetesClusterIP                = "10.0.0.1"
	kubernetesEndpointIP               = "192.0.2.1"
	kubernetesEndpointPort             = 6443
)

func newKubernetesMetadata(labels map[string]string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: kubernetesName, Labels: labels}
}

func newKubernetesService() corev1.Service {
	return corev1.Service{
		ObjectMeta: newKubernetesMetadata(map[string]string{"component": "apiserver", "provider": "kubernetes"}),
		Spec: corev1.ServiceSpec{
			ClusterIP: kubernetesClusterIP, ClusterIPs: []string{kubernetesClusterIP},
			IPFamilies: []corev1.IPFamily{corev1.IPv4Protocol}, IPFamilyPolicy: new(corev1.IPFamilyPolicySingleStack),
			Ports: []corev1.ServicePort{{Name: kubernetesPortName, Port: 443, TargetPort: intstr.FromInt32(kubernetesEndpointPort)}},
		},
	}
}

//nolint:staticcheck // deprecated, and still served
func newKubernetesEndpoints() corev1.Endpoints {
	return corev1.Endpoints{
		ObjectMeta: newKubernetesMetadata(map[string]string{discoveryv1.LabelSkipMirror: "true"}),
		Subsets: []corev1.EndpointSubset{{
			Addresses: []corev1.EndpointAddress{{IP: kubernetesEndpointIP}},
			Ports:     []corev1.EndpointPort{{Name: kubernetesPortName, Port: kubernetesEndpointPort}},
		}},
	}
}

func newKubernetesEndpointSlice() discoveryv1.EndpointSlice {
	slice := discoveryv1.EndpointSlice{
		ObjectMeta:  newKubernetesMetadata(map[string]string{discoveryv1.LabelServiceName: kubernetesName}),
		AddressType: discoveryv1.AddressTypeIPv4,
		Endpoints:   []discoveryv1.Endpoint{{Addresses: []string{kubernetesEndpointIP}, Conditions: discoveryv1.EndpointConditions{Ready: new(true)}}},
		Ports:       []discoveryv1.EndpointPort{{Name: new(kubernetesPortName), Port: new(int32(kubernetesEndpointPort))}},
	}
	slice.Generation = 1
	return slice
}

func newAuthenticationConfigMap() corev1.ConfigMap {
	certificate := clusterca.GetCertificate()
	return corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: rbac.AuthenticationConfigMap},
		Data: map[string]string{
			"client-ca-file": certificate, "requestheader-client-ca-file": certificate,
			"requestheader-allowed-names": `["front-proxy-client"]`, "requestheader-extra-headers-prefix": `["X-Remote-Extra-"]`,
			"requestheader-group-headers": `["X-Remote-Group"]`, "requestheader-username-headers": `["X-Remote-User"]`,
		},
	}
}

var systemPriorityClasses = []schedulingv1.PriorityClass{
	{ObjectMeta: metav1.ObjectMeta{Name: "system-node-critical", Generation: 1}, Value: 2000001000},
	{ObjectMeta: metav1.ObjectMeta{Name: "system-cluster-critical", Generation: 1}, Value: 2000000000},
}

// IsSystemPriorityClass reports whether an object is one of the initial PriorityClasses, which cannot be deleted.
func IsSystemPriorityClass(resource schema.GroupResource, name string) bool {
	return resource == schedulingv1.Resource("priorityclasses") &&
		slices.ContainsFunc(systemPriorityClasses, func(class schedulingv1.PriorityClass) bool { return class.Name == name })
}
