// Package builtin models the built-in controllers: kube-controller-manager, the scheduler and the kubelet.
//
// The models start no goroutine. They receive state through [Controllers.Observe], and send requests only
// during [Controllers.Step], to a simulated or real [api.Server]. The caller thus controls their lag.
package builtin

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	corev1 "k8s.io/api/core/v1"

	"github.com/levelcheck/levelcheck/models/api"
)

// The names of the controllers, in the order that [Controllers.Ready] lists them.
const (
	GarbageCollector = "garbage-collector"
	Namespace        = "namespace"
	Deployment       = "deployment"
	ReplicaSet       = "replicaset"
	StatefulSet      = "statefulset"
	Job              = "job"
	// Volumes binds PersistentVolumeClaims, and blocks the removal of those that a Pod uses.
	Volumes   = "volumes"
	Scheduler = "scheduler"
	Kubelet   = "kubelet"
	DaemonSet = "daemonset"
	CronJob   = "cronjob"
	// DisruptionBudget computes the status of PodDisruptionBudgets.
	DisruptionBudget = "disruption"
	// LoadBalancer assigns addresses to Ingresses and to Services of type LoadBalancer.
	LoadBalancer = "load-balancer"
	// Node creates the default Nodes, and reports Nodes as ready.
	Node = "node"
	// ServiceAccount creates the ServiceAccount "default" in every namespace.
	ServiceAccount = "serviceaccount"
	// RootCA creates the ConfigMap "kube-root-ca.crt" in every namespace.
	RootCA        = "root-ca"
	EndpointSlice = "endpointslice"
	Endpoints     = "endpoints"
)

// PodFate is the outcome of a Pod.
type PodFate int

const (
	// Default is Succeed for a Job's Pod, and Ready for any other. Only with this outcome does a Pod wait for a
	// missing ConfigMap or Secret.
	Default PodFate = iota
	// Ready runs, and stays ready.
	Ready
	// Succeed runs for one to two seconds and exits with code 0.
	Succeed
	// Fail runs for one to two seconds, is never ready, and exits with code 1.
	Fail
	// Pending is never scheduled.
	Pending
)

// Options configures the models. With the zero value, every Pod is scheduled and has the Default outcome.
type Options struct {
	// Pod returns the outcome of a Pod, and must not modify it. It is called again whenever the Pod changes. A Pod
	// that exits and whose restartPolicy restarts it enters CrashLoopBackOff.
	Pod func(*corev1.Pod) PodFate
	// Capacity is the maximum number of scheduled Pods, or 0 for no limit. Further Pods stay Pending and
	// Unschedulable.
	Capacity int
	// JobsPerCronJob is the number of Jobs after which a CronJob starts no more, so that the cluster becomes
	// quiescent. 0 means 2, and a negative number means none.
	JobsPerCronJob int
	// DisableDefaultNodes leaves the cluster with only the Nodes that requests create. Package harness sets it if a
	// sample or a fixture is a Node.
	DisableDefaultNodes bool
	// DisableLoadBalancers leaves the addresses of Services and Ingresses to the operator.
	DisableLoadBalancers bool
}

// Controllers is the built-in controllers of one cluster. It is not safe for concurrent use.
type Controllers struct {
	server  api.Server
	options Options
	store   store
	queues  [controllerCount][]api.Key
	queued  sets.Set[queueKey]
	// retryCounts counts consecutive failed syncs.
	retryCounts map[queueKey]int
	// timers is sorted by deadline, and timerCounts counts its entries.
	timers      []timer
	timerCounts map[queueKey]int
	// jobFailures lists the failures that no Job has received yet.
	jobFailures   []jobFailure
	disruptionEnd time.Time
	currentSync   syncState
	// isStarted is true for the controllers that Start has started.
	isStarted [controllerCount]bool
	// hasUsedDefaultNodes is true if a model has used the default Nodes before they existed as objects.
	hasUsedDefaultNodes bool
	// usedPodIPs holds every address that a Pod has had.
	usedPodIPs sets.Set[string]
}

// syncState is the state of the sync in progress.
type syncState struct {
	queueKey
	userAgent string
	// hasWritten is set once the sync has committed a change, which makes its earlier reads stale.
	hasWritten bool
}

// controllerID is an index into controllerTable.
type controllerID int

const (
	collectorID controllerID = iota
	namespaceID
	deploymentID
	replicaSetID
	statefulSetID
	jobID
	volumesID
	schedulerID
	kubeletID
	daemonSetID
	cronJobID
	disruptionBudgetID
	loadBalancerID
	nodeID
	serviceAccountID
	rootCAID
	endpointSliceID
	endpointsID
	controllerCount
)

const controllerManager = "kube-controller-manager"

var controllerTable = [controllerCount]struct {
	name, userAgent string
	// sync reconciles one object. Observing its write enqueues the object again, so most syncs return after their
	// first write.
	sync func(*Controllers, *object) error
}{
	collectorID:        {GarbageCollector, controllerManager, (*Controllers).syncGarbageCollection},
	namespaceID:        {Namespace, controllerManager, (*Controllers).syncNamespace},
	deploymentID:       {Deployment, controllerManager, (*Controllers).syncDeployment},
	replicaSetID:       {ReplicaSet, controllerManager, (*Controllers).syncReplicaSet},
	statefulSetID:      {StatefulSet, controllerManager, (*Controllers).syncStatefulSet},
	jobID:              {Job, controllerManager, (*Controllers).syncJobOrPod},
	volumesID:          {Volumes, controllerManager, (*Controllers).syncClaim},
	schedulerID:        {Scheduler, "kube-scheduler", (*Controllers).schedulePod},
	kubeletID:          {Kubelet, "kubelet", (*Controllers).syncPod},
	daemonSetID:        {DaemonSet, controllerManager, (*Controllers).syncDaemonSet},
	cronJobID:          {CronJob, controllerManager, (*Controllers).syncCronJob},
	disruptionBudgetID: {DisruptionBudget, controllerManager, (*Controllers).syncDisruptionBudget},
	loadBalancerID:     {LoadBalancer, "cloud-controller-manager", (*Controllers).syncLoadBalancer},
	nodeID:             {Node, "kubelet", (*Controllers).syncNode},
	serviceAccountID:   {ServiceAccount, controllerManager, (*Controllers).syncDefaultServiceAccount},
	rootCAID:           {RootCA, controllerManager, (*Controllers).syncRootCA},
	endpointSliceID:    {EndpointSlice, controllerManager, (*Controllers).syncEndpointSlices},
	endpointsID:        {Endpoints, controllerManager, (*Controllers).syncEndpoints},
}

// getControllerID returns controllerCount for an unknown name.
func getControllerID(name string) (id controllerID) {
	for id < controllerCount && controllerTable[id].name != name {
		id++
	}
	return id
}

// New returns the controllers of an empty cluster.
func New(server api.Server, o Options) *Controllers {
	return &Controllers{
		server: server, options: o, store: newStore(), queued: sets.New[queueKey](),
		retryCounts: map[queueKey]int{}, timerCounts: map[queueKey]int{}, usedPodIPs: sets.New[string](),
	}
}

// Observe records a commit and enqueues the affected objects. It sends no request. Call it for every commit in
// order, and for the controllers' own commits before the server's Do returns.
func (c *Controllers) Observe(change api.Change) {
	before, after := c.store.applyChange(change)
	if before == nil && after == nil {
		return
	}
	c.currentSync.hasWritten = true
	c.enqueueForCollector(before, after)
	c.enqueueNamespace(change.Key, after)
	c.enqueueNamespaceDefaults(change.Key, before, after)
	c.enqueueWorkloads(change.Key, before, after)
	c.enqueueNetworking(change.Key, before, after)
	c.enqueueDisruptionBudgets(cmp.Or(after, before))
	if after != nil && change.Key.GroupKind() == podKind {
		c.usedPodIPs.Insert(getPodIP(after))
	}
	if after == nil {
		c.dropRetriesAndTimers(change.Key)
	}
}

// Ready returns the names of the controllers whose queue is not empty, in a fixed order.
func (c *Controllers) Ready() []string {
	c.fireTimers()
	var names []string
	for id := range c.queues {
		if len(c.queues[id]) > 0 {
			names = append(names, controllerTable[id].name)
		}
	}
	return names
}

// Step syncs the next object in the queue of the named controller, if there is one.
func (c *Controllers) Step(name string) {
	c.fireTimers()
	if id := getControllerID(name); id < controllerCount && len(c.queues[id]) > 0 {
		c.runSync(c.dequeue(id))
	}
}

// runSync syncs the object of item, if it exists.
func (c *Controllers) runSync(item queueKey) {
	if o := c.findSubject(item.key); o != nil {
		c.startSync(item)
		c.scheduleRetry(item, controllerTable[item.id].sync(c, o))
	}
}

// startSync makes item the current sync, and cancels its timers.
func (c *Controllers) startSync(item queueKey) {
	c.currentSync = syncState{queueKey: item, userAgent: controllerTable[item.id].userAgent}
	c.cancelTimers(item)
}

// NextStartupDeadline returns the earliest time at which a Pod starts or becomes ready, or the zero time.
func (c *Controllers) NextStartupDeadline() time.Time {
	return ptr.Deref(findItem(c.timers, func(t timer) bool { return t.isStartup }), timer{}).deadline
}

// NextDeadline returns the deadline of the earliest timer, or false if there is no timer.
func (c *Controllers) NextDeadline() (time.Time, bool) {
	if len(c.timers) == 0 {
		return time.Time{}, false
	}
	return c.timers[0].deadline, true
}

func (c *Controllers) dropRetriesAndTimers(key api.Key) {
	for id := range controllerCount {
		delete(c.retryCounts, queueKey{id, key})
		c.cancelTimers(queueKey{id, key})
	}
}
