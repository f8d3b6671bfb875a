package properties_test

import (
	"testing"

	"github.com/levelcheck/levelcheck/properties"
)

func TestAssignedValuesNeedNoSecondReference(t *testing.T) {
	copyUID := func(name string) script {
		return func(b *historyBuilder) { putStatus("uid: " + string(b.state[parseKey(name)].GetUID()))(b) }
	}
	// managedSpec is the part of the spec that the Service's creator has set.
	putService := func(address, managedSpec string) script {
		return concat(putChild("Service s", "spec: {clusterIP: "+address+", clusterIPs: ["+address+"]}"),
			putObject("Service s", `metadata: {managedFields: [{fieldsV1: {"f:spec": {`+managedSpec+`}}}]}`), putStatus("address: "+address))
	}
	putPod := func(name string) script { return concat(putChild("Pod "+name), putStatus(`pod: "`+name+`"`)) }
	child := putChild("ConfigMap c")
	runTestCases(t, properties.SameEndState, map[string]testCase{
		"UID of the same object": {run: copyUID(widgetA), sequential: copyUID(widgetA)},
		"UID of another object":  {run: concat(child, copyUID("ConfigMap c")), sequential: concat(child, copyUID(widgetA)), violation: "status.uid"},
		"generated name":         {run: putPod("p*1"), sequential: putPod("p*2")},
		"name of no object":      {run: concat(putPod("p*1"), putStatus("pod: other")), sequential: putPod("p*2"), violation: "status.pod"},
		"assigned address":       {run: putService("10.0.0.1", ""), sequential: putService("10.0.0.2", "")},
		"lost static address":    {run: putService("10.0.0.1", ""), sequential: putService("10.0.0.2", `"f:clusterIP": {}`), violation: "spec.clusterIP"},
		"other static address":   {run: putService("10.0.0.1", `"f:clusterIP": {}`), sequential: putService("10.0.0.2", `"f:clusterIP": {}`), violation: "spec.clusterIP"},
	})
}
