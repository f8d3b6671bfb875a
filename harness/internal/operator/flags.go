package operator

import (
	"flag"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
)

// init removes the -kubeconfig flag that controller-runtime defines in its init, so that the package under test
// can define its own. If the command line has that flag, someone has to define it, and it stays.
func init() {
	if !slices.ContainsFunc(os.Args, func(arg string) bool { return strings.HasPrefix(strings.TrimLeft(arg, "-"), config.KubeconfigFlagName) }) {
		*flag.CommandLine = *copyFlags(flag.CommandLine.ErrorHandling(), func(f *flag.Flag) bool { return f.Name != config.KubeconfigFlagName })
	}
}

// copyFlags returns a copy of flag.CommandLine with the flags that shouldCopy selects.
func copyFlags(errorHandling flag.ErrorHandling, shouldCopy func(*flag.Flag) bool) *flag.FlagSet {
	flags := flag.NewFlagSet(flag.CommandLine.Name(), errorHandling)
	flags.Usage = flag.CommandLine.Usage
	flag.VisitAll(func(f *flag.Flag) {
		if shouldCopy(f) {
			flags.Var(f.Value, f.Name, f.Usage)
		}
	})
	return flags
}

// restoreKubeconfigFlag defines controller-runtime's flag again, unless the test has one. It reports whether it did.
var restoreKubeconfigFlag = sync.OnceValue(func() bool {
	isMissing := flag.Lookup(config.KubeconfigFlagName) == nil
	if isMissing {
		config.RegisterFlags(flag.CommandLine)
	}
	return isMissing
})

// testFlags and testArgs are flag.CommandLine and os.Args before any operator has started.
var (
	testFlags *flag.FlagSet
	testArgs  []string
)

// redirectKubeconfigFlag sets the -kubeconfig flag to path. controller-runtime prefers it to the environment.
func redirectKubeconfigFlag(path string) (restore func()) {
	restoreKubeconfigFlag()
	testFlags, testArgs = flag.CommandLine, os.Args
	value := flag.Lookup(config.KubeconfigFlagName).Value
	old := value.String()
	_ = value.Set(path) // Setting a string flag cannot fail.
	return joinFuncs(func() { _ = value.Set(old) }, swapVariable(&flag.CommandLine, flag.CommandLine), swapVariable(&os.Args, os.Args))
}

// resetCommandLine restores the test's command line. A main function gets a copy of its flags, so that it can define
// more at each start, and arguments that name the generated kubeconfig.
func resetCommandLine(isMainFunction bool) {
	if flag.CommandLine != testFlags {
		flag.CommandLine, os.Args = testFlags, testArgs
	}
	if !isMainFunction {
		return
	}
	flag.CommandLine = copyFlags(flag.ContinueOnError, func(f *flag.Flag) bool { return f.Name != config.KubeconfigFlagName || !restoreKubeconfigFlag() })
	flag.CommandLine.Usage = func() {}
	flag.CommandLine.SetOutput(io.Discard)
	os.Args = []string{os.Args[0], "--" + config.KubeconfigFlagName + "=" + clientcmd.RecommendedHomeFile}
}
