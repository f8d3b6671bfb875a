package search

import (
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/harness/internal/verdict"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/sampler"
)

// FuzzInput is the data that Go's fuzzer mutates. It has two parts so that a mutation of the faults
// preserves the actions.
type FuzzInput struct{ Actions, Faults []byte }

// GenerateSeedCorpus returns count inputs that are long enough for each byte to determine one draw.
func GenerateSeedCorpus(count int) []FuzzInput {
	random := rand.NewChaCha8([32]byte{})
	inputs := make([]FuzzInput, count)
	for i := range inputs {
		inputs[i] = FuzzInput{make([]byte, 128), make([]byte, 96)}
		_, _ = random.Read(inputs[i].Actions) // ChaCha8.Read cannot fail.
		_, _ = random.Read(inputs[i].Faults)
	}
	return inputs
}

// getPadding returns the fixed bytes that are appended to every input, because rapid skips a short input.
var getPadding = sync.OnceValue(func() []byte {
	padding := make([]byte, 1<<14)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(padding) // ChaCha8.Read cannot fail.
	return sampler.EncodeFuzzInput(padding)
})

// decodeSchedule calls draw with input as the random source.
func decodeSchedule(t *testing.T, input []byte, draw func(*rapid.T) schedule.Schedule) (s schedule.Schedule) {
	t.Helper()
	defer func() {
		if t.Skipped() {
			t.Log("levelcheck: a generator rejected this input, as a Filter that rarely matches does")
		}
	}()
	rapid.MakeFuzz(func(t *rapid.T) {
		// rapid logs the drawn value, so return only a count: the schedule may contain secrets.
		rapid.Custom(func(t *rapid.T) int {
			s = draw(t)
			return len(s.Actions) + len(s.Faults)
		}).Draw(t, "actions and faults")
	})(t, slices.Concat(sampler.EncodeFuzzInput(input), getPadding()))
	return s
}

// CheckFuzzInput checks the baseline that input encodes and, if that passes, the same actions with faults.
// It calls onSchedule before each check, and returns the last schedule with its verdict.
func (r Replayer) CheckFuzzInput(t *testing.T, g *Generator, input FuzzInput, onSchedule func(schedule.Schedule)) (schedule.Schedule, verdict.Verdict, error) {
	t.Helper()
	if g.Workload == nil {
		result, err := r.runRequest(verdict.Request{Schedule: g.BuildSampleSchedule(), TakeInventory: true})
		if err != nil {
			return schedule.Schedule{}, verdict.Verdict{}, err
		}
		g.setInventory(result.Inventory)
	}
	baseline := decodeSchedule(t, input.Actions, func(t *rapid.T) schedule.Schedule { return g.drawBaseline(t, sampler.DrawIndex(t, 3)) })
	onSchedule(baseline)
	result, err := r.runRequest(verdict.Request{Schedule: baseline, TimeoutPolicy: verdict.ShortThenLongTimeouts, CollectSites: true})
	if err != nil || len(result.Violations) > 0 {
		return baseline, result, err
	}
	faulted := decodeSchedule(t, input.Faults, func(t *rapid.T) schedule.Schedule { return g.drawFaulted(t, baseline, result.Sites) })
	onSchedule(faulted)
	result, err = r.CheckSchedule(faulted)
	return faulted, result, err
}
