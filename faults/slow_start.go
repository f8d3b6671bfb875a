package faults

import (
	"time"

	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/sampler"
)

// SlowStart restarts the operator and delays its initial list of one kind.
var SlowStart = Kind{
	Name:   "slow-start",
	Weight: 2,
	Hits:   func(s Site) bool { return !s.IsCall() && s.Watched != "" },
	Draw: func(t *rapid.T, s Site) schedule.Fault {
		return schedule.Fault{Of: s.Watched, For: schedule.NewFaultDuration(sampler.DrawElement(t, 0, 0, 1), sampler.DrawElement(t, 2*time.Second, 20*time.Second))}
	},
	Plainer: func(f schedule.Fault) schedule.Fault {
		return schedule.Fault{Kind: Restart.Name, At: f.At, Mode: "crash", For: f.For}
	},
	Inject: func(f schedule.Fault, w World) {
		w.DelayLists(f.Of, f.For)
		w.Crash(schedule.FaultDuration{})
	},
	Describe: func(f schedule.Fault) string {
		return "slow start: the operator restarts, and its first list of " + f.Of + " stalls" + describeDuration(f.For)
	},
}
