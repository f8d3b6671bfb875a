package builtin_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver"
	"github.com/levelcheck/levelcheck/models/builtin"
)

const (
	namespaces     = "/api/v1/namespaces/"
	configMaps     = "/api/v1/namespaces/default/configmaps/"
	pods           = "/api/v1/namespaces/default/pods/"
	secrets        = "/api/v1/namespaces/default/secrets/"
	claims         = "/api/v1/namespaces/default/persistentvolumeclaims/"
	deployments    = "/apis/apps/v1/namespaces/default/deployments/"
	replicaSets    = "/apis/apps/v1/namespaces/default/replicasets/"
	statefulSets   = "/apis/apps/v1/namespaces/default/statefulsets/"
	revisions      = "/apis/apps/v1/namespaces/default/controllerrevisions/"
	jobs           = "/apis/batch/v1/namespaces/default/jobs/"
	cronJobs       = "/apis/batch/v1/namespaces/default/cronjobs/"
	daemonSets     = "/apis/apps/v1/namespaces/default/daemonsets/"
	nodes          = "/api/v1/nodes/"
	services       = "/api/v1/namespaces/default/services/"
	endpoints      = "/api/v1/namespaces/default/endpoints/"
	endpointSlices = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices/"
	ingresses      = "/apis/networking.k8s.io/v1/namespaces/default/ingresses/"
	budgets        = "/apis/policy/v1/namespaces/default/poddisruptionbudgets/"
)

var getCatalog = sync.OnceValues(func() (*apiserver.Catalog, error) { return apiserver.NewCatalog(nil) })

// cluster is the API server model with the controllers attached.
type cluster struct {
	api.Server
	t           require.TestingT
	controllers *builtin.Controllers
	changes     []api.Change
	// injectError, if set, fails a request with the status code that it returns, unless that is 0.
	injectError func(api.Request) int
	// failedWrites lists the controllers' writes that the server rejected.
	failedWrites []string
	// checkInvariant, if set, runs after each step.
	checkInvariant func()
}

// selectOutcomeByImage returns the outcome that the Pod's image names.
func selectOutcomeByImage(pod *corev1.Pod) builtin.PodFate {
	return map[string]builtin.PodFate{
		"ready": builtin.Ready, "succeed": builtin.Succeed, "fail": builtin.Fail, "pending": builtin.Pending,
	}[pod.Spec.Containers[0].Image]
}

func newCluster(t require.TestingT, o builtin.Options) *cluster {
	kinds, err := getCatalog()
	require.NoError(t, err)
	if o.Pod == nil {
		o.Pod = selectOutcomeByImage
	}
	c := &cluster{Server: apiserver.New(kinds, apiserver.Options{}), t: t}
	c.controllers = builtin.New(c, o)
	return c
}

// runInVirtualTime runs a test in virtual time.
func runInVirtualTime(t *testing.T, o builtin.Options, test func(*testing.T, *cluster)) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, o)
		test(t, c)
		require.Empty(t, c.failedWrites)
	})
}

func (c *cluster) Do(r api.Request) api.Response {
	if c.injectError != nil {
		if code := c.injectError(r); code != 0 {
			return api.Response{Code: code}
		}
	}
	response := c.Server.Do(r)
	if !response.OK() && r.UserAgent != "" && r.Method != http.MethodGet {
		c.failedWrites = append(c.failedWrites, r.Method+" "+r.Path+": "+string(response.Body))
	}
	for _, change := range response.Changes {
		c.changes = append(c.changes, change)
		c.controllers.Observe(change)
	}
	return response
}

// runReadyControllers steps the controllers until every queue is empty, without advancing the clock.
func (c *cluster) runReadyControllers() {
	for steps := 0; ; steps++ {
		ready := c.controllers.Ready()
		if len(ready) == 0 {
			return
		}
		if steps > 5000 {
			require.Fail(c.t, "the controllers are not quiescent after 5000 steps", "%v", ready)
		}
		c.stepController(ready[0])
	}
}

func (c *cluster) stepController(name string) {
	if c.controllers.Step(name); c.checkInvariant != nil {
		c.checkInvariant()
	}
}

// runUntilQuiescent runs until every queue is empty and no timer remains.
func (c *cluster) runUntilQuiescent() {
	for start := time.Now(); ; {
		c.runReadyControllers()
		due, ok := c.controllers.NextDeadline()
		if !ok {
			return
		}
		require.Less(c.t, due.Sub(start), 24*time.Hour, "timers remain after 24 hours")
		time.Sleep(time.Until(due))
	}
}

// runForDuration runs the controllers at every second of duration.
func (c *cluster) runForDuration(duration time.Duration) {
	c.runReadyControllers()
	for range duration / time.Second {
		time.Sleep(time.Second)
		c.runReadyControllers()
	}
}

func (c *cluster) tryRequest(method, path, body string) api.Response {
	r := api.Request{Method: method, Path: strings.TrimSuffix(path, "/"), ContentType: "application/json"}
	if method == http.MethodPatch {
		r.ContentType = string(types.MergePatchType)
	}
	if body != "" {
		var err error
		r.Body, err = yaml.YAMLToJSON([]byte(body))
		require.NoError(c.t, err)
	}
	return c.Do(r)
}

// startOnDemand starts the controller that a read of path needs.
func (c *cluster) startOnDemand(path string) {
	name, ok := c.controllers.FindUnstarted(api.Request{Method: http.MethodGet, Path: strings.TrimSuffix(path, "/")})
	require.True(c.t, ok, "no controller waits for a read of %s", path)
	c.controllers.Start(name)
}

func (c *cluster) requireRequest(method, path, body string) []byte {
	response := c.tryRequest(method, path, body)
	if !response.OK() {
		require.Fail(c.t, "request failed", "%s %s: %s", method, path, response.Body)
	}
	return response.Body
}

func (c *cluster) createObject(collection, body string) {
	c.requireRequest(http.MethodPost, collection, body)
}

func (c *cluster) patchObject(path, body string) { c.requireRequest(http.MethodPatch, path, body) }

func (c *cluster) deleteObject(path string, policy metav1.DeletionPropagation) {
	c.requireRequest(http.MethodDelete, path, "propagationPolicy: "+string(policy))
}

func getObject[T any](c *cluster, path string) T {
	var value T
	require.NoError(c.t, json.Unmarshal(c.requireRequest(http.MethodGet, path, ""), &value))
	return value
}

func listObjects[T any](c *cluster, collection string) []T {
	return getObject[struct{ Items []T }](c, collection).Items
}

func (c *cluster) getMetadata(path string) metav1.ObjectMeta {
	return getObject[metav1.PartialObjectMetadata](c, path).ObjectMeta
}

func (c *cluster) listNames(collection string) []string {
	var names []string
	for _, o := range listObjects[metav1.PartialObjectMetadata](c, collection) {
		if o.Name != apiServerServiceName {
			names = append(names, o.Name)
		}
	}
	return names
}

// apiServerServiceName is the name of the objects that the API server maintains for its own Service.
const apiServerServiceName = "kubernetes"

// countPodStates counts Pods by image and state, as in "v1 ready".
func (c *cluster) countPodStates() map[string]int {
	states := map[string]int{}
	for _, pod := range listObjects[corev1.Pod](c, pods) {
		state := strings.ToLower(string(pod.Status.Phase))
		if pod.DeletionTimestamp != nil {
			state = "terminating"
		} else if strings.HasPrefix(c.getConditions(pods + pod.Name)["Ready"], "True") {
			state = "ready"
		}
		states[pod.Spec.Containers[0].Image+" "+state]++
	}
	return states
}

// getConditions maps an object's condition types to their status and reason.
func (c *cluster) getConditions(path string) map[string]string {
	conditions := map[string]string{}
	for _, condition := range getObject[struct {
		Status struct{ Conditions []metav1.Condition }
	}](c, path).Status.Conditions {
		conditions[condition.Type] = strings.TrimSpace(string(condition.Status) + " " + condition.Reason)
	}
	return conditions
}

// takeLifecycleEvents returns the creations ("+a") and deletions ("-a") of kind since the previous call.
func (c *cluster) takeLifecycleEvents(kind string) []string {
	var events []string
	for _, change := range c.changes {
		switch {
		case change.Key.Kind != kind:
		case change.Before == nil:
			events = append(events, "+"+change.Key.Name)
		case change.After == nil:
			events = append(events, "-"+change.Key.Name)
		}
	}
	c.changes = nil
	return events
}

// buildWorkload returns a Deployment, ReplicaSet or StatefulSet named a, with the additional fields in spec.
func buildWorkload(image, spec string) string {
	return `{metadata: {name: a}, spec: {selector: {matchLabels: {app: a}}, ` + spec + `,
		template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: ` + image + `}]}}}}`
}

func buildImagePatch(image string) string {
	return `spec: {template: {spec: {containers: [{name: c, image: ` + image + `}]}}}`
}
