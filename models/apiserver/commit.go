package apiserver

import (
	"errors"
	"strconv"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/store"
)

// errConcurrentWrite means that the stored object changed after the write read it.
var errConcurrentWrite = errors.New("the object changed while it was being written")

// maxObjectBytes is etcd's request size limit.
const maxObjectBytes = 3 << 19

// saveObject replaces old with o, which is in the request's API version. It commits nothing for a dry run or a
// no-op write.
func (c *requestContext) saveObject(old *store.Version, o kind.Object) (*store.Version, error) {
	storage := c.kind.Storage
	persisted, err := c.convertAndPrune(o, c.kind, storage)
	if err != nil {
		return nil, err
	}
	if c.getStoredVersion() != old {
		return nil, errConcurrentWrite
	}
	if same, err := c.isNoOpWrite(old, persisted); same || err != nil {
		return old, err
	}
	revision := c.revision + 1
	if !c.dryRun {
		persisted.SetMeta("resourceVersion", strconv.FormatUint(revision, 10))
	}
	read, err := normalizeStored(storage, persisted)
	if err != nil {
		return nil, err
	}
	v := store.NewVersion(storage, read, revision)
	v.Persisted = persisted
	if c.dryRun {
		return v, nil
	}
	if c.mayExceedLimit(v.Object) && len(v.JSON()) > maxObjectBytes && computeStoredSize(v) > maxObjectBytes {
		if o.Meta()["managedFields"] == nil {
			return nil, errors.New("etcdserver: request is too large")
		}
		o.SetMeta("managedFields", nil)
		return c.saveObject(old, o)
	}
	c.commitChange(old, v)
	return v, nil
}

// isNoOpWrite compares persisted with both forms of old that kube-apiserver does: the bytes in etcd, and the
// watch cache's object, which has been defaulted.
func (c *requestContext) isNoOpWrite(old *store.Version, persisted kind.Object) (bool, error) {
	if old == nil || !jsonvalue.Equal(persisted.Content, old.Persisted.Content) {
		return false, nil
	}
	view, err := c.convertVersion(old, c.kind)
	if err != nil {
		return false, err
	}
	cached, err := c.convertAndPrune(view.Object, c.kind, old.Kind)
	if err == nil && c.getStoredVersion() != old {
		err = errConcurrentWrite
	}
	return jsonvalue.Equal(persisted.Content, cached.Content), err
}

// mayExceedLimit reports whether o is large enough that its size must be computed, which requires encoding it. An
// entry of managedFields describes the other fields, unless the request has supplied it.
func (c *requestContext) mayExceedLimit(o kind.Object) bool {
	entryCount := len(jsonvalue.Get[[]any](o.Meta(), "managedFields"))
	return len(c.Body)+(entryCount+1)*jsonvalue.ComputeSizeBound(o.Content, "managedFields") > maxObjectBytes
}

// computeStoredSize returns the size of v in etcd, which stores built-in kinds as protobuf.
func computeStoredSize(v *store.Version) int {
	if message, ok := v.Typed.(interface{ Size() int }); ok {
		return message.Size()
	}
	return len(v.JSON())
}

// normalizeStored prunes and defaults o, as a read from storage does.
func normalizeStored(k *kind.Kind, o kind.Object) (kind.Object, error) {
	if !o.NeedsNormalization {
		return o, nil
	}
	read, _, err := normalize(k.Strategy.Normalize, o.ShallowCopy().Content, o)
	return read, err
}

func (c *requestContext) removeObject(old *store.Version) error {
	if c.getStoredVersion() != old {
		return errConcurrentWrite
	}
	if !c.dryRun {
		c.commitChange(old, nil)
	}
	return nil
}

func (c *requestContext) commitChange(before, after *store.Version) {
	c.revision++
	c.getKindTable().Commit(store.Event{Revision: c.revision, Before: before, After: after})
	key := api.Key{Group: c.kind.Storage.Group, Kind: c.kind.Kind, Namespace: c.namespace, Name: c.name}
	c.changes = append(c.changes, api.Change{Key: key, Before: before.APIObject(), After: after.APIObject()})
}

// convertVersion returns v in the API version of k, and caches the result in v.
func (c *requestContext) convertVersion(v *store.Version, k *kind.Kind) (*store.Version, error) {
	if v.Kind == k {
		return v, nil
	}
	for _, view := range v.Views {
		if view.Kind == k {
			return view, nil
		}
	}
	o, err := c.convertAndPrune(v.Object, v.Kind, k)
	if err != nil {
		return nil, err
	}
	view := store.NewVersion(k, o, v.Revision)
	v.Views = append(v.Views, view)
	return view, nil
}
