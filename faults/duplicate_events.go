package faults

import (
	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/harness/schedule"
)

// DuplicateEvents redelivers the cached objects of one kind to the event handlers, as a resync does.
var DuplicateEvents = Kind{
	Name:   "duplicate-events",
	Hits:   func(s Site) bool { return s.Watched != "" },
	Draw:   func(_ *rapid.T, s Site) schedule.Fault { return schedule.Fault{Of: s.Watched} },
	Inject: func(f schedule.Fault, w World) { w.AfterAction(func() { w.Resync(f.Of) }) },
	Describe: func(f schedule.Fault) string {
		return "duplicated events: at quiescence, the handlers receive every " + f.Of + " again"
	},
}
