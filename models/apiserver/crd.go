package apiserver

import (
	"crypto/sha256"
	"errors"
	"net/http"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/builtin"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/custom"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/store"
)

// reconcileCRDs does synchronously what kube-apiserver's CRD controllers do after a request: it serves the
// CRDs that were written, and finalizes those that are terminating.
func (c *requestContext) reconcileCRDs() error {
	switch {
	case len(c.changes) == 0:
	case c.kind.GroupResource() == crdResource:
		for _, change := range slices.Clone(c.changes) {
			if err := c.reconcileCRD(change.Key.Name); err != nil {
				return err
			}
		}
	case c.kind.IsCustom && c.getKindTable().Len() == 0 && c.isCRDTerminating():
		return c.reconcileCRD(c.kind.GroupResource().String())
	}
	return nil
}

func (c *requestContext) isCRDTerminating() bool {
	table := c.tables[crdResource]
	if table == nil {
		return false
	}
	crd := table.Get(store.NewKey("", c.kind.GroupResource().String()))
	return crd != nil && crd.IsTerminating()
}

func (c *requestContext) reconcileCRD(name string) error {
	crdRequest := c.newInternalRequest(c.catalog.byPlural[crdResource], "", name)
	defer func() { c.changes = append(c.changes, crdRequest.changes...) }()
	resource, crd := schema.ParseGroupResource(name), crdRequest.getStoredVersion()
	others := slices.DeleteFunc(slices.Clone(c.catalog.kinds), func(k *kind.Kind) bool { return k.IsCustom && k.GroupResource() == resource })
	if crd != nil && crd.IsTerminating() {
		if err := crdRequest.finalizeCRD(crd, c.catalog.byPlural[resource]); err != nil || crdRequest.getStoredVersion() != nil {
			return err
		}
	}
	if crdRequest.getStoredVersion() == nil {
		c.catalog = indexKinds(others)
		return nil
	}
	versions, err := c.initialCatalog.getOrCompileKinds(crd.Object)
	if err != nil {
		return err
	}
	if findNameConflict(others, versions[0]) != nil {
		return kind.UnsupportedError("a CRD whose names conflict with another kind")
	}
	c.catalog = indexKinds(append(others, versions...))
	_, err = crdRequest.saveObject(crd, builtin.EstablishCRD(crdRequest.kind, crd.Object))
	return err
}

// newInternalRequest returns the context for a write that the server itself initiates.
func (c *requestContext) newInternalRequest(k *kind.Kind, namespace, name string) *requestContext {
	return &requestContext{Server: c.Server, Request: api.Request{Method: http.MethodDelete}, webhooks: c.webhooks, kind: k, bodyKind: k, namespace: namespace, name: name}
}

// finalizeCRD deletes the objects of k, and removes the cleanup finalizer of crd once none remains.
func (c *requestContext) finalizeCRD(crd *store.Version, k *kind.Kind) error {
	if k != nil {
		table := c.getTable(k.GroupResource())
		for _, v := range table.ListAt(c.revision) {
			objectRequest := c.newInternalRequest(k, v.Namespace(), v.Name())
			_, err := objectRequest.retryOnConcurrentWrite(func(old *store.Version, live kind.Object) (_ api.Response, err error) {
				_, _, err = objectRequest.deleteObject(old, live, &metav1.DeleteOptions{})
				return api.Response{}, err
			})
			if c.changes = append(c.changes, objectRequest.changes...); err != nil {
				return err
			}
		}
		if table.Len() > 0 {
			return nil
		}
	}
	next := crd.ShallowCopy()
	remaining := slices.DeleteFunc(next.Unstructured().GetFinalizers(), func(name string) bool { return name == apiextensionsv1.CustomResourceCleanupFinalizer })
	if len(remaining) == 0 {
		return c.removeObject(crd)
	}
	next.Unstructured().SetFinalizers(remaining)
	_, err := c.saveObject(crd, next)
	return err
}

func (c *requestContext) rejectIfCRDTerminating() error {
	if c.kind.IsCustom && c.isCRDTerminating() {
		return apierrors.NewForbidden(c.kind.GroupResource(), c.name, errors.New("create not allowed while custom resource definition is terminating"))
	}
	return nil
}

func (c *Catalog) getOrCompileKinds(crd kind.Object) ([]*kind.Kind, error) {
	digest := sha256.Sum256(jsonvalue.Encode(crd.Content["spec"]))
	if kinds, ok := c.kindsBySpecDigest.Load(digest); ok {
		return kinds.([]*kind.Kind), nil
	}
	hasName := *crd.Typed.(*apiextensionsv1.CustomResourceDefinition)
	hasName.Name = crd.Name()
	kinds, err := custom.NewKinds(&hasName)
	if err == nil {
		c.kindsBySpecDigest.Store(digest, kinds)
	}
	return kinds, err
}
