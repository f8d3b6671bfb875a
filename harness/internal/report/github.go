package report

import (
	"errors"
	"fmt"
	"html"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/levelcheck/levelcheck/harness/internal/coverage"
)

// GitHub writes annotations and step summaries. It does nothing outside GitHub Actions.
type GitHub struct {
	// Log is the test's output.
	Log io.Writer
}

func isGitHubActions() bool { return os.Getenv("GITHUB_ACTIONS") == "true" }

var (
	dataEscaper     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	propertyEscaper = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// Error writes an error annotation. source is "file:line", "file" or empty.
func (g GitHub) Error(source, title, text string) { g.annotate("error", source, title, text) }

// Warning writes a warning annotation without a file.
func (g GitHub) Warning(title, text string) { g.annotate("warning", "", title, EscapeOutput(text)) }

func (g GitHub) annotate(level, source, title, text string) {
	if !isGitHubActions() {
		return
	}
	properties := "title=" + propertyEscaper.Replace(escapeLine(title))
	if location, ok := makeWorkspaceRelative(source); ok {
		file, line, _ := strings.Cut(location, ":")
		properties = fmt.Sprintf("file=%s,line=%s,%s", propertyEscaper.Replace(escapeLine(file)), propertyEscaper.Replace(line), properties)
	}
	_, _ = fmt.Fprintf(g.Log, "::%s %s::%s\n", level, properties, dataEscaper.Replace(strings.TrimSpace(text))) // A failed write to the log cannot be reported.
}

// makeWorkspaceRelative returns source relative to GITHUB_WORKSPACE, and reports whether it is inside it.
func makeWorkspaceRelative(source string) (string, bool) {
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(source, info.Main.Path+"/") && !filepath.IsAbs(source) {
		workingDirectory, _ := os.Getwd() // On an error, the annotation has no file.
		source = filepath.Join(FindModuleRoot(workingDirectory), makeModuleRelative(source))
	}
	relative, err := filepath.Rel(os.Getenv("GITHUB_WORKSPACE"), source)
	return filepath.ToSlash(relative), err == nil && filepath.IsAbs(source) && filepath.IsLocal(relative)
}

// Summarize appends text to the step summary, in HTML elements that disable Markdown.
func (GitHub) Summarize(title, text string) error { return appendStepSummary(title, text, "") }

// SummarizeSearch is Summarize, followed by the lists of r that text truncates.
func (GitHub) SummarizeSearch(title, text string, r coverage.Report) error {
	return appendStepSummary(title, text, formatCoverageDetails(r))
}

func appendStepSummary(title, text, detailsHTML string) error {
	path := os.Getenv("GITHUB_STEP_SUMMARY")
	if !isGitHubActions() || path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	// A single write, because the tests of several packages append to the file concurrently.
	_, err = fmt.Fprintf(file, "<h3>%s</h3>\n\n<pre>\n%s</pre>\n\n%s", html.EscapeString(escapeLine(title)), html.EscapeString(text), detailsHTML)
	return errors.Join(err, file.Close())
}
