package controllers

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/corpus"
	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/harness/workload"
	"github.com/levelcheck/levelcheck/properties"
)

var seeds = flag.Int("seeds", 1, "the number of seeds with which TestScoreboard looks for each bug")

// score is how one bug fared.
type score struct {
	corpus.Bug
	// after holds, for each seed that found it, the number of schedules that it took.
	after []int
	// reported counts those seeds by property.
	reported map[string]int
	// shrunk is the first seed's finding.
	shrunk           harness.Finding
	generated, fired int
}

func TestScoreboard(t *testing.T) {
	var scores []score
	for _, bug := range corpus.ListBugs() {
		t.Run(bug.Name, func(t *testing.T) {
			// Only the full scoreboard prints sizes. TestCounterexamplesAreMinimal checks shrinking in every run.
			s := measure(t, bug, *seeds > 1)
			scores = append(scores, s)
			assert.GreaterOrEqual(t, len(s.after), *seeds-*seeds/20, "seeds that find it")
			assert.Subset(t, bug.Properties, slices.Collect(maps.Keys(s.reported)), "properties that report it")
		})
	}
	var medians, faultMedians []int
	generated, fired := 0, 0
	for _, s := range scores {
		if generated, fired = generated+s.generated, fired+s.fired; s.Row <= corpus.ReportedBugCount && len(s.after) > 0 {
			medians = append(medians, median(s.after))
		}
		if *seeds > 1 && len(s.shrunk.Schedule.Faults) > 0 {
			faultMedians = append(faultMedians, median(s.after))
		}
	}
	printScores(t, scores)
	fmt.Printf("\nmedian schedules to find a reported bug: %d\nfaults that fired: %d of %d (%d%%)\n", median(medians), fired, generated, 100*fired/max(generated, 1))
	if len(faultMedians) > 0 {
		fmt.Printf("median schedules to find one of the %d bugs that need a fault: %d\n", len(faultMedians), median(faultMedians))
	}
	if len(scores) == len(corpus.ListBugs()) {
		assert.LessOrEqual(t, median(faultMedians), 20, "median schedules to find a bug that needs a fault")
		assert.LessOrEqual(t, median(medians), 20, "median schedules to find")
		assert.GreaterOrEqual(t, 10*fired, 9*generated, "nine faults in ten must fire")
	}
}

// TestOrphaningDeleteDoesNotHideEarlierDuplicates checks that the waiver for an orphaning delete covers only the
// steps after it. The delete is concurrent, so the run is never quiescent between the duplicate and the delete.
func TestOrphaningDeleteDoesNotHideEarlierDuplicates(t *testing.T) {
	cfg := corpus.GetBug("counts_from_cache").Buggy
	w := &v1.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "a"}, Spec: v1.WidgetSpec{Replicas: 1, Color: "red"}}
	user := workload.For(cfg.Scheme)
	create, orphan := user.Create(w), user.Delete(w, metav1.DeletePropagationOrphan)
	// The delete follows three writes: a create, a status update and the duplicate create.
	create.ID, orphan.ID, orphan.AfterWriteCount = 1, 2, new(3)
	staleCache := schedule.Fault{
		Kind: faults.StaleCache.Name, At: schedule.Trigger{Action: create.ID}, Of: "ConfigMap", For: schedule.NewFaultDuration(2, 0),
	}

	finding := harness.New(t, cfg).Replay(schedule.Schedule{Actions: []schedule.Action{create, orphan}, Faults: []schedule.Fault{staleCache}})

	require.NotNil(t, finding)
	assert.Equal(t, properties.NoExcess.Name, finding.Property, finding.String())
	assert.Empty(t, finding.SkippedActionIDs)
}

func measure(t *testing.T, bug corpus.Bug, shrink bool) score {
	h := harness.New(t, bug.Buggy)
	s := score{Bug: bug, reported: map[string]int{}}
	for seed := range *seeds {
		result := h.Search(harness.Search{Seed: uint64(seed + 1), Shrink: shrink && len(s.after) == 0})
		for kind, n := range result.GeneratedFaults {
			s.generated, s.fired = s.generated+n, s.fired+result.FiredFaults[kind]
		}
		if len(result.Findings) == 0 {
			continue
		}
		f := result.Findings[0]
		if len(s.after) == 0 {
			s.shrunk = f
		}
		s.after = append(s.after, f.SchedulesUntilFailure)
		s.reported[f.Property]++
	}
	return s
}

func printScores(t *testing.T, scores []score) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	text := "row\tbug\tproperty\tseeds\tmedian\tworst\tactions\tfaults\tneeds\n"
	for _, s := range scores {
		names := slices.Sorted(maps.Keys(s.reported))
		slices.SortStableFunc(names, func(a, b string) int { return s.reported[b] - s.reported[a] })
		text += fmt.Sprintf("%d\t%s\t%s\t%d/%d\t%d\t%d\t%d\t%d\t%s\n", s.Row, s.Name, strings.Join(names, ", "), len(s.after), *seeds,
			median(s.after), slices.Max(append(s.after, 0)), len(s.shrunk.Schedule.Actions), len(s.shrunk.Schedule.Faults), s.RequiredSetting)
	}
	_, err := table.Write([]byte(text))
	assert.NoError(t, err)
	assert.NoError(t, table.Flush())
}

// median returns the middle value, the higher of two, or 0 of none.
func median(values []int) int {
	if len(values) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(values))[len(values)/2]
}
