package report

import (
	"cmp"
	_ "embed"
	"html/template"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/internal/trace"
)

var (
	//go:embed page.html
	pageSource   string
	pageTemplate = template.Must(template.New("page").Funcs(template.FuncMap{"escapeLine": escapeLine}).Parse(pageSource))
)

// page is the data of pageTemplate.
type page struct {
	Failure
	Location     string
	Notes        []note
	Lanes        []lane
	Rows         []row
	Logs         []string
	PropertyHTML string
	// SavedFile is the YAML of the saved counterexample.
	SavedFile string
	// SelectedCount and ChangeCount are the row counts of the two filtered views.
	SelectedCount, ChangeCount int
}

// lane is an actor's column. IsUnused is true if no selected step is in it.
type lane struct {
	Name     string
	IsUnused bool
}

// row is one step.
type row struct {
	trace.Line
	// Number is the step's number in the text trace, or 0 if it is not selected.
	Number int
	// OmittedCount is the number of steps directly before this one that the trace omits.
	OmittedCount                         int
	Elapsed, Headline, DifferenceSummary string
	Annotation, Location, ShortSource    string
	IsFailingStep                        bool
	Cells                                []cell
}

// cell is the intersection of a row and a lane.
type cell struct {
	// HasStep is true in the lane of the row's actor.
	HasStep bool
	// IsStale is true from a change that the lane's actor had not observed until the actor's write. IsFaultActive
	// is true for the duration of a fault.
	IsStale, IsFaultActive bool
}

// WriteHTML writes a self-contained report of failure. savedFile is the YAML of its counterexample.
func WriteHTML(w io.Writer, failure Failure, savedFile []byte) error {
	data := page{Failure: failure, Location: makeModuleRelative(failure.Source), Notes: listNotes(failure), SavedFile: string(savedFile)}
	if t := failure.Trace; t != nil {
		laneNames := listLaneNames(t.AllLines)
		for _, name := range laneNames {
			data.Lanes = append(data.Lanes, lane{name, !slices.ContainsFunc(t.Lines, func(s trace.SelectedLine) bool { return getLaneName(s.Line) == name })})
		}
		data.Rows, data.Logs, data.PropertyHTML = buildRows(t, laneNames, failure.Message), t.Logs, porcupinePatcher.Replace(t.PropertyHTML)
	}
	for _, r := range data.Rows {
		if data.SelectedCount += min(r.Number, 1); r.Number > 0 || !r.IsNoOp {
			data.ChangeCount++
		}
	}
	return pageTemplate.Execute(w, data)
}

// porcupinePatcher adapts porcupine's visualization to an iframe.
var porcupinePatcher = strings.NewReplacer(
	// porcupine inserts the strings of its data, where "<" and "&" are JSON-escaped, into tooltips as HTML. A
	// zero-width space after each character prevents a tag or an entity.
	`\u003c`, `\u003c\u200b`, `\u0026`, `\u0026\u200b`,
	// porcupine sizes each bar by its text, which it cannot measure until the iframe has a layout.
	"  render(data)\n", `
for (const operation of data.Partitions.flatMap((partition) => partition.History)) {
  const fields = operation.Description.split(", ")
  const label = (fields.find((field) => field.includes("].status")) ?? fields[0]).replace(/^status\./, "").slice(0, 40)
  if (label != operation.Description) [operation.Metadata, operation.Description] = [operation.Description, label + "..."]
}
const draw = () => document.documentElement.offsetWidth > 0 ? render(data) : setTimeout(draw, 20)
addEventListener("load", draw)
`)

// laneOrder sorts the lanes so that causes are left of their effects.
var laneOrder = []history.Role{history.User, history.ThirdParty, history.Fault, history.Operator, history.BuiltIn, history.Harness}

// getLaneName returns the name of line's lane. The built-in controllers share one, because there are many.
func getLaneName(line trace.Line) string {
	if line.Role == history.BuiltIn {
		return string(line.Role)
	}
	return line.Actor
}

func listLaneNames(lines []trace.Line) (laneNames []string) {
	lines = slices.Clone(lines)
	slices.SortStableFunc(lines, func(a, b trace.Line) int {
		return cmp.Compare(slices.Index(laneOrder, a.Role), slices.Index(laneOrder, b.Role))
	})
	for _, line := range lines {
		if !slices.Contains(laneNames, getLaneName(line)) {
			laneNames = append(laneNames, getLaneName(line))
		}
	}
	return laneNames
}

func buildRows(t *trace.Trace, laneNames []string, message string) []row {
	rows := make([]row, len(t.AllLines))
	var startTime time.Duration
	if len(t.Lines) > 0 {
		startTime = t.Lines[0].Time
	}
	for i, line := range t.AllLines {
		r := row{Line: line, IsFailingStep: t.FailingStepIndex > 0 && line.Step == t.FailingStepIndex, Cells: make([]cell, len(laneNames))}
		r.Elapsed, r.Headline, r.DifferenceSummary = (line.Time - startTime).Round(time.Millisecond).String(), formatHeadline(line), strings.Join(summarizeDifferences(line, message), ", ")
		r.Location, r.ShortSource = makeModuleRelative(line.Source), trace.ShortenSource(line.Source)
		if n := slices.IndexFunc(t.Lines, func(s trace.SelectedLine) bool { return s.Step == line.Step }); n >= 0 {
			r.Number, r.Annotation = n+1, strings.TrimSpace(t.Lines[n].StalenessNote+" "+describeRepeats(t.Lines, n))
		}
		if i > 0 {
			r.OmittedCount = line.Step - t.AllLines[i-1].Step - 1
		}
		r.Cells[slices.Index(laneNames, getLaneName(line))].HasStep = true
		rows[i] = r
	}
	for i, line := range t.AllLines {
		lane := slices.Index(laneNames, getLaneName(line))
		for j := i; j < len(rows) && rows[j].Step < line.FaultEndStep; j++ {
			rows[j].Cells[lane].IsFaultActive = true
		}
		if unobservedSteps := line.ListUnobservedSteps(); len(unobservedSteps) > 0 && !line.IsNoOp {
			for j, firstStep := i, slices.Min(unobservedSteps); j >= 0 && rows[j].Step >= firstStep; j-- {
				rows[j].Cells[lane].IsStale = true
			}
		}
	}
	return rows
}
