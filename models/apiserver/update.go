package apiserver

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/builtin"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/ownership"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/store"
)

var errStaleResourceVersion = errors.New("the object has been modified; please apply your changes to the latest version and try again")

func (c *requestContext) newOwnershipWriter() ownership.Writer {
	return ownership.Writer{Kind: c.bodyKind, Subresource: c.subresource, Manager: c.manager, Convert: c.convertObject}
}

func (c *requestContext) handleUpdate() (api.Response, error) {
	if err := c.parseWriteOptions("UpdateOptions"); err != nil {
		return api.Response{}, err
	}
	return c.retryOnConcurrentWrite(func(old *store.Version, live kind.Object) (api.Response, error) {
		sent, err := c.decodeBody(live)
		if err != nil {
			return api.Response{}, err
		}
		if err := c.checkNameAndNamespace(sent); err != nil {
			return api.Response{}, err
		}
		if uid := sent.MetaString("uid"); uid != "" && uid != live.MetaString("uid") && (old != nil || c.kind.CreateOnUpdate) {
			return api.Response{}, c.newConflictError(fmt.Errorf("Precondition failed: UID in precondition: %s, UID in object meta: %s", uid, live.MetaString("uid"))) //nolint:staticcheck // the real server's words
		}
		c.deduplicateOwnerReferences(sent)
		switch {
		case old != nil:
			c.newOwnershipWriter().Update(live, sent)
		case c.kind.CreateOnUpdate && c.subresource == "":
			c.newOwnershipWriter().Update(c.kind.Strategy.EmptyObject(), sent)
		default:
			return api.Response{}, c.newSubresourceCreateError()
		}
		return c.createOrUpdate(old, live, sent)
	})
}

// newSubresourceCreateError returns the error for a write that cannot create its missing object.
func (c *requestContext) newSubresourceCreateError() error {
	if c.kind.CreateOnUpdate {
		return kind.UnsupportedError("creating " + c.kind.Plural + " through a subresource")
	}
	return c.newNotFoundError()
}

func (c *requestContext) newConflictError(err error) error {
	return apierrors.NewConflict(c.kind.GroupResource(), c.name, err)
}

// retryOnConcurrentWrite calls write with the stored version and its conversion to c.bodyKind. It retries if
// the object changes during a webhook call.
func (c *requestContext) retryOnConcurrentWrite(write func(old *store.Version, live kind.Object) (api.Response, error)) (api.Response, error) {
	const maxAttempts = 20
	for range maxAttempts {
		old := c.getStoredVersion()
		live, err := c.getLiveObject(old)
		if err != nil {
			return api.Response{}, err
		}
		if r, err := write(old, live); !errors.Is(err, errConcurrentWrite) {
			return r, err
		}
	}
	return api.Response{}, apierrors.NewTimeoutError("the object changed during each call to a webhook", 0)
}

func (c *requestContext) getLiveObject(old *store.Version) (kind.Object, error) {
	if old == nil {
		return kind.Object{}, nil
	}
	v, err := c.convertVersion(old, c.kind)
	if err != nil {
		return kind.Object{}, err
	}
	if c.bodyKind == builtin.Scale {
		return c.buildScale(v.Object)
	}
	return v.Object, nil
}

func (c *requestContext) createOrUpdate(old *store.Version, live, next kind.Object) (api.Response, error) {
	var v *store.Version
	var err error
	code := http.StatusOK
	if old == nil {
		code = http.StatusCreated
		v, err = c.createObject(next)
	} else {
		v, err = c.updateObject(old, live, next)
	}
	if err != nil {
		return api.Response{}, err
	}
	return c.newObjectResponse(code, v)
}

func (c *requestContext) updateObject(old *store.Version, live, next kind.Object) (*store.Version, error) {
	sent := &kind.Write{New: next, Old: live, Subresource: c.subresource, Cluster: clusterView{c.Server}}
	if err := c.runMutatingAdmission(admissionv1.Update, sent); err != nil {
		return nil, err
	}
	w := sent
	if c.bodyKind == builtin.Scale {
		var err error
		if w, err = c.buildParentWrite(old, sent.New); err != nil {
			return nil, err
		}
	}
	if err := c.checkResourceVersion(old, w.New); err != nil {
		return nil, err
	}
	restoreSystemFields(w)
	if err := c.prepareAndValidate(w); err != nil {
		return nil, err
	}
	ownership.RestoreTimestampsIfUnchanged(w.Old, w.New)
	if err := c.callValidatingWebhooks(admissionv1.Update, sent); err != nil {
		return nil, err
	}
	if c.shouldDeleteOnUpdate(old, w.New) {
		return store.NewVersion(c.kind, w.New, old.Revision), c.removeObject(old)
	}
	return c.saveObject(old, w.New)
}

// shouldDeleteOnUpdate reports whether next removes the last finalizer of a terminating object.
func (c *requestContext) shouldDeleteOnUpdate(old *store.Version, next kind.Object) bool {
	return old.IsTerminating() && jsonvalue.Get[int64](old.Meta(), "deletionGracePeriodSeconds") == 0 && !c.hasFinalizers(next)
}

// checkResourceVersion implements optimistic concurrency control.
func (c *requestContext) checkResourceVersion(old *store.Version, next kind.Object) error {
	var revision uint64
	if text := next.MetaString("resourceVersion"); text != "" {
		var err error
		if revision, err = strconv.ParseUint(text, 10, 64); err != nil {
			return err
		}
	}
	switch {
	case revision == 0 && c.kind.RequiresResourceVersion:
		return apierrors.NewInvalid(schema.GroupKind{Group: c.kind.Group, Kind: c.kind.Plural}, c.name,
			field.ErrorList{field.Invalid(field.NewPath("metadata", "resourceVersion"), revision, "must be specified for an update")})
	case revision != 0 && revision != old.Revision:
		return c.newConflictError(errStaleResourceVersion)
	}
	next.SetMeta("resourceVersion", old.Meta()["resourceVersion"])
	return nil
}

// restoreSystemFields copies from w.Old the metadata that a client cannot change or may omit.
func restoreSystemFields(w *kind.Write) {
	old, next := w.Old.Meta(), w.New.Meta()
	w.New.SetMeta("generation", old["generation"])
	w.New.SetMeta("creationTimestamp", old["creationTimestamp"])
	if w.Old.IsTerminating() {
		next["deletionTimestamp"] = old["deletionTimestamp"]
	}
	for _, name := range []string{"uid", "deletionGracePeriodSeconds"} {
		if next[name] == nil {
			w.New.SetMeta(name, old[name])
		}
	}
}
