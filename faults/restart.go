package faults

import (
	"time"

	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/sampler"
)

// Restart terminates the operator's process and starts a new one. In mode "crash" no further request reaches the
// server, in "crash-after" the triggering write does, and in "graceful" the operator shuts down normally.
var Restart = Kind{
	Name:   "restart",
	Weight: 3,
	Modes:  []string{"crash", "crash-after", "graceful"},
	Hits:   func(s Site) bool { return s.Commits || s.isAction() && s.Action > 0 },
	Draw: func(t *rapid.T, s Site) schedule.Fault {
		mode := sampler.DrawElement(t, "crash", "crash", "graceful")
		if s.IsCall() {
			mode = sampler.DrawElement(t, "crash-after", "crash-after", "crash-after", "crash-after", "crash", "graceful")
		}
		return schedule.Fault{Mode: mode, For: drawDuration(t, 0, 0, 10*time.Second)}
	},
	Inject: func(f schedule.Fault, w World) {
		switch f.Mode {
		case "graceful":
			w.Stop(f.For)
		case "crash-after":
			w.AfterCall(func() { w.Crash(f.For) })
		default:
			w.Crash(f.For)
		}
	},
	Describe: func(f schedule.Fault) string {
		text := "restart: the operator crashes"
		switch {
		case f.Mode == "graceful":
			text = "restart: the operator shuts down gracefully"
		case f.Mode == "crash-after":
			text += " right after the next " + describeCall(f)
		case f.At.IsCall():
			text += " before its " + describeCall(f)
		}
		if downtime := describeDuration(f.For); downtime != "" {
			text += ", and is down" + downtime
		}
		return text
	},
}
