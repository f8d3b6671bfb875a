package backend

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/retry"

	"github.com/levelcheck/levelcheck/models/api"
)

var crdKind = schema.GroupKind{Group: apiextensionsv1.GroupName, Kind: "CustomResourceDefinition"}

// trackedCRD is a CRD that was written during a run.
type trackedCRD struct {
	api.Resource
	crd *apiextensionsv1.CustomResourceDefinition
}

func (c *cluster) recordCRDChange(change api.Change) {
	if change.Key.GroupKind() != crdKind {
		return
	}
	if change.After == nil {
		delete(c.crds, change.Key.Name)
		return
	}
	crd := &apiextensionsv1.CustomResourceDefinition{}
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(change.After.Object, crd) // The server validated the CRD,
	version, _ := apihelpers.GetCRDStorageVersion(crd)                                  // so it has a storage version.
	c.crds[crd.Name] = trackedCRD{crd: crd, Resource: api.Resource{
		GroupVersionKind: schema.GroupVersionKind{Group: crd.Spec.Group, Version: version, Kind: crd.Spec.Names.Kind},
		Plural:           crd.Spec.Names.Plural, Namespaced: crd.Spec.Scope == apiextensionsv1.NamespaceScoped,
	}}
}

// waitForCRDControllers waits until the server's CRD controllers have processed initialChanges, and returns their
// changes. They run in real time, so the virtual clock must not advance meanwhile.
func (c *cluster) waitForCRDControllers(initialChanges []api.Change) (changes []api.Change) {
	for c.hasPendingCRDWork() && c.tryOutsideBubble(c.handleReview, func(ctx context.Context) error { return c.commits.waitForRevision(ctx, c.revision+1) }) {
		changes = append(changes, c.collectChanges(nil)...)
	}
	for _, change := range slices.Concat(initialChanges, changes) {
		if change.Key.GroupKind() != crdKind {
			continue
		}
		d, exists := c.crds[change.Key.Name]
		if exists && change.Before == nil {
			c.tryOutsideBubble(nil, func(ctx context.Context) error { return backdateCRDConditions(ctx, c.extensions, change.Key.Name) })
			changes = append(changes, c.collectChanges(nil)...)
		}
		if !exists || d.isServed() {
			c.tryOutsideBubble(nil, func(ctx context.Context) error { return c.waitForDiscovery(ctx, change.Key.Name, exists) })
		}
	}
	return changes
}

func (d trackedCRD) isServed() bool {
	return apihelpers.IsCRDConditionTrue(d.crd, apiextensionsv1.Established) &&
		slices.ContainsFunc(d.crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Served })
}

func (c *cluster) hasPendingCRDWork() bool {
	for _, d := range c.crds {
		if !apihelpers.IsCRDConditionTrue(d.crd, apiextensionsv1.Established) && !apihelpers.IsCRDConditionFalse(d.crd, apiextensionsv1.NamesAccepted) {
			return true
		}
		if d.crd.DeletionTimestamp == nil || !apihelpers.CRDHasFinalizer(d.crd, apiextensionsv1.CustomResourceCleanupFinalizer) {
			continue
		}
		// The server deletes the objects of the kind, and then waits for their finalizers.
		hasObjects := false
		for key, o := range c.objects {
			if key.GroupKind() == d.GroupKind() {
				if hasObjects = true; o.GetDeletionTimestamp() == nil {
					return true
				}
			}
		}
		if !hasObjects {
			return true
		}
	}
	return false
}

// backdateCRDConditions avoids the two-second delay that the server adds to each create during the first five
// seconds after a CRD is established.
func backdateCRDConditions(ctx context.Context, client clientset.Interface, name string) error {
	crds := client.ApiextensionsV1().CustomResourceDefinitions()
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		crd, err := crds.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		for i := range crd.Status.Conditions {
			crd.Status.Conditions[i].LastTransitionTime = metav1.NewTime(time.Now().Add(-time.Minute))
		}
		_, err = crds.UpdateStatus(ctx, crd, metav1.UpdateOptions{FieldManager: serverManager})
		return err
	})
}

// waitForDiscovery waits until the presence of the CRD name in discovery equals shouldExist.
func (e *Envtest) waitForDiscovery(ctx context.Context, name string, shouldExist bool) error {
	resource := schema.ParseGroupResource(name)
	get := func(path string, into any) error {
		response, err := e.sendRequest(ctx, api.Request{Method: http.MethodGet, Path: "/apis/" + path})
		if err != nil || !response.OK() {
			return err
		}
		return json.Unmarshal(response.Body, into)
	}
	err := pollUntil(ctx, func() (bool, error) {
		var group metav1.APIGroup
		if err := get(resource.Group, &group); err != nil {
			return false, err
		}
		found := false
		for _, version := range group.Versions {
			var list metav1.APIResourceList
			if err := get(version.GroupVersion, &list); err != nil {
				return false, err
			}
			found = found || slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == resource.Resource })
		}
		return found == shouldExist, nil
	})
	if err != nil {
		return fmt.Errorf("waiting for discovery to reflect CRD %s: %w", name, err)
	}
	return nil
}
