package faults

import (
	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/sampler"
)

// LostResponse applies a write and returns an error to the caller. Mode is the error's HTTP status code, or empty
// for a network error.
var LostResponse = Kind{
	Name:   "lost-response",
	Weight: 3,
	Modes:  []string{"", "500", "504"},
	Hits:   func(s Site) bool { return s.Commits },
	Draw: func(t *rapid.T, _ Site) schedule.Fault {
		return schedule.Fault{Mode: sampler.DrawElement(t, "", "500", "504", "504")}
	},
	Plainer: simplifyToAPIError,
	Inject: func(f schedule.Fault, w World) {
		if f.Mode == "" {
			w.DropResponse()
		} else {
			w.ReplaceResponse(newServerError(f.Mode))
		}
	},
	Describe: func(f schedule.Fault) string {
		description := "lost response: the next " + describeCall(f) + " is applied, but the operator receives "
		if f.Mode == "" {
			return description + "an error"
		}
		return description + "status " + f.Mode
	},
}
