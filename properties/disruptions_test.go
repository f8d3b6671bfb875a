package properties_test

import (
	"fmt"
	"testing"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/properties"
)

const (
	serverPod     = "Pod a-0"
	readyStatus   = "status: {phase: Running, conditions: [" + ready + "]}"
	waitingStatus = "status: {phase: Pending, containerStatuses: [{name: c}]}"
)

func startPod(name, restartPolicy string) script {
	return concat(putChild(name, "spec: {restartPolicy: "+restartPolicy+"}"), putAs(history.BuiltIn, name, readyStatus))
}

// disruptPod records a disruption whose step applies body to serverPod, or deletes it if body is empty.
func disruptPod(mode schedule.Disruption, body string) script {
	return func(b *historyBuilder) {
		if user := b.startAction(schedule.Disrupt, widgetA, ""); body == "" {
			user.remove(serverPod)
		} else {
			b.newActor(history.BuiltIn).put(serverPod, body)
		}
		b.getLastAction().Action.Mode = mode
	}
}

func failNextJob(b *historyBuilder) {
	b.startAction(schedule.Disrupt, widgetA, "")
	b.getLastAction().Action.Mode = schedule.FailJob
	b.Steps = append(b.Steps, history.Step{Actor: history.Actor{Role: history.Harness}, Action: len(b.AppliedActions)})
}

func putFailedJob(reason string) script {
	const name = "Job a-job"
	return concat(putChild(name), putAs(history.BuiltIn, name, `status: {failed: 1, conditions: [{type: Failed, status: "True", reason: `+reason+`}]}`))
}

// crashPod restarts the container of serverPod, which becomes ready again.
func crashPod(b *historyBuilder) {
	disruptPod(schedule.CrashPod, "status: {containerStatuses: [{name: c, restartCount: 1}], conditions: ["+notReady+"]}")(b)
	putAs(history.BuiltIn, serverPod, readyStatus)(b)
}

func TestHistoryIndependenceAfterDisruption(t *testing.T) {
	server, task, evict := startPod(serverPod, "Always"), startPod(serverPod, "Never"), disruptPod(schedule.EvictPod, "status: {phase: Failed}")
	readyServer, reportFailure := concat(server, putConditions(ready)), putStatus("phase: Failed")
	putWaitingPod := concat(putChild("Pod a-1"), putAs(history.BuiltIn, "Pod a-1", waitingStatus))
	installWaiting := func(color string, _ int) script {
		return map[string]script{"red": concat(server, putStatus("readyReplicas: 1")), "blue": putWaitingPod}[color]
	}
	runTestCases(t, properties.HistoryIndependence, map[string]testCase{
		"evicted Pod":         {run: concat(server, evict), install: installAlways(server), violation: "the Pod is never replaced", about: "Pod.failed/{owner}-*"},
		"deleted Pod":         {run: concat(server, disruptPod(schedule.DeletePod, "")), install: installAlways(server), violation: "never replaced", about: "Pod.drift/{owner}-*"},
		"replaced Pod":        {run: concat(server, evict, startPod("Pod a-1", "Always")), install: installAlways(server)},
		"pending replacement": {run: concat(server, evict, putChild("Pod a-1")), install: installAlways(server)},
		"Pod in no install":   {run: concat(server, evict), install: installAlways()},
		"reported server":     {run: concat(server, evict, reportFailure), install: installAlways(server), violation: "never replaced"},
		"unreported task":     {run: concat(task, evict), install: installAlways(task), violation: "never replaced"},
		"reported task":       {run: concat(task, evict, reportFailure), install: installAlways(task), waiver: "failed-task"},

		"status stays unready": {run: concat(readyServer, crashPod, putConditions(notReady)), install: installAlways(readyServer), violation: `status.conditions[Ready].status of Widget default/a stays "False"`},
		"recorded restart":     {run: concat(readyServer, crashPod, putStatus("restarts: 1, lastFailure: crash")), install: installAlways(readyServer)},

		"failed Job":            {run: concat(failNextJob, putFailedJob("BackoffLimitExceeded")), install: installAlways(server)},
		"edit with failed Job":  {run: concat(putColor("red"), failNextJob, editToBlue, putFailedJob("BackoffLimitExceeded"), removeObject("Job a-job")), install: installColor, waiver: "failed-task"},
		"edit without any Job":  {run: concat(putColor("red"), failNextJob, editToBlue), install: installColor, violation: "data.color"},
		"new Pod cannot start":  {run: concat(installWaiting("red", 0), editToBlue, putWaitingPod), install: installWaiting, waiver: "unstartable-pod"},
		"new Pod never created": {run: concat(installWaiting("red", 0), editToBlue), install: installWaiting, violation: "Pod default/a-0 still exists"},
	})
}

func TestSameEndStateAfterDisruption(t *testing.T) {
	server, evict := startPod(serverPod, "Always"), disruptPod(schedule.EvictPod, "status: {phase: Failed}")
	report := func(outageCount int, phase string) script {
		return concat(server, crashPod, putStatus(fmt.Sprintf("outages: %d, phase: %s", outageCount, phase)))
	}
	install := installAlways(server, putStatus("outages: 0, phase: Ready"))
	finishJob := func(phase string) script { return concat(removeObject("Job a-job"), putStatus("phase: "+phase)) }
	runTestCases(t, properties.SameEndState, map[string]testCase{
		"missed outage":   {run: report(0, "Ready"), sequential: report(1, "Ready"), install: install, waiver: "failure-timing"},
		"missed recovery": {run: report(1, "Degraded"), sequential: report(1, "Ready"), install: install, violation: "status.phase"},
		"exceeded deadline": {
			run: concat(putFailedJob("DeadlineExceeded"), finishJob("Failed")), sequential: concat(putChild("Job a-job"), finishJob("Done")), waiver: "failure-timing",
		},
		"same failed Job": {
			run:        concat(failNextJob, putFailedJob("BackoffLimitExceeded"), finishJob("Done")),
			sequential: concat(failNextJob, putFailedJob("BackoffLimitExceeded"), finishJob("Failed")), violation: "status.phase",
		},
		"Pod that only the reference keeps failed": {run: concat(server, evict, removeObject(serverPod), server, putStatus("phase: Ready")), sequential: concat(server, evict, putStatus("phase: Degraded"))},
	})
}
