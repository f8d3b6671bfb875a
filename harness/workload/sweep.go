package workload

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
)

// Sweep is a systematic list of workloads. Each exercises one field, name, child, dependency, Pod or stage in the
// lifecycle of a sample.
type Sweep struct {
	Sequences []Sequence
	// EditableFields lists the fields of the samples' kinds that actions can edit, such as "Widget.spec.ports.name",
	// and UnsweptFields those that no sequence edits. Both are sorted.
	EditableFields, UnsweptFields []string
}

// Sequence is one workload of a Sweep.
type Sequence struct {
	Actions []schedule.Action
	// SetsDuration is true if it ends with a new value in a field that probably configures a timer.
	SetsDuration bool
}

// sweepPriority orders the items of a sweep that exceeds its budget. The lowest value is selected first.
type sweepPriority int

const (
	structurePriority sweepPriority = iota
	setFieldPriority
	unsetFieldPriority
	childFieldPriority
	// An edit already compares the object with a fresh install of the same spec, which lacks only the probes.
	installPriority
)

// sweepItem is one sequence of a sweep.
type sweepItem struct {
	actions  []schedule.Action
	priority sweepPriority
	// field is the entry of Sweep.EditableFields that it edits, or "".
	field        string
	setsDuration bool
}

// actionsPerSchedule is about the number of actions that cost half as much as one schedule of the random search.
const actionsPerSchedule = 2

// BuildSweep returns a sweep that costs about half as much as scheduleCount schedules of the random search. If that
// does not cover everything, seed selects among the sequences of equal priority.
func (d *Derived) BuildSweep(scheduleCount int, seed uint64) Sweep {
	b := &sweepBuilder{options: d.options, pool: d.pool, addedKeys: sets.New[string]()}
	sections := []func(*sampleSource){b.addLifecycles, b.addSetFields, b.addChildren, b.addFixtures, b.addDisruptions, b.addNames, b.addUnsetFields}
	for _, addSection := range sections {
		for _, sample := range d.pool {
			addSection(sample)
		}
	}
	order := rand.New(rand.NewPCG(seed, 0)).Perm(len(b.items))
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(b.items[i].priority, b.items[j].priority) })
	isSelected, actionCount := make([]bool, len(b.items)), 0
	for _, i := range order {
		actionCount += len(b.items[i].actions)
		isSelected[i] = actionCount/actionsPerSchedule < scheduleCount
	}
	var sweep Sweep
	editable, swept := sets.New[string](), sets.New("")
	for i, item := range b.items {
		if editable.Insert(item.field); isSelected[i] {
			swept.Insert(item.field)
			sweep.Sequences = append(sweep.Sequences, Sequence{Actions: item.actions, SetsDuration: item.setsDuration})
		}
	}
	sweep.EditableFields, sweep.UnsweptFields = sets.List(editable.Delete("")), sets.List(editable.Difference(swept))
	return sweep
}

// sweepBuilder lists every item of a sweep.
type sweepBuilder struct {
	options Options
	pool    samplePool
	items   []sweepItem
	// addedKeys identifies what the items cover, so that similar samples do not repeat it.
	addedKeys sets.Set[string]
}

// isFirst reports whether this is the first call with the kind of s and these parts of a key.
func (b *sweepBuilder) isFirst(s *sampleSource, parts ...any) bool {
	key := fmt.Sprintln(s.target.APIVersion, s.target.Kind, parts)
	defer b.addedKeys.Insert(key)
	return !b.addedKeys.Has(key)
}

// addItem adds item after the creates of the samples that s refers to, unless Options.Valid rejects one of its creates.
func (b *sweepBuilder) addItem(s *sampleSource, item sweepItem) {
	var creates []schedule.Action
	for _, dependency := range slices.Backward(s.listWithDependencies()[1:]) {
		if !slices.ContainsFunc(item.actions, func(action schedule.Action) bool {
			return action.Do == schedule.Create && action.Target == dependency.target
		}) {
			creates = append(creates, dependency.newCreateAction())
		}
	}
	item.actions = slices.Concat(creates, item.actions)
	if !slices.ContainsFunc(item.actions, func(action schedule.Action) bool {
		return action.Do == schedule.Create && !b.options.accepts(action.Target, nil, action.Body)
	}) {
		b.items = append(b.items, item)
	}
}

func (b *sweepBuilder) addSequence(s *sampleSource, actions ...schedule.Action) {
	b.addItem(s, sweepItem{actions: actions})
}

func (s *sampleSource) newCreateAction() schedule.Action { return newCreateAction(s.target, s.body) }

func newDeleteAction(target schedule.Target) schedule.Action {
	return schedule.Action{Do: schedule.Delete, Target: target}
}

func (b *sweepBuilder) addLifecycles(s *sampleSource) {
	create, remove := s.newCreateAction(), newDeleteAction(s.target)
	b.addSequence(s, create, remove, create)
	if !b.isFirst(s, "lifecycle") {
		return
	}
	b.addSequence(s, create, schedule.Action{Do: schedule.AddFinalizer, Target: s.target}, remove)
	for _, policy := range propagationPolicies[1:] {
		b.addSequence(s, create, schedule.Action{Do: schedule.Delete, Target: s.target, Propagation: policy})
	}
	if len(s.inventory.Finalizers) > 0 {
		b.addSequence(s, newCreateAction(s.target, addFinalizers(s.body, s.inventory.Finalizers)), remove)
	}
	if minimal := s.getMinimalBody(b.options); !jsonvalue.Equal(minimal, s.body) && s.isValidCreate(s.target, minimal) {
		b.addSequence(s, newCreateAction(s.target, minimal))
	}
}

// maxDriftsPerSequence bounds the unrepaired changes that a child can accumulate.
const maxDriftsPerSequence = 5

func (b *sweepBuilder) addChildren(s *sampleSource) {
	for _, child := range s.inventory.Children {
		// Children with the same fields are usually replicas, of which the first two suffice.
		if !b.isFirst(s, child.Kind, child.Fields) && !b.isFirst(s, child.Kind, child.Fields, "second") {
			continue
		}
		newDrift := func(field string) schedule.Action {
			return schedule.Action{Do: schedule.Drift, Target: s.target, Child: &schedule.Child{Kind: child.Kind, Index: child.Index, IncludeUnwatched: true, Field: field}}
		}
		b.addSequence(s, s.newCreateAction(), newDrift(""))
		if removeLabels := newDrift(""); child.HasLabels {
			removeLabels.Body = newLabelRemovalPatch()
			b.addSequence(s, s.newCreateAction(), removeLabels)
		}
		for fields := range slices.Chunk(child.Fields, maxDriftsPerSequence) {
			actions := b.listSetUpActions(s)
			for _, field := range fields {
				actions = append(actions, newDrift(field))
			}
			b.addItem(s, sweepItem{actions: actions, priority: childFieldPriority})
		}
	}
}

// maxEditsPerFixture bounds the sequences for a fixture with many keys.
const maxEditsPerFixture = 4

func (b *sweepBuilder) addFixtures(s *sampleSource) {
	for _, fixture := range s.fixtures {
		if !b.isFirst(s, fixture.target) {
			continue
		}
		// The fields that it sets come first. Each sequence ends with the edit, so that the probes follow it.
		mutables := slices.SortedStableFunc(slices.Values(fixture.mutableFields), func(a, b *mutableField) int { return b.weight - a.weight })
		for _, mutable := range mutables[:min(len(mutables), maxEditsPerFixture)] {
			if edits := b.listEdits(fixture, b.listVersions(fixture, mutable)); len(edits) > 0 {
				b.addSequence(s, s.newCreateAction(), edits[0])
			}
		}
		if fixture.target.Kind != "Namespace" {
			b.addSequence(s, s.newCreateAction(), newDeleteAction(fixture.target))
			b.addSequence(s, newDeleteAction(fixture.target), s.newCreateAction(), fixture.newCreateAction())
		}
	}
	for _, dependency := range s.dependencies {
		if b.isFirst(s, dependency.target) {
			b.addSequence(s, s.newCreateAction(), dependency.newCreateAction())
			b.addSequence(s, s.newCreateAction(), newDeleteAction(dependency.target))
		}
	}
}

func (b *sweepBuilder) addDisruptions(s *sampleSource) {
	for _, kind := range s.inventory.WorkloadKinds {
		if b.isFirst(s, "disruption", kind) {
			for _, actions := range listDisruptionSequences(s.newCreateAction(), kind) {
				b.addSequence(s, actions...)
			}
		}
	}
}

func (b *sweepBuilder) addNames(s *sampleSource) {
	if !b.isFirst(s, "names") {
		return
	}
	addPair := func(first *sampleSource, second schedule.Target, dependencies ...schedule.Action) {
		b.addSequence(first, slices.Concat(dependencies, []schedule.Action{first.newCreateAction(), newCreateAction(second, s.body), newDeleteAction(second)})...)
	}
	addPair(s, s.getSiblingTarget())
	if target, ok := s.getOtherNamespaceTarget(); ok {
		var copies []schedule.Action
		for _, source := range slices.Concat(s.fixtures, s.listWithDependencies()[1:]) {
			if create := source.newCreateAction(); source.target.Namespace == s.target.Namespace {
				create.Target.Namespace = target.Namespace
				copies = append(copies, create)
			}
		}
		addPair(s, target, copies...)
	}
	for _, peer := range b.pool[:slices.Index(b.pool, s)] {
		if target, ok := s.getPeerNameTarget(peer); ok && b.isFirst(s, "names", peer.target.Kind) {
			addPair(peer, target)
		}
	}
	for _, target := range s.listLongTargets() {
		b.addSequence(s, newCreateAction(target, s.body))
	}
}
