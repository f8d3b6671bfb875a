package backend

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver"
)

// cluster is the api.Server of one run on a real control plane.
type cluster struct {
	*Envtest
	handleReview api.Webhooks
	timestamps   *timestampTranslator
	// objects holds the latest version of each object that the run has modified, and changeLog every change.
	objects   map[api.Key]api.Object
	changeLog []changeRecord
	// crds holds the CRDs among those objects, by name.
	crds    map[string]trackedCRD
	streams []*stream
	err     error
}

type changeRecord struct {
	api.Change
	revision int64
}

func newCluster(e *Envtest, webhooks api.Webhooks) *cluster {
	c := &cluster{Envtest: e, timestamps: newTimestampTranslator(e.revision), objects: map[api.Key]api.Object{}, crds: map[string]trackedCRD{}}
	c.handleReview = func(path string, review []byte) ([]byte, error) {
		return webhooks(path, c.timestamps.toVirtualTime(review))
	}
	return c
}

// Err returns the control plane's failure, if any. It invalidates the run's verdict.
func (c *cluster) Err() error { return c.err }

// tryOutsideBubble runs a job unless the control plane has failed, and reports whether it is still healthy.
func (c *cluster) tryOutsideBubble(webhooks api.Webhooks, run job) bool {
	if c.err == nil {
		c.err = wrapControlPlaneError(c.runOutsideBubble(webhooks, run))
	}
	return c.err == nil
}

func (c *cluster) newUnavailableResponse() api.Response {
	return api.NewErrorResponse(apierrors.NewServiceUnavailable(c.err.Error()))
}

func (c *cluster) closeStreams() {
	for _, s := range c.streams {
		s.cancel()
	}
}

func (c *cluster) ByKind(gk schema.GroupKind) (api.Resource, bool) {
	return c.findResource(func(r api.Resource) bool { return r.GroupKind() == gk })
}

func (c *cluster) ByPlural(gr schema.GroupResource) (api.Resource, bool) {
	return c.findResource(func(r api.Resource) bool { return r.Group == gr.Group && r.Plural == gr.Resource })
}

func (c *cluster) findResource(matches func(api.Resource) bool) (api.Resource, bool) {
	for _, d := range c.crds {
		if matches(d.Resource) {
			return d.Resource, true
		}
	}
	if i := slices.IndexFunc(c.Resources, matches); i >= 0 {
		return c.Resources[i], true
	}
	return api.Resource{}, false
}

func parseRequestInfo(r api.Request) *request.RequestInfo {
	// An unparsable path gives a non-resource request, which the server rejects.
	info, _ := api.ParseRequestInfo(&http.Request{Method: r.Method, URL: &url.URL{Path: r.Path, RawQuery: r.Query.Encode()}})
	return info
}

func (c *cluster) Do(r api.Request) (response api.Response) {
	webhooks, info := c.handleReview, parseRequestInfo(r)
	if c.grants != nil && info.APIGroup == authorizationv1.GroupName && strings.HasPrefix(info.Resource, "selfsubject") {
		// kube-apiserver would answer for its administrator, whose credentials every request has.
		return apiserver.New(c.catalog, apiserver.Options{Grants: c.grants}).Do(r)
	}
	if !info.IsResourceRequest {
		webhooks = nil // Discovery runs on an operator's goroutine, which must not run the scheduler.
	}
	r.Body = c.timestamps.toServerTime(r.EncodeBody())
	if !c.tryOutsideBubble(webhooks, func(ctx context.Context) (err error) { response, err = c.sendRequest(ctx, r); return err }) {
		return c.newUnavailableResponse()
	}
	response.Body = c.timestamps.toVirtualTime(response.Body)
	if r.Method != http.MethodGet && webhooks != nil {
		response.Changes = c.collectChanges(response.Body)
		response.Changes = append(response.Changes, c.waitForCRDControllers(response.Changes)...)
	}
	return response
}

// collectChanges returns the changes committed since its last call. If body, a response, contains the changed
// object, that saves a read.
func (c *cluster) collectChanges(body []byte) (changes []api.Change) {
	var commits []commit
	c.tryOutsideBubble(nil, func(ctx context.Context) (err error) { commits, err = c.readCommits(ctx); return err })
	for _, commit := range commits {
		h := parseHeader(commit.getLatestValue())
		change, revision := api.Change{Key: h.getKey()}, commit.After.Revision
		resource, served := c.ByKind(change.Key.GroupKind())
		if !served || h.isServerManaged() && c.objects[change.Key] == nil {
			continue
		}
		if change.Before = c.objects[change.Key]; change.Before == nil && commit.Before != nil {
			change.Before = c.getAtRevision(resource, change.Key, revision-1, nil)
		}
		if !commit.isDelete() {
			change.After = c.getAtRevision(resource, change.Key, revision, body)
		}
		if c.err != nil {
			return nil
		}
		if c.objects[change.Key] = change.After; change.After == nil {
			delete(c.objects, change.Key)
		}
		c.recordCRDChange(change)
		changes, c.changeLog = append(changes, change), append(c.changeLog, changeRecord{change, revision})
	}
	return changes
}

// getAtRevision returns the object at key as of revision. It uses body if that is the same version.
func (c *cluster) getAtRevision(resource api.Resource, key api.Key, revision int64, body []byte) api.Object {
	o := &unstructured.Unstructured{}
	if utiljson.Unmarshal(body, &o.Object) == nil && o.GroupVersionKind() == resource.GroupVersionKind && o.GetResourceVersion() == strconv.FormatInt(revision, 10) {
		return o
	}
	found := c.listAtRevision(resource, key, revision, url.Values{})
	if len(found) == 0 {
		c.err = cmp.Or(c.err, wrapControlPlaneError(fmt.Errorf("%s not found at revision %d", key, revision)))
		return nil
	}
	o.Object = found[0]
	o.SetGroupVersionKind(resource.GroupVersionKind)
	return o
}

// listAtRevision returns the object at key as of revision, if it existed and matched selectors.
func (c *cluster) listAtRevision(resource api.Resource, key api.Key, revision int64, selectors url.Values) []map[string]any {
	byName := fields.OneTermEqualSelector(metav1.ObjectNameField, key.Name).String()
	if selector := selectors.Get("fieldSelector"); selector != "" {
		byName += "," + selector
	}
	r := api.Request{Method: http.MethodGet, Path: resource.Path(key.Namespace, ""), Query: url.Values{
		"resourceVersion": {strconv.FormatInt(revision, 10)}, "resourceVersionMatch": {string(metav1.ResourceVersionMatchExact)},
		"fieldSelector": {byName}, "labelSelector": selectors["labelSelector"],
	}}
	var list struct {
		Items []map[string]any `json:"items"`
	}
	_ = utiljson.Unmarshal(c.Do(r).Body, &list) // An error response has no items.
	return list.Items
}
