package status_test

import (
	"testing"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/internal/rapidtest"
	"github.com/levelcheck/levelcheck/models/status"
)

var fieldsGenerator = rapid.Custom(func(t *rapid.T) history.Fields {
	return rapid.MapOfN(rapid.SampledFrom([]string{"p", "q", "r"}), rapid.Int64Range(0, 2).AsAny(), 0, 3).Draw(t, "fields")
})

func TestSequentialWritesAreLinearizable(t *testing.T) {
	rapidtest.Check(t, func(t *rapid.T) {
		versions := rapid.SliceOfN(fieldsGenerator, 1, 6).Draw(t, "versions")
		var operations []porcupine.Operation
		for i, next := range versions[1:] {
			callTime := rapid.Int64Range(0, int64(2*i)).Draw(t, "began")
			operations = append(operations, porcupine.Operation{Input: status.Intent(versions[i].Diff(next)), Output: next, Call: callTime, Return: int64(2*i + 1)})
		}
		assert.True(t, porcupine.CheckOperations(status.NewModel(versions[0]), operations))
	})
}

func TestLostUpdateIsNotLinearizable(t *testing.T) {
	rapidtest.Check(t, func(t *rapid.T) {
		initial := fieldsGenerator.Draw(t, "initial")
		one, other := status.Intent{{Path: "one", New: true}}, status.Intent{{Path: "other", New: true}}
		isLinearizable := func(last history.Fields) bool {
			return porcupine.CheckOperations(status.NewModel(initial), []porcupine.Operation{
				{Input: one, Output: one.Apply(initial), Call: 0, Return: 2},
				{Input: other, Output: last, Call: 1, Return: 3},
			})
		}
		assert.True(t, isLinearizable(other.Apply(one.Apply(initial))))
		assert.False(t, isLinearizable(other.Apply(initial)))
	})
}
