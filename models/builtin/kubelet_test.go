package builtin_test

import (
	"cmp"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/levelcheck/levelcheck/models/builtin"
)

func buildPod(name, image, restartPolicy string) string {
	return `{metadata: {name: ` + name + `}, spec: {restartPolicy: ` + restartPolicy + `, containers: [{name: c, image: ` + image + `}]}}`
}

func TestPodOutcomes(t *testing.T) {
	for _, test := range []struct{ image, restartPolicy, expected string }{
		{"default", "Always", "ready"}, {"ready", "Never", "ready"}, {"pending", "Always", "pending"},
		{"succeed", "Never", "succeeded"}, {"succeed", "OnFailure", "succeeded"}, {"succeed", "Always", "running"},
		{"fail", "Never", "failed"}, {"fail", "OnFailure", "running"}, {"fail", "Always", "running"},
	} {
		runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
			c.createObject(pods, buildPod("a", test.image, test.restartPolicy))
			c.runUntilQuiescent()
			assert.Equal(t, map[string]int{test.image + " " + test.expected: 1}, c.countPodStates(), test)
			if test.expected == "running" {
				assert.Equal(t, "CrashLoopBackOff", getObject[corev1.Pod](c, pods+"a").Status.ContainerStatuses[0].State.Waiting.Reason)
			}
			c.deleteObject(pods+"a", background)
			c.runUntilQuiescent()
			assert.Empty(t, c.listNames(pods), test)
		})
	}
}

func TestNewImageEndsACrashLoop(t *testing.T) {
	runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
		c.createObject(pods, buildPod("a", "fail", "Always"))
		c.runUntilQuiescent()
		c.patchObject(pods+"a", `spec: {containers: [{name: c, image: ready}]}`)
		c.runUntilQuiescent()
		assert.Equal(t, map[string]int{"ready ready": 1}, c.countPodStates())
	})
}

func TestDeletedPodTerminatesGracefully(t *testing.T) {
	runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
		c.createObject(pods, buildPod("a", "ready", "Always"))
		c.patchObject(pods+"a", addFinalizerPatch)
		c.runUntilQuiescent()
		c.deleteObject(pods+"a", background)
		c.runReadyControllers()
		assert.Equal(t, corev1.PodRunning, getObject[corev1.Pod](c, pods+"a").Status.Phase)
		c.runUntilQuiescent()
		assert.Equal(t, corev1.PodSucceeded, getObject[corev1.Pod](c, pods+"a").Status.Phase)
		c.patchObject(pods+"a", removeFinalizersPatch)
		assert.Empty(t, c.listNames(pods))
	})
}

func TestPodsBeyondCapacityStayPending(t *testing.T) {
	runInVirtualTime(t, builtin.Options{Capacity: 1}, func(t *testing.T, c *cluster) {
		c.createObject(pods, buildPod("a", "succeed", "Never"))
		c.createObject(pods, buildPod("b", "ready", "Always"))
		c.createObject(pods, buildPod("c", "ready", "Always"))
		c.runUntilQuiescent()
		assert.Equal(t, map[string]int{"succeed succeeded": 1, "ready ready": 1, "ready pending": 1}, c.countPodStates())
		assert.Equal(t, "False Unschedulable", c.getConditions(pods + "c")["PodScheduled"])
		c.deleteObject(pods+"b", background)
		c.runUntilQuiescent()
		assert.Equal(t, "True", c.getConditions(pods + "c")["Ready"])
	})
}

func TestSchedulingAndReadinessGates(t *testing.T) {
	runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
		c.createObject(pods, `{metadata: {name: a}, spec: {containers: [{name: c, image: v1}], initContainers: [{name: i, image: v1}],
			schedulingGates: [{name: wait}], readinessGates: [{conditionType: example.com/ok}]}}`)
		c.runUntilQuiescent()
		assert.Equal(t, map[string]int{"v1 pending": 1}, c.countPodStates())
		c.patchObject(pods+"a", `spec: {schedulingGates: null}`)
		c.runUntilQuiescent()
		assert.Equal(t, "False ReadinessGatesNotReady", c.getConditions(pods + "a")["Ready"])
		c.patchObject(pods+"a/status", `status: {conditions: [{type: example.com/ok, status: "True"}]}`)
		c.runUntilQuiescent()
		assert.Equal(t, map[string]int{"v1 ready": 1}, c.countPodStates())
	})
}

func TestClaimBindingAndProtection(t *testing.T) {
	runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
		c.createObject(pods, `{metadata: {name: a}, spec: {containers: [{name: c, image: v1}], volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]}}`)
		c.runUntilQuiescent()
		assert.Equal(t, map[string]int{"v1 pending": 1}, c.countPodStates())
		c.createObject(claims, dataClaim)
		c.runUntilQuiescent()
		assert.Equal(t, map[string]int{"v1 ready": 1}, c.countPodStates())
		c.deleteObject(claims+"data", background)
		c.runUntilQuiescent()
		assert.Equal(t, []string{"data"}, c.listNames(claims))
		c.deleteObject(pods+"a", background)
		c.runUntilQuiescent()
		assert.Empty(t, c.listNames(claims))
	})
}

func TestPodStartsAfterADelayWithOneStatusWrite(t *testing.T) {
	runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
		c.createObject(pods, buildPod("a", "v1", "Always"))
		c.runReadyControllers()
		assert.Equal(t, map[string]int{"v1 pending": 1}, c.countPodStates())
		assert.Equal(t, time.Second, time.Until(c.controllers.NextStartupDeadline()))
		c.changes = nil
		c.runUntilQuiescent()
		assert.Equal(t, map[string]int{"v1 ready": 1}, c.countPodStates())
		assert.Len(t, c.changes, 1)
		assert.Zero(t, c.controllers.NextStartupDeadline())
	})
}

func TestPodIsReadyAfterItsLongestInitialDelay(t *testing.T) {
	for _, test := range []struct{ startupDelay, readinessDelay int }{{30, 5}, {5, 30}} {
		runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
			c.createObject(pods, fmt.Sprintf(`{metadata: {name: a}, spec: {containers: [{name: c, image: v1, livenessProbe: {tcpSocket: {port: 1}, initialDelaySeconds: 99},
				startupProbe: {tcpSocket: {port: 1}, initialDelaySeconds: %d}, readinessProbe: {tcpSocket: {port: 1}, initialDelaySeconds: %d}}]}}`, test.startupDelay, test.readinessDelay))
			c.runForDuration(time.Second)
			assert.False(t, *getObject[corev1.Pod](c, pods+"a").Status.ContainerStatuses[0].Started)
			c.runForDuration(29 * time.Second)
			assert.Equal(t, map[string]int{"v1 running": 1}, c.countPodStates())
			c.runForDuration(time.Second)
			assert.Equal(t, map[string]int{"v1 ready": 1}, c.countPodStates())
		})
	}
}

func TestPodFailsAfterActiveDeadline(t *testing.T) {
	runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
		c.createObject(pods, `{metadata: {name: a}, spec: {activeDeadlineSeconds: 20, containers: [{name: c, image: v1}]}}`)
		c.runForDuration(20 * time.Second)
		assert.Equal(t, map[string]int{"v1 ready": 1}, c.countPodStates())
		c.runForDuration(time.Second)
		assert.Equal(t, map[string]int{"v1 failed": 1}, c.countPodStates())
		assert.Equal(t, "DeadlineExceeded", getObject[corev1.Pod](c, pods+"a").Status.Reason)
	})
}

func TestPodWaitsForConfig(t *testing.T) {
	const mount = `volumeMounts: [{name: v, mountPath: /v}]`
	for name, test := range map[string]struct{ image, container, spec, expectedState string }{
		"env key":            {container: `env: [{name: E, valueFrom: {configMapKeyRef: {name: x, key: k}}}]`, expectedState: `CreateContainerConfigError couldn't find key k in ConfigMap default/x`},
		"envFrom":            {container: `envFrom: [{secretRef: {name: x}}]`, expectedState: `CreateContainerConfigError secret "x" not found`},
		"volume":             {container: mount, spec: `volumes: [{name: v, secret: {secretName: x}}]`, expectedState: "ContainerCreating "},
		"projected key":      {container: mount, spec: `volumes: [{name: v, projected: {sources: [{configMap: {name: x, items: [{key: k, path: p}]}}]}}]`, expectedState: "ContainerCreating "},
		"init container":     {spec: `initContainers: [{name: i, image: v1, envFrom: [{secretRef: {name: x}}]}]`, expectedState: "PodInitializing "},
		"optional":           {container: `envFrom: [{secretRef: {name: x, optional: true}}]`},
		"unmounted volume":   {spec: `volumes: [{name: v, secret: {secretName: x}}]`},
		"root certificate":   {container: mount, spec: `volumes: [{name: v, configMap: {name: kube-root-ca.crt}}]`},
		"configured outcome": {image: "ready", container: `envFrom: [{secretRef: {name: x}}]`},
	} {
		t.Run(name, func(t *testing.T) {
			runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
				image := cmp.Or(test.image, "v1")
				c.createObject(configMaps, `metadata: {name: x}`)
				c.createObject(pods, `{metadata: {name: a}, spec: {containers: [{name: c, image: `+image+`, `+test.container+`}], `+test.spec+`}}`)
				c.runUntilQuiescent()
				if test.expectedState != "" {
					require.Equal(t, map[string]int{"v1 pending": 1}, c.countPodStates())
					waiting := getObject[corev1.Pod](c, pods+"a").Status.ContainerStatuses[0].State.Waiting
					assert.Equal(t, test.expectedState, waiting.Reason+" "+waiting.Message)
					c.patchObject(configMaps+"x", `data: {k: ""}`)
					c.createObject(secrets, `metadata: {name: x}`)
					c.runUntilQuiescent()
				}
				assert.Equal(t, map[string]int{image + " ready": 1}, c.countPodStates())

				c.deleteObject(configMaps+"x", background)
				c.patchObject(pods+"a", `metadata: {labels: {a: b}}`)
				c.runUntilQuiescent()
				assert.Equal(t, map[string]int{image + " ready": 1}, c.countPodStates(), "a started Pod keeps running")
			})
		})
	}
}
