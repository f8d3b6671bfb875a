package worker

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/levelcheck/levelcheck/harness/internal/operator"
)

// initialDirectory is the working directory in which the test binary started. A test may change it later.
var initialDirectory, _ = os.Getwd()

// newCommand returns the command that runs this test binary again, as a worker.
func newCommand(ctx context.Context, config Config) (*exec.Cmd, error) {
	binary, err := os.Executable()
	if err != nil {
		return nil, err
	}
	encodedConfig, _ := json.Marshal(config) // Every field can be encoded.
	command := exec.CommandContext(ctx, binary, buildArguments(config.TestName, flag.CommandLine, os.Args[1:])...)
	command.Dir = initialDirectory
	command.Env = append(command.Environ(), configVariable+"="+string(encodedConfig), "GOMAXPROCS=1",
		// diagnoseCrash needs these reports on standard error.
		"GOTRACEBACK=single", "GORACE="+os.Getenv("GORACE")+" halt_on_error=1 atexit_sleep_ms=0 log_path=stderr")
	for name, value := range operator.BuildKubeconfigEnv(config.Kubeconfig) {
		command.Env = append(command.Env, name+"="+value)
	}
	return command, nil
}

// FormatRunPattern returns the value of -run that selects only testName.
func FormatRunPattern(testName string) string {
	parts := strings.Split(testName, "/")
	for i, part := range parts {
		parts[i] = "^" + regexp.QuoteMeta(part) + "$"
	}
	return strings.Join(parts, "/")
}

var profileCount atomic.Int32

// buildArguments returns the arguments that run only testName, with those of parentArguments that affect it.
// It parses parentArguments again, because not every flag in flags can print its value.
func buildArguments(testName string, flags *flag.FlagSet, parentArguments []string) []string {
	arguments := []string{"-test.run=" + FormatRunPattern(testName), "-test.paniconexit0"}
	parser := flag.NewFlagSet("", flag.ContinueOnError)
	parser.SetOutput(io.Discard)
	flags.VisitAll(func(f *flag.Flag) {
		forwardValue := func(value string) error {
			switch name := f.Name; {
			case name == "test.cpuprofile", name == "test.memprofile":
				arguments = append(arguments, fmt.Sprintf("-%s=%s.worker%d", name, value, profileCount.Add(1)))
			case name == "test.gocoverdir", name == "test.short", name == "test.outputdir",
				!strings.HasPrefix(name, "test.") && !strings.HasPrefix(name, "ginkgo.") && name != "kubeconfig":
				arguments = append(arguments, "-"+name+"="+value)
			}
			return nil
		}
		if value, ok := f.Value.(interface{ IsBoolFlag() bool }); ok && value.IsBoolFlag() {
			parser.BoolFunc(f.Name, "", forwardValue)
		} else {
			parser.Func(f.Name, "", forwardValue)
		}
	})
	// Parsing fails only if the test has changed os.Args.
	if parser.Parse(parentArguments) != nil || parser.NArg() == 0 {
		return arguments
	}
	return append(append(arguments, "--"), parser.Args()...)
}
