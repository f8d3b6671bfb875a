package harness

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/levelcheck/levelcheck/harness/internal/clusterstate"
	"github.com/levelcheck/levelcheck/harness/internal/report"
	"github.com/levelcheck/levelcheck/harness/internal/saved"
	"github.com/levelcheck/levelcheck/harness/internal/search"
	"github.com/levelcheck/levelcheck/harness/internal/secret"
	"github.com/levelcheck/levelcheck/harness/internal/verdict"
	"github.com/levelcheck/levelcheck/internal/plural"
	"github.com/levelcheck/levelcheck/models/api"
)

// stateRoot is the directory of saved cluster states. It is separate from that of counterexamples.
var stateRoot = filepath.Join("testdata", "levelcheck-states")

var errNeedsSimulatedBackend = errors.New("saved cluster states need the simulated backend, because a real server assigns new UIDs")

// SaveState installs the samples, and writes the quiescent cluster state to a new file at path. It fails the test
// if the file exists or the samples violate a property. [Check] calls it if LEVELCHECK_SAVE_STATE is set.
func (h *Harness) SaveState(path string) {
	if h.isDisabled {
		return
	}
	h.tb.Helper()
	err := h.writeState(path)
	if errors.Is(err, fs.ErrExist) {
		err = errors.New("the file exists; choose another name, or delete the file to replace it")
	}
	if err != nil {
		h.requireNoError(fmt.Errorf("the cluster state was not saved as %s: %w", path, err))
	}
}

func (h *Harness) writeState(path string) error {
	switch {
	case h.envtest != nil:
		return errNeedsSimulatedBackend
	case len(h.config.rules.Samples) == 0:
		return errors.New("a state is an install of Config.Samples, which Config.Workload replaces; save it in a test without Config.Workload")
	}
	replay, err := h.newReplayer(h.workers[0]).Replay(h.config.generator.BuildSampleSchedule(), 1, true)
	switch {
	case err != nil:
		return err
	case replay.Counterexample != nil:
		return fmt.Errorf("the samples fail with %s; run the test without LEVELCHECK_SAVE_STATE for the report", replay.Counterexample.ID)
	case len(replay.RejectedActions) > 0:
		return errors.New("the cluster rejects a sample")
	}
	state := &clusterstate.State{Epoch: metav1.NewTime(h.workerConfig.Epoch), Fixtures: h.config.listFixtures(), Samples: h.config.rules.Samples}
	result, err := h.workers[0].Check(verdict.Request{State: state})
	if err != nil {
		return err
	}
	if len(result.Violations) > 0 {
		return fmt.Errorf("the samples fail: %s", result.Violations[0].Message)
	}
	var redacted clusterstate.State
	if err := json.Unmarshal(result.State, &redacted); err != nil {
		return err
	}
	return clusterstate.Save(path, &redacted)
}

func (r *resolvedConfig) listFixtures() (objects []api.Object) {
	for _, fixture := range r.subject.Fixtures {
		objects = append(objects, fixture.Object)
	}
	return objects
}

// Upgrade starts the operators on the cluster state that is saved at path, and returns the violations.
func (h *Harness) Upgrade(path string) (findings []Finding) {
	if h.isDisabled {
		return nil
	}
	h.tb.Helper()
	counterexamples, err := h.checkUpgrade(path, search.NewTriage(h.config.listAcceptedIDs()))
	h.requireNoError(err)
	for _, c := range counterexamples {
		findings = append(findings, newFinding(c))
	}
	return findings
}

// checkUpgrade returns the violations on the state at path that are new to triage, each with its own trace.
func (h *Harness) checkUpgrade(path string, triage *search.Triage) (counterexamples []verdict.Counterexample, err error) {
	wrapError := func(err error) error { return fmt.Errorf("the saved cluster state %s cannot be used: %w", path, err) }
	if h.envtest != nil {
		return nil, wrapError(errNeedsSimulatedBackend)
	}
	state, err := clusterstate.Load(path)
	if err != nil {
		return nil, wrapError(err)
	}
	inputs := secret.RestoreObjects(slices.Concat(state.Fixtures, state.Samples), slices.Concat(h.config.listFixtures(), h.config.rules.Samples))
	state.Fixtures, state.Samples = inputs[:len(state.Fixtures)], inputs[len(state.Fixtures):]
	for replayer := h.newReplayer(h.workers[0]); ; {
		replayer.KnownIDs = triage.ListKnownIDs()
		replay, err := replayer.ReplayUpgrade(state)
		if err != nil {
			return counterexamples, wrapError(err)
		}
		c := replay.Counterexample
		if c == nil {
			triage.RecordReplay(replay)
			return counterexamples, nil
		}
		c.Message = fmt.Sprintf("after an upgrade from %s, %s", filepath.Base(path), c.Message)
		triage.RecordFinding(*c)
		counterexamples = append(counterexamples, *c)
	}
}

// checkSavedStates saves the state that LEVELCHECK_SAVE_STATE names, and checks the upgrade from each saved state.
func (s *session) checkSavedStates() {
	s.tb.Helper()
	directory := filepath.Join(stateRoot, getDirectoryName(s.getTestName()))
	printLine := func(format string, args ...any) {
		s.printText(report.EscapeOutput("levelcheck: " + fmt.Sprintf(format, args...)))
	}
	switch path := filepath.Join(directory, s.settings.stateName+".yaml"); {
	case s.settings.stateName == "" || s.settings.shardIndex > 0:
	case s.config.hasCustomWorkload:
		printLine("%s saves no cluster state, because Config.Workload replaces its samples", s.getTestName())
	default:
		s.SaveState(path)
		printLine("saved the cluster state as %s; commit it", path)
	}
	s.reportOrphanedFiles(stateRoot)
	paths, err := saved.List(directory)
	if s.requireNoError(err); len(paths) == 0 {
		return
	}
	stateCount := plural.FormatCount(len(paths), "saved state")
	if s.envtest != nil {
		printLine("skipped the upgrade from %s: %s", stateCount, errNeedsSimulatedBackend)
		return
	}
	for _, path := range paths {
		counterexamples, err := s.checkUpgrade(path, s.triage)
		for _, c := range counterexamples {
			s.reportFinding(c, path)
		}
		if err != nil {
			s.reportError(err.Error(), path)
		}
	}
	if !s.tb.Failed() {
		printLine("checked the upgrade from %s in %s", stateCount, directory)
	}
}
