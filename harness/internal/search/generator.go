package search

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"os"
	"slices"

	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness/internal/oracle"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/harness/workload"
	"github.com/levelcheck/levelcheck/internal/manifest"
	"github.com/levelcheck/levelcheck/internal/sampler"
)

// batchSize is the number of schedules that share one action list, and so its references. The first of
// them, the baseline, has no fault and provides the injection points for the others.
const batchSize = 10

// keepsAllActions is for the benchmark, whose baseline runs every action.
var keepsAllActions = os.Getenv("LEVELCHECK_TEST_NO_TRUNCATION") == "1"

// Generator draws schedules.
type Generator struct {
	// Samples lists the objects that the sample schedule creates.
	Samples []manifest.Document
	// Workload draws user actions. If it is nil, Derive provides them once the sample schedule has run.
	Workload workload.Generator
	Derive   func(*workload.Inventory) *workload.Derived
	Faults   []faults.Kind

	inventory *workload.Inventory
	derived   *workload.Derived
}

// setInventory derives the workloads, unless g has its own. inventory is nil if the sample schedule crashed its worker.
func (g *Generator) setInventory(inventory *workload.Inventory) {
	if g.Workload == nil {
		g.inventory = cmp.Or(inventory, &workload.Inventory{})
		g.derived = g.Derive(g.inventory)
		g.Workload = g.derived.Random
	}
}

// BuildSampleSchedule returns the schedule that creates every sample unchanged.
func (g Generator) BuildSampleSchedule() schedule.Schedule {
	s := schedule.Schedule{Seed: oracle.ReferenceSeed}
	for i, sample := range g.Samples {
		object := sample.Object
		target := schedule.Target{APIVersion: object.GetAPIVersion(), Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: object.GetName()}
		s.Actions = append(s.Actions, schedule.Action{ID: i + 1, Do: schedule.Create, Target: target, Body: object.Object})
	}
	return s
}

// GenerateBaseline returns the fault-free first schedule of a batch.
func (g Generator) GenerateBaseline(seed uint64, batchIndex int) schedule.Schedule {
	return generateSchedule(seed, batchIndex, 0, func(t *rapid.T) schedule.Schedule {
		sampler.DrawIndex(t, 2) // rapid rejects a generator that draws nothing, such as a fixed script.
		return g.drawBaseline(t, batchIndex)
	})
}

// generateSchedule calls draw with a random source that depends only on the other arguments.
func generateSchedule(seed uint64, batchIndex, indexInBatch int, draw func(*rapid.T) schedule.Schedule) schedule.Schedule {
	hash := fnv.New32a()
	_, _ = fmt.Fprintf(hash, "%d/%d/%d", seed, batchIndex, indexInBatch) // Writing to a hash cannot fail.
	return rapid.Custom(draw).Example(int(hash.Sum32()))
}

func (g Generator) drawBaseline(t *rapid.T, batchIndex int) schedule.Schedule {
	generator := g.Workload
	if g.derived != nil && batchIndex%3 < 2 {
		generator = g.derived.Lifecycle
	}
	return newFaultFreeSchedule(generator.Draw(t, "actions"))
}

func newFaultFreeSchedule(actions []schedule.Action) schedule.Schedule {
	actions = slices.Clone(actions)
	for i := range actions {
		actions[i].ID = i + 1
	}
	return schedule.Schedule{Seed: oracle.ReferenceSeed, Actions: actions}
}

// drawFaulted draws a schedule with a prefix of the actions of baseline, and with faults at sites.
func (g Generator) drawFaulted(t *rapid.T, baseline schedule.Schedule, sites []faults.Site) schedule.Schedule {
	const maxRetries = 8
	s := g.buildSchedule(t, baseline, sites)
	// With few injection points, a draw often selects none.
	for i := 0; i < maxRetries && len(s.Faults) == 0 && g.hasFewInjectionPoints(sites); i++ {
		s = g.buildSchedule(t, baseline, sites)
	}
	return s
}

func (g Generator) hasFewInjectionPoints(sites []faults.Site) bool {
	const maxCount = 4
	count := 0
	for _, site := range sites {
		if slices.ContainsFunc(g.Faults, func(kind faults.Kind) bool { return kind.Hits(site) }) {
			count++
		}
	}
	return count > 0 && count <= maxCount
}

func (g Generator) buildSchedule(t *rapid.T, baseline schedule.Schedule, sites []faults.Site) schedule.Schedule {
	b := &scheduleBuilder{t: t, kinds: g.Faults, sites: sites}
	b.Schedule = schedule.Schedule{Seed: uint32(1000 + sampler.DrawIndex(t, 256)<<8 + sampler.DrawIndex(t, 256)), Actions: slices.Clone(baseline.Actions)}
	if sampler.DrawBernoulli(t, 20) {
		b.selectSwarmSubset()
	}
	b.addFaultGroups()
	if sampler.DrawBernoulli(t, 25) {
		b.addYield()
	}
	// The probes and the check for endless errors apply only to a run's end state, so vary that state.
	if len(b.Actions) > 1 && sampler.DrawBernoulli(t, 45) && !keepsAllActions {
		return b.TruncateBefore(2 + sampler.DrawIndex(t, len(b.Actions)-1))
	}
	return b.Schedule
}
