package faults

import (
	"time"

	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/harness/schedule"
)

// StaleCache delays the watch events of one kind, in order, while those of other kinds are delivered.
var StaleCache = Kind{
	Name:   "stale-cache",
	Weight: 5,
	Hits:   func(s Site) bool { return s.Watched != "" },
	Draw: func(t *rapid.T, s Site) schedule.Fault {
		// Stay below five minutes, the timeout of expectations in Kubernetes' own controllers.
		return schedule.Fault{Of: s.Watched, For: drawDuration(t, 0, 2*time.Second, 2*time.Minute, 2*time.Minute)}
	},
	Inject: func(f schedule.Fault, w World) { w.DelayEvents(f.Of, f.For, nil) },
	Describe: func(f schedule.Fault) string {
		return "stale cache: " + f.Of + " events are delayed" + describeDuration(f.For)
	},
}
