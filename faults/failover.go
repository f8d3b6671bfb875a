package faults

import (
	"time"

	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/harness/schedule"
)

// Failover blocks the leader's lease renewals until another replica can acquire the lease. If it is triggered at a
// write, that write stays in flight for the duration, and so lands after the successor's election.
var Failover = Kind{
	Name:   "failover",
	Weight: 3,
	Hits:   func(s Site) bool { return s.UsesLeaderElection && (s.Commits || s.isAction() && s.Action > 0) },
	Draw: func(t *rapid.T, _ Site) schedule.Fault {
		return schedule.Fault{For: drawDuration(t, 30*time.Second)}
	},
	Plainer: func(f schedule.Fault) schedule.Fault {
		return schedule.Fault{Kind: Restart.Name, At: f.At, Mode: "crash"}
	},
	Inject: func(f schedule.Fault, w World) { w.ExpireLease(f.For) },
	Describe: func(f schedule.Fault) string {
		return "failover: the leader cannot renew its lease" + describeDuration(schedule.FaultDuration{Actions: f.For.Actions}) + " until it has expired"
	},
}
