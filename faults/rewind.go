package faults

import (
	"time"

	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/sampler"
)

// Rewind restarts the operator and serves its initial list of one kind from an earlier state, as a lagging API
// server can. Mode is the age of that state in user actions. It is not a default, because it cannot happen on a
// cluster with streaming lists.
var Rewind = Kind{
	Name:   "rewind",
	Weight: 16,
	Modes:  []string{"1", "2", "3"},
	Hits:   func(s Site) bool { return !s.IsCall() && s.Action > 1 && s.Watched != "" },
	Draw: func(t *rapid.T, s Site) schedule.Fault {
		return schedule.Fault{Mode: sampler.DrawElement(t, "1", "1", "1", "2", "3"), Of: s.Watched, For: schedule.NewFaultDuration(0, 2*time.Second)}
	},
	Inject: func(f schedule.Fault, w World) {
		w.AfterAction(func() {
			w.Rewind(f.Of, int(f.Mode[0]-'0'), f.For)
			w.Crash(schedule.FaultDuration{})
		})
	},
	Describe: func(f schedule.Fault) string {
		ordinal := map[string]string{"1": "the last", "2": "the second last", "3": "the third last"}[f.Mode]
		return "rewind: after the next action the operator restarts, and lists " + f.Of + " as of " + ordinal + " action before it"
	},
}
