package faults

import (
	"fmt"
	"strings"
	"time"

	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/sampler"
)

func drawWithoutParameters(*rapid.T, Site) schedule.Fault { return schedule.Fault{} }

// drawDuration draws a duration of up to two user actions and one of times.
func drawDuration(t *rapid.T, times ...time.Duration) schedule.FaultDuration {
	return schedule.NewFaultDuration(sampler.DrawElement(t, 0, 0, 1, 1, 2), sampler.DrawElement(t, times...))
}

// describeDuration returns d as a suffix for a description, or "" if d is zero.
func describeDuration(d schedule.FaultDuration) string {
	var parts []string
	switch {
	case d.Actions == 1:
		parts = append(parts, "over the next user action")
	case d.Actions > 1:
		parts = append(parts, fmt.Sprintf("over the next %d user actions", d.Actions))
	}
	if d.Time.Duration > 0 {
		parts = append(parts, "for "+d.Time.Duration.String())
	}
	if parts == nil {
		return ""
	}
	return " " + strings.Join(parts, " and ")
}

// describeCall describes the call that triggers f.
func describeCall(f schedule.Fault) string {
	return strings.TrimSpace(fmt.Sprintf("%s of %s %s", f.At.Verb, f.At.Kind, f.At.Subresource))
}
