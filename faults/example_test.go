package faults_test

import (
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness/schedule"
)

// To enable a custom fault, set harness.Config.Faults to append(faults.Default(), expiredToken).
func ExampleKind() {
	expiredToken := faults.Kind{
		Name:     "expired-token",
		Hits:     func(s faults.Site) bool { return s.Commits },
		Draw:     func(*rapid.T, faults.Site) schedule.Fault { return schedule.Fault{} },
		Inject:   func(_ schedule.Fault, w faults.World) { w.Refuse(apierrors.NewUnauthorized("the token has expired")) },
		Describe: func(f schedule.Fault) string { return "the token expires before the next " + f.At.Verb },
	}
	fmt.Println(expiredToken.Describe(schedule.Fault{At: schedule.Trigger{Verb: "create"}}))
	// Output: the token expires before the next create
}

// This value for harness.Config.Faults replaces Latency with Rewind.
func ExampleDefault() {
	kinds := slices.DeleteFunc(faults.Default(), func(k faults.Kind) bool { return k.Name == faults.Latency.Name })
	kinds = append(kinds, faults.Rewind)
	fmt.Println(len(kinds), kinds[len(kinds)-1].Name)
	// Output: 14 rewind
}
