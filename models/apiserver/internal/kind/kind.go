// Package kind describes a served kind, so that the server handles built-in and custom kinds uniformly.
package kind

import (
	"math/rand/v2"
	"sync/atomic"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/levelcheck/levelcheck/models/api"
)

// Kind is one API version of a kind. It is immutable once it is served.
type Kind struct {
	api.Resource
	APIVersion, Singular, ListKind string
	ShortNames, Categories         []string
	// Versions lists the API versions that share storage with this one. Storage is the stored version.
	Versions []*Kind
	Storage  *Kind
	// ConversionPath is the URL path of the conversion webhook that the CRD names, if any.
	ConversionPath string
	// Convert converts an object from another of Versions to this one. It is nil for custom kinds.
	Convert func(Object) (Object, error)

	// ResetFields lists, by subresource, the field paths that a write can neither change nor own. Its keys are ""
	// for the main resource, and each subresource that writes the object itself.
	ResetFields map[string][][]string
	// ResetsFieldsInPrepare is set if ResetFields only limits ownership, and the kind's own logic restores fields.
	ResetsFieldsInPrepare bool
	// PostSubresources holds the body kind of each subresource that accepts only POST, by name.
	PostSubresources map[string]*Kind
	// UnsupportedSubresources lists the subresources that the model lacks.
	UnsupportedSubresources []string
	Scale                   *Scale
	// SelectableFields has a getter for each field selector label other than name and namespace.
	SelectableFields map[string]func(object map[string]any) string

	IsCustom, IsUnserved bool
	// IsReview is set for a kind that accepts only POST, and is answered instead of stored.
	IsReview bool
	// CreateOnUpdate lets a PUT create the object. RequiresResourceVersion rejects an unconditional PUT.
	CreateOnUpdate, RequiresResourceVersion bool
	// RequiresQualifiedFinalizers rejects a finalizer name for which IsQualifiedFinalizer is false.
	// StatusAllowsAnyFinalizer exempts writes to the status from that.
	RequiresQualifiedFinalizers, StatusAllowsAnyFinalizer bool
	// ReusesStoredSpec is set if neither defaulting nor an update's hooks change a stored spec, so that a write which
	// repeats it need not decode it.
	ReusesStoredSpec     bool
	AllowsStatusOnCreate bool
	// ReturnsDeletedObject makes a DELETE return the object instead of a Status.
	ReturnsDeletedObject bool
	// OrphansByDefault makes Orphan the default propagation policy. SkipsGarbageCollection ignores the policy.
	OrphansByDefault, SkipsGarbageCollection bool
	// DeprecationWarning is sent with every response.
	DeprecationWarning string

	Strategy Strategy
	// OwnershipSchema is a cache for package ownership.
	OwnershipSchema atomic.Value
}

// GroupResource returns the group and plural name.
func (k *Kind) GroupResource() schema.GroupResource {
	return schema.GroupResource{Group: k.Group, Resource: k.Plural}
}

// Scale locates the fields of the scale subresource in the parent object.
type Scale struct {
	SpecReplicasPath, StatusReplicasPath []string
	GetSelector                          func(object map[string]any) string
}

// Strategy is the kind-specific part of decoding and writing an object.
type Strategy interface {
	// Compile prepares the strategy. It must succeed before any other method is called.
	Compile() error
	// EmptyObject returns the base against which a creation's managedFields are computed.
	EmptyObject() Object
	// Normalize prunes and defaults content, and may modify its top level and metadata. strict lists the unknown
	// fields.
	Normalize(content map[string]any) (o Object, strict []error, err error)
	// Default defaults content without pruning it, as after a server-side apply.
	Default(content map[string]any) (Object, error)
	// Prune removes the unknown fields of an object that was converted from another version.
	Prune(Object) (Object, error)
	// Admit runs the admission plugins that precede webhooks.
	Admit(*Write) error
	// Prepare sets server-managed fields, and restores those in ResetFields.
	Prepare(*Write) error
	// Validate validates everything except the metadata rules common to all kinds.
	Validate(*Write) field.ErrorList
	// ValidateName validates metadata.name, or metadata.generateName if prefix is set.
	ValidateName(name string, prefix bool) []string
	// TypeConverter returns the schema for managedFields and server-side apply.
	TypeConverter() managedfields.TypeConverter
	// DescribeModels returns the name of the kind's OpenAPI model, and that model and those it needs by name. It may
	// omit the models of package meta/v1.
	DescribeModels() (name string, models map[string]*spec.Schema)
}

// Caller is the user that sends every request: the administrator of envtest.
var Caller = authenticationv1.UserInfo{Username: "admin", Groups: []string{"system:masters", "system:authenticated"}}

// Write is the state of one create, update or delete during admission and validation.
type Write struct {
	// Old.Exists() is false for a creation.
	New, Old    Object
	Subresource string
	DryRun      bool
	Cluster     Cluster
	Warnings    []string
	// ForbiddenReason, if set, rejects a valid write with 403.
	ForbiddenReason string
}

// Cluster gives a Strategy access to the server's other state.
type Cluster interface {
	// List returns every object of a resource, in key order.
	List(schema.GroupResource) []Object
	// Get returns an object, or the zero Object if there is none. namespace is "" for a cluster-scoped one.
	Get(resource schema.GroupResource, namespace, name string) Object
	// Rand returns the server's seeded random number generator.
	Rand() *rand.Rand
}

// UnsupportedError names a feature that a request needs and the model lacks.
type UnsupportedError string

func (u UnsupportedError) Error() string {
	return "the simulated API server does not support " + string(u) + ": run this test with LEVELCHECK_BACKEND=envtest"
}

// TypedStrategy is the Strategy of a kind with a Go type, which protobuf and strategic merge patches need.
type TypedStrategy interface {
	// NewObject returns a zero object.
	NewObject() runtime.Object
	// FromTyped defaults a decoded object and takes ownership of it.
	FromTyped(runtime.Object) (Object, error)
	// NormalizeWithSpecOf is Normalize for content whose spec is that of live. The result shares it in both forms.
	NormalizeWithSpecOf(live Object, content map[string]any) (Object, []error, error)
}
