package report

import (
	_ "embed"
	"fmt"
	"html"
	"html/template"
	"io"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/levelcheck/levelcheck/harness/internal/coverage"
	"github.com/levelcheck/levelcheck/internal/plural"
)

// itemList is a titled list of what a search did not reach.
type itemList struct {
	Title string
	Items []string
}

// ratio is the part of something that a search reached.
type ratio struct {
	ReachedCount, TotalCount int
	Label                    string
}

func listRatios(r coverage.Report) []ratio {
	return []ratio{
		{len(r.ListFieldPaths(coverage.Edited)), len(r.ListFieldPaths(coverage.Edited, coverage.Unedited, coverage.Unswept)), "fields edited"},
		{len(r.ListChildKinds(true)), len(r.Children), "child kinds drifted"},
		{len(r.Conditions) - len(listConstantConditions(r)), len(r.Conditions), "conditions varied"},
		{len(r.ListSiteNames(true)), len(r.Sites), "request sites faulted"},
	}
}

func listConstantConditions(r coverage.Report) (descriptions []string) {
	for _, condition := range r.Conditions {
		if statuses := slices.Collect(maps.Keys(condition.StatusCounts)); len(statuses) == 1 {
			descriptions = append(descriptions, condition.Name+"="+statuses[0])
		}
	}
	return descriptions
}

// listGaps returns the lists that are not empty.
func listGaps(r coverage.Report) []itemList {
	var unusedGrants []string
	for _, grant := range r.UnusedGrants {
		unusedGrants = append(unusedGrants, fmt.Sprintf("%s (%s)", grant.Resource, strings.Join(grant.Verbs, " ")))
	}
	return slices.DeleteFunc([]itemList{
		{"never ready", r.UnreadyObjects},
		{"calls without a handler", r.MissingHandlers},
		{"fields never edited", r.ListFieldPaths(coverage.Unedited, coverage.Unswept)},
		{"unset fields that no action can edit", r.ListFieldPaths(coverage.Unset)},
		{"children never drifted", r.ListChildKinds(false)},
		{"conditions with only one status", listConstantConditions(r)},
		{"request sites without a fault", r.ListSiteNames(false)},
		{"unused RBAC verbs", unusedGrants},
		{"kinds without a sample", r.UnsampledKinds},
	}, func(list itemList) bool { return len(list.Items) == 0 })
}

// These limit the items of one list in the text and in the step summary, and the length of an item.
const maxTextItems, maxStepSummaryItems, maxItemLength = 3, 200, 100

// truncateItems returns up to maxCount escaped items, and then the number of the others.
func truncateItems(items []string, maxCount int) (truncated []string) {
	for _, item := range items[:min(len(items), maxCount)] {
		truncated = append(truncated, truncateMiddle(item, maxItemLength))
	}
	if len(items) > maxCount {
		truncated = append(truncated, fmt.Sprintf("and %d more", len(items)-maxCount))
	}
	return truncated
}

// DescribeSweep returns, for example, "40 more schedules", or "" if there was no sweep.
func (s Search) DescribeSweep() string {
	if s.SweepCount == 0 && len(s.UnsweptFields) == 0 {
		return ""
	}
	description := plural.FormatCount(s.SweepCount, "more schedule")
	if len(s.UnsweptFields) > 0 {
		description += fmt.Sprintf("; its budget left out %d of %s, so increase LEVELCHECK_RUNS to reach them", len(s.UnsweptFields), plural.FormatCount(len(s.EditableFields), "editable field"))
	}
	return description
}

// listCoverageLines returns the summary's lines about coverage.
func listCoverageLines(s Search) (lines []string) {
	var ratios []string
	for _, r := range listRatios(s.CoverageReport) {
		if r.TotalCount > 0 {
			ratios = append(ratios, fmt.Sprintf("%d of %d %s", r.ReachedCount, r.TotalCount, r.Label))
		}
	}
	if len(ratios) == 0 {
		ratios = []string{"nothing was reached"}
	}
	lines = append(lines, "  coverage: "+strings.Join(ratios, ", "))
	for _, list := range listGaps(s.CoverageReport) {
		lines = append(lines, "    "+list.Title+": "+strings.Join(truncateItems(list.Items, maxTextItems), ", "))
	}
	if suggestions := s.CoverageReport.Suggestions; len(suggestions) > 0 {
		lines = append(lines, "    to reach more: "+strings.Join(truncateItems(suggestions, maxTextItems), "; "))
	}
	if s.CoveragePage != "" {
		lines = append(lines, "    report: "+s.CoveragePage)
	}
	return lines
}

// formatCoverageDetails returns HTML for a step summary, with the lists that the text truncates. The items are
// in pre elements, which disable Markdown.
func formatCoverageDetails(r coverage.Report) string {
	var builder strings.Builder
	for _, list := range append(listGaps(r), itemList{"to reach more", r.Suggestions}) {
		if len(list.Items) > maxTextItems {
			items := html.EscapeString(strings.Join(truncateItems(list.Items, maxStepSummaryItems), "\n"))
			fmt.Fprintf(&builder, "<details><summary>%s (%d)</summary>\n\n<pre>\n%s\n</pre>\n\n</details>\n\n", list.Title, len(list.Items), items)
		}
	}
	return builder.String()
}

var (
	//go:embed coverage.html
	coverageSource   string
	coverageTemplate = template.Must(template.Must(pageTemplate.Clone()).New("coverage").Parse(coverageSource))
)

// coveragePage is the data of coverageTemplate.
type coveragePage struct {
	Search
	TestName, Headline string
	Ratios             []ratio
	Gaps, FieldLists   []itemList
	// Statuses and Faults are the columns of the tables of conditions and of sites.
	Statuses, Faults []string
}

// WriteCoverageHTML writes a self-contained page about the coverage of s.
func WriteCoverageHTML(w io.Writer, testName string, s Search) error {
	r := s.CoverageReport
	statuses, faults := sets.New[string](), sets.New[string]()
	for _, condition := range r.Conditions {
		statuses = statuses.Union(sets.KeySet(condition.StatusCounts))
	}
	for _, site := range r.Sites {
		faults = faults.Union(sets.KeySet(site.FaultCounts))
	}
	return coverageTemplate.Execute(w, coveragePage{
		Search: s, TestName: testName, Headline: formatOutcome(s), Ratios: listRatios(r), Gaps: listGaps(r),
		Statuses: append([]string{"True", "False"}, sets.List(statuses.Delete("True", "False"))...), Faults: sets.List(faults),
		FieldLists: []itemList{
			{"edited", r.ListFieldPaths(coverage.Edited)},
			{"never edited, and left out by the sweep's budget", r.ListFieldPaths(coverage.Unswept)},
			{"set by a sample, but not editable", r.ListFieldPaths(coverage.Constant)},
		},
	})
}
