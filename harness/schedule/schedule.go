// Package schedule describes one run as a plain value: user actions, faults and scheduling choices.
package schedule

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Schedule is the complete input of a run.
type Schedule struct {
	// Seed determines the run's start time, UIDs, generated names and jitter.
	Seed    uint32   `json:"seed"`
	Actions []Action `json:"actions"`
	Faults  []Fault  `json:"faults,omitempty"`
	Yields  []Yield  `json:"yields,omitempty"`
}

// TruncateBefore returns s without the action actionID, the later actions, and the faults and yields that they
// trigger.
func (s Schedule) TruncateBefore(actionID int) Schedule {
	end := slices.IndexFunc(s.Actions, func(a Action) bool { return a.ID == actionID })
	if end < 0 {
		return s
	}
	dropped := s.Actions[end:]
	isDropped := func(at Trigger) bool {
		return slices.ContainsFunc(dropped, func(a Action) bool { return a.ID == at.Action })
	}
	s.Actions = slices.Clone(s.Actions[:end])
	s.Faults = slices.DeleteFunc(slices.Clone(s.Faults), func(f Fault) bool { return isDropped(f.At) })
	s.Yields = slices.DeleteFunc(slices.Clone(s.Yields), func(y Yield) bool { return isDropped(y.At) })
	return s
}

// Trigger identifies a point in a run by the action or call that occurs there, so that it stays valid when shrinking
// removes other entries.
type Trigger struct {
	// Action is the ID of a user action, or 0 for the start of the run. If Verb is empty, the trigger fires before
	// that action. Otherwise it fires at a matching call after it.
	Action int `json:"action"`
	// Operator names the operator, in a test that has several.
	Operator string `json:"operator,omitempty"`
	// Verb is get, list, watch, create, update, patch, apply, delete or deletecollection.
	Verb        string `json:"verb,omitempty"`
	Kind        string `json:"kind,omitempty"`
	Subresource string `json:"subresource,omitempty"`
	// Owner is the name of the object being reconciled. If it is empty, any object matches.
	Owner string `json:"owner,omitempty"`
	// Skip is the number of matching calls to skip before the trigger fires.
	Skip int `json:"skip,omitempty"`
}

// IsCall reports whether the trigger is an API call rather than a user action.
func (t Trigger) IsCall() bool { return t.Verb != "" }

// IsWrite reports whether the trigger is a mutating API call.
func (t Trigger) IsWrite() bool {
	return t.IsCall() && t.Verb != "get" && t.Verb != "list" && t.Verb != "watch"
}

// Fault is one injected failure. The faults.Kind named by Kind defines the meaning of the other fields.
type Fault struct {
	Kind string  `json:"kind"`
	At   Trigger `json:"at"`
	// Mode selects a variant of the kind.
	Mode string `json:"mode,omitempty"`
	// Of is the kind of object that the fault affects.
	Of  string        `json:"of,omitempty"`
	For FaultDuration `json:"for,omitzero"`
}

// FaultDuration is the duration of a fault. It ends once Actions more user actions have run, Time has elapsed, and
// all work that the fault does not block is complete.
type FaultDuration struct {
	Actions int             `json:"actions,omitempty"`
	Time    metav1.Duration `json:"time,omitzero"`
}

// NewFaultDuration returns the FaultDuration with the given Actions and Time.
func NewFaultDuration(actions int, d time.Duration) FaultDuration {
	return FaultDuration{Actions: actions, Time: metav1.Duration{Duration: d}}
}

// Yield overrides first-in, first-out scheduling: the call at At is postponed by Steps scheduler steps.
type Yield struct {
	At    Trigger `json:"at"`
	Steps int     `json:"steps"`
}
