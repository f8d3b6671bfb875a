package workload

import (
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/internal/sampler"
)

const (
	thirdPartyLabel     = "bystander.levelcheck.dev/seen"
	thirdPartyCondition = "bystander.levelcheck.dev/Audited"
	// maxAttempts bounds the attempts to draw a valid create, or a valid edit that is not a no-op.
	maxAttempts = 8
	// lastChildIndex selects the last child, modulo any child count up to 8.
	lastChildIndex = 3*5*7*8 - 1
)

// objectVersion is the content of an object after a create or an edit.
type objectVersion struct {
	body jsonObject
	// mutationIndexes holds the applied mutation of each mutableField. Only sampleSource uses it and
	// lastMutatedField.
	mutationIndexes  []uint8
	lastMutatedField *mutableField
}

// resizeDirection is the preferred effect of an edit on a count or a list length.
type resizeDirection int

const (
	anyDirection resizeDirection = iota
	grow
	shrink
)

// versionSource generates the versions of one object.
type versionSource interface {
	// drawInitial returns a version to create. If unmodified is true, that is the original object.
	drawInitial(t *rapid.T, unmodified bool) objectVersion
	drawNext(t *rapid.T, from objectVersion, direction resizeDirection) objectVersion
	// isValidUpdate reports whether an edit may revert the object to the earlier version to.
	isValidUpdate(from, to objectVersion) bool
}

// trackedObject is the state of one object after the actions generated so far.
type trackedObject struct {
	target schedule.Target
	source versionSource
	// sample is source if that is a sample, and otherwise nil.
	sample *sampleSource
	// versions holds the versions since the object was last created, oldest first.
	versions []objectVersion
	// hasFinalizer is true while the third-party writer's finalizer blocks the object's removal.
	exists, hasFinalizer       bool
	labelCount, conditionCount int
}

func (o *trackedObject) getInventory() SampleInventory {
	if o.sample == nil {
		return SampleInventory{}
	}
	return o.sample.inventory
}

func (o *trackedObject) getCurrentVersion() objectVersion {
	return o.versions[len(o.versions)-1]
}

// sequenceBuilder builds a sequence of actions, and tracks the objects' state so that each action is applicable.
type sequenceBuilder struct {
	t       *rapid.T
	options Options
	objects []*trackedObject
	actions []schedule.Action
	// deletedNamespaces must be re-created before an object is created in them.
	deletedNamespaces []string
	// fixtures holds the fixtures that an action has selected.
	fixtures map[*sampleSource]*trackedObject
}

// newGenerator returns a Generator of the actions that generate adds to a new sequenceBuilder.
func newGenerator(o Options, generate func(*sequenceBuilder)) Generator {
	return rapid.Custom(func(t *rapid.T) []schedule.Action {
		rapid.Bool().Draw(t, "unused") // rapid.Custom requires a draw, and a sequence without objects makes none.
		b := &sequenceBuilder{t: t, options: o, actions: []schedule.Action{}, fixtures: map[*sampleSource]*trackedObject{}}
		generate(b)
		return b.actions
	})
}

// drawObjectCount draws the number of objects in a workload. Most bugs need only one.
func drawObjectCount(t *rapid.T) int { return 1 + sampler.DrawWeighted(t, 55, 32, 13) }

// drawByWeight is sampler.DrawWeighted with the weights getWeight(0) to getWeight(count-1).
func drawByWeight(t *rapid.T, count int, getWeight func(index int) int) int {
	weights := make([]int, count)
	for i := range weights {
		weights[i] = getWeight(i)
	}
	return sampler.DrawWeighted(t, weights...)
}

// generateRandomSequence creates each of objects, interleaved with random actions.
func (b *sequenceBuilder) generateRandomSequence(objects []*trackedObject) {
	if b.objects = objects; len(objects) == 0 {
		return
	}
	length := max(3+sampler.DrawWeighted(b.t, 2, 3, 4, 4, 3, 3, 2, 2), len(objects)+2)
	createdCount := 0
	var object *trackedObject
	for iteration := 0; len(b.actions) < length && iteration < 3*length; iteration++ {
		remainingCount := len(objects) - createdCount
		if remainingCount > 0 && (object == nil || length-len(b.actions) <= remainingCount+1 || sampler.DrawBernoulli(b.t, 60)) {
			object = objects[createdCount]
			createdCount++
			b.createObject(object, sampler.DrawBernoulli(b.t, 60))
			continue
		}
		// Usually keep the same object, because most bugs need consecutive actions on one object.
		if sampler.DrawBernoulli(b.t, 35) {
			object = objects[sampler.DrawIndex(b.t, createdCount)]
		}
		b.addRandomAction(object)
	}
}

// addRandomAction adds a random action that is applicable to object.
func (b *sequenceBuilder) addRandomAction(object *trackedObject) {
	if !object.exists {
		if object.hasFinalizer {
			b.toggleFinalizer(object)
		} else {
			b.createObject(object, sampler.DrawBernoulli(b.t, 40))
		}
		return
	}
	revertWeight := 10 * boolToInt(len(object.versions) > 1)
	switch sampler.DrawWeighted(b.t, 44, revertWeight, 17, 11, 9+9*boolToInt(b.options.Conditions)+6*boolToInt(object.hasFinalizer), 7*boolToInt(b.canDeleteNamespace(object)),
		10*boolToInt(len(object.getInventory().WorkloadKinds) > 0), 10*boolToInt(object.sample != nil && len(object.sample.fixtures) > 0)) {
	case 0:
		b.editObject(object, anyDirection)
	case 1:
		b.revertObject(object)
	case 2:
		b.deleteObject(object)
	case 3:
		b.addDriftAction(object)
	case 4:
		b.addThirdPartyAction(object)
	case 5:
		b.deleteNamespace(object.target.Namespace)
	case 6:
		b.addAction(drawDisruption(b.t, object.target, object.getInventory().WorkloadKinds))
	case 7:
		b.addFixtureAction(sampler.DrawElement(b.t, object.sample.fixtures...))
	}
}

// addFixtureAction edits, deletes or re-creates a fixture.
func (b *sequenceBuilder) addFixtureAction(source *sampleSource) {
	if b.fixtures[source] == nil {
		b.fixtures[source] = &trackedObject{target: source.target, source: source, exists: true, versions: []objectVersion{source.getOriginal()}}
	}
	switch fixture := b.fixtures[source]; {
	case !fixture.exists:
		b.createObject(fixture, true)
	case source.target.Kind == "Namespace" || sampler.DrawBernoulli(b.t, 60):
		b.editObject(fixture, anyDirection)
	default:
		fixture.exists = false
		if b.addAction(schedule.Action{Do: schedule.Delete, Target: fixture.target}); sampler.DrawBernoulli(b.t, 60) {
			b.createObject(fixture, true)
		}
	}
}

// generateLifecycle creates objects, and then generates the lifecycle of objects[0].
func (b *sequenceBuilder) generateLifecycle(objects []*trackedObject) {
	if b.objects = objects; len(objects) == 0 {
		return
	}
	for _, object := range slices.Backward(objects) {
		b.createObject(object, true)
	}
	object := objects[0]
	if !object.exists {
		return
	}
	if sampler.DrawBernoulli(b.t, 45) {
		b.addDeleteRecreateCycle(object)
		return
	}
	b.editObject(object, grow)
	if sampler.DrawBernoulli(b.t, 50) {
		b.editObject(object, anyDirection)
	}
	b.editObject(object, shrink)
	switch sampler.DrawWeighted(b.t, 5, 75, 20+75*boolToInt(b.options.Conditions), 20*boolToInt(len(object.getInventory().WorkloadKinds) > 0)) {
	case 1:
		b.addDriftAction(object)
	case 2:
		b.addThirdPartyAction(object)
	case 3:
		b.addAction(drawDisruption(b.t, object.target, object.getInventory().WorkloadKinds))
	}
	b.deleteObjectOrNamespace(object)
	if sampler.DrawBernoulli(b.t, 30) {
		b.recreateObject(object)
	}
}

// addDeleteRecreateCycle deletes and re-creates object, so that the operator observes the children of a deleted
// object with the same name.
func (b *sequenceBuilder) addDeleteRecreateCycle(object *trackedObject) {
	b.deleteObjectOrNamespace(object)
	if b.recreateObject(object); !object.exists {
		return
	}
	if sampler.DrawBernoulli(b.t, 35) {
		b.editObject(object, anyDirection)
	}
	b.deleteObjectOrNamespace(object)
	if sampler.DrawBernoulli(b.t, 60) {
		b.recreateObject(object)
	}
}

func (b *sequenceBuilder) deleteObjectOrNamespace(object *trackedObject) {
	if b.canDeleteNamespace(object) && sampler.DrawBernoulli(b.t, 40) {
		b.deleteNamespace(object.target.Namespace)
	} else {
		b.deleteObject(object)
	}
}

func (b *sequenceBuilder) recreateObject(object *trackedObject) {
	if object.hasFinalizer {
		b.toggleFinalizer(object)
	}
	b.createObject(object, sampler.DrawBernoulli(b.t, 50))
}

func boolToInt(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func (b *sequenceBuilder) addAction(action schedule.Action) { b.actions = append(b.actions, action) }

func (b *sequenceBuilder) createObject(object *trackedObject, unmodified bool) {
	for attempt := range maxAttempts {
		v := object.source.drawInitial(b.t, unmodified && attempt == 0 || attempt == maxAttempts-1)
		if !b.options.accepts(object.target, nil, v.body) {
			continue
		}
		if i := slices.Index(b.deletedNamespaces, object.target.Namespace); i >= 0 {
			b.deletedNamespaces = slices.Delete(b.deletedNamespaces, i, i+1)
			b.addAction(schedule.Action{Do: schedule.Create, Target: newNamespaceTarget(object.target.Namespace)})
		}
		object.exists, object.versions = true, append(object.versions[:0], v)
		if finalizers := object.getInventory().Finalizers; len(finalizers) > 0 && sampler.DrawBernoulli(b.t, 8) {
			v.body = addFinalizers(v.body, finalizers)
		}
		b.addAction(newCreateAction(object.target, v.body))
		return
	}
}

func newCreateAction(target schedule.Target, body jsonObject) schedule.Action {
	return schedule.Action{Do: schedule.Create, Target: target, Body: runtime.DeepCopyJSON(body)}
}

// addFinalizers returns body as a backup stores it: with the operator's finalizers, and without a status.
func addFinalizers(body jsonObject, finalizers []any) jsonObject {
	return jsonvalue.Merge(body, jsonObject{"metadata": jsonObject{"finalizers": finalizers}})
}

func (b *sequenceBuilder) editObject(object *trackedObject, direction resizeDirection) {
	for attempt := range maxAttempts {
		if attempt == maxAttempts/2 {
			direction = anyDirection
		}
		if b.updateObject(object, object.source.drawNext(b.t, object.getCurrentVersion(), direction)) {
			return
		}
	}
}

// revertObject reverts the last edit, or with a probability of 25% all edits.
func (b *sequenceBuilder) revertObject(object *trackedObject) {
	earlier := object.versions[len(object.versions)-2]
	if sampler.DrawBernoulli(b.t, 25) {
		earlier = object.versions[0]
	}
	if object.source.isValidUpdate(object.getCurrentVersion(), earlier) {
		b.updateObject(object, earlier)
	}
}

// updateObject adds an edit that changes object to the version to. It returns false if that edit is a no-op or
// Options.Valid rejects it.
func (b *sequenceBuilder) updateObject(object *trackedObject, to objectVersion) bool {
	from := object.getCurrentVersion()
	patch := createMergePatch(from.body, to.body)
	if len(patch) == 0 || !b.options.accepts(object.target, from.body, to.body) {
		return false
	}
	object.versions = append(object.versions, to)
	b.addAction(schedule.Action{Do: schedule.Edit, Target: object.target, Body: patch})
	return true
}

var propagationPolicies = [...]metav1.DeletionPropagation{
	metav1.DeletePropagationBackground, metav1.DeletePropagationForeground, metav1.DeletePropagationOrphan,
}

func (b *sequenceBuilder) deleteObject(object *trackedObject) {
	object.exists = false
	b.addAction(schedule.Action{Do: schedule.Delete, Target: object.target, Propagation: propagationPolicies[sampler.DrawWeighted(b.t, 58, 15, 27)]})
}

func (b *sequenceBuilder) addDriftAction(object *trackedObject) {
	action := schedule.Action{Do: schedule.Drift, Target: object.target, Child: &schedule.Child{Index: sampler.DrawIndex(b.t, 6), IncludeUnwatched: true}}
	// Scaling down deletes the last child, so drift on that child can race with the operator.
	if sampler.DrawBernoulli(b.t, 55) {
		action.Child.Index = lastChildIndex
	}
	if sampler.DrawBernoulli(b.t, 20+30*boolToInt(b.options.DriftLabels)) {
		action.Body = newLabelRemovalPatch()
	} else if children := object.getInventory().Children; len(children) > 0 && sampler.DrawBernoulli(b.t, 25) {
		child := sampler.DrawElement(b.t, children...)
		if action.Child.Kind, action.Child.Index = child.Kind, child.Index; len(child.Fields) > 0 && sampler.DrawBernoulli(b.t, 70) {
			action.Child.Field = sampler.DrawElement(b.t, child.Fields...)
		}
	}
	b.addAction(action)
}

func newLabelRemovalPatch() jsonObject { return jsonObject{"metadata": jsonObject{"labels": nil}} }

// addThirdPartyAction adds a write to object by the third-party writer.
func (b *sequenceBuilder) addThirdPartyAction(object *trackedObject) {
	switch sampler.DrawWeighted(b.t, 4, 5, 12*boolToInt(b.options.Conditions)) {
	case 0:
		object.labelCount++
		b.addAction(newLabelAction(object.target, thirdPartyLabel, strconv.Itoa(object.labelCount)))
	case 1:
		b.toggleFinalizer(object)
	case 2:
		status := [...]metav1.ConditionStatus{metav1.ConditionTrue, metav1.ConditionFalse}[object.conditionCount%2]
		object.conditionCount++
		b.addAction(schedule.Action{Do: schedule.SetCondition, Target: object.target, Body: jsonObject{"type": thirdPartyCondition, "status": string(status)}})
	}
}

func newLabelAction(target schedule.Target, key, value string) schedule.Action {
	return schedule.Action{Do: schedule.Label, Target: target, Body: jsonObject{"metadata": jsonObject{"labels": jsonObject{key: value}}}}
}

func (b *sequenceBuilder) toggleFinalizer(object *trackedObject) {
	verb := schedule.AddFinalizer
	if object.hasFinalizer {
		verb = schedule.RemoveFinalizer
	}
	object.hasFinalizer = !object.hasFinalizer
	b.addAction(schedule.Action{Do: verb, Target: object.target})
}

// canDeleteNamespace reports whether an action may delete the namespace of object. It is false while an object in
// that namespace has the third-party finalizer, because a later create would block forever.
func (b *sequenceBuilder) canDeleteNamespace(object *trackedObject) bool {
	name := object.target.Namespace
	return b.options.DeleteNamespaces && name != "" && name != metav1.NamespaceDefault && !strings.HasPrefix(name, "kube-") &&
		!slices.ContainsFunc(b.objects, func(other *trackedObject) bool { return other.hasFinalizer && other.target.Namespace == name })
}

func (b *sequenceBuilder) deleteNamespace(name string) {
	for _, object := range b.objects {
		object.exists = object.exists && object.target.Namespace != name
	}
	b.deletedNamespaces = append(b.deletedNamespaces, name)
	b.addAction(schedule.Action{Do: schedule.Delete, Target: newNamespaceTarget(name), Propagation: metav1.DeletePropagationBackground})
}

func newNamespaceTarget(name string) schedule.Target {
	return schedule.Target{APIVersion: "v1", Kind: "Namespace", Name: name}
}
