package properties_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/properties"
)

// probeTwice records a probe that ran twice, with the effects first and second.
func probeTwice(first, second script) script {
	return func(b *historyBuilder) {
		startRepeatProbe(b)
		probe := history.RepeatedProbe{FirstStep: len(b.Steps)}
		first(b)
		probe.SecondStep = len(b.Steps)
		second(b)
		probe.EndStep = len(b.Steps)
		b.RepeatedProbes = append(b.RepeatedProbes, probe)
	}
}

func TestIdempotence(t *testing.T) {
	count, create := concat(startRepeatProbe, putCount(1)), concat(startRepeatProbe, putChild(configMap))
	putTime := func(name, section string, minute int) script {
		return putObject(name, fmt.Sprintf(`%s: {at: "2000-01-01T00:0%d:00Z"}`, section, minute))
	}
	reportError := func(field, text string) script {
		return func(b *historyBuilder) {
			a := b.startReconcile()
			a.put(widgetA, fmt.Sprintf("status: {%s: %q}", field, text))
			a.reconcile.Err = "Pod is invalid"
		}
	}
	runTestCases(t, properties.Idempotence, map[string]testCase{
		"text of an error":                   {run: concat(reportError("message", "a-1"), startRepeatProbe, reportError("message", "a-2")), waiver: "timer-driven"},
		"first report of an error":           {run: concat(startRepeatProbe, reportError("message", "a-1")), violation: "status.message"},
		"other field of a failing reconcile": {run: concat(reportError("phase", "A"), startRepeatProbe, reportError("phase", "B")), violation: "status.phase"},

		"no-op write":            {run: concat(putCount(1), count)},
		"Event":                  {run: concat(startRepeatProbe, putObject("Event e", "count: 1"))},
		"update":                 {run: count, violation: "a repeated reconcile changed Widget default/a: status.count=1", about: "Widget.status.count"},
		"create after a restart": {run: concat(startRestartProbe, putChild("Pod p")), violation: "a restart created Pod default/p"},
		"delete":                 {run: concat(putChild("Pod p"), startRepeatProbe, removeObject("Pod p")), violation: "deleted Pod default/p"},

		"also in the idle run":         {run: count, idle: count, waiver: "timer-driven"},
		"other change in the idle run": {run: count, idle: create, violation: "status.count"},
		"periodic in a reference":      {run: count, sequential: repeatPeriodically(time.Minute, putCount), waiver: "timer-driven"},
		"periodic only in the run":     {run: concat(repeatPeriodically(time.Minute, putCount), count), violation: "status.count"},
		"periodic, and repeated with the clock held": {
			run: probeTwice(putCount(1), putCount(2)), sequential: repeatPeriodically(time.Minute, putCount), idle: count,
			violation: "status.count=1", waiver: "timer-driven", // The waiver covers only the second probe's change.
		},

		"ignored field":            {run: count, ignore: []string{"Widget.status"}},
		"ignored prefix of a name": {run: count, ignore: []string{"Widget.status.co"}, violation: "status.count"},
		"timestamp in a status":    {run: concat(putTime(widgetA, "status", 0), startRepeatProbe, putTime(widgetA, "status", 5)), waiver: "status-heartbeat"},
		"timestamp in a spec":      {run: concat(putTime("Pod p", "spec", 0), startRepeatProbe, putTime("Pod p", "spec", 5)), violation: "spec.at"},
		"condition with timestamps": {
			run:       concat(startRepeatProbe, putConditions(`{type: Ready, status: "True", lastTransitionTime: "2000-01-01T00:00:00Z"}`)),
			violation: `[Ready].status="True"`, about: "Widget.status.conditions[Ready]",
		},
		"reordered list in a spec": {
			run:       concat(putChild("Pod p", "spec: {containers: [{name: c, args: [p, q]}]}"), startRepeatProbe, putObject("Pod p", "spec: {containers: [{name: c, args: [q, p]}]}")),
			violation: "changed the order of spec.containers[].args",
		},
		"reordered list in a status": {run: concat(putStatus("pods: [p, q]"), startRepeatProbe, putStatus("pods: [q, p]")), violation: "the order of status.pods"},
		"drift that a probe repairs": {
			run:       concat(putColor("red"), editByDrift(configMap, "data: {color: drifted}"), startRepeatProbe, putColor("red")),
			violation: "that repairs drift", about: "ConfigMap.drift/{owner}-config",
		},
	})
}

func TestIdempotenceAfterLostEvents(t *testing.T) {
	create, drift := putChild(configMap), deleteByDrift(configMap)
	recreate, lost := concat(startRepeatProbe, create), loseEvents("ConfigMap", create, drift)
	runTestCases(t, properties.Idempotence, map[string]testCase{
		"created and deleted in a gap": {run: concat(lost, recreate), waiver: "lost-event"},
		"adopted and deleted in a gap": {run: concat(putObject(configMap, ""), loseEvents("ConfigMap", create, drift), recreate), waiver: "lost-event"},
		"only deleted in a gap":        {run: concat(create, loseEvents("ConfigMap", drift), recreate), violation: "created ConfigMap"},
		"no gap":                       {run: concat(create, drift, markConcurrent, recreate), violation: "created ConfigMap"},
		"gap of another kind":          {run: concat(loseEvents("Secret", create, drift), recreate), violation: "created ConfigMap"},
		"reconciled after the gap":     {run: concat(lost, putCount(1), recreate), violation: "created ConfigMap"},
		"ownerless object that the spec names": {
			run: concat(editWidget("spec: {secretName: tls}"), lost, startRestartProbe, putAs(history.Operator, "Secret tls", "")), waiver: "lost-event",
		},
		"ownerless object that the spec does not name": {
			run: concat(editWidget("spec: {secretName: tls}"), lost, startRestartProbe, putAs(history.Operator, "Secret other", "")), violation: "created Secret",
		},
		"ownerless object after a visible delete": {
			run:       concat(editWidget("spec: {secretName: tls}"), create, loseEvents("ConfigMap", drift), startRestartProbe, putAs(history.Operator, "Secret tls", "")),
			violation: "created Secret",
		},
		"another owner's change": {
			run: concat(createObject("Widget b", ""), lost, startRepeatProbe, func(b *historyBuilder) {
				b.startReconcileOf("widget", "Widget b").putChild("ConfigMap b-config")
			}),
			violation: "created ConfigMap default/b-config",
		},
	})
}
