package fidelity_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/builtin"
)

// scenarioStep is a user action, after which the cluster runs until it is quiescent.
type scenarioStep = func(*testCluster)

var controllerScenarios = map[string][]scenarioStep{
	"background": {createOwnerTree, newDeleteStep("ConfigMap", "a", "Background"), newRemoveFinalizersStep("c")},
	"foreground": {createOwnerTree, newDeleteStep("ConfigMap", "a", "Foreground"), newRemoveFinalizersStep("c")},
	"orphan":     {createOwnerTree, newDeleteStep("ConfigMap", "a", "Orphan"), newDeleteStep("ConfigMap", "b", "Foreground")},
	"several-owners": {
		func(c *testCluster) {
			c.createConfigMap("a")
			c.createConfigMap("b")
			c.createConfigMap("c")
			c.createConfigMap("shared", "a", "b", "c")
		},
		newDeleteStep("ConfigMap", "a", "Foreground"), newDeleteStep("ConfigMap", "b", "Orphan"), newDeleteStep("ConfigMap", "c", "Background"),
	},
	"namespace": {
		func(c *testCluster) {
			createOwnerTree(c)
			c.createObject("Deployment", buildWorkload("replicas: 1"))
		},
		newDeleteStep("Namespace", "namespace", "Background"), newRemoveFinalizersStep("c"),
	},

	"scaling": {
		newCreateStep("Deployment", buildWorkload("replicas: 2")),
		newPatchStep("Deployment", "spec: {replicas: 4}"), newPatchStep("Deployment", "spec: {replicas: 0}"),
		newPatchStep("Deployment", "spec: {replicas: 1}"), newDeleteStep("Deployment", "a", "Foreground"),
	},
	"rolling-update": {
		newCreateStep("Deployment", buildWorkload("replicas: 3, revisionHistoryLimit: 1, minReadySeconds: 1")),
		newPatchStep("Deployment", buildImagePatch("v2")), newPatchStep("Deployment", buildImagePatch("v1")), newPatchStep("Deployment", buildImagePatch("v3")),
	},
	"recreate": {
		newCreateStep("Deployment", buildWorkload("replicas: 2, strategy: {type: Recreate}")),
		newPatchStep("Deployment", buildImagePatch("v2")), newDeleteStep("Deployment", "a", "Background"),
	},
	"stuck-rollout": {
		newCreateStep("Deployment", buildWorkload("replicas: 4, progressDeadlineSeconds: 4")),
		newPatchStep("Deployment", buildImagePatch("pending")), newPatchStep("Deployment", "spec: {replicas: 7}"), newPatchStep("Deployment", buildImagePatch("v2")),
	},
	"paused": {
		newCreateStep("Deployment", buildWorkload("replicas: 1")), newPatchStep("Deployment", "spec: {paused: true}"),
		newPatchStep("Deployment", buildImagePatch("v2")), newPatchStep("Deployment", "spec: {replicas: 2}"), newPatchStep("Deployment", "spec: {paused: false}"),
	},
	"adoption": {
		newCreateStep("Deployment", buildWorkload("replicas: 2")), newDeleteStep("Deployment", "a", "Orphan"),
		newCreateStep("Deployment", buildWorkload("replicas: 1")),
	},

	"statefulset": {
		newCreateStep("StatefulSet", buildWorkload(claimTemplates+"replicas: 3")), newPatchStep("StatefulSet", buildImagePatch("v2")),
		newPatchStep("StatefulSet", "spec: {replicas: 1}"), newDeleteStep("StatefulSet", "a", "Background"),
	},
	"partition": {
		newCreateStep("StatefulSet", buildWorkload("replicas: 3, podManagementPolicy: Parallel, updateStrategy: {rollingUpdate: {partition: 2}}")),
		newPatchStep("StatefulSet", buildImagePatch("v2")), newDeleteStep("Pod", "a-0", "Background"), newPatchStep("StatefulSet", buildImagePatch("v1")),
	},
	"on-delete": {
		newCreateStep("StatefulSet", buildWorkload("replicas: 1, updateStrategy: {type: OnDelete}")),
		newPatchStep("StatefulSet", buildImagePatch("v2")), newDeleteStep("Pod", "a-0", "Background"),
	},
	"retention": {
		newCreateStep("StatefulSet", buildWorkload(claimTemplates+"replicas: 2, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete, whenDeleted: Delete}")),
		newPatchStep("StatefulSet", "spec: {replicas: 1}"), newDeleteStep("StatefulSet", "a", "Background"),
	},

	"indexed-job": {
		newCreateStep("Job", buildJob("v1", "completionMode: Indexed, completions: 3, parallelism: 2")),
		newPatchStep("Job", "spec: {ttlSecondsAfterFinished: 1}"),
	},
	"suspended-job": {
		newCreateStep("Job", buildJob("ready", "suspend: true, parallelism: 2")), newPatchStep("Job", "spec: {suspend: false}"),
		newPatchStep("Job", "spec: {parallelism: 1}"), newPatchStep("Job", "spec: {suspend: true}"), newPatchStep("Job", "spec: {suspend: false}"),
		newDeleteStep("Job", "a", "Orphan"),
	},
	"failing-job":  {newCreateStep("Job", buildJob("fail", "backoffLimit: 1")), newDeleteStep("Job", "a", "Foreground")},
	"late-job":     {newCreateStep("Job", buildJob("ready", "activeDeadlineSeconds: 5"))},
	"failed-index": {newCreateStep("Job", buildJob("fail", "completionMode: Indexed, completions: 2, backoffLimitPerIndex: 0"))},
	"failure-policy": {
		newCreateStep("Job", buildJob("fail", "podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {operator: NotIn, values: [2]}}]}")),
	},

	// The scenarios share these Nodes on a real server.
	"nodes": {newStartStep(builtin.Node)},
	"namespace-defaults": {
		newStartStep(builtin.ServiceAccount, builtin.RootCA),
		newDeleteStep("ServiceAccount", "default", "Background"), newDeleteStep("ConfigMap", rootCAConfigMap, "Background"),
	},
	"endpoints": {
		newStartStep(builtin.EndpointSlice, builtin.Endpoints),
		newCreateStep("Service", "{metadata: {name: a, labels: {tier: web}}, spec: {selector: {app: a}, ports: [{name: http, port: 80, targetPort: 8080}]}}"),
		newCreateStep("StatefulSet", buildWorkload("replicas: 2, serviceName: a, podManagementPolicy: Parallel")),
		newPatchStep("StatefulSet", buildImagePatch("fail")), newPatchStep("Service", "spec: {publishNotReadyAddresses: true}"),
		newDeleteStep("Service", "a", "Background"),
	},
	"headless-service": {
		newStartStep(builtin.EndpointSlice, builtin.Endpoints), newCreateStep("StatefulSet", buildWorkload("replicas: 1")),
		newCreateStep("Service", "{metadata: {name: a}, spec: {selector: {app: a}, clusterIP: None}}"),
		newPatchStep("Service", "spec: {ports: [{port: 80, targetPort: missing}]}"),
	},
	"load-balancer": {
		newCreateStep("Service", "{metadata: {name: a}, spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false, ports: [{port: 80}]}}"),
		newCreateStep("Ingress", "{metadata: {name: a}, spec: {defaultBackend: {service: {name: a, port: {number: 80}}}}}"),
	},
	"disruption-budget": {
		newCreateStep("PodDisruptionBudget", "{metadata: {name: a}, spec: {selector: {matchLabels: {app: a}}, minAvailable: 2}}"),
		newCreateStep("Deployment", buildWorkload("replicas: 3, progressDeadlineSeconds: 4")), newPatchStep("PodDisruptionBudget", `spec: {minAvailable: null, maxUnavailable: "40%"}`),
		newPatchStep("Deployment", buildImagePatch("pending")),
	},
	"daemonset": {
		newCreateStep("DaemonSet", buildWorkload("revisionHistoryLimit: 1")), newPatchStep("DaemonSet", buildImagePatch("v2")),
		newPatchStep("DaemonSet", "spec: {template: {spec: {containers: [{name: c, image: v3}], nodeSelector: {kubernetes.io/hostname: node-2}}}}"),
		newPatchStep("DaemonSet", "spec: {updateStrategy: {type: OnDelete}}"), newPatchStep("DaemonSet", buildImagePatch("v4")),
	},
	"daemonset-surge": {
		newCreateStep("DaemonSet", buildWorkload("updateStrategy: {rollingUpdate: {maxSurge: 3, maxUnavailable: 0}}")),
		newPatchStep("DaemonSet", buildImagePatch("pending")), newPatchStep("DaemonSet", buildImagePatch("v2")),
	},
	"cronjob":        {createCronJob("v1"), resumeCronJob, newPatchStep("CronJob", "spec: {successfulJobsHistoryLimit: 0}")},
	"active-cronjob": {createCronJob("ready"), resumeCronJob, newDeleteStep("CronJob", "a", "Foreground")},
}

// additionalKinds lists the kinds that a scenario uses besides commonKinds. Polling every kind would be slow.
var additionalKinds = map[string][]string{
	"nodes": {"Node"}, "namespace-defaults": {"ServiceAccount"}, "load-balancer": {"Service", "Ingress"},
	"endpoints": {"Service", "EndpointSlice", "Endpoints"}, "headless-service": {"Service", "EndpointSlice", "Endpoints"},
	"disruption-budget": {"PodDisruptionBudget"}, "daemonset": {"DaemonSet"}, "daemonset-surge": {"DaemonSet"},
	"cronjob": {"CronJob"}, "active-cronjob": {"CronJob"},
}

// newStartStep starts the named models, unless kube-controller-manager replaces them.
func newStartStep(names ...string) scenarioStep {
	return func(c *testCluster) {
		for _, name := range names {
			if !slices.Contains(c.replacedModels, name) {
				c.controllers.Start(name)
			}
		}
	}
}

// createCronJob creates a suspended CronJob that has missed its yearly Jobs, so that no scenario waits for its schedule.
func createCronJob(image string) scenarioStep {
	return func(c *testCluster) {
		c.createObject("CronJob", `{metadata: {name: a}, spec: {schedule: "@yearly", timeZone: Asia/Tokyo, suspend: true, jobTemplate: `+buildJob(image, "backoffLimit: 1")+`}}`)
		c.patchObject("CronJob", "a/status", `status: {lastScheduleTime: "1990-06-01T00:00:00Z"}`)
	}
}

func resumeCronJob(c *testCluster) { c.patchObject("CronJob", "a", "spec: {suspend: false}") }

func newCreateStep(kind, body string) scenarioStep {
	return func(c *testCluster) { c.createObject(kind, body) }
}

func newPatchStep(kind, body string) scenarioStep {
	return func(c *testCluster) { c.patchObject(kind, "a", body) }
}

func newDeleteStep(kind, name, policy string) scenarioStep {
	return func(c *testCluster) { c.deleteObject(kind, name, policy) }
}

func newRemoveFinalizersStep(name string) scenarioStep {
	return func(c *testCluster) { c.patchObject("ConfigMap", name, "metadata: {finalizers: null}") }
}

// createOwnerTree creates ConfigMaps such that a owns b, and b owns c and d. c has a finalizer.
func createOwnerTree(c *testCluster) {
	c.createConfigMap("a")
	c.createConfigMap("b", "a")
	c.createConfigMap("c", "b")
	c.createConfigMap("d", "b")
	c.patchObject("ConfigMap", "c", "metadata: {finalizers: [example.com/hold]}")
}

func (c *testCluster) createConfigMap(name string, owners ...string) {
	var references []string
	for _, owner := range owners {
		uid := c.objects[api.Key{Kind: "ConfigMap", Namespace: c.namespace, Name: owner}].GetUID()
		references = append(references, fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, name: %s, uid: %q, blockOwnerDeletion: true}", owner, uid))
	}
	c.createObject("ConfigMap", fmt.Sprintf("metadata: {name: %s, ownerReferences: [%s]}", name, strings.Join(references, ", ")))
}

const claimTemplates = "volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}], "

func buildWorkload(spec string) string {
	return `{metadata: {name: a, annotations: {note: hello}}, spec: {selector: {matchLabels: {app: a}}, ` + spec + `,
		template: {metadata: {labels: {app: a}}, spec: {terminationGracePeriodSeconds: 1, containers: [{name: c, image: v1}]}}}}`
}

func buildImagePatch(image string) string {
	return "spec: {template: {spec: {containers: [{name: c, image: " + image + "}]}}}"
}

func buildJob(image, spec string) string {
	return `{metadata: {name: a}, spec: {` + spec + `, template: {spec: {restartPolicy: Never, containers: [{name: c, image: ` + image + `}]}}}}`
}
