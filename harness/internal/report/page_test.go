package report_test

import (
	"context"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/internal/report"
	"github.com/levelcheck/levelcheck/harness/internal/trace"
)

// findExecutable looks up name in PATH. If it is missing, the test is skipped, or fails in CI.
func findExecutable(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("CI") == "" {
		t.Skipf("skipped: %v", err)
	}
	require.NoError(t, err)
	return path
}

var resultPattern = regexp.MustCompile(`<output id="result">(.*)</output>`)

// runInChromium loads page with script appended, and returns the object that script passes to reportResult.
func runInChromium(t *testing.T, page, script string) (actual map[string]any) {
	t.Helper()
	directory := t.TempDir()
	path := filepath.Join(directory, "page.html")
	page += `<output id="result"></output><script>const reportResult = (observed) => { result.textContent = JSON.stringify(observed) };` + script + `</script>`
	require.NoError(t, os.WriteFile(path, []byte(page), 0o600))

	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		// An iframe in a separate process would not use virtual time.
		"--disable-features=IsolateSandboxedIframes", "--virtual-time-budget=5000",
		"--user-data-dir=" + filepath.Join(directory, "profile"), "--window-size=1200,900", "--dump-dom", "file://" + path,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium requires this flag when it runs as root.
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	dom, err := exec.CommandContext(ctx, findExecutable(t, "chromium"), args...).Output()
	require.NoError(t, err)
	match := resultPattern.FindSubmatch(dom)
	require.NotNil(t, match)
	require.NoError(t, json.Unmarshal([]byte(html.UnescapeString(string(match[1]))), &actual), "the script did not call reportResult")
	return actual
}

// newVisualizationWithMarkup returns porcupine's page, with a script that hovers over an operation and posts
// the result to the parent page.
func newVisualizationWithMarkup(t *testing.T) string {
	model := porcupine.Model{
		Init:              func() any { return 0 },
		Step:              func(state, _, _ any) (bool, any) { return true, state },
		DescribeOperation: func(_, _ any) string { return markup },
		DescribeState:     func(any) string { return markup },
	}
	_, info := porcupine.CheckOperationsVerbose(model, []porcupine.Operation{{Call: 1, Return: 2}}, 0)
	var page strings.Builder
	require.NoError(t, porcupine.Visualize(model, info, &page))
	return page.String() + `<script>new MutationObserver((_, observer) => {
		observer.disconnect()
		for (const type of ["mouseover", "mousemove"]) document.querySelector(".target-rect").dispatchEvent(new MouseEvent(type))
		parent.postMessage({
			tooltip: document.querySelector(".tooltip").textContent.includes("img src=x"),
			injected: document.querySelector("#injected") !== null,
			measured: document.querySelector(".history-rect").getBBox().width > 100,
		}, "*")
	}).observe(document.querySelector("#canvas"), {childList: true})</script>`
}

func TestPageInChromium(t *testing.T) {
	staleWrite := newFailureWithMarkup().Trace.AllLines[1]
	staleWrite.UndeliveredSteps = []int{2}
	read := newLine(history.Operator, "get", "Widget", "a")
	read.IsNoOp = true
	failure := newFailure(markup,
		newLine(history.User, "create", "Widget", "a", trace.Difference{Path: "spec.detail", Old: "1", New: "2", IsMinor: true}),
		trace.Line{Role: history.Fault, Actor: "FAULT", Text: "stale cache", FaultEndStep: 4},
		newLine(history.Operator, "create", "Pod", "a-0"),
		newLine(history.BuiltIn, "update", "Pod", "a-0"),
		read,
		staleWrite)
	failure.TestName, failure.Hint, failure.Trace.Logs, failure.Trace.PropertyHTML = markup, markup, []string{markup}, newVisualizationWithMarkup(t)
	var page strings.Builder
	require.NoError(t, report.WriteHTML(&page, failure, []byte(markup)))

	actual := runInChromium(t, page.String(), `
		const queryAll = (selector) => [...document.querySelectorAll(selector)]
		const countVisible = (selector) => queryAll(selector).filter((e) => e.checkVisibility()).length
		const listCells = (selector) => queryAll(selector).map((cell) => cell.parentNode.sectionRowIndex + ":" + queryAll("th")[cell.cellIndex].textContent).join(" ")
		addEventListener("message", ({data, origin}) => {
			const observed = {
				lanes: listCells(".step > td:has(details)"), faultActive: listCells("td.fault-active"), stale: listCells("td.stale"), failing: listCells(".failing > td:has(details)"),
				colors: new Set(["td.fault-active", "td.stale", "td.elapsed"].map((s) => getComputedStyle(queryAll(s)[0]).backgroundColor)).size,
				injected: queryAll("#injected").length, title: queryAll("h1")[0].textContent.includes("<img src=x"),
				fetched: performance.getEntriesByType("resource").length, overflows: document.documentElement.scrollWidth > innerWidth,
				frame: data, origin, rows: [], fields: [countVisible(".fields")],
			}
			queryAll(".step summary")[0].click()
			observed.fields.push(countVisible(".fields"), queryAll(".fields")[0].innerText.trim())
			for (const view of queryAll("nav input")) {
				view.click()
				observed.rows.push(countVisible(".step"))
			}
			reportResult(observed)
		})`)

	assert.Equal(t, map[string]any{
		"lanes":       "0:user 1:FAULT 2:operator 3:cluster 4:operator 5:operator",
		"faultActive": "1:FAULT 2:FAULT 3:FAULT",
		"stale":       "2:operator 3:operator 4:operator 5:operator",
		"failing":     "5:operator",
		"colors":      3.0, "injected": 0.0, "title": true, "fetched": 0.0, "overflows": false,
		"frame": map[string]any{"tooltip": true, "injected": false, "measured": true}, "origin": "null",
		"rows":   []any{4.0, 5.0, 6.0},
		"fields": []any{0.0, 1.0, "spec.detail\t1\t2"},
	}, actual)
}

func TestPageWithoutTrace(t *testing.T) {
	failure := newFailure("the run timed out")
	failure.Trace = nil
	var page strings.Builder
	require.NoError(t, report.WriteHTML(&page, failure, nil))
	assert.Contains(t, page.String(), "the run timed out")
	assert.NotContains(t, page.String(), "<table")
}

// BenchmarkPage selects the lines of a long run with a permanently stale cache, and writes its report.
func BenchmarkPage(b *testing.B) {
	for _, steps := range []int{100, 1000, 10_000} {
		b.Run(fmt.Sprint(steps, "-steps"), func(b *testing.B) {
			lines := []trace.Line{newLine(history.User, "create", "Widget", "a")}
			for i := 1; i < steps; i++ {
				verb := []string{"create", "update", "patch", "delete"}[i*i%7%4]
				line := newLine(history.Operator, verb, "Pod", fmt.Sprint("a-", i%31), trace.Difference{Path: "spec.size", New: fmt.Sprint(i)})
				line.UndeliveredSteps = []int{1}
				lines = append(lines, line)
			}
			for b.Loop() {
				require.NoError(b, report.WriteHTML(io.Discard, newFailure("too many", lines...), nil))
			}
		})
	}
}
