package rapidtest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/internal/rapidtest"
)

func TestCheckDrawsEqualValuesEachTime(t *testing.T) {
	drawValues := func() (values []int) {
		rapidtest.Check(t, func(t *rapid.T) { values = append(values, rapid.Int().Draw(t, "value")) })
		return values
	}
	expected := drawValues()
	assert.NotEmpty(t, expected)
	assert.Equal(t, expected, drawValues())
}
