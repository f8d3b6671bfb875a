package coverage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/outside"
	"github.com/levelcheck/levelcheck/properties"
)

// Scope is what a search could exercise.
type Scope struct {
	CRDs              []*apiextensionsv1.CustomResourceDefinition
	Samples, Fixtures []api.Object
	// EditableFields and UnsweptFields are those of the sweep. They are empty for a custom workload.
	EditableFields, UnsweptFields []string
	// Permissions is keyed by the operator's name.
	Permissions map[string]*properties.Permissions
}

// Report compares what a search exercised with its Scope. Each list is sorted, and each count is of schedules.
type Report struct {
	Fields     []Field
	Children   []Child
	Conditions []Condition
	// UnreadyObjects describes the samples and the kinds of child that never became ready.
	UnreadyObjects []string
	Sites          []Site
	UnusedGrants   []Grant
	// UnsampledKinds lists the kinds that have a CRD and never had an object.
	UnsampledKinds []string
	// MissingHandlers lists the errors of the calls that no handler of Config.Network matched.
	MissingHandlers []string
	// Suggestions lists changes to the samples that would reach more.
	Suggestions []string
}

// Child is a kind that an operator created. EditCount and DeleteCount count drift.
type Child struct {
	Kind                                string
	CreateCount, EditCount, DeleteCount int
}

// WasDrifted reports whether an action edited or deleted such a child.
func (c Child) WasDrifted() bool { return c.EditCount+c.DeleteCount > 0 }

// Condition is a condition that an operator set. Name is the kind and the type, such as "Widget Ready".
type Condition struct {
	Name         string
	StatusCounts map[string]int
}

// Site is a request at which faults can be injected. Name is, for example, "update Widget/status".
type Site struct {
	Name        string
	FaultCounts map[string]int
}

// BuildReport returns the report on totals.
func BuildReport(scope Scope, totals *Totals) Report {
	r := Report{Fields: listFields(scope, totals), UnreadyObjects: listUnreadyObjects(totals), UnusedGrants: listUnusedGrants(scope, totals)}
	for _, kind := range slices.Sorted(maps.Keys(totals.groupCounts(childCreated, func(f Fact) (string, string) { return f.Kind, "" }))) {
		getCount := func(t factType) int { return totals.scheduleCounts[Fact{Type: t, Kind: kind}] }
		r.Children = append(r.Children, Child{kind, getCount(childCreated), getCount(childEdited), getCount(childDeleted)})
	}

	statusCounts := totals.groupCounts(conditionSet, func(f Fact) (string, string) { return f.Kind + " " + f.Name, f.Value })
	for _, name := range slices.Sorted(maps.Keys(statusCounts)) {
		r.Conditions = append(r.Conditions, Condition{name, statusCounts[name]})
	}

	splitSite := func(f Fact) (string, string) { return f.Verb + " " + joinSubresource(f.Kind, f.Subresource), f.Name }
	faultCounts := totals.groupCounts(siteFaulted, splitSite)
	for _, name := range sets.List(sets.KeySet(totals.groupCounts(siteReached, splitSite)).Union(sets.KeySet(faultCounts))) {
		r.Sites = append(r.Sites, Site{name, faultCounts[name]})
	}
	r.MissingHandlers = totals.ListMissingHandlers()
	r.addUnsampledKinds(scope, totals)
	r.addSuggestions(scope, totals)
	return r
}

// groupCounts returns the schedule counts of the facts of one type, by the two keys that getKeys returns.
func (t *Totals) groupCounts(expectedType factType, getKeys func(Fact) (outer, inner string)) map[string]map[string]int {
	counts := map[string]map[string]int{}
	for _, fact := range t.listFacts(expectedType) {
		outer, inner := getKeys(fact)
		if counts[outer] == nil {
			counts[outer] = map[string]int{}
		}
		counts[outer][inner] += t.scheduleCounts[fact]
	}
	return counts
}

func (t *Totals) wasCreatedByUser(crd *apiextensionsv1.CustomResourceDefinition) bool {
	return t.scheduleCounts[Fact{Type: objectCreated, Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}] > 0
}

func listUnreadyObjects(totals *Totals) (descriptions []string) {
	getKeys := func(f Fact) (string, string) { return strings.TrimSpace(f.Kind + " " + f.Name), f.Value }
	readiness, succeeded, failed := totals.groupCounts(readinessSeen, getKeys), totals.groupCounts(reconcileSucceeded, getKeys), totals.groupCounts(reconcileFailed, getKeys)
	for _, name := range sets.List(sets.KeySet(readiness).Union(sets.KeySet(failed))) {
		reasons := slices.Sorted(maps.Keys(readiness[name]))
		if failed[name] != nil && succeeded[name] == nil {
			reasons = append(reasons, "its reconciles fail")
		}
		if len(reasons) > 0 && readiness[name]["Ready=True"]+readiness[name]["Available=True"] == 0 {
			descriptions = append(descriptions, fmt.Sprintf("%s (%s)", name, strings.Join(reasons, ", ")))
		}
	}
	return descriptions
}

// addUnsampledKinds sets UnsampledKinds, and suggests a sample for each that an operator watches or reads.
func (r *Report) addUnsampledKinds(scope Scope, totals *Totals) {
	requests := totals.listFacts(verbUsed)
	for _, crd := range slices.SortedFunc(slices.Values(scope.CRDs), func(a, b *apiextensionsv1.CustomResourceDefinition) int {
		return cmp.Compare(a.Spec.Names.Kind, b.Spec.Names.Kind)
	}) {
		kind := crd.Spec.Names.Kind
		if crd.Spec.Group == outside.Group || totals.wasCreatedByUser(crd) || totals.scheduleCounts[Fact{Type: childCreated, Kind: kind}] > 0 ||
			slices.ContainsFunc(scope.Fixtures, func(fixture api.Object) bool { return fixture.GetKind() == kind }) {
			continue
		}
		r.UnsampledKinds = append(r.UnsampledKinds, kind)
		if slices.ContainsFunc(requests, func(f Fact) bool { return f.Group == crd.Spec.Group && f.Resource == crd.Spec.Names.Plural }) {
			r.Suggestions = append(r.Suggestions, "add a sample of kind "+kind)
		}
	}
}

// maxFieldSuggestions bounds the suggestions for a CRD that embeds a large type. The report lists every field anyway.
const maxFieldSuggestions = 5

func (r *Report) addSuggestions(scope Scope, totals *Totals) {
	var resources []string
	nonChildResources := listNonChildResources(scope, totals)
	for _, grant := range r.UnusedGrants {
		if slices.Contains(grant.Verbs, "create") && !nonChildResources.Has(grant.Resource) && !strings.ContainsAny(grant.Resource, "/*") {
			resources = append(resources, grant.Resource)
		}
	}
	if len(resources) > 0 {
		r.Suggestions = append(r.Suggestions, fmt.Sprintf("RBAC grants create on %s, and no sample led to one", strings.Join(resources, ", ")))
	}
	unsetPaths := r.ListFieldPaths(Unset)
	for _, unsetPath := range unsetPaths[:min(len(unsetPaths), maxFieldSuggestions)] {
		kind, path, _ := strings.Cut(unsetPath, ".")
		r.Suggestions = append(r.Suggestions, fmt.Sprintf("set %s in a sample of kind %s", path, kind))
	}
}

// ListFieldPaths returns the paths of the fields that are in one of states.
func (r Report) ListFieldPaths(states ...FieldState) (paths []string) {
	for _, field := range r.Fields {
		if slices.Contains(states, field.State) {
			paths = append(paths, field.Path)
		}
	}
	return paths
}

// ListChildKinds returns the kinds of child that were drifted, or those that were not.
func (r Report) ListChildKinds(wasDrifted bool) (kinds []string) {
	for _, child := range r.Children {
		if child.WasDrifted() == wasDrifted {
			kinds = append(kinds, child.Kind)
		}
	}
	return kinds
}

// ListSiteNames returns the names of the sites that met a fault, or of those that met none.
func (r Report) ListSiteNames(wasFaulted bool) (names []string) {
	for _, site := range r.Sites {
		if len(site.FaultCounts) > 0 == wasFaulted {
			names = append(names, site.Name)
		}
	}
	return names
}
