// Package rapidtest runs the property tests of levelcheck's own code with a fixed seed. The flag -rapid.seed
// and the variable RAPID_SEED select another one, and -rapid.seed=0 a random one.
package rapidtest

import (
	"flag"

	"pgregory.net/rapid"
)

func init() {
	// The command line is parsed later, and so overrides this value.
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set("1") // A valid number cannot fail.
	}
}

// Check is [rapid.Check] with the fixed seed.
func Check(t rapid.TB, property func(*rapid.T)) {
	t.Helper()
	rapid.Check(t, property) //nolint:forbidigo // Every other caller goes through this function.
}
