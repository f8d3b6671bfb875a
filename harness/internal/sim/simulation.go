package sim

import (
	"maps"
	"slices"
	"time"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/internal/operator"
)

// simulation connects the components of one run, and sequences its phases. No component refers to it.
type simulation struct {
	plan       Plan
	subject    *Subject
	scheduler  *scheduler
	recorder   *recorder
	cluster    *cluster
	supervisor *supervisor
	transport  *transport
	loop       *eventLoop
	actions    *actionDriver
	webhooks   *webhookDispatcher
	checks     *userChecks
	logs       *logBuffer
	snapshot   *Snapshot
}

func newSimulation(runner *Runner, clock Clock, plan Plan) *simulation {
	s := &simulation{plan: plan, subject: &runner.Subject, logs: &logBuffer{}}
	s.scheduler = &scheduler{clock: clock, progress: &runner.progress, wakeup: make(chan struct{}, 1)}
	s.recorder = &recorder{history: &history.History{Steps: make([]history.Step, 0, 128)}, state: history.State{}, startTime: time.Now()}
	s.cluster = &cluster{recorder: s.recorder}
	s.checks = &userChecks{subject: s.subject, cluster: s.cluster}
	detector := &quiescenceDetector{timeouts: getTimeouts(clock, plan.Timeouts)}
	active := &activeFaults{recorder: s.recorder, detector: detector}
	sites := &siteCollector{recorder: s.recorder, isEnabled: plan.Mode == CollectSites}
	watches := &watchHub{scheduler: s.scheduler, cluster: s.cluster, detector: detector, faults: active, sites: sites}
	builtIns := &builtInDriver{scheduler: s.scheduler, cluster: s.cluster, sites: sites, holdCounts: map[string]int{}, isQueued: map[string]bool{}}
	conditions := &clusterConditions{}
	if plan.Mode == SlowReference {
		conditions.commitLatency = slowCommitLatency
	}

	supervisor := &supervisor{scheduler: s.scheduler, recorder: s.recorder, detector: detector, faults: active, watches: watches}
	supervisor.env = operator.Env{Scheme: runner.Scheme, Mapper: runner.Mapper}
	for i, spec := range runner.Operators {
		supervisor.operators = append(supervisor.operators, newOperatorState(spec, i))
	}
	barrier := &reconcileBarrier{supervisor: supervisor}
	injector := &faultInjector{schedule: plan.Schedule, kinds: runner.Faults, injections: make([]injection, len(plan.Schedule.Faults))}
	transport := &transport{
		scheduler: s.scheduler, recorder: s.recorder, detector: detector, cluster: s.cluster, watches: watches,
		injector: injector, sites: sites, conditions: conditions, isDetailed: plan.Mode == Detailed,
	}
	applier := &actionApplier{cluster: s.cluster, operators: supervisor.operators, runtimeKinds: runner.RuntimeKinds, lineage: history.Lineage{}}
	s.supervisor, s.transport = supervisor, transport
	s.loop = &eventLoop{scheduler: s.scheduler, recorder: s.recorder, detector: detector, faults: active, builtIns: builtIns, supervisor: supervisor}
	s.actions = &actionDriver{plan: plan, loop: s.loop, recorder: s.recorder, barrier: barrier, transport: transport, applier: applier}
	s.webhooks = &webhookDispatcher{supervisor: supervisor, transport: transport, operatorByPath: runner.operatorByWebhookPath}

	injector.world = faultWorld{supervisor: supervisor, cluster: s.cluster, builtIns: builtIns, conditions: conditions, seed: plan.Schedule.Seed, actionVersions: &s.actions.actionVersions}
	pods := &podNetwork{transport: transport, subject: s.subject}
	supervisor.newHost = func(p *process) operator.Host {
		return processHost{p, supervisor, transport, barrier, sites, conditions, pods}
	}
	s.scheduler.onBlocked, s.scheduler.beforeSelect = transport.enqueueArrivals, builtIns.enqueueReady
	s.scheduler.mayHoldMutex = supervisor.mayHoldMutex
	s.recorder.changeListeners = append(s.recorder.changeListeners, builtIns.observeChange, watches.observeChange)
	s.recorder.stepListeners = append(s.recorder.stepListeners, func(step *history.Step, _ int) { detector.recordStep(time.Now(), step) }, applier.observeStep)
	if plan.Mode == Detailed {
		supervisor.env.Log = s.logs.addLine
		if h := s.recorder.history; runner.OnStep != nil {
			s.recorder.stepListeners = append(s.recorder.stepListeners, func(*history.Step, int) { runner.OnStep(h) })
		}
	}
	s.recorder.stepListeners = append(s.recorder.stepListeners, s.checks.checkInvariants)
	return s
}

// open gets an empty cluster from backend, and reports whether that succeeded.
func (s *simulation) open(backend Backend) bool {
	s.cluster.Server, s.recorder.harnessError = backend.Open(s.plan.Schedule.Seed, s.webhooks.sendReview)
	s.loop.builtIns.connect(s.subject.Cluster)
	return s.recorder.harnessError == nil
}

func (s *simulation) execute() {
	s.cluster.createFixtures(s.subject.Fixtures)
	s.actions.reachAction(0)
	s.supervisor.restartAll()
	for _, action := range s.plan.Schedule.Actions {
		s.actions.runAction(action)
	}
	s.actions.finishActions()
	s.loop.isFinal = true
	s.loop.runUntilQuiescent()
	s.loop.isFinal = false
	s.recordQuiescence()

	switch start := time.Now(); {
	case s.recorder.isTerminated():
	case s.plan.EndsWithSnapshot:
		s.snapshot = s.recorder.takeSnapshot()
	case s.plan.Mode == Idle:
		s.recorder.phase = history.Repeat
		s.loop.runForDuration(s.plan.IdleDuration)
	case s.plan.Mode >= Probe:
		s.runProbes()
		s.recorder.history.ProbeDuration = time.Since(start)
	}
}

// recordQuiescence records the end state, and the reconciles that still fail or block.
func (s *simulation) recordQuiescence() {
	h, detector := s.recorder.history, s.loop.detector
	if h.End = maps.Clone(s.recorder.state); s.recorder.isTerminated() {
		return
	}
	h.Quiescence.LastPerturbation = max(0, detector.lastPerturbation.Sub(s.recorder.startTime), s.loop.builtIns.controllers.GetDisruptionEnd().Sub(s.recorder.startTime))
	h.Quiescence.Failing = s.supervisor.listFailingReconciles()
	for p := range s.supervisor.iterateRunning() {
		for _, pending := range p.requeues {
			if delay := pending.reconcile.RequeueAfter; s.scheduler.clock == RealClock && delay > detector.timeouts.maxRequeue {
				h.Quiescence.UnawaitedRequeue = max(h.Quiescence.UnawaitedRequeue, delay)
			}
		}
		for _, running := range p.runningReconciles {
			if time.Since(running.startTime) > detector.timeouts.retry/2 {
				h.Quiescence.Blocked, h.Quiescence.BlockedSource = append(h.Quiescence.Blocked, &running.reconcile.Record), p.FindBlockedSource()
			}
		}
	}
	s.checks.checkGoal()
}

func (s *simulation) runProbes() {
	h := s.recorder.history
	runProbe := func(phase history.Phase, description string, start func()) {
		s.recorder.phase = phase
		firstStep := s.recorder.recordNote(history.Actor{Role: history.Harness}, description)
		start()
		// The passage of time cannot explain a change that an immediate second probe makes again.
		if slices.ContainsFunc(h.Steps[firstStep:], isOperatorCommit) && !s.recorder.isTerminated() {
			secondStep := s.recorder.recordNote(history.Actor{Role: history.Harness}, description)
			start()
			h.RepeatedProbes = append(h.RepeatedProbes, history.RepeatedProbe{FirstStep: firstStep, SecondStep: secondStep, EndStep: len(h.Steps)})
		}
		s.loop.runUntilQuiescent()
		s.checks.checkGoal()
	}
	runProbe(history.Repeat, "at quiescence, every handler receives its cached objects again", func() {
		for _, op := range s.supervisor.operators {
			s.supervisor.resyncHandlers(op, "")
		}
		s.loop.runTasks(nil)
	})
	if s.recorder.isTerminated() {
		return
	}
	runProbe(history.Restart, "at quiescence, the operator is restarted", func() {
		s.supervisor.restartAll()
		s.loop.runForDuration(restartResponseTime)
	})
}

func isOperatorCommit(step history.Step) bool {
	return step.Actor.Role == history.Operator && len(step.Changes) > 0 && !step.IsBookkeeping(step.Changes[0].Key)
}

// close kills every process and returns the outcome.
func (s *simulation) close() (Outcome, error) {
	// A failure of a real server must result in an error, never in a verdict.
	if server, ok := s.cluster.Server.(interface{ Err() error }); ok && server.Err() != nil {
		s.recorder.harnessError = server.Err()
	}
	s.recorder.isClosed = true
	if s.recorder.history.End == nil {
		s.recorder.history.End = s.recorder.state
	}
	for _, op := range s.supervisor.operators {
		for _, p := range append(op.replicas, op.webhookProcess) {
			s.supervisor.killProcess(p)
		}
	}
	s.scheduler.waitUntilBlocked()
	s.actions.barrier.release()
	s.scheduler.waitIfRunnable()
	return Outcome{History: s.recorder.history, Sites: s.transport.sites.sites, Fired: s.transport.injector.listFired(), Logs: s.logs.getLines(), Snapshot: s.snapshot}, s.recorder.harnessError
}

// release drops the large values of the run, because a goroutine that an operator leaks retains its components.
func (s *simulation) release() {
	*s.recorder = recorder{history: &history.History{}, isClosed: true}
	s.cluster.Server, s.loop.builtIns.controllers, s.scheduler.tasks = nil, nil, nil
}
