package worker

import (
	"slices"

	"github.com/levelcheck/levelcheck/harness/internal/verdict"
)

// addRestartFindings runs the restart probe in a new process, and adds its findings to result.
func (r *Remote) addRestartFindings(request verdict.Request, result *verdict.Verdict) error {
	restarted, err := r.restartInNewProcess(request)
	// A nondeterministic operator may differ from the control run by chance, so a new finding must occur twice.
	if err == nil && len(restarted.Violations) > 0 && request.TargetID == "" {
		first := restarted
		restarted, err = r.restartInNewProcess(request)
		restarted.Violations = slices.DeleteFunc(restarted.Violations, func(violation verdict.Finding) bool {
			_, isRepeated := first.FindViolation(violation.ID)
			return !isRepeated
		})
	}
	result.Known = append(result.Known, restarted.Known...)
	if len(restarted.Violations) > 0 {
		result.Violations, result.Trace, result.Stalled = restarted.Violations, restarted.Trace, restarted.Stalled
	}
	for i := range restarted.Violations {
		result.Violations[i].NeedsNewProcess = true
	}
	return err
}

// restartInNewProcess has this worker prepare the probe, and a new process run it.
func (r *Remote) restartInNewProcess(request verdict.Request) (verdict.Verdict, error) {
	result, probe, err := r.runTask(task{Request: request, PrepareRestart: true})
	if probe == nil {
		return result, err
	}
	newWorker := &Remote{ctx: r.ctx, config: r.config, modes: r.modes}
	defer newWorker.Close()
	result, _, err = newWorker.runTask(task{Request: request, RestartProbe: probe})
	r.secrets = append(r.secrets, newWorker.secrets...)
	for i := range result.Violations {
		violation := &result.Violations[i]
		violation.Message += "; this occurs only after a restart in a new process, which loses the state in package variables"
		violation.Fix = "Store that state in the cluster, or derive it from stored objects. If it belongs to a test's fake of an outside system, use Config.Outside."
	}
	return result, err
}
