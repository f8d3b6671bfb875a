package faults

import (
	"time"

	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/harness/schedule"
)

// Partition temporarily blocks all traffic between the operator and the API server.
var Partition = Kind{
	Name: "partition",
	Hits: func(s Site) bool { return s.Commits },
	Draw: func(t *rapid.T, _ Site) schedule.Fault {
		return schedule.Fault{For: drawDuration(t, time.Second, 5*time.Second, 20*time.Second)}
	},
	Plainer: simplifyToAPIError,
	Inject:  func(f schedule.Fault, w World) { w.Partition(f.For) },
	Describe: func(f schedule.Fault) string {
		return "partition: the operator cannot reach the server" + describeDuration(f.For)
	},
}
