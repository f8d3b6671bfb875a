package worker

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/levelcheck/levelcheck/harness/internal/stack"
	"github.com/levelcheck/levelcheck/harness/internal/trace"
	"github.com/levelcheck/levelcheck/harness/internal/verdict"
	"github.com/levelcheck/levelcheck/properties"
)

var (
	fatalErrorPattern = regexp.MustCompile(`(?m)^(?:panic|fatal error): .*$`)
	raceReportPattern = regexp.MustCompile(`(?s)WARNING: DATA RACE\n(.*?)\n==================`)
	raceFramePattern  = regexp.MustCompile(`(?m)^  (\S.*)\n +(\S.*:\d+)`)
)

// crashReport is a finding parsed from a worker's output, and the output lines to print with it.
type crashReport struct {
	verdict.Finding
	// function is the qualified name of the function at Source.
	function string
	logs     []string
}

func newCrashReport(message string) *crashReport {
	return &crashReport{Finding: verdict.Finding{Property: properties.NoPanic.Name, Message: message, Fix: properties.NoPanic.Fix}}
}

// diagnoseCrash returns the verdict on a run during which the worker exited. lines holds the run's steps.
func diagnoseCrash(state *os.ProcessState, output string, lines []trace.Line) (verdict.Verdict, error) {
	report := cmp.Or(parseRaceReport(output), parsePanic(output))
	if report == nil && !state.Exited() {
		return verdict.Verdict{}, fmt.Errorf("a worker process was terminated externally (%v)", state)
	}
	if report == nil {
		report = describeExit(state.ExitCode(), output, lines)
	}
	report.ID = verdict.FormatID(report.Property, properties.FormatCrashAbout(report.Source, report.function))
	result := verdict.Verdict{Violations: []verdict.Finding{report.Finding}, Trace: buildPartialTrace(lines)}
	result.Trace.Logs = slices.DeleteFunc(report.logs, func(line string) bool { return line == "" })
	return result, nil
}

// buildPartialTrace returns the trace of a run that did not finish, focused on its last step.
func buildPartialTrace(lines []trace.Line) *trace.Trace {
	var focus trace.Focus
	if len(lines) > 0 {
		focus.Step = lines[len(lines)-1].Step
	}
	return trace.New(lines, focus)
}

// parseRaceReport parses the race detector's report, which starts with the two accesses. It may return nil.
func parseRaceReport(output string) *crashReport {
	match := raceReportPattern.FindStringSubmatch(output)
	if match == nil {
		return nil
	}
	report := newCrashReport("the race detector found a data race")
	report.Fix = "Synchronize access to the state that workers and handlers share."
	sections := strings.Split(match[1], "\n\n")
	for _, access := range sections[:min(2, len(sections))] {
		dump := "goroutine 0 [racing]:\n"
		for _, frame := range raceFramePattern.FindAllStringSubmatch(access, -1) {
			dump += frame[1] + "\n\t" + frame[2] + "\n"
		}
		switch goroutine := stack.Parse(dump)[0]; {
		case report.Source == "":
			report.Source, report.function = goroutine.Source, goroutine.Function
		case goroutine.Source != "":
			report.Message += "; the other access is at " + trace.ShortenSource(goroutine.Source)
		}
	}
	if report.Source == "" {
		report.logs = strings.Split(match[1], "\n")
	}
	return report
}

// parsePanic parses the last "panic:" or "fatal error:" line of output and the traceback after it. Earlier
// matches are log lines of the operator. It may return nil.
func parsePanic(output string) *crashReport {
	matches := fatalErrorPattern.FindAllStringIndex(output, -1)
	if matches == nil {
		return nil
	}
	start, end := matches[len(matches)-1][0], matches[len(matches)-1][1]
	goroutines := stack.Parse(output[start:])
	if goroutines == nil {
		return nil
	}
	report := newCrashReport(strings.TrimSuffix(output[start:end], " [recovered, repanicked]"))
	report.Source, report.function = goroutines[0].Source, goroutines[0].Function
	switch {
	case strings.HasPrefix(report.Message, "fatal error") && strings.Contains(report.Message, "synctest"):
		report.Property, report.Fix = verdict.Inconclusive, "Create it in Setup, or "+realTimeAdvice
		report.Message = "the operator keeps a channel, timer or WaitGroup from one start to the next, which the simulated clock does not support (" + report.Message + ")"
	case report.Source == "":
		lines := strings.Split(output[start:], "\n")
		report.logs = lines[:min(len(lines), 12)]
	}
	return report
}

// isExit reports whether result is that of describeExit.
func isExit(result verdict.Verdict) bool {
	return len(result.Violations) == 1 && strings.HasPrefix(result.Violations[0].Message, exitMessagePrefix)
}

const exitMessagePrefix = "the process exited with status "

// describeExit reports a call of os.Exit, which prints no traceback.
func describeExit(exitCode int, output string, lines []trace.Line) *crashReport {
	report := newCrashReport(fmt.Sprintf("%s%d, through os.Exit", exitMessagePrefix, exitCode))
	report.Fix = "Return an error. Where the operator must exit after a failed request, klog.Fatal and log.Fatal count as a restart."
	report.logs = listLastLines(output, 10)
	for _, line := range slices.Backward(lines) {
		if line.Source != "" {
			report.Message += "; its last request was at " + trace.ShortenSource(line.Source)
			break
		}
	}
	return report
}
