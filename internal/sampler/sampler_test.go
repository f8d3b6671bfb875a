package sampler

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestDistribution(t *testing.T) {
	const drawCount = 60000
	for name, testCase := range map[string]struct {
		weights []int
		draw    func(*rapid.T) int
	}{
		"index":                    {slices.Repeat([]int{1}, 7), func(t *rapid.T) int { return DrawIndex(t, 7) }},
		"index larger than a byte": {slices.Repeat([]int{1}, 300), func(t *rapid.T) int { return DrawIndex(t, 300) }},
		"weighted":                 {[]int{0, 700, 0, 1, 299, 0}, func(t *rapid.T) int { return DrawWeighted(t, 0, 700, 0, 1, 299, 0) }},
		"element":                  {[]int{2, 0, 1}, func(t *rapid.T) int { return DrawElement(t, 0, 2, 0) }},
		"Bernoulli": {[]int{85, 15}, func(t *rapid.T) int {
			if DrawBernoulli(t, 15) {
				return 1
			}
			return 0
		}},
	} {
		t.Run(name, func(t *testing.T) {
			counts := rapid.Custom(func(t *rapid.T) []int {
				counts := make([]int, len(testCase.weights))
				for range drawCount {
					counts[testCase.draw(t)]++
				}
				return counts
			}).Example(1)
			totalWeight := 0
			for _, weight := range testCase.weights {
				totalWeight += weight
			}
			for index, weight := range testCase.weights {
				probability := float64(weight) / float64(totalWeight)
				standardDeviation := math.Sqrt(drawCount * probability * (1 - probability))
				assert.InDelta(t, drawCount*probability, counts[index], 4.5*standardDeviation, "index %d", index)
			}
		})
	}
}

// decodeInput runs draw on input, and fails the test if draw reads past the end of input.
func decodeInput(t *testing.T, input []byte, draw func(*rapid.T)) {
	t.Helper()
	completed := false
	t.Run("decode", func(t *testing.T) {
		rapid.MakeFuzz(func(t *rapid.T) {
			draw(t)
			completed = true
		})(t, EncodeFuzzInput(input))
	})
	require.True(t, completed, "draw read more than %d bytes", len(input))
}

func TestEachInputByteDecidesOneChoice(t *testing.T) {
	var input, actual []byte
	for value := range 256 {
		input = append(input, byte(value))
	}
	decodeInput(t, input, func(t *rapid.T) {
		for range input {
			actual = append(actual, byte(DrawIndex(t, 256)))
		}
	})
	assert.Equal(t, input, actual)
}

func TestByteOnBoundaryReadsAnotherByte(t *testing.T) {
	var actual []int
	// 1/3 lies between 85/256 and 86/256.
	decodeInput(t, []byte{84, 85, 0, 85, 255, 255}, func(t *rapid.T) {
		for range 4 {
			actual = append(actual, DrawIndex(t, 3))
		}
	})
	assert.Equal(t, []int{0, 0, 1, 2}, actual)
}

func TestChoiceWithoutAlternativesReadsNothing(t *testing.T) {
	decodeInput(t, nil, func(t *rapid.T) {
		assert.Equal(t, -1, DrawIndex(t, 0))
		assert.Equal(t, -1, DrawWeighted(t, 0, 0))
		assert.Equal(t, 1, DrawWeighted(t, 0, 5, 0))
		assert.True(t, DrawBernoulli(t, 100))
	})
}
