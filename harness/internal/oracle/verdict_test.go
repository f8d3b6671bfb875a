package oracle

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/levelcheck/levelcheck/harness/internal/verdict"
	"github.com/levelcheck/levelcheck/properties"
)

func TestUnawaitedRequeueMakesEndStateFindingsInconclusive(t *testing.T) {
	for delay, expected := range map[time.Duration]string{0: properties.Idempotence.Name, 5 * time.Minute: verdict.Inconclusive} {
		violations := []verdict.Finding{{Property: properties.Idempotence.Name, Message: "original"}, {Property: properties.NoPanic.Name}}
		markInconclusive(violations, delay)
		assert.Equal(t, expected, violations[0].Property)
		assert.Contains(t, violations[0].Message, "original")
		assert.Equal(t, properties.NoPanic.Name, violations[1].Property)
	}
}
