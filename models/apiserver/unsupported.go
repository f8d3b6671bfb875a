package apiserver

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/levelcheck/levelcheck/internal/kubeversion"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

// listUnsupportedKinds returns the built-in kinds that the model lacks. The RESTMapper includes them, so that a
// client sends its request and gets an error that names the kind.
func listUnsupportedKinds() []*kind.Kind {
	kinds := []*kind.Kind{
		newUnsupportedKind("v1", "Binding", "bindings", true),
		newUnsupportedKind("v1", "ComponentStatus", "componentstatuses", false),
		newUnsupportedKind("autoscaling/v1", "HorizontalPodAutoscaler", "horizontalpodautoscalers", true),
	}
	if !kubeversion.AtLeast(37) {
		return kinds
	}
	// The oldest supported k8s.io/api has no Go types for these.
	return append(kinds,
		newUnsupportedKind("certificates.k8s.io/v1", "ClusterTrustBundle", "clustertrustbundles", false),
		newUnsupportedKind("certificates.k8s.io/v1", "PodCertificateRequest", "podcertificaterequests", true),
		newUnsupportedKind("resource.k8s.io/v1", "DeviceTaintRule", "devicetaintrules", false),
		newUnsupportedKind("storagemigration.k8s.io/v1", "StorageVersionMigration", "storageversionmigrations", false),
	)
}

func newUnsupportedKind(apiVersion, name, plural string, namespaced bool) *kind.Kind {
	resource := api.Resource{GroupVersionKind: schema.FromAPIVersionAndKind(apiVersion, name), Plural: plural, Namespaced: namespaced}
	return &kind.Kind{Resource: resource, Singular: strings.ToLower(name)}
}

// newUnknownResourceError returns an UnsupportedError if a real cluster has the resource, and otherwise 404.
func newUnknownResourceError(gv schema.GroupVersion, resource string) error {
	switch {
	case slices.ContainsFunc(listUnsupportedKinds(), func(k *kind.Kind) bool { return k.GroupVersion() == gv && k.Plural == resource }):
		return kind.UnsupportedError(resource + " in " + gv.String())
	case gv.Group == "metrics.k8s.io" || strings.HasSuffix(gv.Group, ".metrics.k8s.io"):
		return kind.UnsupportedError("the aggregated API " + gv.Group)
	}
	return errNoRoute
}
