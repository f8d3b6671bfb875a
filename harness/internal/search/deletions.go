package search

import (
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness/schedule"
)

// deletionFaultTime lets the operator finish its immediate work while a fault hides or delays a deletion.
const deletionFaultTime = 5 * time.Second

// listFaultedDeletions repeats the sweep's deletions with the faults that random schedules rarely align with them,
// once for each kind of object.
func (g Generator) listFaultedDeletions(results []checkResult) (schedules []schedule.Schedule) {
	type deletionClass struct {
		fault, operator, kind string
		actionCount           int
	}
	coveredClasses := sets.New[deletionClass]()
	for _, result := range results {
		for _, site := range result.Sites {
			kind, deletionFaults := listDeletionFaults(site, result.request.Schedule.Actions)
			for _, fault := range deletionFaults {
				if class := (deletionClass{fault.Kind, site.Operator, kind, fault.For.Actions}); !coveredClasses.Has(class) && g.hasFault(fault.Kind) {
					coveredClasses.Insert(class)
					// A later action could mask the effect.
					faulted := result.request.Schedule.TruncateBefore(max(site.Action+1, fault.At.Action+fault.For.Actions))
					faulted.Faults = []schedule.Fault{fault}
					schedules = append(schedules, faulted)
				}
			}
		}
	}
	return schedules
}

// listDeletionFaults returns the kind that is deleted at site, and the faults to try there. actions have the IDs 1, 2, 3
// and so on.
func listDeletionFaults(site faults.Site, actions []schedule.Action) (kind string, _ []schedule.Fault) {
	if site.Action == 0 {
		return "", nil
	}
	kind, previous := getDeletedKind(actions[site.Action-1]), schedule.Trigger{Action: site.Action - 1, Operator: site.Operator}
	overTwoActions := schedule.NewFaultDuration(2, deletionFaultTime)
	switch {
	case site.Verb == "delete" && site.Watched != "" && previous.Action > 0:
		// The operator selects what to delete from a cache that has just been resynced.
		return site.Kind, []schedule.Fault{{Kind: faults.DuplicateEvents.Name, At: previous, Of: site.Kind}}
	case kind == "" || site.IsCall():
	case site.Action == len(actions) && site.Watched == kind:
		// The relist yields a tombstone, or no event at all if the object's creation is lost too.
		return kind, []schedule.Fault{
			{Kind: faults.DroppedWatch.Name, At: site.Trigger, Mode: "relist", Of: kind, For: schedule.NewFaultDuration(0, deletionFaultTime)},
			{Kind: faults.DroppedWatch.Name, At: previous, Mode: "relist", Of: kind, For: overTwoActions},
		}
	case site.Action == len(actions)-1 && actions[site.Action].Do == schedule.Create && faults.SlowCollection.Hits(site):
		// The children of the deleted object still exist when it is re-created.
		return kind, []schedule.Fault{{Kind: faults.SlowCollection.Name, At: site.Trigger, For: overTwoActions}}
	}
	return "", nil
}

// getDeletedKind returns the kind of the object that action deletes, or "".
func getDeletedKind(action schedule.Action) string {
	switch {
	case action.Do == schedule.Delete:
		return action.Target.Kind
	case action.Do == schedule.Drift && action.Child != nil && action.Child.Field == "" && action.Body == nil:
		return action.Child.Kind
	}
	return ""
}
