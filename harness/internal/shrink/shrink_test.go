package shrink_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness/internal/shrink"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/rapidtest"
)

type fields = map[string]any

var scheduleGenerator = rapid.Custom(func(t *rapid.T) (s schedule.Schedule) {
	for i := range rapid.IntRange(1, 8).Draw(t, "actions") {
		s.Actions = append(s.Actions, schedule.Action{
			ID:              2 * (i + 1),
			Do:              rapid.SampledFrom([]schedule.Verb{schedule.Create, schedule.Edit, schedule.Delete}).Draw(t, "verb"),
			Target:          schedule.Target{Name: rapid.SampledFrom([]string{"a", "a-2", "b"}).Draw(t, "name")},
			Body:            fields{"spec": fields{"replicas": rapid.Int64Range(0, 9).Draw(t, "replicas")}},
			AfterWriteCount: rapid.Ptr(rapid.IntRange(0, 3), true).Draw(t, "rush"),
		})
	}
	for range rapid.IntRange(0, 5).Draw(t, "faults") {
		s.Faults = append(s.Faults, schedule.Fault{
			Kind: rapid.SampledFrom(faults.Default()).Draw(t, "kind").Name,
			At:   schedule.Trigger{Action: rapid.SampledFrom(s.Actions).Draw(t, "at").ID},
			For:  schedule.NewFaultDuration(rapid.IntRange(0, 2).Draw(t, "duration"), time.Minute),
		})
	}
	return s
})

func newShrinker(reproducesFailure func(schedule.Schedule) bool) shrink.Shrinker {
	return shrink.Shrinker{
		Faults:            faults.Default(),
		ReproducesFailure: func(s schedule.Schedule, _ bool) bool { return reproducesFailure(s) },
		IsExpired:         func() bool { return false },
	}
}

func TestShrinkReturnsMinimalFailure(t *testing.T) {
	rapidtest.Check(t, func(t *rapid.T) {
		original := scheduleGenerator.Draw(t, "schedule")
		verb, minFaultCount := rapid.SampledFrom(original.Actions).Draw(t, "required verb").Do, rapid.IntRange(0, len(original.Faults)).Draw(t, "required fault count")
		reproducesFailure := func(s schedule.Schedule) bool {
			return len(s.Faults) >= minFaultCount && slices.ContainsFunc(s.Actions, func(a schedule.Action) bool { return a.Do == verb })
		}
		before := slices.Clone(original.Actions)

		shrunk, isMinimal := newShrinker(reproducesFailure).Shrink(original)

		assert.True(t, isMinimal)
		assert.True(t, reproducesFailure(shrunk))
		assert.Equal(t, before, original.Actions, "Shrink modified its argument")
		for candidate := range shrink.ListRemovals(shrunk) {
			assert.False(t, reproducesFailure(candidate))
		}
		require.Len(t, shrunk.Actions, 1)
		assert.Equal(t, 1, shrunk.Actions[0].ID)
		assert.NotEqual(t, "a-2", shrunk.Actions[0].Target.Name)
		for _, f := range shrunk.Faults {
			assert.Equal(t, schedule.Trigger{Action: 1}, f.At)
			assert.Zero(t, f.For)
		}
	})
}

func TestShrinkReturnsFailingScheduleAfterDeadline(t *testing.T) {
	rapidtest.Check(t, func(t *rapid.T) {
		reproducesFailure := func(s schedule.Schedule) bool { return len(s.Actions) > 0 }
		shrinker, remainingCount := newShrinker(reproducesFailure), rapid.IntRange(0, 1).Draw(t, "candidate count")
		shrinker.IsExpired = func() bool { remainingCount--; return remainingCount < 0 }
		shrunk, isMinimal := shrinker.Shrink(scheduleGenerator.Draw(t, "schedule"))
		assert.False(t, isMinimal)
		assert.True(t, reproducesFailure(shrunk))
	})
}

func TestShrinkPrefersSimplerFault(t *testing.T) {
	s := schedule.Schedule{Faults: []schedule.Fault{{Kind: faults.DroppedWatch.Name, Mode: "relist", Of: "Pod"}}}
	shrinker := newShrinker(func(s schedule.Schedule) bool { return len(s.Faults) > 0 })
	shrunk, _ := shrinker.Shrink(s)
	assert.Equal(t, []schedule.Fault{{Kind: faults.StaleCache.Name, Of: "Pod"}}, shrunk.Faults)

	shrinker.Faults = []faults.Kind{faults.DroppedWatch}
	shrunk, _ = shrinker.Shrink(s)
	assert.Equal(t, []schedule.Fault{{Kind: faults.DroppedWatch.Name, Mode: "resume", Of: "Pod"}}, shrunk.Faults, "Faults does not contain the simpler kind")
}

func TestShrinkSimplifiesValuesAndKeepsNames(t *testing.T) {
	newGroup := func(name string, size int64) any { return fields{"name": name, "size": size, "paused": true} }
	s := schedule.Schedule{Actions: []schedule.Action{{ID: 1, Body: fields{"groups": []any{newGroup("p", 2), newGroup("q", 9)}}}}}
	shrunk, _ := newShrinker(func(s schedule.Schedule) bool {
		if len(s.Actions) == 0 {
			return false
		}
		groups, _ := s.Actions[0].Body["groups"].([]any)
		return slices.ContainsFunc(groups, func(g any) bool { size, _ := g.(fields)["size"].(int64); return size >= 3 })
	}).Shrink(s)
	assert.Equal(t, fields{"groups": []any{fields{"name": "q", "size": int64(3)}}}, shrunk.Actions[0].Body)
}
