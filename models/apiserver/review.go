package apiserver

import (
	"net/http"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/levelcheck/levelcheck/internal/kubeversion"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/auth"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/store"
)

func (c *requestContext) handleReview() (api.Response, error) {
	if kubeversion.AtLeast(37) {
		c.webhooks = nil // Reviews are exempt from admission webhooks.
	}
	review, err := c.admitUnstoredObject()
	if err == nil {
		err = auth.Review(clusterView{c.Server}, c.options.Grants, review)
	}
	if err != nil {
		return api.Response{}, err
	}
	return c.newUnstoredObjectResponse(review.Typed)
}

func (c *requestContext) handleTokenRequest() (api.Response, error) {
	request, err := c.admitUnstoredObject()
	if err != nil {
		return api.Response{}, err
	}
	account := c.getStoredVersion()
	if account == nil {
		return api.Response{}, c.newNotFoundError()
	}
	if err := auth.IssueToken(clusterView{c.Server}, account.Object, request.Typed.(*authenticationv1.TokenRequest), newUID(c.rand)); err != nil {
		return api.Response{}, err
	}
	return c.newUnstoredObjectResponse(request.Typed)
}

func (c *requestContext) newUnstoredObjectResponse(typed runtime.Object) (api.Response, error) {
	o, err := c.bodyKind.Strategy.(kind.TypedStrategy).FromTyped(typed)
	if err != nil {
		return api.Response{}, err
	}
	return api.Response{Code: http.StatusCreated, Body: store.NewVersion(c.bodyKind, o, 0).JSON()}, nil
}
