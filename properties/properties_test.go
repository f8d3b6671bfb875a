package properties_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/properties"
)

func getDefaultProperty(name string) properties.Property {
	defaults := properties.Default()
	return defaults[slices.IndexFunc(defaults, func(p properties.Property) bool { return p.Name == name })]
}

func TestNoPanic(t *testing.T) {
	crash := func(c history.Crash) script { return func(b *historyBuilder) { b.Crashes = []history.Crash{c} } }
	runTestCases(t, properties.NoPanic, map[string]testCase{
		"no crash":                    {run: putChild("Pod p")},
		"panic":                       {run: crash(history.Crash{Message: "panic: nil map", Source: "a/b.go:7", Function: "a.Sync"}), violation: "panic: nil map", about: "b.go/Sync"},
		"exit":                        {run: crash(history.Crash{Message: "exited"}), violation: "exited", about: "exit"},
		"exit after a failed request": {run: crash(history.Crash{IsAfterFailedRequest: true}), waiver: "exit-after-failed-request"},
	})
}

func TestInvariants(t *testing.T) {
	violate := func(b *historyBuilder) {
		b.InvariantViolation = &history.InvariantViolation{Err: errors.New("two primaries")}
	}
	runTestCases(t, properties.Invariants, map[string]testCase{
		"holds":    {run: putChild("Pod p")},
		"violated": {run: violate, violation: "two primaries"},
	})
}

func TestLeaderOnly(t *testing.T) {
	// send is a request of replica 1 while the replica leaseHolder holds the lease.
	send := func(verb, name string, leaseHolder int) script {
		return func(b *historyBuilder) {
			reconcile := b.startReconcile()
			reconcile.Replica = 1
			reconcile.send(verb, name).LeaseHolder = &history.Actor{Role: history.Operator, Replica: leaseHolder}
		}
	}
	const message = "replica 1 sent create Pod default/p while it did not hold the lease"
	runTestCases(t, properties.LeaderOnly, map[string]testCase{
		"no election":     {run: putChild("Pod p")},
		"leader's write":  {run: send("create", "Pod p", 1)},
		"standby's read":  {run: send("get", "Pod p", 2)},
		"standby's Event": {run: send("create", "Event e", 2)},
		"standby's write": {run: send("create", "Pod p", 2), violation: message},
	})
	runTestCases(t, getDefaultProperty(properties.LeaderOnly.Name), map[string]testCase{
		"default, standby's write":       {run: send("create", "Pod p", 2)},
		"default, former leader's write": {run: concat(send("get", "Pod p", 1), send("create", "Pod p", 2)), violation: message},
	})
}

func TestStrictPropertyDisablesOnlyAvoidableWaivers(t *testing.T) {
	count := concat(startRepeatProbe, putCount(1))
	heartbeat := concat(putStatus(`at: "2000-01-01T00:00:00Z"`), startRepeatProbe, putStatus(`at: "2000-01-01T00:05:00Z"`))
	checkStrictly := func(c testCase) classifiedFindings {
		e := c.buildEvidence()
		e.Strict = []string{properties.Idempotence.Name}
		return checkProperty(properties.Idempotence, e)
	}
	assert.NotEmpty(t, checkStrictly(testCase{run: heartbeat}).violations)
	assert.Equal(t, []string{"timer-driven"}, checkStrictly(testCase{run: count, idle: count}).waivers)
}

func TestExplains(t *testing.T) {
	findDifference := func(run, sequential script) *properties.Finding {
		return findViolation(t, properties.SameEndState, testCase{run: run, sequential: sequential})
	}
	createOther := createObject("Widget b", "")
	color, status := findDifference(putColor("green"), putColor("red")), findDifference(putCount(1), putCount(2))
	size := findDifference(putChild(configMap, "data: {size: one}"), putChild(configMap, "data: {size: two}"))
	missingChild, missingSecret := findDifference(nil, putColor("red")), findDifference(nil, putChild("Secret a-token"))
	otherStatus := findDifference(concat(createOther, putObject("Widget b", "status: {count: 1}")), createOther)
	endlessErrors := findViolation(t, properties.Convergence, testCase{run: failPermanently(metav1.StatusReasonInvalid)})
	repair := findViolation(t, properties.Idempotence, testCase{run: concat(putColor("green"), startRepeatProbe, putColor("red"))})
	findUnmetGoal := func(message string) *properties.Finding {
		return findViolation(t, properties.Convergence, testCase{run: func(b *historyBuilder) { b.Quiescence.GoalError = errors.New(message) }})
	}
	for name, c := range map[string]struct {
		cause, effect       *properties.Finding
		isEarlier, expected bool
	}{
		"errors, child of the failing owner": {endlessErrors, color, true, true},
		"errors, another owner":              {endlessErrors, otherStatus, true, false},
		"errors, goal that names the owner":  {endlessErrors, findUnmetGoal("default/a is not ready"), true, true},
		"errors, goal of another owner":      {endlessErrors, findUnmetGoal("default/a-2 is not ready"), true, false},
		"difference, goal":                   {missingChild, findUnmetGoal("default/a is not ready"), true, false},
		"difference, errors":                 {missingChild, endlessErrors, true, false},
		"child, status of its owner":         {color, status, false, true},
		"child, status of another owner":     {color, otherStatus, true, false},
		"status, child":                      {status, color, true, false},
		"same field":                         {repair, color, true, true},
		"same field, later cause":            {color, repair, false, false},
		"another field":                      {repair, size, true, false},
		"child, its field":                   {missingChild, color, true, true},
		"child, another child":               {missingChild, missingSecret, true, false},
		"custom property":                    {&properties.Finding{}, color, true, false},
	} {
		assert.Equal(t, c.expected, properties.Explains(c.cause, c.effect, c.isEarlier), name)
	}
}
