package faults

import (
	"time"

	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/sampler"
)

// Pause delays a "request" or its "response" while other actors continue.
var Pause = Kind{
	Name:   "pause",
	Weight: 2,
	Modes:  []string{"request", "response"},
	Hits:   Site.isReadOrCommit,
	Draw: func(t *rapid.T, s Site) schedule.Fault {
		mode := "response"
		if s.IsWrite() {
			mode = sampler.DrawElement(t, "request", "request", "response")
		}
		if s.HasHandler {
			// The longer delays exceed a client's timeout.
			return schedule.Fault{Mode: mode, For: drawDuration(t, 0, 2*time.Second, 35*time.Second, 3*time.Minute)}
		}
		return schedule.Fault{Mode: mode, For: schedule.NewFaultDuration(sampler.DrawElement(t, 0, 1, 1, 1, 2), sampler.DrawElement(t, 0, 2*time.Second))}
	},
	Inject: func(f schedule.Fault, w World) {
		if f.Mode == "response" {
			w.DelayResponse(f.For)
		} else {
			w.DelayRequest(f.For)
		}
	},
	Describe: func(f schedule.Fault) string {
		if f.Mode == "response" {
			return "pause: the response to the next " + describeCall(f) + " is delayed" + describeDuration(f.For)
		}
		return "pause: the operator's " + describeCall(f) + " is delayed" + describeDuration(f.For)
	},
}
