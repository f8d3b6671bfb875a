package apiserver

import (
	"fmt"
	"slices"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/builtin"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/custom"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

// Catalog is the set of kinds that a server starts with. It is immutable and safe for concurrent use.
type Catalog struct {
	// kinds holds every served version. Each kind's preferred version comes first.
	kinds     []*kind.Kind
	byVersion map[schema.GroupVersionResource]*kind.Kind
	byKind    map[schema.GroupKind]*kind.Kind
	byPlural  map[schema.GroupResource]*kind.Kind

	getRESTMapper         func() meta.RESTMapper
	getDiscoveryDocuments func() map[string][]byte
	getCRDObjects         func() []kind.Object
	// kindsBySpecDigest caches the kinds of CRDs written at run time, so that each compiles once per process.
	kindsBySpecDigest sync.Map
	// openAPIDocuments caches the last openAPIDocument of each group and version, by URL path.
	openAPIDocuments sync.Map
}

// NewCatalog returns the built-in kinds and those of crds, which must not be modified afterwards. A schema is
// compiled on the first request for its kind, and a compilation error fails that request.
func NewCatalog(crds []*apiextensionsv1.CustomResourceDefinition) (*Catalog, error) {
	kinds := slices.Clone(builtin.Kinds())
	for _, crd := range crds {
		versions, err := custom.NewKinds(crd)
		if err != nil {
			return nil, err
		}
		if other := findNameConflict(kinds, versions[0]); other != nil {
			return nil, fmt.Errorf("CRD %q is invalid: spec.names: %s is already defined as %s; pass each CRD only once", crd.Name, other.Kind, other.GroupResource())
		}
		kinds = append(kinds, versions...)
	}
	c := indexKinds(kinds)
	c.getCRDObjects = sync.OnceValue(func() (objects []kind.Object) {
		for _, crd := range crds {
			objects = append(objects, builtin.NewEstablishedCRD(c.byPlural[crdResource], crd))
		}
		return objects
	})
	return c, nil
}

// findNameConflict returns the element of kinds that has k's group and its kind or plural, or nil.
func findNameConflict(kinds []*kind.Kind, k *kind.Kind) *kind.Kind {
	for _, other := range kinds {
		if other.Group == k.Group && (other.Kind == k.Kind || other.Plural == k.Plural) {
			return other
		}
	}
	return nil
}

func indexKinds(kinds []*kind.Kind) *Catalog {
	c := &Catalog{
		kinds:     slices.DeleteFunc(kinds, func(k *kind.Kind) bool { return k.IsUnserved }),
		byVersion: map[schema.GroupVersionResource]*kind.Kind{},
		byKind:    map[schema.GroupKind]*kind.Kind{},
		byPlural:  map[schema.GroupResource]*kind.Kind{},
	}
	for _, k := range c.kinds {
		c.byVersion[k.GroupVersion().WithResource(k.Plural)] = k
		if k == k.Storage || !k.IsCustom {
			c.byKind[k.GroupKind()], c.byPlural[k.GroupResource()] = k, k
		}
	}
	c.getRESTMapper = sync.OnceValue(func() meta.RESTMapper { return newRESTMapper(slices.Concat(c.kinds, listUnsupportedKinds())) })
	c.getDiscoveryDocuments = sync.OnceValue(func() map[string][]byte { return buildDiscoveryDocuments(c.kinds) })
	return c
}

// ByKind looks up a served kind, in its storage version.
func (c *Catalog) ByKind(gk schema.GroupKind) (api.Resource, bool) { return toResource(c.byKind[gk]) }

func toResource(k *kind.Kind) (api.Resource, bool) {
	if k == nil {
		return api.Resource{}, false
	}
	return k.Resource, true
}

// Resources returns every stored kind, in its storage version.
func (c *Catalog) Resources() []api.Resource {
	var resources []api.Resource
	for _, k := range c.kinds {
		if c.byKind[k.GroupKind()] == k && !k.IsReview {
			resources = append(resources, k.Resource)
		}
	}
	return resources
}

// RESTMapper returns a mapper for every served version, with the same preferred versions as discovery.
func (c *Catalog) RESTMapper() meta.RESTMapper { return c.getRESTMapper() }

// restMapper indexes mappings by kind, because clients look one up for every request.
type restMapper struct {
	meta.RESTMapper
	mappings map[schema.GroupKind][]*meta.RESTMapping
}

func newRESTMapper(kinds []*kind.Kind) restMapper {
	m := restMapper{mappings: map[schema.GroupKind][]*meta.RESTMapping{}}
	all := meta.NewDefaultRESTMapper(nil)
	preferred := meta.PriorityRESTMapper{Delegate: all}
	for _, k := range kinds {
		gv, scope := k.GroupVersion(), meta.RESTScope(meta.RESTScopeRoot)
		if k.Namespaced {
			scope = meta.RESTScopeNamespace
		}
		resource := gv.WithResource(k.Plural)
		all.AddSpecific(k.GroupVersionKind, resource, gv.WithResource(k.Singular), scope)
		preferred.ResourcePriority = append(preferred.ResourcePriority, resource)
		preferred.KindPriority = append(preferred.KindPriority, k.GroupVersionKind)
		m.mappings[k.GroupKind()] = append(m.mappings[k.GroupKind()], &meta.RESTMapping{Resource: resource, GroupVersionKind: k.GroupVersionKind, Scope: scope})
	}
	m.RESTMapper = preferred
	return m
}

func (m restMapper) RESTMapping(gk schema.GroupKind, versions ...string) (*meta.RESTMapping, error) {
	mappings, err := m.RESTMappings(gk, versions...)
	if err != nil {
		return nil, err
	}
	return mappings[0], nil
}

func (m restMapper) RESTMappings(gk schema.GroupKind, versions ...string) ([]*meta.RESTMapping, error) {
	requested := versions
	if !slices.ContainsFunc(versions, func(v string) bool { return v != "" }) {
		requested = []string{""}
	}
	var found []*meta.RESTMapping
	for _, version := range requested {
		for _, mapping := range m.mappings[gk] {
			if version == mapping.Resource.Version || version == "" && len(requested) == 1 {
				found = append(found, new(*mapping))
			}
		}
	}
	if len(found) == 0 {
		return nil, &meta.NoKindMatchError{GroupKind: gk, SearchedVersions: versions}
	}
	return found, nil
}
