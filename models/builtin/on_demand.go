package builtin

import (
	"net/http"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/levelcheck/levelcheck/models/api"
)

// FindUnstarted returns the name of the controller that must [Controllers.Start] before the server handles request, or
// false if there is none. Node, ServiceAccount, RootCA, EndpointSlice and Endpoints create no object until then, so
// that a cluster in which nobody reads their kinds does not pay for them.
func (c *Controllers) FindUnstarted(request api.Request) (string, bool) {
	resource, name := parseResourcePath(request.Path)
	isCreate := request.Method == http.MethodPost && name == ""
	// mayReturn reports whether the request can concern an object without labels that has the name objectName.
	mayReturn := func(objectName string) bool {
		if name != "" || isCreate {
			return name == objectName
		}
		selector, err := labels.Parse(request.Query.Get("labelSelector"))
		return err == nil && selector.Matches(labels.Set{})
	}
	var id controllerID
	switch {
	case resource == "nodes" && (!isCreate || c.hasUsedDefaultNodes):
		id = nodeID
	case resource == "serviceaccounts" && !c.isStarted[serviceAccountID] && mayReturn(defaultServiceAccount):
		id = serviceAccountID
	case resource == "configmaps" && !c.isStarted[rootCAID] && mayReturn(rootCAConfigMap):
		id = rootCAID
	case resource == "endpointslices" && !isCreate:
		id = endpointSliceID
	case resource == "endpoints" && !isCreate:
		id = endpointsID
	default:
		return "", false
	}
	return controllerTable[id].name, !c.isStarted[id]
}

// parseResourcePath returns the resource and the object name in a path of the core or discovery.k8s.io group.
func parseResourcePath(path string) (resource, name string) {
	rest, ok := strings.CutPrefix(path, "/api/v1/")
	if !ok {
		if rest, ok = strings.CutPrefix(path, "/apis/discovery.k8s.io/v1/"); !ok {
			return "", ""
		}
	}
	if inNamespace, ok := strings.CutPrefix(rest, "namespaces/"); ok {
		_, rest, _ = strings.Cut(inNamespace, "/")
	}
	resource, rest, _ = strings.Cut(rest, "/")
	name, _, _ = strings.Cut(rest, "/")
	return resource, name
}

// Start starts a controller that FindUnstarted has named, and creates the objects that it would have created by now.
// It may be called while a request of Step is in progress.
func (c *Controllers) Start(name string) {
	id := getControllerID(name)
	interruptedSync := c.currentSync
	defer func() { c.currentSync = interruptedSync }()
	c.isStarted[id] = true
	switch id {
	case nodeID:
		c.createDefaultNodes()
	case serviceAccountID, rootCAID:
		for _, namespace := range initialNamespaces {
			c.enqueue(id, newKey(namespaceKind, "", namespace))
		}
		c.enqueueAll(id, namespaceKind, "")
		c.drainQueue(id)
	default:
		for _, service := range c.store.objectsByKind[serviceKind] {
			c.enqueue(id, service.key)
		}
		c.drainQueue(id)
	}
}

func (c *Controllers) drainQueue(id controllerID) {
	for len(c.queues[id]) > 0 {
		c.runSync(c.dequeue(id))
	}
}

// initialNamespaces exist in a new cluster, so their creation is never observed.
var initialNamespaces = []string{"default", "kube-node-lease", "kube-public", "kube-system"}

// findSubject returns the object that a sync of key receives, or nil.
func (c *Controllers) findSubject(key api.Key) *object {
	o := c.store.objects[key]
	if o == nil && key.GroupKind() == namespaceKind && slices.Contains(initialNamespaces, key.Name) {
		return &object{key: key}
	}
	return o
}
