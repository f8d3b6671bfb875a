package harness

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/levelcheck/levelcheck/harness/internal/operator"
	"github.com/levelcheck/levelcheck/harness/internal/search"
	"github.com/levelcheck/levelcheck/harness/internal/secret"
	"github.com/levelcheck/levelcheck/harness/internal/verdict"
	"github.com/levelcheck/levelcheck/harness/internal/worker"
	"github.com/levelcheck/levelcheck/harness/schedule"
)

// Harness searches and replays without failing the test on a finding. It is for tests that expect a finding
// or need statistics. Most tests need only [Check].
type Harness struct {
	// tb receives errors. For a fuzz test it is the test of the current input.
	tb           testing.TB
	ctx          context.Context
	config       *resolvedConfig
	settings     settings
	secrets      *secret.Set
	workerConfig worker.Config
	workers      []verdict.Checker
	// envtest is nil on the simulated backend.
	envtest *envtestState
	// isDisabled is true in a worker that serves another call of New.
	isDisabled bool
}

// callCounts holds the number of calls of New in each running test. A worker finds its call by that number.
var callCounts sync.Map

func countCall(t *testing.T) int {
	counter, _ := callCounts.LoadOrStore(t, new(atomic.Int32))
	t.Cleanup(func() { callCounts.Delete(t) })
	return int(counter.(*atomic.Int32).Add(1))
}

// New resolves cfg, and fails the test if it is invalid. The workers stop when the test ends.
//
// Each worker is another process of the test binary, which runs the test up to this call.
func New(t *testing.T, cfg Config) *Harness {
	t.Helper()
	callIndex := countCall(t)
	if config := worker.GetConfig(); config != nil {
		if config.TestName == t.Name() && config.CallIndex == callIndex {
			serveWorker(t, cfg, *config)
			t.SkipNow()
		}
		return &Harness{isDisabled: true}
	}
	h := newHarness(t, cfg, callIndex)
	for _, w := range h.newWorkers(h.workerConfig, h.settings.workerCount) {
		h.workers = append(h.workers, w)
		t.Cleanup(w.Close)
	}
	if h.settings.usesEnvtest {
		h.switchToEnvtest()
	}
	return h
}

// newHarness returns a harness without workers. callIndex is that of worker.Config.
func newHarness(tb testing.TB, cfg Config, callIndex int) *Harness {
	tb.Helper()
	h := &Harness{tb: tb, ctx: newContext(tb)}
	h.workerConfig = worker.Config{TestName: tb.Name(), CallIndex: callIndex, Epoch: time.Now().Truncate(time.Minute).Add(time.Minute)}
	var err error
	h.settings, err = readSettings(cfg.Runs)
	h.requireNoError(err)
	h.config, err = resolveConfig(cfg, "")
	h.requireNoError(err)
	h.secrets = h.config.newSecretSet()
	h.workerConfig.Kubeconfig, err = operator.WriteKubeconfig(tb.TempDir())
	if h.requireNoError(err); h.config.unservedSampleErr != nil {
		h.requireNoError(h.resolveWithRuntimeCRDs(cfg))
		h.secrets = h.config.newSecretSet()
	}
	return h
}

// newWorkers returns count workers whose output is redacted, or one in this process if the settings select
// that. Each starts on first use.
func (h *Harness) newWorkers(config worker.Config, count int) (workers []secret.Worker) {
	if h.settings.workerCount == 0 {
		return []secret.Worker{h.secrets.WrapWorker(h.newLocalWorker(config))}
	}
	for _, remote := range worker.NewRemotes(h.ctx, config, count) {
		workers = append(workers, h.secrets.WrapWorker(remote))
	}
	return workers
}

func (h *Harness) newLocalWorker(config worker.Config) *worker.Local {
	return &worker.Local{Context: h.ctx, Config: config, EngineFactory: func(config worker.Config, collector *secret.Collector) (*worker.Engine, error) {
		return h.config.newEngine(h.tb.(*testing.T), config, collector)
	}}
}

// requireNoError ends the test if err is not nil.
func (h *Harness) requireNoError(err error) {
	if err != nil {
		h.tb.Helper()
		h.reportError(err.Error(), "")
		h.tb.FailNow()
	}
}

// Search holds the parameters of [Harness.Search].
type Search struct {
	Seed uint64
	// Runs is the number of generated schedules. Zero selects that of the Config.
	Runs int
	// Shrink makes the search shrink and trace its finding.
	Shrink bool
}

// Search checks the schedule that creates every sample, and then generated schedules, until one fails.
func (h *Harness) Search(s Search) Result {
	if h.isDisabled {
		return Result{}
	}
	h.tb.Helper()
	campaign := h.newCampaign(search.NewTriage(h.config.listAcceptedIDs()))
	campaign.Seed, campaign.ShouldShrink, campaign.ScheduleCount = s.Seed, s.Shrink, cmp.Or(max(s.Runs, 0), campaign.ScheduleCount)
	summary := h.runCampaign(campaign, s.Runs > 0)
	if summary.DeadlineExceeded && len(summary.Findings) == 0 {
		h.requireNoError(errTestTimeout)
	}
	return h.newResult(summary)
}

// Replay checks one schedule with long timeouts and a restart in a new process. It returns nil if the
// schedule passes.
func (h *Harness) Replay(s schedule.Schedule) *Finding {
	if h.isDisabled {
		return nil
	}
	h.tb.Helper()
	replay, err := h.newReplayer(h.workers[0]).Replay(s, 1, true)
	if h.requireNoError(err); replay.Counterexample == nil {
		return nil
	}
	return new(newFinding(*replay.Counterexample))
}

func (h *Harness) newCampaign(triage *search.Triage) *search.Campaign {
	return &search.Campaign{Generator: h.config.generator, Triage: triage, Workers: h.workers, Context: h.ctx, ScheduleCount: h.settings.scheduleCount}
}

// runCampaign runs campaign, within the limits of a real server unless hasExplicitCount is true.
func (h *Harness) runCampaign(campaign *search.Campaign, hasExplicitCount bool) verdict.Summary {
	h.tb.Helper()
	// The sample schedule determines which clock the operator needs on a real server.
	if h.requireNoError(campaign.CheckSamples()); h.envtest != nil {
		h.limitForEnvtest(campaign, hasExplicitCount)
	}
	summary, err := campaign.Run()
	h.requireNoError(err)
	return summary
}

func (h *Harness) newReplayer(checker verdict.Checker) search.Replayer {
	return search.Replayer{Worker: checker, KnownIDs: h.config.listAcceptedIDs(), Context: h.ctx}
}

// errTestTimeout is the cause of a context that go test's -timeout has ended.
var errTestTimeout = errors.New("stopped shortly before the go test -timeout, so this is not a pass; increase -timeout or reduce LEVELCHECK_RUNS")

var processStartTime = time.Now()

// newContext returns a context that ends early enough to report before go test's -timeout panics.
// Tests replace it.
var newContext = func(tb testing.TB) context.Context {
	timeout, _ := time.ParseDuration(getFlagValue("test.timeout")) // The flag package has validated it.
	if timeout <= 0 || getFlagValue("test.fuzz") != "" {
		return context.Background()
	}
	deadline := processStartTime.Add(timeout) // testing.F has no Deadline method.
	if t, ok := tb.(*testing.T); ok {
		deadline, _ = t.Deadline()
	}
	ctx, cancel := context.WithDeadlineCause(context.Background(), deadline.Add(-min(30*time.Second, time.Until(deadline)/5)), errTestTimeout)
	tb.Cleanup(cancel)
	return ctx
}

func getFlagValue(name string) string { return flag.Lookup(name).Value.String() }
