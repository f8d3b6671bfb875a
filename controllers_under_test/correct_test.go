package controllers

import (
	"flag"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/levelcheck/levelcheck/controllers_under_test/corpus"
	"github.com/levelcheck/levelcheck/harness"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
)

var (
	schedules     = flag.Int("schedules", 20, "the number of schedules that TestCorrect gives each controller")
	includesFixed = flag.Bool("fixed", true, "whether TestCorrect includes the fixed variant of each mutant")
	seed          = flag.Uint64("seed", 1, "the seed of TestCorrect")
)

func TestCorrect(t *testing.T) {
	controllers, advisedCount := corpus.ListCorrectControllers(), 0
	if !*includesFixed {
		controllers = controllers[:len(controllers)-len(corpus.ListBugs())]
	}
	for _, c := range controllers {
		t.Run(c.Name, func(t *testing.T) {
			result := harness.New(t, c.Config).Search(harness.Search{Seed: *seed, Runs: *schedules, Shrink: true})
			mustPass(t, result, *schedules)
			advisedCount += min(len(result.Advisories), 1)
			for _, advisory := range result.Advisories {
				t.Logf("advisory: %s: %s", advisory.Property, advisory.Message)
			}
		})
	}
	assert.LessOrEqual(t, 10*advisedCount, len(controllers), "expected an advisory for at most one correct controller in ten")
}

func mustPass(t *testing.T, result harness.Result, schedules int) {
	t.Helper()
	for _, f := range result.Findings {
		t.Fatalf("after %d schedules, %s\n%s", f.SchedulesUntilFailure, f, jsonvalue.Marshal(f.Schedule))
	}
	assert.Equal(t, schedules, result.ScheduleCount)
	assert.True(t, result.OperatorWrote, "the controller never wrote")
}
