package builtin_test

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"

	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/builtin"
)

// schedulePod creates a Pod with the additional fields in spec, and returns it at quiescence.
func (c *cluster) schedulePod(name, spec string) corev1.Pod {
	c.createObject(pods, fmt.Sprintf(`{metadata: {name: %s}, spec: {containers: [{name: c, image: v1}], %s}}`, name, spec))
	c.runUntilQuiescent()
	return getObject[corev1.Pod](c, pods+name)
}

func TestDefaultNodesMatchThePodsThatAreBoundBeforeTheyExist(t *testing.T) {
	runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
		c.createObject(statefulSets, buildWorkload("v1", `replicas: 4`))
		c.runUntilQuiescent()
		require.Empty(t, c.listNames(nodes))

		c.startOnDemand(nodes)
		assert.Equal(t, []string{"node-1", "node-2", "node-3"}, c.listNames(nodes))
		var zones []string
		for _, pod := range listObjects[corev1.Pod](c, pods) {
			node := getObject[corev1.Node](c, nodes+pod.Spec.NodeName)
			assert.Equal(t, node.Status.Addresses[0].Address, pod.Status.HostIP)
			assert.Equal(t, "True KubeletReady", c.getConditions(nodes + node.Name)["Ready"])
			assert.Empty(t, node.Spec.Taints)
			assert.Positive(t, node.Status.Allocatable.Cpu().Value())
			zones = append(zones, node.Labels[corev1.LabelTopologyZone])
		}
		assert.Equal(t, []string{"region-1a", "region-1b", "region-1c", "region-1a"}, zones)
	})
}

func TestSchedulingOnDefaultNodes(t *testing.T) {
	runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
		assert.Equal(t, "node-3", c.schedulePod("zonal", `nodeSelector: {topology.kubernetes.io/zone: region-1c}`).Spec.NodeName)
		assert.Equal(t, "node-1", c.schedulePod("unmatched", `nodeSelector: {disk: ssd}`).Spec.NodeName)
		assert.Equal(t, "192.0.2.2", c.schedulePod("host-1", `hostNetwork: true`).Status.PodIP)

		c.startOnDemand(nodes)
		c.patchObject(nodes+"node-1", `spec: {unschedulable: true}`)
		assert.Equal(t, "node-2", c.schedulePod("displaced", "").Spec.NodeName)
		assert.Empty(t, c.schedulePod("pinned", `nodeSelector: {kubernetes.io/hostname: node-1}`).Spec.NodeName)
		c.patchObject(nodes+"node-1", `spec: {unschedulable: false}`)
		c.runUntilQuiescent()
		assert.Equal(t, "node-1", getObject[corev1.Pod](c, pods+"pinned").Spec.NodeName)
	})
}

func TestUsersNodesReplaceTheDefaultNodes(t *testing.T) {
	runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
		c.createObject(nodes, `{metadata: {name: down}, status: {conditions: [{type: Ready, status: "False"}]}}`)
		c.createObject(nodes, `{metadata: {name: gpu, labels: {gpu: a}}, spec: {taints: [{key: gpu, effect: NoSchedule}]}}`)
		c.createObject(nodes, `{metadata: {name: plain}, status: {addresses: [{type: InternalIP, address: 10.1.2.3}]}}`)
		c.startOnDemand(nodes)
		assert.Equal(t, []string{"down", "gpu", "plain"}, c.listNames(nodes))

		assert.Equal(t, "10.1.2.3", c.schedulePod("any", "").Status.HostIP)
		tolerant := c.schedulePod("tolerant", `nodeSelector: {gpu: a}, tolerations: [{key: gpu, operator: Exists}]`)
		assert.Equal(t, getObject[corev1.Node](c, nodes+"gpu").Status.Addresses[0].Address, tolerant.Status.HostIP)
		c.schedulePod("unmatched", `nodeSelector: {disk: ssd}`)
		assert.Equal(t, "False Unschedulable", c.getConditions(pods + "unmatched")["PodScheduled"])
	})
}

func TestPodWaitsForANodeWithoutDefaultNodes(t *testing.T) {
	runInVirtualTime(t, builtin.Options{DisableDefaultNodes: true}, func(t *testing.T, c *cluster) {
		assert.Empty(t, c.schedulePod("a", "").Spec.NodeName)
		c.startOnDemand(nodes)
		c.createObject(nodes, `metadata: {name: node-2}`)
		c.runUntilQuiescent()
		assert.Equal(t, []string{"node-2"}, c.listPodNodes())
	})
}

func TestPodAddressAvoidsOneInUse(t *testing.T) {
	var address string
	for _, isTaken := range []bool{false, true} {
		runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
			c.schedulePod("first", "")
			if isTaken {
				c.patchObject(pods+"first/status", fmt.Sprintf(`status: {podIP: %s, podIPs: [{ip: %[1]s}]}`, address))
			}
			second := c.schedulePod("second", "")
			if !isTaken {
				address = second.Status.PodIP
				return
			}
			assert.Equal(t, address, getObject[corev1.Pod](c, pods+"first").Status.PodIP)
			assert.NotContains(t, []string{"", address}, second.Status.PodIP)
		})
	}
}

func TestNamespaceDefaults(t *testing.T) {
	runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
		c.createObject(namespaces, `metadata: {name: early}`)
		c.startOnDemand("/api/v1/configmaps")
		c.startOnDemand(namespaces + "early/serviceaccounts/default")
		assert.Len(t, c.listNames("/api/v1/serviceaccounts"), 5)
		certificates, err := cert.ParseCertsPEM([]byte(getObject[corev1.ConfigMap](c, configMaps+"kube-root-ca.crt").Data["ca.crt"]))
		require.NoError(t, err)
		assert.True(t, certificates[0].IsCA)

		c.createObject(namespaces, `metadata: {name: late}`)
		c.deleteObject(configMaps+"kube-root-ca.crt", background)
		c.deleteObject(namespaces+"early", background)
		c.runUntilQuiescent()
		assert.Equal(t, []string{"default"}, c.listNames(namespaces+"late/serviceaccounts"))
		assert.Equal(t, []string{"kube-root-ca.crt"}, c.listNames(configMaps))
		assert.NotContains(t, c.listNames(namespaces), "early")
	})
}

func TestFindUnstarted(t *testing.T) {
	for _, testCase := range []struct{ method, path, labelSelector, expected string }{
		{http.MethodGet, "/api/v1/nodes", "", builtin.Node},
		{http.MethodPatch, "/api/v1/nodes/node-1", "", builtin.Node},
		{http.MethodPost, "/api/v1/nodes", "", ""},
		{http.MethodGet, "/api/v1/configmaps", "!app", builtin.RootCA},
		{http.MethodGet, "/api/v1/configmaps", "app=a", ""},
		{http.MethodGet, configMaps + "other", "", ""},
		{http.MethodPost, "/api/v1/namespaces/default/configmaps", "", ""},
		{http.MethodPost, "/api/v1/namespaces/a/serviceaccounts/default/token", "", builtin.ServiceAccount},
		{http.MethodGet, "/apis/discovery.k8s.io/v1/endpointslices", "app=a", builtin.EndpointSlice},
		{http.MethodGet, endpoints + "a", "", builtin.Endpoints},
		{http.MethodGet, "/api/v1/namespaces/nodes", "", ""},
		{http.MethodGet, "/apis/example.com/v1/nodes", "", ""},
	} {
		request := api.Request{Method: testCase.method, Path: testCase.path, Query: url.Values{"labelSelector": {testCase.labelSelector}}}
		actual, _ := newCluster(t, builtin.Options{}).controllers.FindUnstarted(request)
		assert.Equal(t, testCase.expected, actual, "%+v", testCase)
	}
}
