package faults_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness/schedule"
)

var allKinds = append(faults.Default(), faults.Rewind)

// listSites returns one injection point of each type.
func listSites() []faults.Site {
	call := func(verb string) schedule.Trigger { return schedule.Trigger{Action: 2, Verb: verb, Kind: "Pod"} }
	action := schedule.Trigger{Action: 2}
	var allControllers faults.ControllerSet
	for _, name := range faults.SlowController.Modes {
		allControllers.Add(name)
	}
	return []faults.Site{
		{},
		{Trigger: action, UsesLeaderElection: true, TriggersGarbageCollection: true, ListsFromCache: true, ActiveControllers: allControllers},
		{Trigger: action, Watched: "Pod"},
		{Trigger: call("get")},
		{Trigger: call("create"), Commits: true, Watched: "Pod", UsesLeaderElection: true},
		{Trigger: call("update"), Commits: true},
	}
}

func TestKindsDrawTheirDeclaredModes(t *testing.T) {
	for _, kind := range allKinds {
		t.Run(kind.Name, func(t *testing.T) {
			sites := slices.DeleteFunc(listSites(), func(s faults.Site) bool { return !kind.Hits(s) })
			generator := rapid.Custom(func(t *rapid.T) schedule.Fault {
				site := rapid.SampledFrom(sites).Draw(t, "site")
				f := kind.Draw(t, site)
				f.Kind, f.At = kind.Name, site.Trigger
				return f
			})
			var modes []string
			for seed := range 200 {
				f := generator.Example(seed)
				if (f.Mode != "" || kind.Modes != nil) && !slices.Contains(modes, f.Mode) {
					modes = append(modes, f.Mode)
				}
				assert.Less(t, f.For.Time.Duration, 5*time.Minute, "controller expectations commonly expire after five minutes")
				assert.Regexp(t, `^[\w ]+: \S`, kind.Describe(f))
				assert.NotContains(t, kind.Describe(f), "  ")
				assert.False(t, f.Mode == "409" && !f.At.IsWrite(), "a read cannot conflict")
			}
			assert.ElementsMatch(t, kind.Modes, modes)
		})
	}
}

func TestPlainerReturnsAValidFaultWithoutPlainer(t *testing.T) {
	for _, kind := range allKinds {
		if kind.Plainer == nil {
			continue
		}
		f := kind.Plainer(schedule.Fault{Kind: kind.Name})
		simplerKind := allKinds[slices.IndexFunc(allKinds, func(k faults.Kind) bool { return k.Name == f.Kind })]
		assert.Nil(t, simplerKind.Plainer, kind.Name)
		assert.True(t, f.Mode == "" && simplerKind.Modes == nil || slices.Contains(simplerKind.Modes, f.Mode), kind.Name)
	}
}
