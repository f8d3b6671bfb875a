package sim

import (
	"time"

	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/models/api"
)

// Plan is a schedule and the way to execute it.
type Plan struct {
	Schedule schedule.Schedule
	Mode     Mode
	Timeouts TimeoutProfile
	// CoalescedActionIDs lists the actions that no reconcile sees until after the next action.
	CoalescedActionIDs []int
	// IdleDuration is the duration of the idle phase in mode Idle.
	IdleDuration time.Duration
	// EndsWithSnapshot replaces the probes with taking Outcome.Snapshot.
	EndsWithSnapshot bool
	// Snapshot, if not nil, replaces the schedule with a restart from it. Schedule has only the seed of its run.
	Snapshot *Snapshot
	// IsUpgrade runs the operators on Snapshot until quiescence, in place of the restart probe. Schedule then has
	// the actions that led to Snapshot.
	IsUpgrade bool
	// Epoch, if not zero, replaces Runner.Epoch.
	Epoch time.Time
	// Fixtures are added to Subject.Fixtures, and replace those with the same keys.
	Fixtures []api.Object
}

// Mode is the purpose of a run.
type Mode int

const (
	// Reference ends at quiescence.
	Reference Mode = iota
	// SlowReference is Reference with slowCommitLatency added to every commit.
	SlowReference
	// TimerReference is Reference in which an action's AfterWriteCount also waits for writes that timers cause.
	TimerReference
	// Idle runs for Plan.IdleDuration after quiescence, as the control for a run with probes.
	Idle
	// Probe runs the repeat probe and the restart probe after quiescence.
	Probe
	// CollectSites is Probe that also fills Outcome.Sites.
	CollectSites
	// Detailed is Probe that also records source locations, undelivered events and logs.
	Detailed
)

// TimeoutProfile selects how long a run waits for quiescence.
type TimeoutProfile int

const (
	// ShortTimeouts may declare quiescence too early, so its findings need confirmation.
	ShortTimeouts TimeoutProfile = iota
	// LongTimeouts outlasts controller-runtime's maximum back-off.
	LongTimeouts
	// PollLimitedTimeouts is LongTimeouts that stops waiting early for an operator that polls the server. Its findings
	// need confirmation.
	PollLimitedTimeouts
)

// Outcome is the result of a plan.
type Outcome struct {
	*history.History
	Sites []faults.Site
	// Fired reports, for each of the schedule's faults, whether it was injected and could have an effect.
	Fired []bool
	Logs  []string
	// Snapshot is set if the plan has EndsWithSnapshot and the run was not terminated.
	Snapshot *Snapshot
}
