package harness

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/levelcheck/levelcheck/harness/internal/report"
	"github.com/levelcheck/levelcheck/harness/internal/saved"
	"github.com/levelcheck/levelcheck/harness/internal/secret"
	"github.com/levelcheck/levelcheck/harness/internal/verdict"
	"github.com/levelcheck/levelcheck/harness/internal/worker"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
)

// newSecretSet collects the secrets that are known before any run. The placeholders in saved files depend
// on the order of the objects.
func (r *resolvedConfig) newSecretSet() *secret.Set {
	var objects []*unstructured.Unstructured
	for _, document := range slices.Concat(r.generator.Samples, r.subject.Fixtures) {
		objects = append(objects, document.Object)
	}
	if r.hasCustomWorkload { // A scripted workload has the same Secrets in every draw.
		for _, action := range r.generator.GenerateBaseline(defaultSeed, 0).Actions {
			objects = append(objects, newActionObject(action))
		}
	}
	return secret.NewSet(objects, []any{r.crds, r.catalog.Resources()}, os.Environ())
}

// newActionObject returns the body of action with the identity of its target.
func newActionObject(action schedule.Action) *unstructured.Unstructured {
	object, target := &unstructured.Unstructured{}, action.Target
	_ = utiljson.Unmarshal(jsonvalue.Marshal(action.Body), &object.Object) // It is valid JSON.
	object.SetAPIVersion(target.APIVersion)
	object.SetKind(target.Kind)
	object.SetNamespace(target.Namespace)
	object.SetName(target.Name)
	return object
}

// reportFinding fails the test with c. savedPath is the file that c was replayed from. If it is empty, c is saved.
func (s *session) reportFinding(c verdict.Counterexample, savedPath string) {
	s.tb.Helper()
	s.failedIDs = append(s.failedIDs, c.ID)
	redacted, substituteCount := s.secrets.RedactSchedule(c.Schedule)
	file := saved.File{Property: c.Property, AttemptCount: c.ComputeAttemptCount(), Schedule: redacted, SkippedActionIDs: c.SkippedActionIDs}
	failure := report.Failure{Counterexample: c, TestName: s.getTestName(), SavedPath: savedPath}
	failure.ReplayCommand = "go test -run '" + strings.ReplaceAll(worker.FormatRunPattern(failure.TestName), "'", `'\''`) + "'"
	if c.IsFromSamples {
		failure.Origin = "found in the sample schedule, which creates every sample unchanged"
	} else if c.SchedulesUntilFailure > 0 {
		failure.Origin = fmt.Sprintf("found in schedule %d of seed %d", c.SchedulesUntilFailure, s.settings.seed)
	}

	var saveErr, reportErr error
	if savedPath == "" {
		failure.SavedPath, saveErr = saved.Save(s.getSavedDirectory(), sanitizeFileName(c.Property), file)
	}
	failure.ReportPath, reportErr = s.writeReport(failure, file)
	text := report.FormatText(failure) + s.describeEnvtestResult(c, failure.ReplayCommand, savedPath != "")
	_, _ = io.WriteString(s.tb.Output(), text) // The test's output never returns an error.
	s.tb.Fail()

	s.getGitHub().Error(c.Source, "levelcheck: "+c.Property+" in "+failure.TestName, text)
	s.addStepSummary(failure.TestName+" failed: "+c.Property, text)
	if saveErr != nil {
		s.reportError("the counterexample could not be saved: "+saveErr.Error(), "")
	} else if substituteCount > 0 && savedPath == "" {
		s.checkSubstitutes(file, failure.SavedPath, c.NeedsNewProcess)
	}
	if reportErr != nil {
		s.reportError("the report could not be written: "+reportErr.Error()+"; set LEVELCHECK_REPORTS to a writable directory", "")
	}
}

// checkSubstitutes reports a saved schedule that passes once its Secret values are substituted.
func (s *session) checkSubstitutes(file saved.File, path string, useNewProcess bool) {
	restored, err := s.secrets.RestoreSchedule(file.Schedule)
	s.requireNoError(err)
	if replay, err := s.newReplayer(s.workers[0]).Replay(restored, max(file.AttemptCount, 1), useNewProcess); err == nil && replay.Counterexample == nil {
		s.reportError(path+" does not reproduce the failure, because its generated Secret values were replaced; write suitable values in place of its ((secret #N)) placeholders", path)
	}
}

// reportError fails the test with a message that is not a finding. path is the file that it concerns, or "".
func (h *Harness) reportError(message, path string) {
	h.tb.Helper()
	if h.secrets != nil {
		message = h.secrets.Redact(message)
	}
	text := report.EscapeOutput(strings.Split("levelcheck: "+message, "\n")...)
	h.tb.Error(strings.TrimSpace(text))
	if path != "" {
		path, _ = filepath.Abs(path + ":1") // On an error, the annotation has no location.
	}
	h.getGitHub().Error(path, "levelcheck: "+h.getTestName(), text)
	h.addStepSummary(h.getTestName()+" failed", text)
}

// getTestName returns the name of the test that called the harness, even while tb is that of a fuzz input.
func (h *Harness) getTestName() string { return h.workerConfig.TestName }

// printText prints text with or without -v.
func (h *Harness) printText(text string) {
	_, _ = io.WriteString(h.getOutput(), text) // An error could not be reported anywhere.
}

func (h *Harness) getOutput() io.Writer {
	if testing.Verbose() {
		return h.tb.Output()
	}
	return os.Stdout
}

func (h *Harness) getGitHub() report.GitHub { return report.GitHub{Log: h.getOutput()} }

func (h *Harness) addStepSummary(title, text string) {
	h.logStepSummaryError(h.getGitHub().Summarize("levelcheck: "+title, text))
}

func (h *Harness) logStepSummaryError(err error) {
	if err != nil {
		h.tb.Log("levelcheck: the step summary could not be written: ", err)
	}
}

var unsafePathPattern = regexp.MustCompile(`[^\pL\pN_./=+-]|\.\.`)

// getDirectoryName returns the relative path that represents testName.
func getDirectoryName(testName string) string {
	return filepath.FromSlash(unsafePathPattern.ReplaceAllString(testName, "_"))
}

func sanitizeFileName(name string) string {
	return getDirectoryName(strings.ReplaceAll(name, "/", "_"))
}

func (h *Harness) getSavedDirectory() string {
	return filepath.Join("testdata", "levelcheck", getDirectoryName(h.getTestName()))
}

// getReportDirectory returns the directory for this test's reports. All packages of a module share its root.
func (h *Harness) getReportDirectory() (string, error) {
	packageDirectory, err := os.Getwd()
	if err != nil {
		return "", err
	}
	moduleRoot, reportRoot := cmp.Or(report.FindModuleRoot(packageDirectory), packageDirectory), os.Getenv("LEVELCHECK_REPORTS")
	switch {
	case reportRoot == "":
		cacheDirectory, _ := os.UserCacheDir() // A container may have no home directory.
		reportRoot = filepath.Join(cmp.Or(cacheDirectory, os.TempDir()), "levelcheck", filepath.Base(moduleRoot))
	case !filepath.IsAbs(reportRoot):
		reportRoot = filepath.Join(moduleRoot, reportRoot)
	}
	return filepath.Join(reportRoot, strings.TrimPrefix(packageDirectory, moduleRoot), getDirectoryName(h.getTestName())), nil
}

// prepareReportPath creates the report directory, and returns the path in it for this shard's report name, without
// an extension.
func (h *Harness) prepareReportPath(name string) (string, error) {
	directory, err := h.getReportDirectory()
	if err != nil {
		return "", err
	}
	if h.settings.shardCount > 1 {
		name += fmt.Sprintf("-shard-%d", h.settings.shardIndex)
	}
	return filepath.Join(directory, name), os.MkdirAll(directory, 0o755)
}

// writeReport writes the HTML report of failure and returns its path. It also writes a copy of file, because a
// CI job's checkout is discarded.
func (h *Harness) writeReport(failure report.Failure, file saved.File) (string, error) {
	basePath, err := h.prepareReportPath(strings.TrimSuffix(filepath.Base(cmp.Or(failure.SavedPath, sanitizeFileName(failure.ID))), filepath.Ext(failure.SavedPath)))
	if err != nil {
		return "", err
	}
	var page bytes.Buffer
	encoded, err := saved.Encode(file)
	if err := errors.Join(err, report.WriteHTML(&page, failure, encoded)); err != nil {
		return "", err
	}
	if err := errors.Join(os.WriteFile(basePath+".html", page.Bytes(), 0o644), os.WriteFile(basePath+".yaml", encoded, 0o644)); err != nil {
		return "", err
	}
	return basePath + ".html", nil
}
