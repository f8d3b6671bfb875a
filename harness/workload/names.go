package workload

import (
	"slices"
	"sort"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/levelcheck/levelcheck/harness/schedule"
)

// otherNamespace is the namespace of a second object with a sample's name.
const otherNamespace = "other"

// maxBuiltInNameLength is the lowest limit of any built-in kind, that of a CronJob or a StatefulSet.
const maxBuiltInNameLength = 52

// listOtherTargets returns unusual identities for a copy of the sample: the longest names, the sample's name in another
// namespace, and the name of peer if that has another kind.
func (s *sampleSource) listOtherTargets(peer *sampleSource) []schedule.Target {
	targets := s.listLongTargets()
	if target, ok := s.getOtherNamespaceTarget(); ok {
		targets = append(targets, target)
	}
	if target, ok := s.getPeerNameTarget(peer); ok {
		targets = append(targets, target)
	}
	return append(targets, s.getSiblingTarget())
}

// listLongTargets returns the sample's target with the longest name that its CRD accepts. If that is longer than a
// label value, it adds a name of that length, because a webhook may have a lower limit.
func (s *sampleSource) listLongTargets() []schedule.Target {
	s.longTargetsOnce.Do(func() {
		extendName := func(length int) schedule.Target {
			target := s.target
			target.Name += "-" + strings.Repeat("a", length-len(target.Name)-1)
			return target
		}
		minLength, maxLength := len(s.target.Name)+2, validation.DNS1123SubdomainMaxLength
		if s.schema == nil && s.target.Kind != "ConfigMap" && s.target.Kind != "Secret" {
			maxLength = maxBuiltInNameLength
		}
		validCount := sort.Search(max(0, maxLength+1-minLength), func(i int) bool { return !s.isValidCreate(extendName(minLength+i), s.body) })
		if validCount > 0 {
			s.longTargets = append(s.longTargets, extendName(minLength+validCount-1))
		}
		if minLength <= validation.LabelValueMaxLength && validation.LabelValueMaxLength < minLength+validCount-1 {
			s.longTargets = append(s.longTargets, extendName(validation.LabelValueMaxLength))
		}
	})
	return slices.Clone(s.longTargets)
}

func (s *sampleSource) getOtherNamespaceTarget() (schedule.Target, bool) {
	target := s.target
	target.Namespace = otherNamespace
	return target, s.inventory.IsClusterWide && s.target.Namespace != "" && s.target.Namespace != otherNamespace
}

func (s *sampleSource) getPeerNameTarget(peer *sampleSource) (schedule.Target, bool) {
	target := s.target
	target.Name = peer.target.Name
	return target, s.target.Kind != peer.target.Kind && s.isValidCreate(target, s.body)
}

// getSiblingTarget returns a target whose name has the sample's name as a prefix.
func (s *sampleSource) getSiblingTarget() schedule.Target {
	target := s.target
	target.Name += "-2"
	return target
}

func (s *sampleSource) isValidCreate(target schedule.Target, body jsonObject) bool {
	return s.getValidator().isValid(nil, joinObject(target, body).Object)
}
