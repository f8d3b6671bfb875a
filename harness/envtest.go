package harness

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/levelcheck/levelcheck/harness/internal/backend"
	"github.com/levelcheck/levelcheck/harness/internal/report"
	"github.com/levelcheck/levelcheck/harness/internal/search"
	"github.com/levelcheck/levelcheck/harness/internal/secret"
	"github.com/levelcheck/levelcheck/harness/internal/verdict"
	"github.com/levelcheck/levelcheck/harness/internal/worker"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/controlplane"
	"github.com/levelcheck/levelcheck/properties"
)

const (
	// By default, a search on a real server ends after maxEnvtestSchedules, or after envtestDuration and
	// minEnvtestSchedules.
	minEnvtestSchedules, maxEnvtestSchedules = 10, 100
	envtestDuration                          = 3 * time.Minute
	// maxControlPlanes bounds the default number of workers, each of which has a control plane.
	maxControlPlanes = 4
)

// envtestState is the state that the workers of a test on a real server share.
type envtestState struct {
	// serverVersion is nil until a kube-apiserver has started.
	serverVersion atomic.Pointer[string]
	// clockStall is nil until a run has stalled on the simulated clock. All later runs use real time.
	clockStall atomic.Pointer[verdict.Finding]
	// simulatedWorker checks schedules on the model, for comparison.
	simulatedWorker verdict.Checker
	// virtualTimeWorkerCount limits the workers on the simulated clock. In real time they mostly sleep, so all run.
	virtualTimeWorkerCount int
}

// switchToEnvtest replaces the workers with workers that have real servers.
func (h *Harness) switchToEnvtest() {
	h.tb.Helper()
	if _, err := controlplane.FindBinaries(); err != nil {
		h.requireNoError(fmt.Errorf("LEVELCHECK_BACKEND=envtest: %w", err))
	}
	count := len(h.workers)
	h.envtest, h.workers = &envtestState{simulatedWorker: h.workers[0], virtualTimeWorkerCount: count}, nil
	if os.Getenv("LEVELCHECK_WORKERS") == "" && h.settings.workerCount > 0 {
		count, h.envtest.virtualTimeWorkerCount = maxControlPlanes, min((count+1)/2, maxControlPlanes) // Each server needs a CPU too.
	}
	for range count {
		w := &envtestWorker{harness: h, config: h.workerConfig}
		h.workers = append(h.workers, w)
		h.tb.Cleanup(w.close)
	}
}

// envtestWorker is a worker and its control plane. Both start on first use.
type envtestWorker struct {
	harness      *Harness
	config       worker.Config
	controlPlane *backend.ControlPlane
	process      secret.Worker
}

// Check implements verdict.Checker. If the simulated clock stalls, it repeats request in real time.
func (w *envtestWorker) Check(request verdict.Request) (verdict.Verdict, error) {
	if err := w.ensureStarted(); err != nil {
		return verdict.Verdict{}, err
	}
	result, err := w.process.Check(request)
	i := slices.IndexFunc(result.Violations, mayBeClockStall)
	// Without a worker process, the stalled run cannot be terminated.
	if err != nil || i < 0 || w.config.RealTime || w.harness.settings.workerCount == 0 {
		return result, err
	}
	w.harness.envtest.clockStall.CompareAndSwap(nil, &result.Violations[i])
	return w.Check(request)
}

// mayBeClockStall reports whether the only cause of finding may be that the simulated clock cannot advance.
func mayBeClockStall(finding verdict.Finding) bool {
	return finding.Property == verdict.Inconclusive || finding.ID == verdict.FormatID(properties.Convergence.Name, "deadlock")
}

// ensureStarted acquires a control plane, and creates a process with the clock that the operator needs.
func (w *envtestWorker) ensureStarted() (err error) {
	h := w.harness
	if w.controlPlane == nil {
		if w.controlPlane, err = backend.Acquire(h.config.crds, h.config.listConvertibleKinds()); err != nil {
			return err
		}
		h.envtest.serverVersion.Store(&w.controlPlane.Version)
	}
	needsRealTime := h.envtest.clockStall.Load() != nil
	if w.process != nil {
		if w.config.RealTime == needsRealTime {
			return nil
		}
		w.process.Close()
	}
	w.config.ControlPlaneFile, w.config.RealTime = w.controlPlane.File, needsRealTime
	w.process = h.newWorkers(w.config, 1)[0]
	return nil
}

func (w *envtestWorker) close() {
	if w.controlPlane != nil {
		w.process.Close()
		w.controlPlane.Release()
	}
}

// limitForEnvtest limits the workers of campaign and, unless its length is explicit, its duration. A schedule
// takes between 0.1 s and many seconds on a real server, so no fixed count suits every operator.
func (h *Harness) limitForEnvtest(campaign *search.Campaign, hasExplicitCount bool) {
	if h.envtest.clockStall.Load() == nil {
		campaign.Workers = campaign.Workers[:min(len(campaign.Workers), h.envtest.virtualTimeWorkerCount)]
	}
	if hasExplicitCount || h.settings.hasExplicitCount || h.settings.searchDuration > 0 {
		return
	}
	maxDuration := envtestDuration
	if deadline, ok := h.ctx.Deadline(); ok {
		maxDuration = min(maxDuration, time.Until(deadline)/3) // The remainder is for shrinking and for other tests.
	}
	campaign.ScheduleCount = min(campaign.ScheduleCount, maxEnvtestSchedules)
	campaign.ShouldStop = func(summary verdict.Summary) bool {
		return summary.Elapsed > maxDuration && summary.ScheduleCount >= minEnvtestSchedules
	}
}

// describeServer names the real server and, if it is the real one, the clock.
func (e *envtestState) describeServer() string {
	description := "a real kube-apiserver " + *cmp.Or(e.serverVersion.Load(), new(""))
	if e.clockStall.Load() != nil {
		description += ", in real time"
	}
	return description
}

// describeBackend returns the summary's line about the real server, or "" on the simulated backend.
func (h *Harness) describeBackend() string {
	if h.envtest == nil {
		return ""
	}
	line := "  on " + h.envtest.describeServer()
	if stall := h.envtest.clockStall.Load(); stall != nil {
		line += ", because " + stall.Message
	}
	return line + "\n"
}

// describeEnvtestResult returns the last line of a failure report: the result on a real server, or the command
// that obtains it. isReplay is true if c comes from a saved file.
func (h *Harness) describeEnvtestResult(c verdict.Counterexample, replayCommand string, isReplay bool) string {
	if h.envtest == nil {
		// Fuzz, an upgrade, which has no actions, and the restart in a new process do not support a real server.
		if strings.HasPrefix(h.getTestName(), "Fuzz") || isReplay && len(c.Schedule.Actions) == 0 || c.NeedsNewProcess || c.Property == verdict.Inconclusive {
			return ""
		}
		return fmt.Sprintf("confirm on a real API server: LEVELCHECK_BACKEND=envtest %s\n", replayCommand)
	}
	line := "found on " + h.envtest.describeServer()
	if isReplay {
		line = "confirmed on " + h.envtest.describeServer()
	}
	if h.envtest.clockStall.Load() != nil {
		return line + ", where a run waits at most one minute for a requeue\n"
	}
	if replay, err := h.newReplayer(h.envtest.simulatedWorker).Replay(c.Schedule, 1, false); err == nil && replay.Counterexample == nil {
		line += "; it passes in simulation, so replay it with LEVELCHECK_BACKEND=envtest"
	}
	return line + "\n"
}

// reportBackendMismatch prints a warning if s, which has passed on a real server, fails in simulation.
func (h *Harness) reportBackendMismatch(s schedule.Schedule, path string) {
	if h.envtest == nil || h.envtest.clockStall.Load() != nil {
		return
	}
	// An error is expected if the operator needs a feature that the model lacks.
	if replay, err := h.newReplayer(h.envtest.simulatedWorker).Replay(s, 1, false); err == nil && replay.Counterexample != nil {
		h.printText(report.EscapeOutput(h.secrets.Redact(fmt.Sprintf(
			"levelcheck: NOT confirmed: %s passes on %s, and fails in simulation (%s: %s). The model may differ from that server.",
			path, h.envtest.describeServer(), replay.Counterexample.Property, replay.Counterexample.Message))))
	}
}
