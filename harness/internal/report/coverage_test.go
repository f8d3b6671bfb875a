package report_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/levelcheck/levelcheck/harness/internal/coverage"
	"github.com/levelcheck/levelcheck/harness/internal/report"
	"github.com/levelcheck/levelcheck/harness/internal/verdict"
)

// newCoveredSearch returns a search with text in every kind of user data, and with unsetCount unset fields.
func newCoveredSearch(text string, unsetCount int) report.Search {
	r := coverage.Report{
		Fields:         []coverage.Field{{Path: "Widget.spec.size", State: coverage.Edited}, {Path: "Widget.spec." + text, State: coverage.Unswept}},
		Children:       []coverage.Child{{Kind: "Job", CreateCount: 2}, {Kind: "Service", CreateCount: 3, DeleteCount: 1}},
		Conditions:     []coverage.Condition{{Name: "Widget " + text, StatusCounts: map[string]int{text: 4}}, {Name: "Widget Ready", StatusCounts: map[string]int{"True": 5, "False": 6}}},
		Sites:          []coverage.Site{{Name: "create Service", FaultCounts: map[string]int{"restart": 7}}, {Name: "delete Job"}},
		UnreadyObjects: []string{"Widget " + text}, UnusedGrants: []coverage.Grant{{Resource: "pods", Verbs: []string{"get", "list"}}},
		UnsampledKinds: []string{"Gadget"}, Suggestions: []string{"add a sample of kind Gadget", "set " + text},
	}
	for i := range unsetCount {
		r.Fields = append(r.Fields, coverage.Field{Path: fmt.Sprint("Widget.spec.", text, i), State: coverage.Unset})
	}
	summary := verdict.Summary{ScheduleCount: 3, SweepCount: 2, EditableFields: make([]string, 2), UnsweptFields: make([]string, 1)}
	return report.Search{Summary: summary, Seed: 1, Properties: []string{"p"}, CoverageReport: r, CoveragePage: "coverage.html"}
}

func TestSummaryListsCoverageGaps(t *testing.T) {
	assert.Equal(t, `levelcheck: 3 schedules passed in 0s (0 with faults, seed 1)
  sweep: 2 more schedules; its budget left out 1 of 2 editable fields, so increase LEVELCHECK_RUNS to reach them
  faults fired: none
  properties: p
  coverage: 1 of 2 fields edited, 1 of 2 child kinds drifted, 1 of 2 conditions varied, 1 of 2 request sites faulted
    never ready: Widget x
    fields never edited: Widget.spec.x
    unset fields that no action can edit: Widget.spec.x0, Widget.spec.x1, Widget.spec.x2, and 497 more
    children never drifted: Job
    conditions with only one status: Widget x=x
    request sites without a fault: delete Job
    unused RBAC verbs: pods (get list)
    kinds without a sample: Gadget
    to reach more: add a sample of kind Gadget; set x
    report: coverage.html
`, report.FormatSummary(newCoveredSearch("x", 500)))
}

func TestCoverageIsEscapedInTextAndStepSummary(t *testing.T) {
	search := newCoveredSearch(markup, 500)
	text := report.FormatSummary(search)
	assert.Equal(t, 15, strings.Count(text, "\n"))
	assert.NotRegexp(t, `(?m)^\s*::|##\[|[\x1b\r\x{202e}]`, text)

	path := filepath.Join(t.TempDir(), "summary.md")
	t.Setenv("GITHUB_ACTIONS", "true")
	t.Setenv("GITHUB_STEP_SUMMARY", path)
	require.NoError(t, report.GitHub{}.SummarizeSearch("title", text, search.CoverageReport))
	written, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Contains(t, string(written), "<summary>unset fields that no action can edit (500)</summary>")
	assert.Contains(t, string(written), "\nand 300 more\n")
	assert.Equal(t, 2, strings.Count(string(written), "</pre>"))
	assert.NotContains(t, string(written), "<img")
}

func TestCoveragePageInChromium(t *testing.T) {
	search := newCoveredSearch(markup+strings.Repeat("long", 60), 2000)
	search.WaiverCounts = map[string]int{"readoption": 8}
	var page strings.Builder
	require.NoError(t, report.WriteCoverageHTML(&page, markup, search))

	actual := runInChromium(t, page.String(), `
		const queryAll = (selector) => [...document.querySelectorAll(selector)]
		const listTexts = (selector) => queryAll(selector).map((e) => e.innerText.trim().replace(/\s+/g, " ")).join("|")
		const countVisible = () => queryAll("#gaps li").filter((e) => e.checkVisibility()).length
		const observed = {
			ratios: listTexts("#ratios b"), children: listTexts("#children tbody tr"), sites: listTexts("#sites tr"), waivers: listTexts("#waivers tbody tr"),
			ready: listTexts("#conditions tbody tr:not(.gap)"), gapRows: queryAll("tr.gap").length, items: [countVisible()],
			colors: new Set(queryAll("#sites tbody tr").map((row) => getComputedStyle(row).backgroundColor)).size,
			injected: queryAll("#injected").length, text: listTexts("#suggestions").includes("<img src=x"), fetched: performance.getEntriesByType("resource").length,
		}
		queryAll("#gaps details:not([open]) summary")[0].click()
		observed.items.push(countVisible())
		observed.overflows = document.documentElement.scrollWidth > innerWidth
		reportResult(observed)`)

	assert.Equal(t, map[string]any{
		"ratios": "1 of 2|1 of 2|1 of 2|1 of 2", "children": "Job 2 – –|Service 3 – 1", "sites": "request restart|create Service 7|delete Job –", "waivers": "readoption 8",
		"ready": "Widget Ready 5 6 –", "gapRows": 3.0, "items": []any{7.0, 2007.0}, "colors": 2.0, "injected": 0.0, "text": true, "fetched": 0.0, "overflows": false,
	}, actual)
}
