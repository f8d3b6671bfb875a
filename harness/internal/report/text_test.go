package report_test

import (
	"fmt"
	"html"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/internal/report"
	"github.com/levelcheck/levelcheck/harness/internal/trace"
	"github.com/levelcheck/levelcheck/harness/internal/verdict"
	"github.com/levelcheck/levelcheck/models/api"
)

func newLine(role history.Role, verb, kind, name string, differences ...trace.Difference) trace.Line {
	line := trace.Line{Role: role, Actor: string(role), Text: verb + " " + kind + " " + name, Object: api.Key{Kind: kind, Name: name}, Differences: differences}
	if role == history.Operator {
		line.Source = "/src/controller.go:7"
	}
	return line
}

// newFailure returns a failure whose failing step is the last of lines.
func newFailure(message string, lines ...trace.Line) report.Failure {
	for i := range lines {
		lines[i].Step = i
	}
	t := trace.New(lines, trace.Focus{Step: len(lines) - 1})
	return report.Failure{TestName: "TestX", Counterexample: verdict.Counterexample{Finding: verdict.Finding{Property: "p", ID: "p/x", Message: message}, Trace: t}}
}

func TestTextLayout(t *testing.T) {
	lines := []trace.Line{newLine(history.User, "create", "Widget", "a", trace.Difference{Path: "spec.color", New: `"red"`}, trace.Difference{Path: "spec.size", New: `"5"`})}
	for i := range 40 {
		lines = append(lines, newLine(history.Operator, "create", "Pod", fmt.Sprint("a-", i)), newLine(history.Operator, "delete", "Pod", fmt.Sprint("a-", i)))
	}
	last := newLine(history.Operator, "update status of", "Widget", "a",
		trace.Difference{Path: "status.conditions[Ready].status", Old: `"True"`, New: `"False"`},
		trace.Difference{Path: "status.observedGeneration", Old: "1", New: "2", IsMinor: true},
		trace.Difference{Path: "status.seen", Old: `"2030-01-01T00:00:00Z"`, New: `"2030-01-01T00:00:09Z"`})
	last.UndeliveredSteps = []int{1, 2, 3}
	failure := newFailure("status.seen changes", append(lines, last)...)
	failure.IDs, failure.Trace.Logs = []string{"q/y", "p/x"}, []string{`"failed" "name"="a"`, `"failed" "name"="a"`}

	assert.Equal(t, `p: status.seen changes

  1  user      create Widget a  spec.color=red, spec.size="5"
  2  operator  create Pod a-0                                                 controller.go:7
  3  operator  delete Pod a-0                                                 controller.go:7
               (and 39 more iterations of steps 2 to 3)
  4  operator  update status of Widget a  seen changes, Ready: True -> False  controller.go:7
               its Pod cache was 3 events behind: it had not seen steps 2, 3

the operator's last log lines:
  | "failed" name="a" (2 times)

to accept it for now, add to the Config: Accept: map[string]string{"p/x": "reason", "q/y": "reason"}
`, report.FormatText(failure))
}

func TestLongNamesAndValuesAreTruncated(t *testing.T) {
	name := strings.Repeat("long-", 50) + "end"
	var fields []trace.Difference
	for i := range 500 {
		fields = append(fields, trace.Difference{Path: fmt.Sprint("spec.", name, i), New: `"` + strings.Repeat("界", 9000) + `"`})
	}
	text := report.FormatText(newFailure(fields[321].Path+" is wrong", newLine(history.User, "create", "Widget", name, fields...), newLine(history.Operator, "create", "Pod", name)))

	steps := strings.Split(strings.Split(text, "\n\n")[1], "\n")
	assert.Len(t, steps, 6)
	for _, line := range steps {
		assert.LessOrEqual(t, len([]rune(line)), 100, line)
	}
	assert.Contains(t, steps[1], "end321=", "the field that the message names comes first")
	assert.Contains(t, steps[4], "and 497 more")
}

// markup contains control sequences for a terminal, GitHub's runner, Markdown and a browser.
const markup = "::error::a\n::stop-commands::b\r ##[error]c %0A \x1b[2J\x16\u202e </pre></script><img src=x id=injected> &amp; [d](e)"

func newFailureWithMarkup() report.Failure {
	line := newLine(history.Operator, "update status of", "Widget", markup, trace.Difference{Path: "status." + markup, New: history.FormatValue(markup)})
	line.ErrorMessage = markup
	failure := newFailure(markup, newLine(history.User, "create", "Widget", "a"), line)
	failure.TestName, failure.ID, failure.Hint, failure.Trace.Logs = markup, markup, markup, []string{markup}
	return failure
}

func TestMarkupIsEscaped(t *testing.T) {
	text := report.FormatText(newFailureWithMarkup())
	assert.NotContains(t, text, "##[")
	assert.NotRegexp(t, `(?m)^\s*::`, text)
	assert.Equal(t, -1, strings.IndexFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }))

	summary := filepath.Join(t.TempDir(), "summary")
	t.Setenv("GITHUB_ACTIONS", "true")
	t.Setenv("GITHUB_STEP_SUMMARY", summary)
	t.Setenv("GITHUB_WORKSPACE", "/src")
	var log strings.Builder
	github := report.GitHub{Log: &log}
	github.Error("/src/a,b.go:7", markup, text)
	require.NoError(t, github.Summarize(markup, text))

	parts := strings.SplitN(log.String(), "::", 3)
	assert.Regexp(t, `^error file=a%2Cb.go,line=7,title=[^,:\n\r]+$`, parts[1])
	assert.Equal(t, 1, strings.Count(log.String(), "\n"))
	assert.Equal(t, text, strings.NewReplacer("%0A", "\n", "%25", "%").Replace(parts[2]))

	summaryText, err := os.ReadFile(summary)
	require.NoError(t, err)
	assert.Regexp(t, `^<h3>[^<\n]+</h3>\n\n<pre>\n[^<]+</pre>\n\n$`, string(summaryText))
	assert.Contains(t, html.UnescapeString(string(summaryText)), text)
}

func TestAnnotationRequiresGitHubActionsAndWorkspacePath(t *testing.T) {
	var log strings.Builder
	t.Setenv("GITHUB_WORKSPACE", "/src")
	for _, githubActions := range []string{"", "true"} {
		t.Setenv("GITHUB_ACTIONS", githubActions)
		report.GitHub{Log: &log}.Error("/elsewhere/a.go:1", "title", "text")
	}
	assert.Equal(t, "::error title=title::text\n", log.String())
}

func TestSourcesAreRelativeToTheirModule(t *testing.T) {
	root := t.TempDir()
	for module, expected := range map[string]string{"main": "pkg/a.go:3", "cache/dependency@v1.2.0": "dependency@v1.2.0/pkg/a.go:3"} {
		require.NoError(t, os.MkdirAll(filepath.Join(root, module), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(root, module, "go.mod"), nil, 0o600))
		failure := newFailure("m")
		failure.Source = filepath.Join(root, module, "pkg/a.go:3")
		assert.Contains(t, report.FormatText(failure), "\nat "+expected+"\n")
	}
}
