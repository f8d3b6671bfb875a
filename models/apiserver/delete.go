package apiserver

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metascheme "k8s.io/apimachinery/pkg/apis/meta/internalversion/scheme"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	kjson "sigs.k8s.io/json"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/builtin"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/store"
)

func (c *requestContext) parseDeleteOptions() (*metav1.DeleteOptions, error) {
	o := &metav1.DeleteOptions{}
	var err error
	switch {
	case len(c.Body) == 0:
		err = metascheme.ParameterCodec.DecodeParameters(c.Query, metav1.SchemeGroupVersion, o)
	case c.getMediaType() == runtime.ContentTypeProtobuf:
		_, _, err = protobufCodec.Decode(c.Body, nil, o)
	default:
		err = kjson.UnmarshalCaseSensitivePreserveInts(c.Body, o)
	}
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	return o, c.setDeleteOptions(o)
}

func (c *requestContext) setDeleteOptions(o *metav1.DeleteOptions) error {
	if errs := metavalidation.ValidateDeleteOptions(o); len(errs) > 0 {
		return newInvalidOptionsError("DeleteOptions", errs)
	}
	c.dryRun, c.deleteOptions = c.dryRun || len(o.DryRun) > 0, o
	return nil
}

func (c *requestContext) handleDelete() (api.Response, error) {
	o, err := c.parseDeleteOptions()
	if err != nil {
		return api.Response{}, err
	}
	if err := c.checkNamespaceLifecycle(admissionv1.Delete); err != nil {
		return api.Response{}, err
	}
	return c.retryOnConcurrentWrite(func(old *store.Version, live kind.Object) (api.Response, error) {
		if old == nil {
			return api.Response{}, c.newNotFoundError()
		}
		v, isRemoved, err := c.admitAndDelete(old, live, o)
		if err != nil {
			return api.Response{}, err
		}
		if isRemoved && !c.kind.ReturnsDeletedObject {
			details := &metav1.StatusDetails{Name: c.name, Group: c.kind.Group, Kind: c.kind.Plural, UID: types.UID(v.MetaString("uid"))}
			return api.NewStatusResponse(http.StatusOK, metav1.Status{Status: metav1.StatusSuccess, Details: details}), nil
		}
		if !isRemoved && !ptr.Deref(o.OrphanDependents, true) { //nolint:staticcheck // old clients send it
			return c.newObjectResponse(http.StatusAccepted, v)
		}
		return c.newObjectResponse(http.StatusOK, v)
	})
}

func (c *requestContext) handleDeleteCollection() (api.Response, error) {
	page, err := c.selectPage()
	if err != nil {
		return api.Response{}, err
	}
	o, err := c.parseDeleteOptions()
	if err != nil {
		return api.Response{}, err
	}
	c.isCollectionDelete = true
	for _, v := range page.items {
		c.name = v.Name()
		if _, err := c.retryOnConcurrentWrite(func(old *store.Version, live kind.Object) (_ api.Response, err error) {
			if old != nil {
				_, _, err = c.admitAndDelete(old, live, o)
			}
			return api.Response{}, err
		}); err != nil {
			return api.Response{}, err
		}
	}
	return c.newListResponse(page), nil
}

// admitAndDelete checks preconditions and calls webhooks, then calls deleteObject.
func (c *requestContext) admitAndDelete(old *store.Version, live kind.Object, o *metav1.DeleteOptions) (last *store.Version, isRemoved bool, err error) {
	if builtin.IsSystemPriorityClass(c.kind.GroupResource(), c.name) {
		return nil, false, apierrors.NewForbidden(c.kind.GroupResource(), c.name, errors.New("this is a system priority class and cannot be deleted"))
	}
	if err := c.checkPreconditions(live, o.Preconditions); err != nil {
		return nil, false, err
	}
	w := &kind.Write{Old: live}
	if err := c.callMutatingWebhooks(admissionv1.Delete, w); err != nil {
		return nil, false, err
	}
	if err := c.callValidatingWebhooks(admissionv1.Delete, w); err != nil {
		return nil, false, err
	}
	return c.deleteObject(old, live, o)
}

// deleteObject removes old, or marks it as terminating if it has finalizers or a grace period. It returns the
// last version of the object.
func (c *requestContext) deleteObject(old *store.Version, live kind.Object, o *metav1.DeleteOptions) (last *store.Version, isRemoved bool, err error) {
	next := live.ShallowCopy()
	graceful, isAlreadyPending := startGracePeriod(next, o.GracePeriodSeconds)
	if isAlreadyPending || live.IsTerminating() && c.hasNamespaceFinalizers(live) {
		return old, false, nil
	}
	c.setPropagationFinalizers(next, o)
	next, terminating := builtin.StartTermination(c.kind, next)
	if !terminating && !graceful && c.hasFinalizers(next) {
		setDeletionTimestamp(next, time.Now(), 0)
	}
	last = old
	if graceful || terminating || c.hasFinalizers(next) {
		if last, err = c.saveObject(old, next); err != nil || terminating || c.hasFinalizers(next) || jsonvalue.Get[int64](next.Meta(), "deletionGracePeriodSeconds") > 0 {
			return last, false, err
		}
	}
	if c.dryRun {
		return last, true, nil
	}
	if o.Preconditions != nil && o.Preconditions.ResourceVersion != nil && !graceful && c.hasFinalizers(live) {
		// kube-apiserver fails the resourceVersion precondition if the delete itself removes the last finalizer.
		return nil, false, c.newConflictError(errors.New("precondition failed: resourceVersion"))
	}
	if err := c.removeObject(last); err != nil {
		return nil, false, err
	}
	if c.kind.ReturnsDeletedObject {
		last = last.WithRevision(c.revision)
	}
	return last, true, nil
}

func (c *requestContext) checkPreconditions(o kind.Object, p *metav1.Preconditions) error {
	if p == nil {
		return nil
	}
	resource := schema.GroupResource{Group: c.kind.Group, Resource: c.kind.Kind}
	if uid := o.MetaString("uid"); p.UID != nil && string(*p.UID) != uid {
		return apierrors.NewConflict(resource, c.name, fmt.Errorf("the UID in the precondition (%s) does not match the UID in record (%s). The object might have been deleted and then recreated", *p.UID, uid))
	}
	if version := o.MetaString("resourceVersion"); p.ResourceVersion != nil && *p.ResourceVersion != version {
		return apierrors.NewConflict(resource, c.name, fmt.Errorf("the ResourceVersion in the precondition (%s) does not match the ResourceVersion in record (%s). The object might have been modified", *p.ResourceVersion, version))
	}
	return nil
}

func (c *requestContext) hasFinalizers(o kind.Object) bool {
	return len(jsonvalue.Get[[]any](o.Meta(), "finalizers")) > 0 || c.hasNamespaceFinalizers(o)
}

// hasNamespaceFinalizers reports whether o is a Namespace with spec.finalizers.
func (c *requestContext) hasNamespaceFinalizers(o kind.Object) bool {
	return c.kind.GroupResource() == namespaceResource && jsonvalue.Lookup(o.Content, "spec", "finalizers") != nil
}

// setDeletionTimestamp sets deletionTimestamp to deadline, unless o has an earlier one.
func setDeletionTimestamp(o kind.Object, deadline time.Time, grace int64) {
	if !o.IsTerminating() && o.Generation() > 0 {
		o.SetMeta("generation", o.Generation()+1)
	}
	if timestamp := kind.FormatTimestamp(deadline); !o.IsTerminating() || timestamp < o.MetaString("deletionTimestamp") {
		o.SetMeta("deletionTimestamp", timestamp)
	}
	o.SetMeta("deletionGracePeriodSeconds", grace)
}

// startGracePeriod starts or shortens the grace period of a Pod. isAlreadyPending means that the grace period
// of an earlier request still applies.
func startGracePeriod(o kind.Object, requested *int64) (graceful, isAlreadyPending bool) {
	pod, ok := o.Typed.(*corev1.Pod)
	if !ok {
		return false, false
	}
	seconds := ptr.Deref(requested, ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, 0))
	if seconds < 0 {
		seconds = 1
	}
	now, current := time.Now(), jsonvalue.Get[int64](o.Meta(), "deletionGracePeriodSeconds")
	switch {
	case !o.IsTerminating():
		if pod.Spec.NodeName == "" || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
			seconds = 0
		}
		setDeletionTimestamp(o, now.Add(time.Duration(seconds)*time.Second), seconds)
		return true, false
	case current == 0:
		return false, false
	case requested == nil || seconds >= current:
		return false, true
	}
	deadline := o.Unstructured().GetDeletionTimestamp().Add(time.Duration(seconds-current) * time.Second)
	if deadline.Before(now) {
		deadline, seconds = now, min(seconds, 1)
	}
	o.SetMeta("deletionTimestamp", kind.FormatTimestamp(deadline))
	o.SetMeta("deletionGracePeriodSeconds", seconds)
	return true, false
}

// setPropagationFinalizers sets the orphan or foregroundDeletion finalizer according to options.
func (c *requestContext) setPropagationFinalizers(o kind.Object, options *metav1.DeleteOptions) {
	const orphan, foreground = metav1.FinalizerOrphanDependents, metav1.FinalizerDeleteDependents
	var others []string
	var currentFinalizer, desiredFinalizer string
	for _, name := range o.Unstructured().GetFinalizers() {
		if name == orphan || name == foreground {
			currentFinalizer = name
		} else {
			others = append(others, name)
		}
	}
	orphanDependents, policy := options.OrphanDependents, ptr.Deref(options.PropagationPolicy, "") //nolint:staticcheck // old clients send it
	switch {
	case c.kind.SkipsGarbageCollection:
	case ptr.Deref(orphanDependents, false) || policy == metav1.DeletePropagationOrphan:
		desiredFinalizer = orphan
	case policy == metav1.DeletePropagationForeground, orphanDependents != nil && c.kind.GroupResource() == namespaceResource && !o.IsTerminating():
		desiredFinalizer = foreground
	case orphanDependents != nil || policy != "":
	case currentFinalizer == "" && c.kind.OrphansByDefault:
		desiredFinalizer = orphan
	default:
		desiredFinalizer = currentFinalizer
	}
	if desiredFinalizer != currentFinalizer {
		if desiredFinalizer != "" {
			others = slices.Concat(others, []string{desiredFinalizer})
		}
		o.Unstructured().SetFinalizers(others)
	}
}
