package harness

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/levelcheck/levelcheck/harness/internal/saved"
	"github.com/levelcheck/levelcheck/harness/internal/search"
	"github.com/levelcheck/levelcheck/harness/internal/verdict"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/manifest"
	"github.com/levelcheck/levelcheck/properties"
)

// defaultAttemptCount is the number of times that a saved schedule must pass, unless its file has the key tries.
const defaultAttemptCount = 5

// replaySavedFiles checks every saved counterexample and cluster state of the test.
func (s *session) replaySavedFiles() {
	s.tb.Helper()
	paths, err := saved.List(s.getSavedDirectory())
	s.requireNoError(err)
	for _, path := range paths {
		if file, err := s.loadSavedFile(path); err != nil {
			s.reportError(err.Error(), path)
		} else {
			s.replayFile(file, path)
		}
	}
	s.reportOrphanedFiles(filepath.Join("testdata", "levelcheck"))
	s.checkSavedStates()
}

func (s *session) replayFile(file saved.File, path string) {
	s.tb.Helper()
	// A restart in a new process can violate only these two properties.
	useNewProcess := file.Property == properties.Idempotence.Name || file.Property == properties.NoPanic.Name
	replay, err := s.newReplayer(s.workers[0]).Replay(file.Schedule, cmp.Or(file.AttemptCount, defaultAttemptCount), useNewProcess)
	if err != nil {
		s.requireNoError(fmt.Errorf("replaying %s: %w", path, err))
	}
	s.triage.RecordReplay(replay)
	switch obsoleteEntries := describeObsoleteEntries(file, replay); {
	case replay.Counterexample != nil:
		s.triage.RecordFinding(*replay.Counterexample)
		s.reportFinding(*replay.Counterexample, path)
	case slices.ContainsFunc(replay.Known, func(known verdict.KnownFinding) bool { return properties.MatchesID(file.Property, known.ID) }):
		// Its own finding is accepted, and may have ended the run early.
	case len(obsoleteEntries) > 0:
		s.reportError(fmt.Sprintf("%s is obsolete: %s. Update the file, or delete it.", path, strings.Join(obsoleteEntries, "; ")), path)
	default:
		s.reportBackendMismatch(file.Schedule, path)
	}
}

// loadSavedFile reads the file at path, validates it against the configuration, and restores its secrets.
func (h *Harness) loadSavedFile(path string) (saved.File, error) {
	file, err := saved.Load(path)
	if err != nil {
		return file, err
	}
	var operatorNames []string
	for _, spec := range h.config.subject.Operators {
		operatorNames = append(operatorNames, spec.Name)
	}
	file.Schedule, err = h.secrets.RestoreSchedule(file.Schedule)
	err = cmp.Or(err, saved.CheckFaults(file.Schedule, h.config.subject.Faults, operatorNames))
	for i, action := range file.Schedule.Actions {
		// A custom workload may send unknown fields on purpose.
		if object := newActionObject(action); !h.config.hasCustomWorkload && (action.Do == schedule.Create || action.Do == schedule.Edit) {
			err = cmp.Or(err, manifest.Document{Source: fmt.Sprintf("schedule.actions[%d].body", i), Object: object}.CheckFields(h.config.findSchema(object)))
		}
	}
	// A crash or a stall of a worker is reported regardless of Config.Properties.
	if names := h.config.listPropertyNames(); !slices.Contains(append(names, verdict.Inconclusive, properties.NoPanic.Name), file.Property) {
		err = fmt.Errorf("property is %q, and Config.Properties has %v", file.Property, names)
	}
	if err != nil {
		return file, saved.WrapError(path, err)
	}
	return file, nil
}

// describeObsoleteEntries describes the actions and faults of file that no longer have an effect.
func describeObsoleteEntries(file saved.File, replay search.ReplayResult) (descriptions []string) {
	for _, action := range replay.SkippedActions {
		name := fmt.Sprintf("action %d (%s %s)", action.ID, action.Do, action.Target.Key())
		switch reason := replay.RejectedActions[action.ID]; {
		case slices.Contains(file.SkippedActionIDs, action.ID):
		case reason != "":
			descriptions = append(descriptions, fmt.Sprintf("the server rejects %s: %s", name, reason))
		default:
			descriptions = append(descriptions, name+" has no effect")
		}
	}
	for _, fault := range replay.UnfiredFaults {
		description := fmt.Sprintf("its %s fault is triggered by %s, which never occurs", fault.Kind, describeTrigger(fault.At))
		if fault.Of != "" && !fault.At.IsCall() {
			description = fmt.Sprintf("its %s fault affects %s events, which the operator does not watch", fault.Kind, fault.Of)
		} else if fault.Of != "" {
			description += ", or else the operator does not watch " + fault.Of
		}
		descriptions = append(descriptions, description)
	}
	return descriptions
}

func describeTrigger(trigger schedule.Trigger) string {
	if !trigger.IsCall() {
		return fmt.Sprint("action ", trigger.Action)
	}
	call := strings.TrimSpace(fmt.Sprintf("%s of %s %s", trigger.Verb, trigger.Kind, trigger.Subresource))
	if trigger.Skip > 0 {
		call += fmt.Sprint(" number ", trigger.Skip+1)
	}
	return fmt.Sprintf("the operator's %s after action %d", call, trigger.Action)
}
