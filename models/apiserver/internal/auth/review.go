// Package auth issues service account tokens, and answers token reviews and access reviews.
package auth

import (
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/levelcheck/levelcheck/internal/rbac"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

// Review sets the status of review.Typed. callerGrants answers a review of the caller's own access. If it is nil,
// the caller is an administrator.
func Review(cluster kind.Cluster, callerGrants *rbac.Grants, review kind.Object) (err error) {
	caller := subject{UserInfo: kind.Caller}
	if callerGrants != nil {
		caller = subject{authenticationv1.UserInfo{Groups: []string{user.AllAuthenticated}}, callerGrants}
	}
	switch r := review.Typed.(type) {
	case *authenticationv1.TokenReview:
		if r.Spec.Token == "" {
			return apierrors.NewBadRequest("spec.token is required")
		}
		var rejection error
		if r.Status, rejection = authenticateToken(cluster, r.Spec.Token, r.Spec.Audiences); rejection != nil {
			r.Status.Error = rejection.Error()
		}
	case *authenticationv1.SelfSubjectReview:
		r.ObjectMeta, r.Status.UserInfo = metav1.ObjectMeta{CreationTimestamp: metav1.Now()}, kind.Caller
	case *authorizationv1.SelfSubjectRulesReview:
		if r.Spec.Namespace == "" {
			return apierrors.NewBadRequest("spec.namespace is required")
		}
		*r = authorizationv1.SelfSubjectRulesReview{Status: caller.describeRules(cluster, r.Spec.Namespace)}
	case *authorizationv1.SelfSubjectAccessReview:
		r.Status, err = caller.reviewAccess(cluster, review, r.Spec.ResourceAttributes, r.Spec.NonResourceAttributes)
	case *authorizationv1.SubjectAccessReview:
		r.Status, err = newSubject(r.Spec).reviewAccess(cluster, review, r.Spec.ResourceAttributes, r.Spec.NonResourceAttributes)
	case *authorizationv1.LocalSubjectAccessReview:
		r.Namespace = review.Namespace()
		r.Status, err = newSubject(r.Spec).reviewAccess(cluster, review, r.Spec.ResourceAttributes, r.Spec.NonResourceAttributes)
	}
	return err
}

func newSubject(spec authorizationv1.SubjectAccessReviewSpec) subject {
	return subject{UserInfo: authenticationv1.UserInfo{Username: spec.User, Groups: spec.Groups}}
}

// reviewAccess validates review, whose spec has the attributes resource and url, and answers it.
func (s subject) reviewAccess(
	cluster kind.Cluster, review kind.Object, resource *authorizationv1.ResourceAttributes, url *authorizationv1.NonResourceAttributes,
) (authorizationv1.SubjectAccessReviewStatus, error) {
	var errs field.ErrorList
	rejectIf := func(condition bool, path, detail string) {
		if condition {
			errs = append(errs, field.Invalid(field.NewPath(path), field.OmitValueType{}, detail))
		}
	}
	rejectIf(resource == nil && url == nil, "spec.resourceAttributes", "one of resourceAttributes and nonResourceAttributes is required")
	rejectIf(url != nil && (resource != nil || review.Namespace() != ""), "spec.nonResourceAttributes", "cannot be combined with resourceAttributes or a namespace")
	rejectIf(s.Username == "" && len(s.Groups) == 0, "spec.user", "one of user and groups is required")
	rejectIf(resource != nil && review.Namespace() != "" && resource.Namespace != review.Namespace(), "spec.resourceAttributes.namespace", "must match metadata.namespace")
	metadata := review.ShallowCopy()
	for _, name := range []string{"namespace", "managedFields", "uid", "creationTimestamp"} {
		metadata.SetMeta(name, nil)
	}
	rejectIf(len(metadata.Meta()) > 0, "metadata", "must be empty")
	if len(errs) > 0 {
		return authorizationv1.SubjectAccessReviewStatus{}, apierrors.NewInvalid(schema.GroupKind{Group: authorizationv1.GroupName}, "", errs)
	}
	return s.authorize(cluster, resource, url), nil
}
