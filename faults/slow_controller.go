package faults

import (
	"slices"
	"time"

	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/sampler"
	"github.com/levelcheck/levelcheck/models/builtin"
)

// workloadControllers lists the built-in controllers that SlowController pauses.
var workloadControllers = []string{
	builtin.Kubelet, builtin.Scheduler, builtin.Deployment, builtin.ReplicaSet, builtin.StatefulSet, builtin.Job,
	builtin.DaemonSet, builtin.DisruptionBudget, builtin.LoadBalancer, builtin.EndpointSlice, builtin.Endpoints,
}

// SlowController pauses the kubelet, the scheduler or a controller of workloads or Services. Mode is its name in package builtin.
var SlowController = Kind{
	Name:   "slow-controller",
	Weight: 2,
	Modes:  workloadControllers,
	Hits:   func(s Site) bool { return s.isAction() && s.ActiveControllers != 0 },
	Draw: func(t *rapid.T, s Site) schedule.Fault {
		return schedule.Fault{Mode: sampler.DrawElement(t, s.ActiveControllers.listNames()...), For: drawDuration(t, 0, 5*time.Second, 20*time.Second)}
	},
	Inject: func(f schedule.Fault, w World) { w.PauseBuiltIn(f.Mode, f.For) },
	Describe: func(f schedule.Fault) string {
		return "slow controller: the " + f.Mode + " controller lags" + describeDuration(f.For)
	},
}

// ControllerSet is a set of SlowController's modes. It is a bit set, so that a Site is comparable.
type ControllerSet uint16

// Add adds name to the set, if it is one of SlowController's modes.
func (s *ControllerSet) Add(name string) {
	if i := slices.Index(workloadControllers, name); i >= 0 {
		*s |= 1 << i
	}
}

func (s *ControllerSet) listNames() (names []string) {
	for i, name := range workloadControllers {
		if *s&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}
