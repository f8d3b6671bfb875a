package properties_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/properties"
)

func repeatAsHotLoop(newScript func(index int) script) script {
	return func(b *historyBuilder) {
		b.Quiescence.HotLoopStart = new(len(b.Steps))
		repeat(10, newScript)(b)
	}
}

// rejectCreate is a reconcile whose create of configMap the server rejects, and that returns no error.
func rejectCreate(reason metav1.StatusReason) script {
	return func(b *historyBuilder) {
		call := b.startReconcile().send("create", configMap)
		call.Code, call.Reason, call.Message = http.StatusBadRequest, reason, "rejected"
	}
}

// failUntilRelease is a reconcile whose update of the Widget the server rejects until the third-party
// finalizer is removed.
func failUntilRelease(b *historyBuilder) {
	call := b.startReconcile().send("update", widgetA)
	call.Code, call.Reason, call.Message = http.StatusUnprocessableEntity, metav1.StatusReasonInvalid, "rejected"
	call.Reconcile.Err, b.Quiescence.FailingBeforeRelease = "rejected", []*history.Reconcile{call.Reconcile}
}

// failPermanently is rejectCreate with a reconcile that returns the error and is still retried at the end.
func failPermanently(reason metav1.StatusReason) script {
	return func(b *historyBuilder) {
		rejectCreate(reason)(b)
		reconcile := b.Reconciles[len(b.Reconciles)-1]
		reconcile.Err, b.Quiescence.Failing = "creating: rejected", append(b.Quiescence.Failing, reconcile)
	}
}

// installAlways returns a testCase.install that ignores the spec and the seed.
func installAlways(scripts ...script) func(string, int) script {
	return func(string, int) script { return concat(scripts...) }
}

func putCount(count int) script { return putStatus(fmt.Sprint("count: ", count)) }

// rotateJob creates the Job with index, and deletes its predecessor.
func rotateJob(index int) script {
	if index == 0 {
		return putChild("Job a-0")
	}
	return concat(putChild(fmt.Sprint("Job a-", index)), removeObject(fmt.Sprint("Job a-", index-1)))
}

// overwriteSize is a write of spec.size by one of two controllers that disagree.
func overwriteSize(index int) script {
	return func(b *historyBuilder) {
		b.startReconcileOf([]string{"five", "three"}[index%2], widgetA).put(widgetA, fmt.Sprintf("spec: {size: %d}", 5-index%2*2))
	}
}

func TestConvergence(t *testing.T) {
	runTestCases(t, properties.Convergence, map[string]testCase{
		"quiescent":           {run: putChild(configMap)},
		"hot loop of updates": {run: repeatAsHotLoop(putCount), violation: "hot loop: status.count of Widget default/a changes without end", about: "Widget.status.count"},
		"hot loop of creates": {run: repeatAsHotLoop(rotateJob), violation: "Job objects are created or deleted without end"},
		"hot loop of reads": {
			run:       repeatAsHotLoop(func(int) script { return func(b *historyBuilder) { b.startReconcile().send("get", widgetA) } }),
			violation: "changes nothing",
		},
		"write conflict loop": {run: repeatAsHotLoop(overwriteSize), violation: "write conflict loop: controller five and controller three keep overwriting spec.size"},
		"blocked reconcile": {
			run:       func(b *historyBuilder) { b.Quiescence.Blocked = []*history.Reconcile{b.startReconcile().reconcile} },
			violation: "never returns", about: "blocked/Widget",
		},
		"unmet goal":                    {run: failGoal, sequential: failGoal, violation: "the goal does not hold at quiescence: no child", about: "goal"},
		"goal that the reference meets": {run: failGoal, sequential: putChild(configMap), violation: "the goal does not hold", about: "goal/perturbed"},
	})
}

func failGoal(b *historyBuilder) { b.Quiescence.GoalError = errors.New("no child") }

func TestGoalAfterOrphaningDelete(t *testing.T) {
	recreate, exists := concat(putChild(configMap), orphanChild(configMap), createWidget), rejectCreate(metav1.StatusReasonAlreadyExists)
	refuseOrphan := func(b *historyBuilder) {
		reconcile := b.startReconcile().read(configMap).reconcile
		reconcile.Err, b.Quiescence.Failing = "not managed by this Widget", []*history.Reconcile{reconcile}
	}
	runTestCases(t, properties.Convergence, map[string]testCase{
		"create of the orphan's name fails": {run: concat(recreate, exists, failGoal), waiver: "orphaning-delete"},
		"reconcile refuses the orphan":      {run: concat(recreate, refuseOrphan, failGoal), waiver: "orphaning-delete"},
		"reconciles are not observable":     {run: concat(recreate, func(b *historyBuilder) { b.Reconciles = nil }, failGoal), waiver: "orphaning-delete"},
		"no error about the orphan":         {run: concat(recreate, failGoal), violation: "the goal does not hold"},
		"orphan is adopted after the error": {run: concat(recreate, exists, putChild(configMap), failGoal), violation: "the goal does not hold"},
		"error before the delete": {
			run: concat(putChild(configMap), exists, orphanChild(configMap), createWidget, failGoal), violation: "the goal does not hold",
		},
	})
}

func TestConvergenceOfFinalizers(t *testing.T) {
	addFinalizer := func(name string) script { return putObject(widgetA, "metadata: {finalizers: ["+name+"]}") }
	stuck, createReferrer := concat(addFinalizer("example.com/operator"), terminateWidget), createObject("Widget b", "spec: {source: a}")
	runTestCases(t, properties.Convergence, map[string]testCase{
		"never removed":           {run: stuck, sequential: stuck, violation: "the finalizer example.com/operator is never removed", about: "Widget.metadata.finalizers"},
		"in a Kubernetes domain":  {run: concat(addFinalizer("example.kubernetes.io/operator"), terminateWidget), violation: "is never removed"},
		"ignored":                 {run: stuck, ignore: []string{"Widget.metadata.finalizers"}},
		"added by a user":         {run: concat(editWidget("metadata: {finalizers: [example.com/user]}"), terminateWidget)},
		"of a terminated run":     {run: concat(stuck, func(b *historyBuilder) { b.Crashes = []history.Crash{{}} })},
		"referrer that is read":   {run: concat(createReferrer, stuck, func(b *historyBuilder) { b.startReconcile().read("Widget b") }), waiver: "finalizer-in-use"},
		"referrer that is unread": {run: concat(createReferrer, stuck), violation: "is never removed"},
	})
}

func TestConvergenceOfErrors(t *testing.T) {
	forbidden, invalid, exists := failPermanently(metav1.StatusReasonForbidden), failPermanently(metav1.StatusReasonInvalid), failPermanently(metav1.StatusReasonAlreadyExists)
	discard := rejectCreate(metav1.StatusReasonInvalid)
	failTerminally := func(b *historyBuilder) {
		reconcile := b.startReconcile().reconcile
		reconcile.Err, reconcile.IsTerminal = "unsupported", true
	}
	invalidAfterEdit := concat(editToBlue, invalid)
	runTestCases(t, properties.Convergence, map[string]testCase{
		"deleted object that a finalizer retains": {run: concat(terminateWidget, failUntilRelease), violation: "as long as another finalizer retains it"},
		"live object with that finalizer":         {run: failUntilRelease},
		"only after a fault":                      {run: forbidden, violation: "fails for ever: creating: rejected", about: "Widget.errors/create-ConfigMap-Forbidden"},
		"on the unedited sample":                  {run: invalid, sequential: invalid, install: installAlways(invalid), hasSample: true, violation: "fails for ever"},
		"also in a fresh install": {
			run: invalidAfterEdit, sequential: invalidAfterEdit, install: installAlways(invalid), hasSample: true, waiver: "unsatisfiable-spec",
		},
		"not in a fresh install": {run: invalidAfterEdit, sequential: invalidAfterEdit, install: installAlways(), violation: "fails for ever"},
		"reported in an Event":   {run: concat(editToBlue, putWarningEvent, invalid), sequential: invalidAfterEdit, install: installAlways(), waiver: "reported-refusal"},
		"reported in the status": {run: concat(editToBlue, putStatus("message: it was rejected"), invalid), sequential: invalidAfterEdit, install: installAlways(), waiver: "reported-refusal"},
		"Event before the edit":  {run: concat(putWarningEvent, invalidAfterEdit), sequential: invalidAfterEdit, install: installAlways(), violation: "fails for ever"},
		"own child exists":       {run: concat(putChild(configMap), exists), sequential: exists, violation: "fails for ever"},
		"foreign object exists":  {run: concat(putAs(history.BuiltIn, configMap, ""), exists), sequential: exists, waiver: "unsatisfiable-spec"},
		"orphan exists":          {run: concat(putChild(configMap), orphanChild(configMap), createWidget, exists), waiver: "orphaning-delete"},
		"unrelated orphan":       {run: concat(putChild("Secret a"), orphanChild("Secret a"), createWidget, forbidden), violation: "fails for ever"},

		"terminal on the sample":     {run: failTerminally, hasSample: true, violation: "of the unedited sample ends in a terminal error"},
		"terminal after an edit":     {run: concat(editToBlue, failTerminally), hasSample: true},
		"discarded rejections":       {run: concat(discard, discard), violation: "the server rejects every create of ConfigMap default/a-config"},
		"rejections, then a success": {run: concat(discard, discard, putChild(configMap))},
	})
}

func TestConvergenceOfPeriodicWork(t *testing.T) {
	heartbeat, cron := repeatPeriodically(time.Minute, putCount), repeatPeriodically(time.Minute, rotateJob)
	addChildren := repeatPeriodically(time.Minute, func(i int) script { return putChild(fmt.Sprint("Job a-", i)) })
	addItems := repeatPeriodically(time.Minute, func(i int) script { return putStatus("log: [" + strings.Repeat("entry, ", i) + "entry]") })
	conflict, rapidHeartbeat := repeatPeriodically(time.Minute, overwriteSize), repeatPeriodically(5*time.Millisecond, putCount)
	runTestCases(t, properties.Convergence, map[string]testCase{
		"field, also in a reference":    {run: heartbeat, sequential: heartbeat},
		"children, also in a reference": {run: cron, sequential: cron},
		"field, only after a fault":     {run: heartbeat, sequential: cron, violation: "endless activity: status.count of Widget default/a"},
		"children, only after a fault":  {run: cron, sequential: heartbeat, violation: "endless activity: the set of Jobs of Widget default/a"},
		"unbounded children":            {run: addChildren, sequential: addChildren, violation: "growth without bound: the set of Jobs"},
		"unbounded list":                {run: addItems, sequential: addItems, violation: "growth without bound: status.log"},
		"slow write conflict loop":      {run: conflict, sequential: conflict, violation: "write conflict loop"},
		"period of a retry":             {run: rapidHeartbeat, sequential: rapidHeartbeat, violation: "changes every 5ms without end"},
	})
}

func TestConvergenceWithin(t *testing.T) {
	endFaults := func(b *historyBuilder) { b.now, b.Quiescence.LastPerturbation = time.Second, time.Second }
	writeAfter := func(delay time.Duration) script { return concat(advanceClock(delay), putChild(configMap)) }
	requestRetry := func(count int) script {
		return func(b *historyBuilder) { b.startReconcile().reconcile.RetryCount = count }
	}
	heartbeat := repeatPeriodically(time.Minute, putCount)
	runTestCases(t, properties.Convergence, map[string]testCase{
		"late":                    {run: concat(endFaults, writeAfter(time.Hour)), within: time.Minute, violation: "slow: ConfigMap default/a-config changed 1h0m0s after", about: "slow"},
		"at the limit":            {run: concat(endFaults, writeAfter(time.Minute)), within: time.Minute},
		"no limit":                {run: concat(endFaults, writeAfter(time.Hour))},
		"periodic work":           {run: concat(endFaults, heartbeat), sequential: heartbeat, within: time.Minute},
		"late with periodic work": {run: concat(endFaults, writeAfter(time.Hour), heartbeat), sequential: heartbeat, within: time.Minute, violation: "slow"},
		"default back-off":        {run: concat(endFaults, requestRetry(16), writeAfter(5*time.Minute)), within: time.Minute, waiver: "default-backoff"},
		"longer back-off":         {run: concat(endFaults, requestRetry(1), writeAfter(5*time.Minute)), within: time.Minute, violation: "slow"},
	})
}

func TestConvergenceAfterLostEvents(t *testing.T) {
	replace := concat(putChild(configMap), loseEvents("Widget", deleteWidget, createWidget))
	runTestCases(t, properties.Convergence, map[string]testCase{
		"unreconciled successor": {run: replace, violation: "the new object is never reconciled", about: "Widget.metadata.uid"},
		"reconciled successor":   {run: concat(replace, putChild(configMap))},
		"unmet goal":             {run: concat(loseEvents("ConfigMap", putChild(configMap), deleteByDrift(configMap)), failGoal), waiver: "lost-event"},
	})
}
