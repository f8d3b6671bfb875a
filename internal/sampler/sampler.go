// Package sampler makes random choices from a [rapid.T] with exactly the requested probabilities.
// rapid's own integer generators are biased towards small and boundary values.
//
// A choice reads one byte, and another only if that byte falls on the boundary between two outcomes.
// A choice with a single possible outcome reads nothing.
package sampler

import (
	"encoding/binary"
	"slices"
	"unicode"

	"pgregory.net/rapid"
)

// wordsPerByte is the number of 64-bit words of rapid's stream that one draw from uniformByte reads.
// The first word selects the value, and rapid discards the other two.
const wordsPerByte = 3

// uniformByte generates the values 0 to 255 with equal probability. RuneFrom's choice among its tables
// is the cheapest unbiased draw of more than one bit that rapid exposes, so each value is a table.
var uniformByte = func() *rapid.Generator[rune] {
	var tables []*unicode.RangeTable
	for value := range uint16(256) {
		tables = append(tables, &unicode.RangeTable{R16: []unicode.Range16{{Lo: value, Hi: value, Stride: 1}}})
	}
	return rapid.RuneFrom(nil, tables...)
}()

// EncodeFuzzInput converts a fuzzer's input to a stream for [rapid.MakeFuzz] in which each byte of
// input decides one choice.
func EncodeFuzzInput(input []byte) []byte {
	stream := make([]byte, 0, 8*wordsPerByte*len(input))
	for _, value := range input {
		for range wordsPerByte {
			stream = binary.LittleEndian.AppendUint64(stream, uint64(value)*0x0101010101010101)
			value = value*167 + 91 // A bijection, so that other generators do not read equal words.
		}
	}
	return stream
}

// DrawWeighted returns an index of weights with a probability proportional to its weight, or -1 if
// all weights are 0. The sum of weights must be less than 1<<31.
func DrawWeighted(t *rapid.T, weights ...int) int {
	const fractionBits = 32
	var width int64
	for _, weight := range weights {
		width += int64(weight) << fractionBits
	}
	// Each byte narrows [low, low+width) until it lies within the interval of one index.
	var low, end int64
	for index, weight := range weights {
		end += int64(weight) << fractionBits
		for low < end {
			if low+width <= end {
				return index
			}
			width >>= 8
			low += width * int64(uniformByte.Draw(t, "byte"))
		}
	}
	return -1
}

// DrawIndex returns a uniformly distributed index in [0, count), or -1 if count is 0.
func DrawIndex(t *rapid.T, count int) int {
	return DrawWeighted(t, slices.Repeat([]int{1}, count)...)
}

// DrawBernoulli returns true with a probability of percent/100.
func DrawBernoulli(t *rapid.T, percent int) bool {
	return DrawWeighted(t, 100-percent, percent) == 1
}

// DrawElement returns a uniformly chosen element of values, which must not be empty.
func DrawElement[T any](t *rapid.T, values ...T) T {
	return values[DrawIndex(t, len(values))]
}
