// Package sim executes one schedule: it starts the operators, applies the user actions, injects the
// faults, orders every request and watch event, and records the history.
package sim

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	k8sruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/internal/operator"
	"github.com/levelcheck/levelcheck/internal/manifest"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/builtin"
	"github.com/levelcheck/levelcheck/models/network"
)

// Backend provides the API server.
type Backend interface {
	// Open returns an empty cluster. It is called inside the run's bubble, if there is one. The cluster
	// of the previous run is not used again.
	Open(seed uint32, webhooks api.Webhooks) (api.Server, error)
}

// Check is a goal or an invariant.
type Check = func(context.Context, client.Reader) error

// Subject is the configuration that all runs of a test share.
type Subject struct {
	Scheme    *k8sruntime.Scheme
	Mapper    meta.RESTMapper
	Operators []operator.Spec
	// Fixtures are created before the operators start.
	Fixtures []manifest.Document
	// MutableFixtures lists the fixtures that generated actions change. Goal and Invariants may depend on them, so
	// they do not apply after such an action.
	MutableFixtures []api.Key
	// RuntimeKinds lists the kinds whose CRDs the operators create. An action on one is skipped while it is not served.
	RuntimeKinds []schema.GroupKind
	Cluster      builtin.Options
	Network      func(*network.Handlers)
	Faults       []faults.Kind
	Goal         Check
	Invariants   []Check
}

// Runner executes one plan at a time. It requires operator.IsolateGlobals.
type Runner struct {
	Subject
	T       *testing.T
	Backend Backend
	// Clock is VirtualClock if nil.
	Clock Clock
	// Epoch is the start time of a virtual clock, to which the seed adds up to a minute.
	Epoch time.Time
	// OnStep, if set, receives the history of a Detailed run after each step.
	OnStep func(*history.History)

	// operatorByWebhookPath holds indexes into Operators.
	operatorByWebhookPath map[string]int
	progress              atomic.Uint64
	current               atomic.Pointer[simulation]
}

// Run executes plan. An error is a configuration error or a feature that the cluster model lacks.
func (r *Runner) Run(plan Plan) (Outcome, error) {
	if plan.IsUpgrade {
		return r.simulate(plan, func(s *simulation) { s.upgradeFromSnapshot(plan.Snapshot) })
	}
	if plan.Snapshot != nil {
		return r.simulate(plan, func(s *simulation) { s.restartFromSnapshot(plan.Snapshot) })
	}
	return r.simulate(plan, (*simulation).execute)
}

// FindWebhooks runs each operator's Setup and returns the paths of the webhooks that it registers.
// Call it once, before the first Run.
func (r *Runner) FindWebhooks() (paths []string, err error) {
	r.operatorByWebhookPath = map[string]int{}
	outcome, err := r.simulate(Plan{}, func(s *simulation) {
		for i, spec := range r.Operators {
			if spec.Setup == nil {
				continue
			}
			for _, path := range s.webhooks.ensureProcess(i).webhookPaths {
				r.operatorByWebhookPath[path] = i
				paths = append(paths, path)
			}
		}
	})
	if err == nil && len(outcome.Crashes) > 0 {
		return nil, fmt.Errorf("Setup failed at %s: %s", outcome.Crashes[0].Source, outcome.Crashes[0].Message)
	}
	return paths, err
}

// GetProgress returns a counter that increases with every scheduler step, and whether a run is in progress.
func (r *Runner) GetProgress() (uint64, bool) { return r.progress.Load(), r.current.Load() != nil }

// RecordProgress increments the progress counter. A backend calls it while it waits for a real server.
func (r *Runner) RecordProgress() { r.progress.Add(1) }

// GetPartialHistory returns the history of a run that makes no progress. A watchdog calls it.
func (r *Runner) GetPartialHistory() *history.History {
	s := r.current.Load()
	if s == nil || !s.scheduler.mutex.TryLock() {
		return &history.History{}
	}
	defer s.scheduler.mutex.Unlock()
	partial := s.recorder.history
	return &history.History{Steps: slices.Clone(partial.Steps), AppliedActions: slices.Clone(partial.AppliedActions)}
}

func (r *Runner) simulate(plan Plan, script func(*simulation)) (outcome Outcome, err error) {
	clock := cmp.Or(r.Clock, VirtualClock)
	r.RecordProgress()
	defer r.current.Store(nil)
	clock.run(r.T, cmp.Or(plan.Epoch, r.Epoch).Add(time.Duration(plan.Schedule.Seed%60)*time.Second), func() {
		goroutineCount := runtime.NumGoroutine()
		s := newSimulation(r, clock, plan)
		if len(plan.Fixtures) > 0 {
			s.subject = new(r.Subject)
			s.subject.Fixtures = mergeFixtures(plan.Fixtures, r.Fixtures)
		}
		s.scheduler.mutex.Lock()
		defer s.scheduler.mutex.Unlock()
		r.current.Store(s)
		operator.SeedRandomSources(plan.Schedule.Seed)
		if s.open(r.Backend) {
			script(s)
		}
		outcome, err = s.close()
		if clock != RealClock && runtime.NumGoroutine() > goroutineCount {
			// The virtual clock stops when this goroutine returns, so let sleeping goroutines terminate first.
			s.scheduler.advanceClock(shutdownGracePeriod)
		}
		s.release()
	})
	return outcome, err
}
