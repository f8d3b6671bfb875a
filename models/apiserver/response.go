package apiserver

import (
	"errors"
	"net/http"
	"slices"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/builtin"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/store"
)

// newObjectResponse returns v in the requested API version and representation.
func (c *requestContext) newObjectResponse(code int, v *store.Version) (api.Response, error) {
	v, err := c.convertVersion(v, c.kind)
	if err != nil {
		return api.Response{}, err
	}
	if c.bodyKind == builtin.Scale {
		scale, err := c.buildScale(v.Object)
		if err != nil {
			return api.Response{}, err
		}
		scale.SetMeta("managedFields", nil)
		v = store.NewVersion(c.bodyKind, scale, v.Revision)
	}
	if c.metadataOnly {
		return api.Response{Code: code, Body: v.MetadataJSON()}, nil
	}
	return api.Response{Code: code, Body: c.encodeUnlessOmitted(v), Object: v.APIObject()}, nil
}

// encodeUnlessOmitted returns the JSON of v, or nil if the caller prefers objects.
func (c *requestContext) encodeUnlessOmitted(v *store.Version) []byte {
	if c.PrefersObjects {
		return nil
	}
	return v.JSON()
}

func (c *requestContext) finishResponse(r api.Response, err error) api.Response {
	addHeader := func(name, value string) {
		if r.Header == nil {
			r.Header = http.Header{}
		}
		r.Header.Add(name, value)
	}
	if err != nil {
		r = newErrorResponse(err)
		if seconds, _ := apierrors.SuggestsClientDelay(err); seconds > 0 {
			addHeader("Retry-After", strconv.Itoa(seconds))
		}
	}
	for i, text := range c.warnings {
		if value, err := utilnet.NewWarningHeader(299, "-", text); err == nil && !slices.Contains(c.warnings[:i], text) {
			addHeader("Warning", value)
		}
	}
	r.Changes = c.changes
	return r
}

// newErrorResponse is api.NewErrorResponse, with status 501 for a kind.UnsupportedError.
func newErrorResponse(err error) api.Response {
	feature, ok := errors.AsType[kind.UnsupportedError](err)
	if !ok {
		return api.NewErrorResponse(err)
	}
	response := api.NewStatusResponse(http.StatusNotImplemented, metav1.Status{Status: metav1.StatusFailure, Code: http.StatusNotImplemented, Message: err.Error()})
	response.Unsupported = string(feature)
	return response
}
