package properties

import (
	"cmp"

	"github.com/levelcheck/levelcheck/harness/history"
)

// LeaderOnly holds if only the holder of an operator's lease starts writes. It is not a default, because
// some operators do part of their work on every replica.
var LeaderOnly = newLeaderOnly(true)

// formerLeaderOnly is the default part of LeaderOnly: a replica that has lost the lease starts no writes.
var formerLeaderOnly = newLeaderOnly(false)

func newLeaderOnly(includesStandbys bool) Property {
	return newProperty(Property{Name: "leader-only", Fix: "Stop all work, or exit, as soon as the lease is lost."}, func(e *Evidence) (findings []Finding) {
		hasLed := map[history.Actor]bool{}
		for i, step := range e.Run.Steps {
			switch call := step.Call; {
			case call == nil:
				delete(hasLed, step.Actor) // An operator's only other steps are its exits and starts.
			case call.LeaseHolder == nil:
			case *call.LeaseHolder == step.Actor:
				hasLed[step.Actor] = true
			case call.IsWrite() && !history.IsEventOrLease(call.Key) && (includesStandbys || hasLed[step.Actor] && step.Phase != history.Restart):
				object := cmp.Or(e.getRun().findRecordAt(call.Key, i), &objectRecord{key: call.Key, role: history.User})
				finding := newFinding(otherWrite, object, "", "replica %d sent %s %s while it did not hold the lease", step.Actor.Replica, call.Verb, call.Key)
				finding.Step = i
				findings = append(findings, finding)
			}
		}
		return findings
	})
}
