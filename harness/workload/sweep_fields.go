package workload

import (
	"maps"
	"path"
	"strings"

	"github.com/levelcheck/levelcheck/harness/schedule"
)

func (b *sweepBuilder) addSetFields(s *sampleSource)   { b.addFields(s, true, setFieldPriority) }
func (b *sweepBuilder) addUnsetFields(s *sampleSource) { b.addFields(s, false, unsetFieldPriority) }

// addFields adds, for each field that s sets or for each that it does not, a sequence that edits the field through
// several values and back, and an install with each value.
func (b *sweepBuilder) addFields(s *sampleSource, isSet bool, priority sweepPriority) {
	for _, mutable := range s.mutableFields {
		name := s.target.Kind + "." + mutable.path.formatNames()
		if mutable.isSet != isSet || !b.isFirst(s, mutable.path) {
			continue
		}
		versions := b.listVersions(s, mutable)
		edits := b.listEdits(s, append(versions, s.getOriginal()))
		for _, version := range versions {
			item := sweepItem{actions: []schedule.Action{newCreateAction(s.target, version.body)}, priority: installPriority}
			item.setsDuration = durationNamePattern.MatchString(path.Ext(name)) || strings.HasSuffix(name, "Seconds")
			// An immutable field has no other sequence, and only an end state shows a timer that never fires.
			if len(edits) == 0 || item.setsDuration {
				item.priority = priority
			}
			b.addItem(s, item)
		}
		if len(edits) > 0 {
			b.addItem(s, sweepItem{actions: append([]schedule.Action{s.newCreateAction()}, edits...), priority: priority, field: name})
		}
	}
}

// maxEnumValueCount bounds the values of one enumeration in a sweep.
const maxEnumValueCount = 4

// listVersions returns valid versions of s that together set, change, grow, shrink and remove mutable.
func (b *sweepBuilder) listVersions(s *sampleSource, mutable *mutableField) (versions []objectVersion) {
	original := s.getOriginal()
	value := lookUpPath(s.body, mutable.path)
	// remainingCounts is indexed by resizeDirection, and its last entry is for a removal.
	remainingCounts := []int{anyDirection: 1 + boolToInt(!mutable.isSet), grow: 1 + boolToInt(!mutable.isSet), shrink: 1, shrink + 1: 1}
	if mutable.isEnum {
		remainingCounts[anyDirection] = maxEnumValueCount
	}
	var removals []objectVersion
	for i, m := range mutable.mutations {
		category, growth := anyDirection, m.size-mutable.mutations[0].size
		switch {
		case m.apply == nil:
			continue
		case m.apply(value) == nil:
			category = shrink + 1
		case mutable.hasSize && growth > 0:
			category = grow
		case mutable.hasSize && growth < 0:
			category = shrink
		}
		if remainingCounts[category] <= 0 && !m.isComplete {
			continue
		}
		version := s.buildVersion(original, mutable, i)
		if !s.isValidUpdate(objectVersion{}, version) || !b.options.accepts(s.target, nil, version.body) {
			continue
		}
		if remainingCounts[category]--; category > shrink {
			removals = append(removals, version)
		} else {
			versions = append(versions, version)
		}
	}
	return append(versions, removals...)
}

// listEdits returns the edits that take the sample s through each of versions that it may be updated to.
func (b *sweepBuilder) listEdits(s *sampleSource, versions []objectVersion) (edits []schedule.Action) {
	from := s.getOriginal()
	for _, to := range versions {
		patch := createMergePatch(from.body, to.body)
		if len(patch) > 0 && (to.lastMutatedField == nil || !to.lastMutatedField.immutable) && s.isValidUpdate(from, to) && b.options.accepts(s.target, from.body, to.body) {
			edits, from = append(edits, schedule.Action{Do: schedule.Edit, Target: s.target, Body: patch}), to
		}
	}
	return edits
}

// listSetUpActions returns actions that end with the sample s in the cluster. If possible they first create it with
// other values in its enumerations, which shows the oracle which fields of the children follow those.
func (b *sweepBuilder) listSetUpActions(s *sampleSource) []schedule.Action {
	original := s.getOriginal()
	variant := original
	for _, mutable := range s.mutableFields {
		if mutable.isSet && mutable.isEnum && !mutable.immutable {
			if next := s.buildVersion(variant, mutable, 1); s.isValidUpdate(objectVersion{}, next) && s.isValidUpdate(next, original) {
				variant = next
			}
		}
	}
	if variant.lastMutatedField == nil || !b.options.accepts(s.target, nil, variant.body) || !b.options.accepts(s.target, variant.body, s.body) {
		return []schedule.Action{s.newCreateAction()}
	}
	return []schedule.Action{newCreateAction(s.target, variant.body), {Do: schedule.Edit, Target: s.target, Body: createMergePatch(variant.body, s.body)}}
}

// getMinimalBody returns the sample with only the fields that its schema requires or that Options.Keep lists.
func (s *sampleSource) getMinimalBody(o Options) jsonObject {
	minimal := maps.Clone(s.body)
	if spec := (field{value: s.body}).withSchema(s.schema).getChild("spec"); spec.value != nil {
		minimal["spec"] = removeOptionalFields(spec, o)
	}
	return minimal
}

func removeOptionalFields(f field, o Options) any {
	switch value := f.value.(type) {
	case []any:
		items := make([]any, len(value))
		for i := range value {
			items[i] = removeOptionalFields(f.getItem(i), o)
		}
		return items
	case jsonObject:
		object := jsonObject{}
		for name := range value {
			if child := f.getChild(name); !child.optional || isEssential(child) || f.isMap() || o.isKept(child.path) {
				object[name] = removeOptionalFields(child, o)
			}
		}
		return object
	}
	return f.value
}
