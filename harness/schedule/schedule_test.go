package schedule_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/levelcheck/levelcheck/harness/schedule"
)

func TestTruncateBefore(t *testing.T) {
	newTrigger := func(id int) schedule.Trigger { return schedule.Trigger{Action: id} }
	s := schedule.Schedule{
		Actions: []schedule.Action{{ID: 7}, {ID: 2}, {ID: 3}},
		Faults:  []schedule.Fault{{At: newTrigger(3)}, {At: newTrigger(0)}, {At: newTrigger(7)}},
		Yields:  []schedule.Yield{{At: newTrigger(2)}},
	}
	truncated := s.TruncateBefore(2)
	assert.Equal(t, s.Actions[:1], truncated.Actions)
	assert.Equal(t, s.Faults[1:], truncated.Faults)
	assert.Empty(t, truncated.Yields)
	assert.Equal(t, s, s.TruncateBefore(9), "there is no such action")
}
