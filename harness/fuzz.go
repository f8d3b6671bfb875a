package harness

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/levelcheck/levelcheck/harness/internal/saved"
	"github.com/levelcheck/levelcheck/harness/internal/search"
	"github.com/levelcheck/levelcheck/harness/internal/verdict"
	"github.com/levelcheck/levelcheck/harness/internal/worker"
	"github.com/levelcheck/levelcheck/harness/schedule"
)

// Fuzz is Check for Go's own fuzzer. With go test -fuzz, the operator's code coverage guides the
// search, and a failure is shrunk, saved and reported as Check does. A plain go test replays the
// saved counterexamples and the fuzzer's corpus.
func Fuzz(f *testing.F, cfg Config) {
	f.Helper()
	if config := worker.GetConfig(); config != nil {
		// A synctest bubble needs a testing.T, which a fuzz test has only for an input.
		var once sync.Once
		f.Add([]byte{}, []byte{})
		f.Fuzz(func(t *testing.T, _, _ []byte) {
			if config.TestName == f.Name() {
				once.Do(func() { serveWorker(t, cfg, *config) })
			}
		})
		return
	}
	for _, input := range search.GenerateSeedCorpus(seedCorpusSize) {
		f.Add(input.Actions, input.Faults)
	}
	s := &fuzzSession{session: newSession(newHarness(f, cfg, 0))}
	if s.settings.usesEnvtest {
		f.Skip("levelcheck: Fuzz runs only on the simulated backend; to confirm a file on a real server, move it to the directory of a test that calls Check")
	}
	remote := s.secrets.WrapWorker(worker.NewRemotes(s.ctx, s.workerConfig, 1)[0])
	f.Cleanup(remote.Close)
	if s.workers = []verdict.Checker{remote}; getFlagValue("test.fuzzworker") == "true" {
		f.Fuzz(s.checkInputWithCoverage)
		return
	}
	if !s.runPreliminaryChecks() {
		return
	}
	if getFlagValue("test.fuzz") != "" {
		defer s.reportPendingSchedules(f, s.prepareFuzzWorkers(f))
	}
	f.Fuzz(s.checkCorpusInput)
}

const (
	seedCorpusSize = 16
	// pendingDirectoryVariable names the directory in which each of the fuzzer's processes stores the schedule
	// that it is checking, until that passes.
	pendingDirectoryVariable = "LEVELCHECK_INTERNAL_FUZZ_DIRECTORY"
)

// fuzzSession is one call of Fuzz.
type fuzzSession struct {
	*session
	// localWorker is nil until an input is checked in this process.
	localWorker *worker.Local
}

// runPreliminaryChecks checks the saved files and the sample schedule, and reports whether they pass.
func (s *fuzzSession) runPreliminaryChecks() bool {
	s.tb.Helper()
	campaign := s.prepareCampaign()
	if len(s.failedIDs) > 0 {
		return false
	}
	campaign.ScheduleCount = 0
	if summary := s.runCampaign(campaign, true); len(s.failedIDs) == 0 {
		s.requireNonVacuousSearch(summary)
	}
	return len(s.failedIDs) == 0
}

// useLocalWorker makes this process run the following schedules, within the input's test t.
func (s *fuzzSession) useLocalWorker(t *testing.T) {
	if s.localWorker == nil {
		s.localWorker = s.newLocalWorker(s.workerConfig)
		s.workers[0] = s.secrets.WrapWorker(s.localWorker)
	}
	s.localWorker.SetTest(t)
}

func (s *fuzzSession) getReplayer() search.Replayer {
	return search.Replayer{Worker: s.workers[0], KnownIDs: s.triage.ListKnownIDs(), Context: s.ctx}
}

// checkInputWithCoverage checks an input in this process, which is one of the fuzzer's and records coverage.
func (s *fuzzSession) checkInputWithCoverage(t *testing.T, actions, faults []byte) {
	s.tb = t
	s.useLocalWorker(t)
	path := filepath.Join(os.Getenv(pendingDirectoryVariable), fmt.Sprint(os.Getpid(), ".yaml"))
	_, result, err := s.getReplayer().CheckFuzzInput(t, &s.config.generator, search.FuzzInput{Actions: actions, Faults: faults}, func(pending schedule.Schedule) {
		redacted, _ := s.secrets.RedactSchedule(pending)
		encoded, err := saved.Encode(saved.File{Property: "unknown", Schedule: redacted})
		s.requireNoError(errors.Join(err, os.WriteFile(path, encoded, 0o600)))
	})
	if s.requireNoError(err); len(result.Violations) > 0 {
		// The fuzzer allows ten seconds for an input, which is too little for shrinking.
		t.Fatalf("levelcheck: found %q", result.Violations[0].ID)
	}
	s.requireNoError(os.Remove(path))
}

// prepareFuzzWorkers configures the fuzzer's processes, and returns the directory of their pending schedules.
func (s *fuzzSession) prepareFuzzWorkers(f *testing.F) string {
	directory := f.TempDir()
	f.Setenv(pendingDirectoryVariable, directory)
	// By default the fuzzer spends a minute on minimizing each input that reaches new code.
	isExplicit := false
	flag.Visit(func(f *flag.Flag) { isExplicit = isExplicit || f.Name == "test.fuzzminimizetime" })
	if !isExplicit {
		s.requireNoError(flag.Set("test.fuzzminimizetime", "0x"))
	}
	return directory
}

// reportPendingSchedules reports the schedules in directory, on which the fuzzer's processes failed or crashed.
func (s *fuzzSession) reportPendingSchedules(f *testing.F, directory string) {
	if s.tb = f; !f.Failed() {
		return
	}
	paths, err := saved.List(directory)
	s.requireNoError(err)
	for _, path := range paths {
		file, err := saved.Load(path)
		if err != nil {
			continue // Its process was killed during the write, so it is not the one that failed.
		}
		pending, err := s.secrets.RestoreSchedule(file.Schedule)
		s.requireNoError(err)
		result, err := s.getReplayer().CheckSchedule(pending)
		s.reportVerdict(pending, result, err)
	}
}

// checkCorpusInput checks an input of the corpus in a worker process, to isolate this process's other tests.
func (s *fuzzSession) checkCorpusInput(t *testing.T, actions, faults []byte) {
	if s.tb = t; s.settings.workerCount == 0 {
		s.useLocalWorker(t)
	}
	s.reportVerdict(s.getReplayer().CheckFuzzInput(t, &s.config.generator, search.FuzzInput{Actions: actions, Faults: faults}, func(schedule.Schedule) {}))
}

// reportVerdict minimizes and reports the first violation in result, and marks it as known.
func (s *fuzzSession) reportVerdict(checked schedule.Schedule, result verdict.Verdict, err error) {
	if s.requireNoError(err); len(result.Violations) == 0 {
		return
	}
	minimizer := search.Minimizer{Replayer: s.getReplayer(), Faults: s.config.subject.Faults, Timeout: s.settings.shrinkTimeout}
	counterexample, err := minimizer.Minimize(checked, result)
	if s.requireNoError(err); s.triage.RecordFinding(counterexample) {
		s.reportFinding(counterexample, "")
	}
}
