package faults

import (
	"time"

	"github.com/levelcheck/levelcheck/harness/schedule"
)

// Latency makes each committed write take one second, as slow storage does. It lasts until the end of the run,
// because a controller must reach quiescence on such a cluster too.
var Latency = Kind{
	Name:   "latency",
	Hits:   func(s Site) bool { return s.Action == 0 && s.isAction() },
	Draw:   drawWithoutParameters,
	Inject: func(_ schedule.Fault, w World) { w.SetCommitLatency(time.Second) },
	Describe: func(schedule.Fault) string {
		return "latency: from now on, each committed write takes 1s"
	},
}
