package workload

import (
	"slices"
	"strconv"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"

	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/sampler"
	"github.com/levelcheck/levelcheck/models/api"
)

// samplePool holds a sampleSource for each sample.
type samplePool []*sampleSource

func newSamplePool(samples []Sample, o Options) samplePool {
	p := make(samplePool, len(samples))
	for i, sample := range samples {
		p[i] = &sampleSource{schema: sample.Schema}
		p[i].target, p[i].body = splitObject(sample.Object)
	}
	for i, s := range p {
		var peers []any
		for j, other := range p {
			if i == j {
				continue
			}
			if other.hasSameType(s) {
				if j < i && other.schema == s.schema {
					s.getValidator = other.getValidator
				}
				peers = append(peers, other.body)
			}
			if s.refersTo(other) {
				s.dependencies = append(s.dependencies, other)
			}
		}
		if s.getValidator == nil {
			s.getValidator = newLazyValidator(s.schema)
		}
		s.mutableFields = findMutableFields(s, peers, o)
	}
	return p
}

// addInventory gives each sample its part of inventory, and the fixtures that the operator reads for it.
func (p samplePool) addInventory(inventory *Inventory, fixtures []Sample, o Options) {
	sourceByKey := map[api.Key]*sampleSource{}
	for _, fixture := range fixtures {
		// Without peers, because an edit must not copy one Secret's values to another.
		sourceByKey[api.KeyOf(fixture.Object)] = newSamplePool([]Sample{fixture}, o)[0]
	}
	for _, s := range p {
		if i := slices.IndexFunc(inventory.Samples, func(entry SampleInventory) bool { return entry.Key == s.target.Key() }); i >= 0 {
			s.inventory = inventory.Samples[i]
		}
		for _, fixture := range fixtures {
			// The reads of a plain client-go operator are not observable.
			if source := sourceByKey[api.KeyOf(fixture.Object)]; slices.Contains(s.inventory.ReadFixtures, source.target.Key()) || source.target.Kind != "Namespace" && s.refersTo(source) {
				s.fixtures = append(s.fixtures, source)
			}
		}
	}
}

func (s *sampleSource) hasSameType(other *sampleSource) bool {
	return s.target.APIVersion == other.target.APIVersion && s.target.Kind == other.target.Kind
}

// refersTo reports whether the sample contains the name of other. If the two have the same name, only a
// reference in the spec to another kind counts.
func (s *sampleSource) refersTo(other *sampleSource) bool {
	isName := func(value any) bool { return value == any(other.target.Name) }
	if other.target.Name != s.target.Name {
		return jsonvalue.Contains(s.body, isName)
	}
	return !s.hasSameType(other) && jsonvalue.Contains(s.body["spec"], isName)
}

// listWithDependencies returns s, followed by the samples that it refers to, directly or through others.
func (s *sampleSource) listWithDependencies() []*sampleSource {
	sources := []*sampleSource{s}
	for i := 0; i < len(sources); i++ {
		for _, dependency := range sources[i].dependencies {
			if !slices.Contains(sources, dependency) {
				sources = append(sources, dependency)
			}
		}
	}
	return sources
}

// selectObjects draws about objectCount objects. The first is the primary object. The samples that an object refers
// to are always included, even if that exceeds objectCount.
func (p samplePool) selectObjects(t *rapid.T, objectCount int) []*trackedObject {
	if len(p) == 0 {
		return nil
	}
	var objects []*trackedObject
	isSelected := func(target schedule.Target) bool {
		return slices.ContainsFunc(objects, func(object *trackedObject) bool { return object.target.Key() == target.Key() })
	}
	addSample := func(selected *sampleSource) {
		for _, s := range selected.listWithDependencies() {
			if !isSelected(s.target) {
				objects = append(objects, &trackedObject{target: s.target, source: s, sample: s})
			}
		}
	}
	primaryObject := sampler.DrawElement(t, p...)
	addSample(primaryObject)
	// Usually add a sample that refers to primaryObject, since edits of primaryObject affect its reconciles.
	if i := drawByWeight(t, len(p), func(i int) int { return boolToInt(slices.Contains(p[i].dependencies, primaryObject)) }); i >= 0 && sampler.DrawBernoulli(t, 80) {
		addSample(p[i])
	}
	for len(objects) < objectCount {
		i := drawByWeight(t, len(p), func(i int) int {
			switch {
			case isSelected(p[i].target):
				return 1
			case slices.ContainsFunc(objects, func(object *trackedObject) bool { return object.target.Kind == p[i].target.Kind }):
				return 6
			}
			return 24
		})
		duplicate := p[i].target
		duplicate.Name += "-" + strconv.Itoa(len(objects)+1)
		isRenamed := sampler.DrawBernoulli(t, 15)
		if isRenamed {
			duplicate = sampler.DrawElement(t, p[i].listOtherTargets(primaryObject)...)
		}
		switch {
		case !isSelected(p[i].target) && !isRenamed:
			addSample(p[i])
		case sampler.DrawBernoulli(t, 65) && !isSelected(duplicate):
			objects = append(objects, &trackedObject{target: duplicate, source: p[i], sample: p[i]})
		default:
			objectCount--
		}
	}
	return objects
}
