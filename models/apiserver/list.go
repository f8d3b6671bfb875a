package apiserver

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metascheme "k8s.io/apimachinery/pkg/apis/meta/internalversion/scheme"
	listvalidation "k8s.io/apimachinery/pkg/apis/meta/internalversion/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/store"
)

func (c *requestContext) handleGet() (api.Response, error) {
	if _, err := c.parseCommittedRevision(c.Query.Get("resourceVersion")); err != nil {
		return api.Response{}, err
	}
	v := c.getStoredVersion()
	if v == nil {
		return api.Response{}, c.newNotFoundError()
	}
	return c.newObjectResponse(http.StatusOK, v)
}

func parseRevision(text string) (uint64, error) {
	if text == "" {
		return 0, nil
	}
	revision, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0, apierrors.NewBadRequest(fmt.Sprintf("invalid resource version: %v", err))
	}
	return revision, nil
}

// parseCommittedRevision parses a resourceVersion, and rejects one greater than the current revision.
func (c *requestContext) parseCommittedRevision(text string) (uint64, error) {
	revision, err := parseRevision(text)
	if err != nil || revision <= c.revision {
		return revision, err
	}
	tooLarge := apierrors.NewTimeoutError(fmt.Sprintf("Too large resource version: %d, current: %d", revision, c.revision), 1)
	tooLarge.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: metav1.CauseTypeResourceVersionTooLarge, Message: "Too large resource version"}}
	return 0, tooLarge
}

func (c *requestContext) newExpiredError(revision uint64) error {
	return apierrors.NewResourceExpired(fmt.Sprintf("too old resource version: %d (%d)", revision, c.compactedRevision))
}

// listQuery holds the options of a list or watch.
type listQuery struct {
	internalversion.ListOptions
	request *requestContext
}

func (c *requestContext) parseListQuery() (*listQuery, error) {
	q := &listQuery{request: c}
	if err := metascheme.ParameterCodec.DecodeParameters(c.Query, metav1.SchemeGroupVersion, &q.ListOptions); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	if errs := listvalidation.ValidateListOptions(&q.ListOptions, true); len(errs) > 0 {
		return nil, newInvalidOptionsError("ListOptions", errs)
	}
	if q.LabelSelector != nil && q.LabelSelector.Empty() {
		q.LabelSelector = nil
	}
	if q.FieldSelector == nil || q.FieldSelector.Empty() {
		q.FieldSelector = nil
		return q, nil
	}
	for _, r := range q.FieldSelector.Requirements() {
		if r.Field != "metadata.name" && r.Field != "metadata.namespace" && c.kind.SelectableFields[r.Field] == nil {
			return nil, apierrors.NewBadRequest("field label not supported: " + r.Field)
		}
	}
	return q, nil
}

// matchVersion returns v in the request's API version if the query selects it, and nil otherwise.
func (q *listQuery) matchVersion(v *store.Version) (*store.Version, error) {
	c := q.request
	if v == nil || c.namespace != "" && v.Namespace() != c.namespace || c.name != "" && v.Name() != c.name ||
		q.LabelSelector != nil && !q.LabelSelector.Matches(labelMap(jsonvalue.Get[map[string]any](v.Meta(), "labels"))) {
		return nil, nil
	}
	v, err := c.convertVersion(v, c.kind)
	if err != nil || q.FieldSelector == nil {
		return v, err
	}
	for _, r := range q.FieldSelector.Requirements() {
		var value string
		switch r.Field {
		case "metadata.name":
			value = v.Name()
		case "metadata.namespace":
			value = v.Namespace()
		default:
			value = c.kind.SelectableFields[r.Field](v.Content)
		}
		if (value == r.Value) == (r.Operator == selection.NotEquals) {
			return nil, nil
		}
	}
	return v, nil
}

// labelMap implements labels.Labels on metadata.labels without copying it.
type labelMap map[string]any

var _ labels.Labels = labelMap{}

func (m labelMap) Has(key string) bool   { return m[key] != nil }
func (m labelMap) Get(key string) string { return jsonvalue.Get[string](m[key]) }
func (m labelMap) Lookup(key string) (string, bool) {
	value, ok := m[key].(string)
	return value, ok
}

type listPage struct {
	items []*store.Version
	meta  metav1.ListMeta
}

type continueToken struct {
	Revision uint64 `json:"rv"`
	LastKey  string `json:"after"`
}

func (c *requestContext) handleList() (api.Response, error) {
	p, err := c.selectPage()
	if err != nil {
		return api.Response{}, err
	}
	return c.newListResponse(p), nil
}

// resolveStart returns the revision to list at and the key to start after.
func (q *listQuery) resolveStart() (continueToken, error) {
	c := q.request
	requested, err := c.parseCommittedRevision(q.ResourceVersion)
	if err != nil {
		return continueToken{}, err
	}
	from := continueToken{Revision: c.revision}
	switch {
	case q.Continue != "" && requested != 0:
		return from, apierrors.NewBadRequest("specifying resource version is not allowed when using continue")
	case q.Continue != "":
		token, err := base64.RawURLEncoding.DecodeString(q.Continue)
		if err != nil || json.Unmarshal(token, &from) != nil || from.LastKey == "" {
			return from, apierrors.NewBadRequest("invalid continue token")
		}
	case requested != 0 && (q.ResourceVersionMatch == metav1.ResourceVersionMatchExact || q.ResourceVersionMatch == "" && q.Limit > 0):
		from.Revision = requested
	}
	if from.Revision < c.compactedRevision {
		return from, c.newExpiredError(from.Revision)
	}
	return from, nil
}

func (c *requestContext) selectPage() (listPage, error) {
	q, err := c.parseListQuery()
	if err != nil {
		return listPage{}, err
	}
	from, err := q.resolveStart()
	if err != nil {
		return listPage{}, err
	}
	p := listPage{meta: metav1.ListMeta{ResourceVersion: strconv.FormatUint(from.Revision, 10)}}
	// kube-apiserver serves resourceVersion 0 from its watch cache, which ignores the limit.
	limited := q.Limit > 0 && (q.ResourceVersion != "0" || q.Continue != "" || c.kind.SkipsGarbageCollection)
	var remaining int64
	for _, v := range c.getKindTable().ListAt(from.Revision) {
		if v.Key <= from.LastKey || c.namespace != "" && v.Namespace() != c.namespace {
			continue
		}
		if limited && int64(len(p.items)) == q.Limit {
			remaining++
		} else if v, err = q.matchVersion(v); err != nil {
			return listPage{}, err
		} else if v != nil {
			p.items = append(p.items, v)
		}
	}
	if remaining > 0 {
		from.LastKey = p.items[len(p.items)-1].Key
		p.meta.Continue = base64.RawURLEncoding.EncodeToString(jsonvalue.Marshal(from))
		if q.LabelSelector == nil && q.FieldSelector == nil {
			p.meta.RemainingItemCount = &remaining
		}
	}
	return p, nil
}

func (c *requestContext) newListResponse(p listPage) api.Response {
	apiVersion, listKind, size := c.kind.APIVersion, c.kind.ListKind, 256
	if c.metadataOnly {
		apiVersion, listKind = "meta.k8s.io/v1", "PartialObjectMetadataList"
	}
	for _, v := range p.items {
		size += len(v.JSON()) + 1
	}
	buf := fmt.Appendf(make([]byte, 0, size), `{"apiVersion":%q,"kind":%q,"metadata":%s,"items":`, apiVersion, listKind, jsonvalue.Marshal(p.meta))
	if c.metadataOnly && len(p.items) == 0 {
		return api.Response{Code: http.StatusOK, Body: append(buf, "null}"...)}
	}
	buf = append(buf, '[')
	for i, v := range p.items {
		if i > 0 {
			buf = append(buf, ',')
		}
		if c.metadataOnly {
			buf = append(buf, v.MetadataJSON()...)
		} else {
			buf = v.AppendListItem(buf)
		}
	}
	return api.Response{Code: http.StatusOK, Body: append(buf, "]}"...)}
}
