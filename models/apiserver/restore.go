package apiserver

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/store"
)

// Restore stores objects with their UIDs, resourceVersions and managedFields, without validation or admission.
// Call it before the first request, on a server with the seed of the one whose changes provided objects. It
// reseeds the server, so that later UIDs and names differ from the restored ones.
//
// The CRDs may have changed since. Restore replaces each element of objects with its stored form: pruned, defaulted
// and converted to the storage version.
func (s *Server) Restore(objects []api.Object) error {
	revisions, indexes := map[api.Object]uint64{}, map[api.Object]int{}
	for i, object := range objects {
		revision, err := strconv.ParseUint(object.GetResourceVersion(), 10, 63)
		if err != nil {
			return fmt.Errorf("restoring %s: resourceVersion: %w", api.KeyOf(object), err)
		}
		revisions[object], indexes[object], s.revision = revision, i, max(s.revision, revision)
	}
	s.rand, s.compactedRevision = rand.New(rand.NewPCG(s.options.Seed, s.revision)), s.revision

	// A table needs increasing revisions, and a custom resource needs its CRD.
	sorted := slices.SortedFunc(slices.Values(objects), func(a, b api.Object) int { return cmp.Compare(revisions[a], revisions[b]) })
	crdKind := s.catalog.byPlural[crdResource]
	for _, restoresCRDs := range []bool{true, false} {
		for _, object := range sorted {
			key := api.KeyOf(object)
			if isCRD := s.catalog.byKind[key.GroupKind()] == crdKind; isCRD != restoresCRDs {
				continue
			}
			stored, err := s.restoreObject(object, revisions[object])
			if err == nil && restoresCRDs {
				err = (&requestContext{Server: s}).reconcileCRD(key.Name)
			}
			if err != nil {
				return fmt.Errorf("restoring %s: %w", key, err)
			}
			objects[indexes[object]] = stored
		}
	}
	return nil
}

func (s *Server) restoreObject(object api.Object, revision uint64) (api.Object, error) {
	served := s.catalog.byKind[api.KeyOf(object).GroupKind()]
	if served == nil {
		return nil, errors.New("the server does not serve its kind")
	}
	i := slices.IndexFunc(served.Versions, func(k *kind.Kind) bool { return k.APIVersion == object.GetAPIVersion() })
	if i < 0 {
		return nil, fmt.Errorf("it is stored as %s, which its CRD lacks; a cluster rejects a CRD that drops a stored version", object.GetAPIVersion())
	}
	original := served.Versions[i]
	if err := original.Strategy.Compile(); err != nil {
		return nil, err
	}
	stored, _, err := normalize(original.Strategy.Normalize, object.DeepCopy().Object, kind.Object{Content: object.Object})
	if err == nil {
		stored, err = (&requestContext{Server: s, webhooks: s.options.Webhooks}).convertAndPrune(stored, original, served.Storage)
	}
	if err == nil {
		stored, err = normalizeStored(served.Storage, stored)
	}
	if err != nil {
		return nil, err
	}
	table, version := s.getTable(served.GroupResource()), store.NewVersion(served.Storage, stored, revision)
	table.Commit(store.Event{Revision: revision, Before: table.Get(version.Key), After: version})
	return version.APIObject(), nil
}
