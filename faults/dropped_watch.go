package faults

import (
	"time"

	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/sampler"
)

// DroppedWatch disconnects the watches of one kind. In mode "resume" they resume without loss. In mode "relist"
// events are lost, resuming fails with 410 Gone, and the relist produces tombstones and coalesced updates.
var DroppedWatch = Kind{
	Name:   "dropped-watch",
	Weight: 3,
	Modes:  []string{"resume", "relist"},
	Hits:   func(s Site) bool { return s.Watched != "" },
	Draw: func(t *rapid.T, s Site) schedule.Fault {
		mode := sampler.DrawElement(t, "relist", "relist", "relist", "resume")
		return schedule.Fault{Mode: mode, Of: s.Watched, For: drawDuration(t, 0, 0, 5*time.Second)}
	},
	Plainer: func(f schedule.Fault) schedule.Fault {
		return schedule.Fault{Kind: StaleCache.Name, At: f.At, Of: f.Of, For: f.For}
	},
	Inject: func(f schedule.Fault, w World) {
		w.DelayEvents(f.Of, f.For, func() { w.CloseWatches(f.Of, f.Mode == "relist") })
	},
	Describe: func(f schedule.Fault) string {
		if f.Mode == "relist" {
			return "dropped watch: " + f.Of + " events are lost" + describeDuration(f.For) + ", then the operator relists"
		}
		return "dropped watch: the " + f.Of + " watch stalls" + describeDuration(f.For) + ", disconnects and resumes"
	},
}
