package operator

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// setupManager is the manager that Setup receives. It instruments each controller that is added.
type setupManager struct {
	ctrl.Manager
	process *Process
	// controllerNames is in the order of the calls of Add.
	controllerNames []string
}

type warmupRunnable interface {
	manager.Runnable
	manager.LeaderElectionRunnable
	Warmup(context.Context) error
}

func (m *setupManager) Add(runnable manager.Runnable) error {
	if name := m.process.instrumentController(runnable); name != "" {
		m.process.mutex.Lock()
		m.controllerNames = append(m.controllerNames, name)
		m.process.mutex.Unlock()
	}
	if inner, ok := runnable.(warmupRunnable); ok {
		runnable = sequencedRunnable{warmupRunnable: inner, warmupDone: make(chan struct{})}
	}
	return m.Manager.Add(runnable)
}

// checkControllerNames returns controller-runtime's error if two controllers of mgr have one name, and the operator
// does not skip that validation. The validation remembers names for the life of the process, so it is enabled only
// for this additional call of Setup, and only an error about a name from the same call counts.
func (p *Process) checkControllerNames(mgr *setupManager) error {
	if len(sets.New(mgr.controllerNames...)) == len(mgr.controllerNames) {
		return nil
	}
	validating, err := p.newManager(p.buildManagerOptions())
	if err != nil && validating != nil && slices.ContainsFunc(validating.controllerNames, func(name string) bool {
		return strings.Contains(err.Error(), "controller with name "+name+" already exists")
	}) {
		return err
	}
	return nil
}

// sequencedRunnable calls Start only after Warmup has returned. A controller's Warmup holds a mutex while it polls
// for its caches, and its Start waits for that mutex, which would stop the virtual clock.
type sequencedRunnable struct {
	warmupRunnable
	warmupDone chan struct{}
}

func (r sequencedRunnable) Warmup(ctx context.Context) error {
	defer close(r.warmupDone)
	return r.warmupRunnable.Warmup(ctx)
}

func (r sequencedRunnable) Start(ctx context.Context) error {
	select {
	case <-r.warmupDone:
		return r.warmupRunnable.Start(ctx)
	case <-ctx.Done():
		return nil
	}
}
