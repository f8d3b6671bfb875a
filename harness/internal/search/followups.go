package search

import (
	"net/http"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness/schedule"
)

// consecutiveErrorCount outlasts the reconciles that an operator's own writes trigger, which hide a discarded error.
const consecutiveErrorCount = 3

func (g Generator) hasFault(name string) bool {
	return slices.ContainsFunc(g.Faults, func(kind faults.Kind) bool { return kind.Name == name })
}

// listFollowUps returns the schedules that extend the sweep, from its results in their order. The sweep is planned
// from the samples, so it lacks the requests and children that only another spec or a dependency's change leads to.
func (g Generator) listFollowUps(results []checkResult) (schedules []schedule.Schedule) {
	schedules = g.listFaultedDeletions(results)
	type requestClass struct {
		request    schedule.Trigger
		verb       schedule.Verb
		targetKind string
	}
	failedClasses, childKinds := sets.New[requestClass](), sets.New("Event", "Lease", "Namespace", "CustomResourceDefinition")
	for _, sample := range g.inventory.Samples {
		childKinds.Insert(sample.Key.Kind)
		for _, child := range sample.Children {
			childKinds.Insert(child.Kind)
		}
	}
	injectsErrors := g.hasFault(faults.APIError.Name)
	for _, result := range results {
		for _, site := range result.Sites {
			if !site.IsCall() || site.Action == 0 {
				continue
			}
			prefix := result.request.Schedule.TruncateBefore(site.Action + 1)
			action := prefix.Actions[site.Action-1]
			class := requestClass{schedule.Trigger{Operator: site.Operator, Verb: site.Verb, Kind: site.Kind, Subresource: site.Subresource}, action.Do, action.Target.Kind}
			if injectsErrors && faults.APIError.Hits(site) && !failedClasses.Has(class) {
				failedClasses.Insert(class)
				faulted := prefix
				for at := site.Trigger; at.Skip < site.Skip+consecutiveErrorCount; at.Skip++ {
					faulted.Faults = append(faulted.Faults, schedule.Fault{Kind: faults.APIError.Name, At: at, Mode: strconv.Itoa(http.StatusInternalServerError)})
				}
				schedules = append(schedules, faulted)
			}
			if (site.Verb == "create" || site.Verb == "apply") && !childKinds.Has(site.Kind) {
				childKinds.Insert(site.Kind)
				drift := schedule.Action{Do: schedule.Drift, Target: action.Target, Child: &schedule.Child{Kind: site.Kind, IncludeUnwatched: true}}
				for _, next := range []schedule.Action{{Do: schedule.Delete, Target: action.Target}, drift} {
					schedules = append(schedules, newFaultFreeSchedule(append(slices.Clone(prefix.Actions), next)))
				}
			}
		}
	}
	return schedules
}
