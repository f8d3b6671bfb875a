package main

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	// Package schemata reads these two variables.
	mutantVariable = "LEVELCHECK_TEST_MUTANT"
	traceVariable  = "LEVELCHECK_TEST_MUTATION_TRACE"
	// gateVariable enables TestDefaultGate.
	gateVariable = "LEVELCHECK_TEST_DEFAULT_GATE"
	// scheduleCountVariable is the only setting of levelcheck that a gate inherits.
	scheduleCountVariable = "LEVELCHECK_RUNS"
)

// status is the outcome of a gate. Only statusKilled counts as a kill.
type status string

const (
	statusSurvived status = "survived"
	statusKilled   status = "killed"
	statusTimeout  status = "timeout"
	statusError    status = "error"
)

// result describes one run of a gate.
type result struct {
	Gate, Fingerprint string
	Status            status
	// Property is that of the first finding, or "vacuous".
	Property string `json:",omitempty"`
	Seconds  int
	// IsInfected has a key for each reached site, which is true if its mutation would change a value or omit a call.
	// The result of a mutant has only the mutant's own site.
	IsInfected map[string]bool
}

// listGates returns the names of the tests of s that call harness.Check.
func (b *build) listGates(ctx context.Context, s subject) (gates []string, err error) {
	if !strings.HasSuffix(s.test, "/") {
		return []string{s.test}, nil
	}
	// Without gateVariable, each subtest is skipped.
	output, err := runCommand(ctx, b.directory, b.getBinaryPath(), "-test.v", formatRunFlag(strings.TrimSuffix(s.test, "/")))
	for _, match := range regexp.MustCompile(`--- SKIP: (`+s.test+`\S+)`).FindAllStringSubmatch(output, -1) {
		gates = append(gates, match[1])
	}
	return gates, err
}

func formatRunFlag(test string) string {
	return "-test.run=^" + strings.ReplaceAll(test, "/", "$/^") + "$"
}

// runGate runs the test named gate with one worker, and writes its output to logPath. mutantID is empty for a baseline.
func (b *build) runGate(ctx context.Context, gate, mutantID, logPath string, timeout time.Duration) (result, error) {
	directory, err := os.MkdirTemp(b.directory, "run-")
	if err != nil {
		return result{}, err
	}
	defer func() { _ = os.RemoveAll(directory) }() // The next build removes what remains.
	// The gate gets the samples, but no saved counterexample.
	savedDirectory, tracePath := filepath.Join(directory, "testdata", "levelcheck"), filepath.Join(directory, "trace")
	if err := os.CopyFS(filepath.Dir(savedDirectory), os.DirFS(filepath.Join(b.testDirectory, "testdata"))); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return result{}, err
	}
	if err := errors.Join(os.RemoveAll(savedDirectory), os.WriteFile(tracePath, nil, 0o644), os.MkdirAll(filepath.Dir(logPath), 0o755)); err != nil {
		return result{}, err
	}

	gateContext, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	command := exec.CommandContext(gateContext, b.getBinaryPath(), "-test.v", formatRunFlag(gate))
	command.Dir, command.WaitDelay = directory, 10*time.Second
	command.Env = append(slices.DeleteFunc(command.Environ(), isExcludedVariable), mutantVariable+"="+mutantID, traceVariable+"="+tracePath,
		gateVariable+"=1", "LEVELCHECK_WORKERS=1", "LEVELCHECK_SHRINK=1ns", "LEVELCHECK_REPORTS="+filepath.Join(directory, "reports"), "TMPDIR="+directory)
	startTime := time.Now()
	output, exitErr := command.CombinedOutput()

	r := result{Gate: gate, Fingerprint: b.fingerprint, Status: statusTimeout, Seconds: int(time.Since(startTime).Seconds())}
	if gateContext.Err() == nil {
		savedPaths, _ := fs.Glob(os.DirFS(savedDirectory), gate+"/*.yaml") // A test's name is a valid pattern.
		r.Status, r.Property = classifyOutcome(gate, exitErr, string(output), savedPaths)
	}
	r.IsInfected, err = readTrace(tracePath)
	return r, errors.Join(ctx.Err(), err, os.WriteFile(logPath, output, 0o644))
}

// isExcludedVariable reports whether the environment entry would change the gate, or make it write CI annotations.
func isExcludedVariable(entry string) bool {
	return strings.HasPrefix(entry, "GITHUB_") || strings.HasPrefix(entry, "LEVELCHECK_") && !strings.HasPrefix(entry, scheduleCountVariable+"=")
}

var vacuousPattern = regexp.MustCompile(`levelcheck: .*\bvacuous\b`)

// classifyOutcome returns the status and the property of a gate that has exited. savedPaths lists the counterexamples
// that it saved, each of which is named after its property.
func classifyOutcome(gate string, exitErr error, output string, savedPaths []string) (status, string) {
	switch {
	case exitErr == nil && strings.Contains(output, "--- PASS: "+gate+" "):
		return statusSurvived, ""
	case len(savedPaths) > 0:
		property := strings.TrimSuffix(filepath.Base(savedPaths[0]), ".yaml")
		if property == "inconclusive" { // A worker stalled or crashed.
			return statusError, property
		}
		return statusKilled, property
	case exitErr != nil && vacuousPattern.MatchString(output):
		return statusKilled, "vacuous"
	}
	return statusError, ""
}

// readTrace returns the value of result.IsInfected from the file that package schemata writes.
func readTrace(path string) (map[string]bool, error) {
	trace, err := os.ReadFile(path)
	isInfected := map[string]bool{}
	for line := range strings.Lines(string(trace)) {
		id, event, _ := strings.Cut(line, " ")
		isInfected[id] = isInfected[id] || event == "infected\n"
	}
	return isInfected, err
}
