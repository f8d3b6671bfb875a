package workload

import (
	"slices"
	"sync"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/sampler"
)

// mutableField is a field of a sample that edits can change.
type mutableField struct {
	path   fieldPath
	weight int
	// mutations[0] is the identity: it keeps the sample's value.
	mutations []mutation
	// hasSize is true for counts and lists, whose mutations are ordered by size.
	hasSize bool
	// immutable fields are mutated only when the object is created.
	immutable bool
	// isSet is true if the sample sets the field, and isEnum if its schema lists its values.
	isSet, isEnum bool
	index         int
}

// mutation is one possible value of a mutableField.
type mutation struct {
	// apply maps the sample's value to the new value. A nil value is an absent field.
	apply        func(any) any
	weight, size int
	// isComplete is true if the value is an object or a list item that no sample has, with its optional fields.
	isComplete bool
}

// sampleSource is a versionSource that applies mutations to a sample.
type sampleSource struct {
	target schedule.Target
	body   jsonObject
	// mutableFields lists nested fields before the field that contains them.
	mutableFields []*mutableField
	// dependencies holds the samples that this one refers to by name.
	dependencies []*sampleSource
	schema       *apiextensionsv1.JSONSchemaProps
	getValidator func() schemaValidator
	// inventory is the zero value if the operator has not been observed.
	inventory SampleInventory
	// fixtures holds the fixtures that the operator reads for this sample.
	fixtures []*sampleSource

	longTargetsOnce sync.Once
	longTargets     []schedule.Target

	mutex sync.Mutex
	// validationCache is keyed by the concatenated mutationIndexes of the old and the new version.
	validationCache map[string]bool
}

func (s *sampleSource) getOriginal() objectVersion {
	return objectVersion{body: s.body, mutationIndexes: make([]uint8, len(s.mutableFields))}
}

func (s *sampleSource) drawInitial(t *rapid.T, unmodified bool) objectVersion {
	v := s.getOriginal()
	if !unmodified && len(s.mutableFields) > 0 {
		v = s.applyMutation(t, v, s.drawField(t, func(*mutableField) bool { return true }), anyDirection, true)
	}
	return v
}

func (s *sampleSource) drawNext(t *rapid.T, from objectVersion, direction resizeDirection) objectVersion {
	isEligible := func(mutable *mutableField) bool {
		return !mutable.immutable && (mutable.hasSize || direction == anyDirection)
	}
	// Prefer the last mutated field: increasing and then decreasing one field exposes edge-triggered logic.
	mutable := from.lastMutatedField
	if mutable == nil || !isEligible(mutable) || !sampler.DrawBernoulli(t, 45+35*boolToInt(direction != anyDirection)) {
		mutable = s.drawField(t, isEligible)
	}
	if mutable == nil {
		return from
	}
	return s.applyMutation(t, from, mutable, direction, false)
}

func (s *sampleSource) drawField(t *rapid.T, isEligible func(*mutableField) bool) *mutableField {
	i := drawByWeight(t, len(s.mutableFields), func(i int) int { return s.mutableFields[i].weight * boolToInt(isEligible(s.mutableFields[i])) })
	if i < 0 {
		return nil
	}
	return s.mutableFields[i]
}

// applyMutation returns from with a different valid mutation of mutable, or from itself if there is none.
func (s *sampleSource) applyMutation(t *rapid.T, from objectVersion, mutable *mutableField, direction resizeDirection, isCreate bool) objectVersion {
	current := int(from.mutationIndexes[mutable.index])
	old := from
	if isCreate {
		old = objectVersion{}
	}
	for rejected := make([]bool, len(mutable.mutations)); ; {
		chosen := drawByWeight(t, len(mutable.mutations), func(i int) int {
			growth := mutable.mutations[i].size - mutable.mutations[current].size
			if i == current || rejected[i] || direction == grow && growth <= 0 || direction == shrink && growth >= 0 {
				return 0
			}
			return mutable.mutations[i].weight
		})
		if chosen < 0 {
			return from
		}
		if to := s.buildVersion(from, mutable, chosen); s.isValidUpdate(old, to) {
			return to
		}
		rejected[chosen] = true
	}
}

// buildVersion returns from with the mutation of mutable at mutationIndex.
func (s *sampleSource) buildVersion(from objectVersion, mutable *mutableField, mutationIndex int) objectVersion {
	to := objectVersion{body: s.body, mutationIndexes: slices.Clone(from.mutationIndexes), lastMutatedField: mutable}
	to.mutationIndexes[mutable.index] = uint8(mutationIndex)
	for i, index := range to.mutationIndexes {
		if target := s.mutableFields[i]; index > 0 {
			to.body = updateAtPath(to.body, target.path, target.mutations[index].apply).(jsonObject)
		}
	}
	return to
}

// isValidUpdate reports whether the CRD accepts an update between two versions. For a create, from is the zero
// value. Results are cached, because validation dominates the cost of generation.
func (s *sampleSource) isValidUpdate(from, to objectVersion) bool {
	const maxCacheSize = 1 << 16
	s.mutex.Lock()
	defer s.mutex.Unlock()
	key := string(from.mutationIndexes) + string(to.mutationIndexes)
	isValid, isCached := s.validationCache[key]
	if isCached {
		return isValid
	}
	var old jsonObject
	if from.body != nil {
		old = joinObject(s.target, from.body).Object
	}
	isValid = (!jsonvalue.Contains(to.body, hasInvertedBounds) || jsonvalue.Contains(s.body, hasInvertedBounds)) &&
		s.getValidator().isValid(old, joinObject(s.target, to.body).Object)
	if s.validationCache == nil || len(s.validationCache) == maxCacheSize {
		s.validationCache = map[string]bool{}
	}
	s.validationCache[key] = isValid
	return isValid
}
