package faults

import (
	"time"

	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/sampler"
	"github.com/levelcheck/levelcheck/models/builtin"
)

// SlowCollection pauses the garbage collector.
var SlowCollection = Kind{
	Name:   "slow-collection",
	Weight: 4,
	Hits:   func(s Site) bool { return s.isAction() && s.TriggersGarbageCollection },
	Draw: func(t *rapid.T, _ Site) schedule.Fault {
		return schedule.Fault{For: schedule.NewFaultDuration(sampler.DrawElement(t, 0, 1, 1, 1, 1, 2), sampler.DrawElement(t, 0, 5*time.Second))}
	},
	Inject: func(f schedule.Fault, w World) { w.PauseBuiltIn(builtin.GarbageCollector, f.For) },
	Describe: func(f schedule.Fault) string {
		return "slow collection: the garbage collector lags" + describeDuration(f.For)
	},
}
