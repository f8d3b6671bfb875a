package builtin

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/levelcheck/levelcheck/models/api"
)

var (
	namespaceKind        = schema.GroupKind{Kind: "Namespace"}
	podKind              = schema.GroupKind{Kind: "Pod"}
	configMapKind        = schema.GroupKind{Kind: "ConfigMap"}
	secretKind           = schema.GroupKind{Kind: "Secret"}
	claimKind            = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	deploymentKind       = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	replicaSetKind       = schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}
	statefulSetKind      = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	revisionKind         = schema.GroupKind{Group: "apps", Kind: "ControllerRevision"}
	jobKind              = schema.GroupKind{Group: "batch", Kind: "Job"}
	cronJobKind          = schema.GroupKind{Group: "batch", Kind: "CronJob"}
	daemonSetKind        = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	nodeKind             = schema.GroupKind{Kind: "Node"}
	serviceAccountKind   = schema.GroupKind{Kind: "ServiceAccount"}
	serviceKind          = schema.GroupKind{Kind: "Service"}
	endpointsKind        = schema.GroupKind{Kind: "Endpoints"}
	endpointSliceKind    = schema.GroupKind{Group: "discovery.k8s.io", Kind: "EndpointSlice"}
	ingressKind          = schema.GroupKind{Group: "networking.k8s.io", Kind: "Ingress"}
	disruptionBudgetKind = schema.GroupKind{Group: "policy", Kind: "PodDisruptionBudget"}
)

// enqueueWorkloads enqueues the objects that a change affects, for the workload, volume and Pod controllers.
func (c *Controllers) enqueueWorkloads(key api.Key, before, after *object) {
	switch key.GroupKind() {
	case podKind:
		c.enqueueForPod(key, before, after)
	case configMapKind, secretKind:
		for _, pod := range c.store.objectsByKind[podKind] {
			if pod.phase == corev1.PodPending && pod.key.Namespace == key.Namespace && pod.runtime.isWaitingForConfig {
				c.enqueue(kubeletID, pod.key)
			}
		}
	case claimKind:
		c.enqueueIfExists(volumesID, after)
		c.enqueueUnscheduledPods()
		if after == nil {
			c.enqueueAll(statefulSetID, statefulSetKind, key.Namespace)
		}
	case deploymentKind:
		c.enqueueIfExists(deploymentID, after)
	case replicaSetKind:
		c.enqueueIfExists(replicaSetID, after)
		c.enqueueOwners(deploymentID, deploymentKind, before, after)
	case statefulSetKind:
		c.enqueueIfExists(statefulSetID, after)
	case revisionKind:
		c.enqueueOwners(statefulSetID, statefulSetKind, before, after)
		c.enqueueOwners(daemonSetID, daemonSetKind, before, after)
	case daemonSetKind:
		c.enqueueIfExists(daemonSetID, after)
	case nodeKind:
		c.enqueueIfExists(nodeID, after)
		c.enqueueUnscheduledPods()
		for _, set := range c.store.objectsByKind[daemonSetKind] {
			c.enqueue(daemonSetID, set.key)
		}
	case cronJobKind:
		c.enqueueIfExists(cronJobID, after)
	case jobKind:
		c.enqueueIfExists(jobID, after)
		c.enqueueOwners(cronJobID, cronJobKind, before, after)
		if after == nil {
			for _, dependent := range c.listDependents(before) {
				c.enqueueIfOrphanedJobPod(dependent)
			}
		}
	}
}

// enqueueNetworking enqueues the Services and Ingresses that a change affects.
func (c *Controllers) enqueueNetworking(key api.Key, before, after *object) {
	switch key.GroupKind() {
	case podKind:
		c.enqueueServicesOfPod(before)
		c.enqueueServicesOfPod(after)
	case endpointSliceKind:
		if service := cmp.Or(c.findController(before, serviceKind), c.findController(after, serviceKind)); service != nil {
			c.enqueueIfStarted(endpointSliceID, service.key)
		}
	case endpointsKind:
		c.enqueueIfStarted(endpointsID, newKey(serviceKind, key.Namespace, key.Name))
	case serviceKind:
		if after == nil {
			c.enqueueIfStarted(endpointsID, newKey(endpointsKind, key.Namespace, key.Name))
		} else {
			c.enqueueIfStarted(endpointSliceID, key)
			c.enqueueIfStarted(endpointsID, key)
		}
		fallthrough
	case ingressKind:
		if c.needsLoadBalancer(after) {
			c.enqueue(loadBalancerID, key)
		}
	}
}

// enqueueDisruptionBudgets enqueues the budgets whose status may depend on changed: a budget, a Pod or an owner.
func (c *Controllers) enqueueDisruptionBudgets(changed *object) {
	switch kind := changed.key.GroupKind(); {
	case kind == disruptionBudgetKind:
		c.enqueue(disruptionBudgetID, changed.key)
	case kind == podKind || len(c.store.dependents[changed.uid]) > 0:
		c.enqueueAll(disruptionBudgetID, disruptionBudgetKind, changed.key.Namespace)
	}
}

func (c *Controllers) enqueueForPod(key api.Key, before, after *object) {
	c.enqueueOwners(replicaSetID, replicaSetKind, before, after)
	c.enqueueOwners(statefulSetID, statefulSetKind, before, after)
	c.enqueueOwners(jobID, jobKind, before, after)
	c.enqueueOwners(daemonSetID, daemonSetKind, before, after)
	if after != nil {
		c.enqueueIfOrphanedJobPod(after)
		if isBound(after) || after.terminating {
			c.enqueue(kubeletID, key)
		} else {
			c.enqueue(schedulerID, key)
		}
	}
	if before == nil || after != nil && !isFinished(after) {
		return
	}
	// The Pod has terminated, which may unblock a pending Pod, a terminating claim or a Recreate rollout.
	if c.options.Capacity > 0 {
		c.enqueueUnscheduledPods()
	}
	for _, claim := range c.store.listObjects(claimKind, key.Namespace) {
		if claim.terminating {
			c.enqueue(volumesID, claim.key)
		}
	}
	c.enqueueIfExists(deploymentID, c.findController(c.findController(before, replicaSetKind), deploymentKind))
}

// enqueueOwners enqueues the child's previous and current controller, or every object of kind if one may adopt
// the child or be waiting for its name.
func (c *Controllers) enqueueOwners(id controllerID, kind schema.GroupKind, before, after *object) {
	previousController := c.findController(before, kind)
	c.enqueueIfExists(id, previousController)
	c.enqueueIfExists(id, c.findController(after, kind))
	if _, controlled := after.getControllerRef(); !controlled && (after != nil || previousController == nil) {
		c.enqueueAll(id, kind, cmp.Or(after, before).key.Namespace)
	}
}

func (c *Controllers) enqueueIfExists(id controllerID, o *object) {
	if o != nil {
		c.enqueue(id, o.key)
	}
}

func (c *Controllers) enqueueIfStarted(id controllerID, key api.Key) {
	if c.isStarted[id] {
		c.enqueue(id, key)
	}
}

func (c *Controllers) enqueueAll(id controllerID, kind schema.GroupKind, namespace string) {
	for _, o := range c.store.listObjects(kind, namespace) {
		c.enqueue(id, o.key)
	}
}

func (c *Controllers) enqueueIfOrphanedJobPod(o *object) {
	if c.isOrphanedJobPod(o) {
		c.enqueue(jobID, o.key)
	}
}

func (c *Controllers) enqueueUnscheduledPods() {
	for _, pod := range c.store.objectsByKind[podKind] {
		if !isBound(pod) {
			c.enqueue(schedulerID, pod.key)
		}
	}
}
