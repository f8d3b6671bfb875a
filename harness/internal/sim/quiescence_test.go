package sim

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/internal/operator"
	"github.com/levelcheck/levelcheck/models/api"
)

var testStart = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func newDetector(profile TimeoutProfile) *quiescenceDetector {
	detector := &quiescenceDetector{timeouts: getTimeouts(VirtualClock, profile)}
	detector.recordPerturbation(testStart)
	return detector
}

func newUpdateStep(role history.Role, kind string) *history.Step {
	object := &unstructured.Unstructured{}
	return &history.Step{Actor: history.Actor{Role: role}, Changes: []api.Change{{Key: api.Key{Kind: kind, Name: "a"}, Before: object, After: object}}}
}

func TestComputeDeadline(t *testing.T) {
	newRequeue := func(retry bool, after, endOffset time.Duration) pendingWork {
		return pendingWork{requeues: []requeue{{reconcile: &operator.Reconcile{Retry: retry, RequeueAfter: after}, endTime: testStart.Add(endOffset)}}}
	}
	for name, testCase := range map[string]struct {
		profile  TimeoutProfile
		work     pendingWork
		expected time.Duration
	}{
		"no work":                       {ShortTimeouts, pendingWork{}, 2 * time.Second},
		"active fault":                  {LongTimeouts, pendingWork{hasActiveFaults: true, needsRetryTimeout: true}, 2 * time.Second},
		"unobserved work":               {ShortTimeouts, pendingWork{needsRetryTimeout: true}, 70 * time.Second},
		"built-in timer":                {ShortTimeouts, pendingWork{builtInTimer: testStart.Add(time.Minute)}, time.Minute + time.Millisecond},
		"built-in timer over the limit": {ShortTimeouts, pendingWork{builtInTimer: testStart.Add(time.Hour)}, 2 * time.Second},
		"RequeueAfter":                  {ShortTimeouts, newRequeue(false, time.Minute, time.Second), 61*time.Second + time.Millisecond},
		"RequeueAfter over the limit":   {ShortTimeouts, newRequeue(false, time.Hour, 0), 2 * time.Second},
		"poll without changes":          {ShortTimeouts, newRequeue(false, time.Minute, time.Minute), 2 * time.Second},
		"retry":                         {LongTimeouts, newRequeue(true, 0, time.Second), 20 * time.Minute},
		"first retry after activity":    {LongTimeouts, newRequeue(true, 0, -time.Second), 2 * time.Hour},
	} {
		assert.Equal(t, testCase.expected, newDetector(testCase.profile).computeDeadline(testCase.work).Sub(testStart), name)
	}
}

func TestMorePendingWorkNeverShortensTheDeadline(t *testing.T) {
	requeues := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) requeue {
		seconds := rapid.Map(rapid.IntRange(0, 10_000), func(n int) time.Duration { return time.Duration(n) * time.Second })
		reconcile := &operator.Reconcile{Retry: rapid.Bool().Draw(t, "retry"), RequeueAfter: seconds.Draw(t, "after")}
		return requeue{reconcile: reconcile, endTime: testStart.Add(seconds.Draw(t, "end") - time.Minute)}
	}), 1, 5)
	for seed := range 200 {
		detector, all := newDetector(TimeoutProfile(seed%2)), requeues.Example(seed)
		assert.False(t, detector.computeDeadline(pendingWork{requeues: all}).Before(detector.computeDeadline(pendingWork{requeues: all[1:]})))
	}
}

func TestOnlyOperatorWritesMakeAHotLoop(t *testing.T) {
	detector := newDetector(ShortTimeouts)
	for range detector.timeouts.maxConsecutiveWrites {
		detector.recordStep(testStart, newUpdateStep(history.Operator, "Widget"))
		detector.recordStep(testStart, newUpdateStep(history.BuiltIn, "Widget"))
		detector.recordStep(testStart.Add(time.Hour), newUpdateStep(history.Operator, "Event"))
	}
	assert.False(t, detector.isHotLoop())
	assert.Equal(t, testStart, detector.lastActivity, "Events are not activity")
	detector.recordStep(testStart, newUpdateStep(history.Operator, "Widget"))
	assert.True(t, detector.isHotLoop())

	detector.recordPerturbation(testStart)
	assert.False(t, detector.isHotLoop())
	assert.Equal(t, 3*detector.timeouts.maxConsecutiveWrites+1, detector.busy.firstStep)
}

func TestOnlyPollLimitedTimeoutsCountTheRequestsOfPolls(t *testing.T) {
	for profile, expected := range map[TimeoutProfile]bool{ShortTimeouts: false, LongTimeouts: false, PollLimitedTimeouts: true} {
		detector := newDetector(profile)
		for range 60 {
			for range 10 {
				detector.recordRequest(&history.Call{Reconcile: &history.Reconcile{}})
			}
			detector.sawReconcile = true
			detector.endBusyPeriod()
		}
		assert.Equal(t, expected, detector.hasPolledEnough(), "profile %d", profile)
		detector.recordActivity(time.Now())
		assert.False(t, detector.hasPolledEnough())
	}
}

func TestActivityResetsThePollCount(t *testing.T) {
	detector := newDetector(ShortTimeouts)
	detector.sawReconcile = true
	detector.endBusyPeriod()
	detector.endBusyPeriod()
	assert.Equal(t, 1, detector.pollCount)
	detector.recordActivity(testStart)
	assert.Zero(t, detector.pollCount)
}
