package search

import (
	"slices"
	"time"

	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/sampler"
)

// scheduleBuilder draws the faults, concurrent actions and yields of a schedule whose actions have the IDs
// 1, 2, 3 and so on.
type scheduleBuilder struct {
	schedule.Schedule
	t     *rapid.T
	kinds []faults.Kind
	sites []faults.Site
	// firstFaultIndex is the index of the first fault since the last quiescent point.
	firstFaultIndex int
	// lastAffectedID is the ID of the last action that the current fault group affects.
	lastAffectedID int
}

// selectSwarmSubset keeps only a few fault kinds, so that each is injected often and no other masks it.
func (b *scheduleBuilder) selectSwarmSubset() {
	b.kinds = slices.Clone(b.kinds)
	for count := 2 + sampler.DrawIndex(b.t, 4); len(b.kinds) > count; {
		i := sampler.DrawIndex(b.t, len(b.kinds))
		b.kinds = slices.Delete(b.kinds, i, i+1)
	}
}

// addFaultGroups adds groups of a few faults or concurrent actions, separated by quiescence. The oracle
// checks each quiescent point, so each group is tested independently.
func (b *scheduleBuilder) addFaultGroups() {
	if sampler.DrawBernoulli(b.t, 12) {
		b.addFault(b.kinds, 0, 0)
	}
	for actionID := 1; actionID <= len(b.Actions); actionID = b.lastAffectedID + 1 {
		if b.lastAffectedID = actionID; b.Actions[actionID-1].AfterWriteCount == nil {
			b.firstFaultIndex = len(b.Faults)
		}
		// Most harmful races delete an object that the operator is using.
		racePercent := 30
		if b.hasVerb(actionID+1, schedule.Drift) {
			racePercent = 70
		}
		if !sampler.DrawBernoulli(b.t, racePercent) || !b.addRace(actionID) {
			b.addFaults(actionID)
		}
		// A user who replaces an object does not wait between the delete and the create.
		if b.hasVerb(b.lastAffectedID, schedule.Delete) && b.hasVerb(b.lastAffectedID+1, schedule.Create) && sampler.DrawBernoulli(b.t, 40) {
			b.Actions[b.lastAffectedID].AfterWriteCount = new(sampler.DrawIndex(b.t, 2))
		}
	}
}

func (b *scheduleBuilder) hasVerb(actionID int, verb schedule.Verb) bool {
	return actionID <= len(b.Actions) && b.Actions[actionID-1].Do == verb
}

// addFaults adds up to three faults, the first of which is triggered at actionID.
func (b *scheduleBuilder) addFaults(actionID int) {
	if sampler.DrawBernoulli(b.t, 5) || !b.addFault(b.kinds, actionID, actionID) {
		return
	}
	for range 2 {
		if sampler.DrawBernoulli(b.t, 40) {
			b.addFault(b.kinds, actionID, b.lastAffectedID)
		}
	}
}

// addRace makes the next action concurrent with the operator's writes for actionID, often with a stale
// cache. It returns false if there is no such write or no next action.
func (b *scheduleBuilder) addRace(actionID int) bool {
	writes := b.filterSites(func(site faults.Site) bool { return site.IsWrite() && site.Action == actionID })
	if len(writes) == 0 || actionID == len(b.Actions) {
		return false
	}
	b.Actions[actionID].AfterWriteCount, b.lastAffectedID = new(slices.Index(writes, b.drawSite(writes))), actionID+1
	if b.lastAffectedID < len(b.Actions) && sampler.DrawBernoulli(b.t, 25) {
		b.Actions[b.lastAffectedID].AfterWriteCount = new(sampler.DrawIndex(b.t, 2))
		b.lastAffectedID++
	}
	if sampler.DrawBernoulli(b.t, 50) {
		staleKinds := slices.DeleteFunc(slices.Clone(b.kinds), func(kind faults.Kind) bool { return kind.Name != faults.StaleCache.Name })
		b.addFault(staleKinds, actionID+1, actionID+1)
	}
	if sampler.DrawBernoulli(b.t, 25) {
		b.addFault(b.kinds, actionID, b.lastAffectedID)
	}
	return true
}

func (b *scheduleBuilder) addYield() {
	if calls := b.filterSites(faults.Site.IsCall); len(calls) > 0 {
		b.Yields = append(b.Yields, schedule.Yield{At: b.drawSite(calls).Trigger, Steps: 1 + sampler.DrawIndex(b.t, 12)})
	}
}

// maxTotalFaultDuration bounds the duration of the faults between two quiescent points. Kubernetes' own
// controllers assume that a cache is at most five minutes stale.
const maxTotalFaultDuration = 4*time.Minute + 15*time.Second

// addFault draws a fault of one of kinds, with a trigger between the actions firstID and lastID. It returns
// false if that range has no injection point for any of kinds.
func (b *scheduleBuilder) addFault(kinds []faults.Kind, firstID, lastID int) bool {
	newFilter := func(kind *faults.Kind) func(faults.Site) bool {
		return func(site faults.Site) bool { return site.Action >= firstID && site.Action <= lastID && kind.Hits(site) }
	}
	var weightedKinds []*faults.Kind
	for i := range kinds {
		if kind := &kinds[i]; slices.ContainsFunc(b.sites, newFilter(kind)) {
			weightedKinds = append(weightedKinds, slices.Repeat([]*faults.Kind{kind}, max(kind.Weight, 1))...)
		}
	}
	if len(weightedKinds) == 0 {
		return false
	}
	kind := sampler.DrawElement(b.t, weightedKinds...)
	site := b.drawSite(b.filterSites(newFilter(kind)))
	fault := kind.Draw(b.t, site)
	fault.Kind, fault.At = kind.Name, site.Trigger
	lastAffectedID := site.Action + fault.For.Actions
	if !site.IsCall() && fault.For.Actions > 0 {
		fault.For.Actions++ // The action that triggers it counts too.
	}
	totalDuration := fault.For.Time.Duration
	for _, other := range b.Faults[b.firstFaultIndex:] {
		isDuplicate := other.Kind == fault.Kind && other.At == fault.At && other.Of == fault.Of
		if totalDuration += other.For.Time.Duration; totalDuration > maxTotalFaultDuration || isDuplicate {
			return true
		}
	}
	b.Faults, b.lastAffectedID = append(b.Faults, fault), max(b.lastAffectedID, lastAffectedID)
	return true
}

func (b *scheduleBuilder) filterSites(matches func(faults.Site) bool) []faults.Site {
	return slices.DeleteFunc(slices.Clone(b.sites), func(site faults.Site) bool { return !matches(site) })
}

// drawSite draws a class of request uniformly and then one of its sites, so that one status update is as
// likely as all of many creates.
func (b *scheduleBuilder) drawSite(sites []faults.Site) faults.Site {
	var classes []faults.Site
	sitesByClass := map[faults.Site][]faults.Site{}
	for _, site := range sites {
		class := site
		if class.Action, class.Owner, class.Skip = 0, "", 0; sitesByClass[class] == nil {
			classes = append(classes, class)
		}
		sitesByClass[class] = append(sitesByClass[class], site)
	}
	return sampler.DrawElement(b.t, sitesByClass[sampler.DrawElement(b.t, classes...)]...)
}
