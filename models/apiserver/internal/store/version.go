package store

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

// Version is an immutable object at one revision, in one API version. It caches its derived forms.
type Version struct {
	kind.Object
	Kind     *kind.Kind
	Key      string
	Revision uint64
	// Persisted is the object as written, before a read pruned and defaulted it.
	Persisted kind.Object
	// Views caches conversions to other API versions.
	Views []*Version

	apiObject api.Object
	encoded   []byte
	// fieldsOffset is the index in encoded of the first field after apiVersion and kind.
	fieldsOffset int
}

// NewVersion wraps o, which must not be modified afterwards.
func NewVersion(k *kind.Kind, o kind.Object, revision uint64) *Version {
	return &Version{Object: o, Persisted: o, Kind: k, Key: NewKey(o.Namespace(), o.Name()), Revision: revision}
}

// APIObject returns the same pointer on every call, or nil if v is nil.
func (v *Version) APIObject() api.Object {
	if v == nil {
		return nil
	}
	if v.apiObject == nil {
		v.apiObject = v.Unstructured()
	}
	return v.apiObject
}

// WithRevision returns a copy of v whose resourceVersion is revision.
func (v *Version) WithRevision(revision uint64) *Version {
	o := v.ShallowCopy()
	o.SetMeta("resourceVersion", strconv.FormatUint(revision, 10))
	return NewVersion(v.Kind, o, revision)
}

// JSON returns the encoded object, with apiVersion and kind first. The caller must not modify it.
func (v *Version) JSON() []byte {
	if v.encoded == nil {
		fields := maps.Clone(v.Content)
		delete(fields, "apiVersion")
		delete(fields, "kind")
		prefix := fmt.Appendf(nil, `{"apiVersion":%q,"kind":%q,`, v.Kind.APIVersion, v.Kind.Kind)
		v.encoded, v.fieldsOffset = slices.Clip(slices.Concat(prefix, jsonvalue.Encode(fields)[1:])), len(prefix)
	}
	return v.encoded
}

// AppendListItem appends the object's JSON to buf. List items of built-in kinds omit apiVersion and kind.
func (v *Version) AppendListItem(buf []byte) []byte {
	data := v.JSON()
	if v.Kind.IsCustom {
		return append(buf, data...)
	}
	return append(append(buf, '{'), data[v.fieldsOffset:]...)
}

// MetadataJSON returns the object encoded as a PartialObjectMetadata.
func (v *Version) MetadataJSON() []byte {
	return fmt.Appendf(nil, `{"kind":"PartialObjectMetadata","apiVersion":"meta.k8s.io/v1","metadata":%s}`, jsonvalue.Encode(v.Meta()))
}
