package builtin

import (
	"cmp"
	"hash/crc32"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// defaultProviderPrefix starts the providerID of a default Node.
const defaultProviderPrefix = "levelcheck://"

// defaultNodes are the Nodes of a cluster to which the user adds none. They must not be modified.
var defaultNodes = []*corev1.Node{newDefaultNode(1, "a"), newDefaultNode(2, "b"), newDefaultNode(3, "c")}

func newDefaultNode(number int, zone string) *corev1.Node {
	name := "node-" + strconv.Itoa(number)
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64",
			corev1.LabelTopologyRegion: "region-1", corev1.LabelTopologyZone: "region-1" + zone,
		}},
		Spec: corev1.NodeSpec{ProviderID: defaultProviderPrefix + name},
		Status: corev1.NodeStatus{
			Addresses: newNodeAddresses(name, "192.0.2."+strconv.Itoa(number)),
			NodeInfo:  corev1.NodeSystemInfo{OperatingSystem: "linux", Architecture: "amd64"},
		},
	}
}

func newNodeAddresses(name, ip string) []corev1.NodeAddress {
	return []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: ip}, {Type: corev1.NodeHostName, Address: name}}
}

func isDefaultNode(node *corev1.Node) bool {
	return strings.HasPrefix(node.Spec.ProviderID, defaultProviderPrefix)
}

// hasImplicitNodes reports whether the cluster has the default Nodes, and no request has needed them as objects.
func (c *Controllers) hasImplicitNodes() bool {
	return !c.options.DisableDefaultNodes && !c.isStarted[nodeID] && len(c.store.objectsByKind[nodeKind]) == 0
}

// listNodes returns the Nodes, oldest first. The result must not be modified.
func (c *Controllers) listNodes() (nodes []*corev1.Node) {
	if c.hasImplicitNodes() {
		c.hasUsedDefaultNodes = true
		return defaultNodes
	}
	for _, o := range c.store.objectsByKind[nodeKind] {
		nodes = append(nodes, decodeAs[corev1.Node](o))
	}
	return nodes
}

// findNode returns nil if no Node has that name.
func (c *Controllers) findNode(name string) *corev1.Node {
	if o := c.store.objects[newKey(nodeKind, "", name)]; o != nil {
		return decodeAs[corev1.Node](o)
	}
	if i := slices.IndexFunc(defaultNodes, func(node *corev1.Node) bool { return node.Name == name }); i >= 0 && c.hasImplicitNodes() {
		return defaultNodes[i]
	}
	return nil
}

// createDefaultNodes creates the missing default Nodes, unless the user has created another Node.
func (c *Controllers) createDefaultNodes() {
	if c.options.DisableDefaultNodes || slices.ContainsFunc(c.listNodes(), func(node *corev1.Node) bool { return !isDefaultNode(node) }) {
		return
	}
	for _, node := range defaultNodes {
		item := queueKey{nodeID, newKey(nodeKind, "", node.Name)}
		c.startSync(item)
		// A Node that an operator's webhook rejects does not join the cluster.
		if c.store.objects[item.key] == nil && c.createObject(nodeKind, "", withReadyStatus(node)) == nil {
			c.runSync(item)
		}
	}
}

// syncNode reports a Node without a Ready condition as ready, and removes the taint with which the API server
// creates a Node.
func (c *Controllers) syncNode(o *object) error {
	node := decodeAs[corev1.Node](o)
	isNotReadyTaint := func(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeNotReady }
	switch readiness := getNodeReadiness(node); {
	case readiness == "":
		return c.updateStatus(o, withReadyStatus(node))
	case readiness == corev1.ConditionTrue && slices.ContainsFunc(node.Spec.Taints, isNotReadyTaint):
		remaining := slices.DeleteFunc(slices.Clone(node.Spec.Taints), isNotReadyTaint)
		return c.patchObject(o, jsonObject{}, jsonObject{"spec": jsonObject{"taints": nilIfEmpty(remaining)}})
	}
	return nil
}

// getNodeReadiness returns "" if node has no Ready condition.
func getNodeReadiness(node *corev1.Node) corev1.ConditionStatus {
	if ready := findItem(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == corev1.NodeReady }); ready != nil {
		return ready.Status
	}
	return ""
}

var healthyNodeConditions = []corev1.NodeCondition{
	{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientMemory"},
	{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasNoDiskPressure"},
	{Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientPID"},
	{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady"},
}

// withReadyStatus returns a copy of node with the addresses, capacity and conditions that it lacks.
func withReadyStatus(node *corev1.Node) *corev1.Node {
	node = node.DeepCopy()
	status := &node.Status
	if len(status.Addresses) == 0 {
		status.Addresses = newNodeAddresses(node.Name, getNodeIP(node))
	}
	if len(status.Capacity) == 0 {
		status.Capacity = corev1.ResourceList{
			corev1.ResourceCPU: resource.MustParse("16"), corev1.ResourceMemory: resource.MustParse("64Gi"),
			corev1.ResourceEphemeralStorage: resource.MustParse("500Gi"), corev1.ResourcePods: resource.MustParse("110"),
		}
	}
	if len(status.Allocatable) == 0 {
		status.Allocatable = status.Capacity
	}
	for _, healthy := range healthyNodeConditions {
		if actual := findOrAppend(&status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == healthy.Type }); actual.Type == "" {
			*actual = healthy
			actual.LastHeartbeatTime, actual.LastTransitionTime = nowInSeconds(), nowInSeconds()
		}
	}
	return node
}

// getNodeIP returns node's internal address, or else one that is derived from its name.
func getNodeIP(node *corev1.Node) string {
	if address := findItem(node.Status.Addresses, func(a corev1.NodeAddress) bool { return a.Type == corev1.NodeInternalIP }); address != nil {
		return address.Address
	}
	return deriveAddress(nodeRange, node.Name)
}

// The ranges of the addresses that the models assign.
var (
	podRange          = netip.MustParsePrefix("10.128.0.0/9")
	nodeRange         = netip.MustParsePrefix("172.16.0.0/12")
	loadBalancerRange = netip.MustParsePrefix("198.18.0.0/15")
)

// deriveAddress hashes seed into prefix, whose length is 8 to 16 bits. Sequential addresses would let a controller
// depend on their order.
func deriveAddress(prefix netip.Prefix, seed string) string {
	n, base := crc32.ChecksumIEEE([]byte(seed)), prefix.Addr().As4()
	return netip.AddrFrom4([4]byte{base[0], base[1] | byte(n>>16)&(0xff>>(prefix.Bits()-8)), byte(n >> 8), 1 + byte(n)%254}).String()
}

// assignAddresses sets the hostIP and the podIP of pod, unless it has them.
func (c *Controllers) assignAddresses(pod *corev1.Pod) {
	status := &pod.Status
	if status.HostIP == "" {
		status.HostIP = getNodeIP(cmp.Or(c.findNode(pod.Spec.NodeName), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: pod.Spec.NodeName}}))
	}
	if pod.Spec.HostNetwork {
		status.PodIP = status.HostIP
	}
	for seed := string(pod.UID); status.PodIP == ""; seed += "+" {
		if ip := deriveAddress(podRange, seed); !c.usedPodIPs.Has(ip) {
			status.PodIP = ip
		}
	}
	status.HostIPs, status.PodIPs = []corev1.HostIP{{IP: status.HostIP}}, []corev1.PodIP{{IP: status.PodIP}}
}
