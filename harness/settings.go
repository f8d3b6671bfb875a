package harness

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/levelcheck/levelcheck/harness/internal/worker"
)

const (
	defaultSeed          = 1
	defaultScheduleCount = 300
)

// settings holds the values of the environment variables and of rapid's flags.
type settings struct {
	seed          uint64
	scheduleCount int
	// hasExplicitCount is true if scheduleCount comes from a variable or a flag, and not from Config.Runs.
	hasExplicitCount bool
	// shrinkTimeout is zero for the default.
	shrinkTimeout time.Duration
	// searchDuration is zero unless the search is timed.
	searchDuration         time.Duration
	usesEnvtest            bool
	shardIndex, shardCount int
	// workerCount is 0 if schedules run in this process.
	workerCount int
	// stateName is the name under which to save the cluster state, or "".
	stateName string
}

// reservedVariablePattern matches the variables of levelcheck's own processes and test suites, and
// those that Kubernetes sets in a Pod for a Service whose name starts with "levelcheck".
var reservedVariablePattern = regexp.MustCompile(`^LEVELCHECK_((INTERNAL|TEST|BENCH|FIDELITY)_.+|REQUIRE_CONTROLPLANE|NO_REAL_CLUSTER|(.+_)?(SERVICE_HOST|PORT(_.+)?))$`)

var stateNamePattern = regexp.MustCompile(`^[A-Za-z0-9][\w.+-]{0,99}$`)

// readSettings returns the settings, and one error for each invalid value. configuredCount is Config.Runs.
func readSettings(configuredCount int) (settings, error) {
	s := settings{seed: defaultSeed, scheduleCount: cmp.Or(configuredCount, defaultScheduleCount), shardCount: 1, workerCount: runtime.GOMAXPROCS(0)}
	if worker.IsDebuggerAttached() || runtime.GOOS == "windows" {
		s.workerCount = 0
	}
	var errs []error
	knownNames := []string{"LEVELCHECK_REPORTS"}
	readVariable := func(name, expected string, parse func(string) bool) {
		knownNames = append(knownNames, name)
		if value := strings.TrimSpace(os.Getenv(name)); value != "" && !parse(value) {
			errs = append(errs, fmt.Errorf("%s is %q, and must be %s", name, value, expected))
		}
	}
	readVariable("LEVELCHECK_SHRINK", "a duration such as 30s", func(value string) bool { return parseDuration(value, &s.shrinkTimeout) })
	readVariable("LEVELCHECK_TIME", "a duration such as 10m", func(value string) bool {
		s.seed = drawSeed()
		return parseDuration(value, &s.searchDuration)
	})
	readVariable("LEVELCHECK_SEED", "an integer >= 0", func(value string) bool {
		var err error
		s.seed, err = strconv.ParseUint(value, 10, 64)
		return err == nil
	})
	readVariable("LEVELCHECK_RUNS", "an integer >= 1", func(value string) bool {
		s.hasExplicitCount = true
		return parseInteger(value, 1, &s.scheduleCount)
	})
	readVariable("LEVELCHECK_WORKERS", "a number of processes, or 0 for the test's process", func(value string) bool { return parseInteger(value, 0, &s.workerCount) })
	readVariable("LEVELCHECK_BACKEND", "simulated or envtest", func(value string) bool {
		s.usesEnvtest = value == "envtest"
		return s.usesEnvtest || value == "simulated"
	})
	readVariable("LEVELCHECK_SHARD", "i/n, with i from 0 to n-1, such as 0/4", func(value string) bool {
		index, count, _ := strings.Cut(value, "/")
		return parseInteger(index, 0, &s.shardIndex) && parseInteger(count, 1, &s.shardCount) && s.shardIndex < s.shardCount
	})
	readVariable("LEVELCHECK_SAVE_STATE", "a name such as v1.2.0, of at most 100 letters, digits and ._+-", func(value string) bool {
		s.stateName = value
		return stateNamePattern.MatchString(value)
	})
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(strings.ToUpper(name), "LEVELCHECK_") && value != "" && !slices.Contains(knownNames, name) && !reservedVariablePattern.MatchString(name) {
			errs = append(errs, fmt.Errorf("unknown environment variable %s; expected one of %s", name, strings.Join(knownNames, ", ")))
		}
	}
	if configuredCount < 0 {
		errs = append(errs, fmt.Errorf("Config.Runs is negative (%d)", configuredCount))
	}
	errs = append(errs, s.readRapidFlags())
	return s, errors.Join(errs...)
}

// parseInteger stores text's value in target, and reports whether it is an integer >= minimum.
func parseInteger(text string, minimum int, target *int) bool {
	var err error
	*target, err = strconv.Atoi(text)
	return err == nil && *target >= minimum
}

// parseDuration stores text's value in target, and reports whether it is a duration > 0.
func parseDuration(text string, target *time.Duration) bool {
	*target, _ = time.ParseDuration(text) // It returns 0 on an error.
	return *target > 0
}

// drawSeed returns a random seed that is short enough to type.
func drawSeed() uint64 { return uint64(rand.Uint32()) }

// readRapidFlags applies the flags of rapid that have an equivalent, and returns an error for the others.
func (s *settings) readRapidFlags() (err error) {
	flag.Visit(func(f *flag.Flag) {
		switch value := f.Value.String(); { // The flag package has validated the syntax.
		case f.Name == "rapid.seed":
			s.seed, _ = strconv.ParseUint(value, 10, 64)
			s.seed = cmp.Or(s.seed, drawSeed())
		case f.Name == "rapid.checks":
			if s.hasExplicitCount = true; !parseInteger(value, 1, &s.scheduleCount) {
				err = errors.Join(err, fmt.Errorf("-rapid.checks is %s, and must be an integer >= 1", value))
			}
		case f.Name == "rapid.shrinktime":
			if !parseDuration(value, &s.shrinkTimeout) {
				s.shrinkTimeout = time.Nanosecond
			}
		case strings.HasPrefix(f.Name, "rapid."):
			err = errors.Join(err, fmt.Errorf("-%s does not apply: levelcheck has its own shrinking, files and logs, and supports only -rapid.seed, -rapid.checks and -rapid.shrinktime", f.Name))
		}
	})
	return err
}
