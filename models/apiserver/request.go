package apiserver

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/builtin"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/store"
)

// requestContext is the state of one request.
type requestContext struct {
	*Server
	api.Request
	webhooks api.Webhooks

	// kind is the resource in the URL path. bodyKind is the kind of the request and response bodies.
	kind, bodyKind               *kind.Kind
	namespace, name, subresource string
	metadataOnly                 bool
	writeOptions
	deleteOptions *metav1.DeleteOptions
	// isCollectionDelete is set during a DeleteCollection, when name is that of the current item.
	isCollectionDelete bool

	changes  []api.Change
	warnings []string
}

const maxRequestBytes = 3 << 20

var errNoRoute = apierrors.NewGenericServerResponse(http.StatusNotFound, "", schema.GroupResource{}, "", "", 0, false)

func (c *requestContext) dispatchRequest() (api.Response, error) {
	if len(c.Body) > maxRequestBytes {
		return api.Response{}, apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("limit is %d", maxRequestBytes))
	}
	if err := c.parsePath(); err != nil {
		return api.Response{}, err
	}
	if c.kind == nil {
		return c.handleDiscovery()
	}
	isMainResource, hasName := c.subresource == "", c.name != ""
	hasScope := c.namespace != "" || !c.kind.Namespaced
	switch isPostOnly := c.kind.IsReview || c.kind.PostSubresources[c.subresource] != nil; {
	case isPostOnly && (c.Method != http.MethodPost || !hasScope):
	case c.kind.IsReview:
		return c.handleReview()
	case c.bodyKind == builtin.TokenRequest:
		return c.handleTokenRequest()
	case c.bodyKind == builtin.Binding:
		return c.handleBinding()
	case c.bodyKind == builtin.Eviction:
		return c.handleEviction()
	case c.Method == http.MethodGet && !hasName && isWatch(c.Request):
		return api.Response{}, apierrors.NewBadRequest("Server.Do does not handle watch=true; call Server.Watch")
	case c.Method == http.MethodGet && !hasName:
		return c.handleList()
	case c.Method == http.MethodPut && hasName:
		return c.handleUpdate()
	case c.subresource == "finalize" || !hasScope:
	case c.Method == http.MethodGet:
		return c.handleGet()
	case c.Method == http.MethodPost && !hasName:
		return c.handleCreate()
	case c.Method == http.MethodPatch && hasName:
		return c.handlePatch()
	case c.Method == http.MethodDelete && hasName && isMainResource:
		return c.handleDelete()
	case c.Method == http.MethodDelete && !hasName && c.kind.GroupResource() != namespaceResource:
		return c.handleDeleteCollection()
	}
	return api.Response{}, apierrors.NewGenericServerResponse(http.StatusMethodNotAllowed, "", schema.GroupResource{}, "", "", 0, false)
}

func isWatch(r api.Request) bool {
	v, ok := r.Query["watch"]
	return ok && len(v) > 0 && v[0] != "0" && !strings.EqualFold(v[0], "false")
}

// parsePath resolves the URL path. It leaves c.kind nil for a non-resource path.
func (c *requestContext) parsePath() error {
	var gv schema.GroupVersion
	parts := strings.Split(strings.Trim(c.Path, "/"), "/")
	switch {
	case parts[0] == "api" && len(parts) > 2:
		gv, parts = schema.GroupVersion{Version: parts[1]}, parts[2:]
	case parts[0] == "apis" && len(parts) > 3:
		gv, parts = schema.GroupVersion{Group: parts[1], Version: parts[2]}, parts[3:]
	default:
		return nil
	}
	if parts[0] == "watch" {
		return kind.UnsupportedError("the deprecated /watch/ paths")
	}
	if len(parts) > 2 && parts[0] == "namespaces" && parts[2] != "status" && parts[2] != "finalize" {
		c.namespace, parts = parts[1], parts[2:]
	}
	k := c.catalog.byVersion[gv.WithResource(parts[0])]
	if k == nil {
		return newUnknownResourceError(gv, parts[0])
	}
	c.kind, c.bodyKind = k, k
	if len(parts) > 1 {
		c.name = parts[1]
	}
	if len(parts) > 2 {
		c.subresource = parts[2]
	}
	_, isKnownSubresource := k.ResetFields[c.subresource]
	switch {
	case slices.Contains(k.UnsupportedSubresources, c.subresource):
		return kind.UnsupportedError(k.Plural + "/" + c.subresource)
	case len(parts) > 3, k.IsReview && c.name != "", k.Namespaced && c.name != "" && c.namespace == "", !k.Namespaced && c.namespace != "":
		return errNoRoute
	case c.subresource == "scale" && k.Scale != nil:
		c.bodyKind = builtin.Scale
	case k.PostSubresources[c.subresource] != nil:
		c.bodyKind = k.PostSubresources[c.subresource]
	case !isKnownSubresource && k.IsCustom:
		return c.newNotFoundError()
	case !isKnownSubresource:
		return errNoRoute
	}
	if k.DeprecationWarning != "" {
		c.warnings = append(c.warnings, k.DeprecationWarning)
	}
	return errors.Join(c.negotiateResponseType(), k.Strategy.Compile(), c.bodyKind.Strategy.Compile())
}

// negotiateResponseType selects the first supported entry of the Accept header. The encoding is always JSON.
func (c *requestContext) negotiateResponseType() error {
	for choice := range strings.SplitSeq(c.Accept, ",") {
		if c.metadataOnly = strings.Contains(choice, "as=PartialObjectMetadata"); c.metadataOnly || !strings.Contains(choice, "as=") {
			return nil
		}
	}
	return kind.UnsupportedError("replies as " + c.Accept)
}

func (c *requestContext) getKindTable() *store.Table {
	return c.getTable(c.kind.Storage.GroupResource())
}

func (c *requestContext) getStoredVersion() *store.Version {
	return c.getKindTable().Get(store.NewKey(c.namespace, c.name))
}

func (c *requestContext) newNotFoundError() error {
	return apierrors.NewNotFound(c.kind.GroupResource(), c.name)
}
