package workload

import (
	"reflect"
	"slices"
	"strings"
)

// The relative probability that an edit changes a field of each category. Counts and lists determine the number of
// children, where most controller bugs are.
const (
	weightCount  = 240
	weightList   = 120
	weightEnum   = 70
	weightString = 60
	weightMinor  = 12
)

// fieldCollector collects the mutable fields of one sample.
type fieldCollector struct {
	sample    *sampleSource
	options   Options
	isBuiltIn bool
	// absent holds the fields of all that no sample sets. absentWeight is their total weight, and presentWeight that
	// of the others.
	all, absent                 []*mutableField
	presentWeight, absentWeight int
}

func findMutableFields(s *sampleSource, peers []any, o Options) []*mutableField {
	c := fieldCollector{sample: s, options: o}
	group := s.target.Key().Group
	c.isBuiltIn = s.schema == nil && (!strings.Contains(group, ".") || strings.HasSuffix(group, ".k8s.io"))
	root := field{value: s.body, peerValues: peers, maxUnsetDepth: computeMaxUnsetDepth(s.schema)}.withSchema(s.schema)
	for _, name := range root.listChildNames() {
		switch f := root.getChild(name); name {
		case "apiVersion", "kind", "status":
		case "metadata":
			c.visitMetadata(f)
		default:
			if f.getType() == "object" {
				c.visitChildren(f)
			} else {
				c.visitField(f)
			}
		}
	}
	for _, name := range []string{"annotations", "labels"} {
		c.addNoteEntry(field{path: fieldPath{"metadata", name}}, weightMinor/2)
	}
	c.limitAbsentFieldWeights()
	return c.all
}

// limitAbsentFieldWeights scales the weights of the fields that no sample sets to at most a quarter of the total.
func (c *fieldCollector) limitAbsentFieldWeights() {
	if c.presentWeight > 0 && 3*c.absentWeight > c.presentWeight {
		for _, mutable := range c.absent {
			mutable.weight = max(1, mutable.weight*c.presentWeight/(3*c.absentWeight))
		}
	}
}

func (c *fieldCollector) visitField(f field) {
	if embeddedTypePattern.MatchString(f.getName()) && !f.isScalar() {
		c.addValues(f, weightMinor, listEmbeddedValues(f))
		return
	}
	switch f.getType() {
	case "object":
		c.visitObject(f)
	case "array":
		c.visitList(f)
	case "integer":
		c.visitInteger(f)
	case "":
	default:
		weight, values := c.listScalarValues(f)
		c.addValues(f, weight, values)
	}
}

func (c *fieldCollector) visitChildren(f field) {
	for _, name := range f.listChildNames() {
		c.visitField(f.getChild(name))
	}
}

func (c *fieldCollector) visitObject(f field) {
	object, _ := f.value.(jsonObject)
	switch {
	case f.getName() == "metadata":
		c.addNoteEntry(f.getChild("labels"), weightString/2)
	case object["containers"] != nil:
		c.visitPodSpec(f)
	case f.value != nil:
		c.visitChildren(f)
		c.addValues(f, weightMinor, nil)
	case len(f.peerValues) > 0:
		c.addValues(f, weightEnum, nil)
	case f.schema != nil && len(f.schema.Required) > 0:
		var complete []mutation
		for _, value := range generateCompleteObjects(f) {
			complete = append(complete, markComplete(newSetMutation(value, 1, 0)))
		}
		c.addValues(f, weightMinor, generateFromSchema(f, 1), complete...)
	default:
		c.visitChildren(f)
	}
}

// visitMetadata adds the annotations and labels that samples set. Label values come only from other samples, because
// a generated one could exclude the object from the operator's cache.
func (c *fieldCollector) visitMetadata(f field) {
	f.schema = nil
	annotations, labels := f.getChild("annotations"), f.getChild("labels")
	for _, name := range annotations.listChildNames() {
		if annotation := annotations.getChild(name); !strings.HasPrefix(name, "kubectl.kubernetes.io/") {
			weight, values := c.listScalarValues(annotation)
			c.addValues(annotation, weight/2, values)
		}
	}
	for _, name := range labels.listChildNames() {
		c.addValues(labels.getChild(name), weightMinor, nil)
	}
}

const noteKey = "example.com/note"

// addNoteEntry adds an entry that has no effect on operators to f, a map of labels or annotations.
func (c *fieldCollector) addNoteEntry(f field, weight int) {
	c.addValues(f.getChild(noteKey), weight, []any{"a", "b"})
}

// visitPodSpec adds the image and the environment of the first container.
func (c *fieldCollector) visitPodSpec(f field) {
	container := f.getChild("containers").getItem(0)
	if image := container.getChild("image"); image.value != nil {
		image.optional = false
		c.visitField(image)
	}
	variable := jsonObject{"name": "EXAMPLE_NOTE", "value": "a"}
	c.addField(container.getChild("env"), &mutableField{weight: weightString / 2, mutations: []mutation{{weight: 1}, newAppendMutation(0, variable)}})
}

// addValues adds f with mutations that set it to one of values or of its peerValues, or unset it, and with others.
func (c *fieldCollector) addValues(f field, weight int, values []any, others ...mutation) {
	mutable := &mutableField{weight: weight, mutations: []mutation{{weight: 3}}}
	for _, value := range selectDistinctValues(f.value, slices.Concat(f.peerValues, values)) {
		mutable.mutations = append(mutable.mutations, newSetMutation(value, 3, 0))
	}
	if f.optional && f.value != nil && !isEssential(f) {
		mutable.mutations = append(mutable.mutations, newSetMutation(nil, 1, 0))
	}
	mutable.mutations = append(mutable.mutations, others...)
	c.addField(f, mutable)
}

func markComplete(m mutation) mutation {
	m.weight, m.isComplete = 1, true
	return m
}

// isEssential reports whether f is required in practice, even if the schema makes it optional.
func isEssential(f field) bool {
	switch f.getName() {
	case "spec", "template", "containers", "name", "key":
		return len(f.path) > 2 || !f.isScalar()
	}
	return f.isOnlyItemField || f.isItemKey
}

func newSetMutation(value any, weight, size int) mutation {
	return mutation{apply: func(any) any { return value }, weight: weight, size: size}
}

// selectDistinctValues returns the first maxValueCount values that differ from current and from each other.
func selectDistinctValues(current any, values []any) []any {
	const maxValueCount = 12
	seen := []any{current}
	for _, value := range values {
		if len(seen) <= maxValueCount && !slices.ContainsFunc(seen, func(v any) bool { return reflect.DeepEqual(v, value) }) {
			seen = append(seen, value)
		}
	}
	return seen[1:]
}

func (c *fieldCollector) addField(f field, mutable *mutableField) {
	if len(mutable.mutations) < 2 || c.options.isKept(f.path) || c.isBuiltIn && !c.sample.isEditableBuiltInField(f.path.formatNames()) {
		return
	}
	mutable.path, mutable.immutable, mutable.index = f.path, f.immutable, len(c.all)
	mutable.isSet, mutable.isEnum = f.value != nil, f.schema != nil && len(f.schema.Enum) > 0
	if len(f.path.listNames()) > shallowDepth {
		mutable.weight = max(1, mutable.weight/2)
	}
	c.all = append(c.all, mutable)
	if f.value != nil || len(f.peerValues) > 0 {
		c.presentWeight += mutable.weight
	} else {
		c.absentWeight += mutable.weight
		c.absent = append(c.absent, mutable)
	}
}
