package properties_test

import (
	"fmt"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/properties"
)

// A property of your own goes in harness.Config's Properties: append(properties.Default(), keepsClaims).
func ExampleProperty() {
	keepsClaims := properties.Property{
		Name: "keeps-claims",
		Fix:  "Leave claims to the user.",
		Check: func(e *properties.Evidence) (findings []properties.Finding) {
			for i, step := range e.Run.Steps {
				if c := step.Call; step.Actor.Role == history.Operator && c != nil && c.Verb == "delete" && c.Key.Kind == "PersistentVolumeClaim" {
					findings = append(findings, properties.Finding{Step: i, Message: "the operator deleted " + c.Key.String()})
				}
			}
			return findings
		},
	}

	run := &history.History{Steps: []history.Step{{
		Actor: history.Actor{Role: history.Operator},
		Call:  &history.Call{Verb: "delete", Key: api.Key{Kind: "PersistentVolumeClaim", Namespace: "default", Name: "data"}},
	}}}
	fmt.Println(keepsClaims.Check(&properties.Evidence{Run: run})[0].Message)
	// Output: the operator deleted PersistentVolumeClaim default/data
}

func ExampleDefault() {
	for _, p := range properties.Default() {
		fmt.Println(p.Name)
	}
	// Output:
	// no-panic
	// invariant
	// rbac
	// status-stored
	// convergence
	// linearizable-status
	// observed-generation
	// no-leak
	// no-excess
	// idempotence
	// same-end-state
	// history-independence
	// ownership
	// leader-only
}
