// Command mutation measures the share of mechanical mutants of correct controllers that the default gate kills.
// It runs in its own directory, as "make mutation" does. docs/mutation.md describes the method.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// outputDirectory is relative to the root of the checkout.
const outputDirectory = "bin/mutation"

// options holds the values of the flags.
type options struct {
	root, resultsPath, mutantID string
	// subjectNames is empty if all subjects are selected.
	subjectNames                 []string
	seed                         uint64
	count, parallelism           int
	timeout                      time.Duration
	rerunsSurvivors, onlyReports bool
}

func (o options) isSubjectSelected(name string) bool {
	return len(o.subjectNames) == 0 || slices.Contains(o.subjectNames, name)
}

func parseOptions() (o options, err error) {
	flag.Uint64Var(&o.seed, "seed", 1, "the seed of the sample; each gate uses its default seed")
	flag.IntVar(&o.count, "count", 120, "the number of mutants in the sample")
	flag.IntVar(&o.parallelism, "parallel", 2, "the number of gates that run at a time")
	flag.DurationVar(&o.timeout, "timeout", 30*time.Minute, "the timeout of one gate")
	flag.StringVar(&o.mutantID, "mutant", "", "run only the mutant with this `ID`")
	flag.BoolVar(&o.rerunsSurvivors, "survivors", false, "run only the mutants of the stored sample that were not killed")
	flag.BoolVar(&o.onlyReports, "report", false, "print the report of the stored results, and run nothing")
	resultsName := flag.String("results", "results.json", "the `name` of the results file in "+outputDirectory)
	subjectList := flag.String("subject", "", "use only these comma-separated `subjects`")
	flag.Parse()
	if o.count < 1 || o.parallelism < 1 {
		return o, fmt.Errorf("-count is %d and -parallel is %d; expected both >= 1", o.count, o.parallelism)
	}
	if flag.NArg() > 0 || o.mutantID != "" && o.rerunsSurvivors {
		return o, fmt.Errorf("the arguments are %q; expected only flags, and at most one of -mutant and -survivors", os.Args[1:])
	}
	if o.mutantID != "" {
		*subjectList, _, _ = strings.Cut(o.mutantID, "/")
	}
	var knownNames []string
	for _, suite := range suites {
		for _, s := range suite.subjects {
			knownNames = append(knownNames, s.name)
		}
	}
	o.subjectNames = strings.FieldsFunc(*subjectList, func(r rune) bool { return r == ',' })
	for _, name := range o.subjectNames {
		if !slices.Contains(knownNames, name) {
			return o, fmt.Errorf("the subject is %q; expected one of %s", name, strings.Join(knownNames, ", "))
		}
	}
	o.root, err = filepath.Abs(filepath.Join("..", ".."))
	o.resultsPath = filepath.Join(o.root, outputDirectory, *resultsName)
	return o, err
}

func main() {
	log.SetFlags(log.Ltime)
	if err := runBenchmark(); err != nil {
		log.Fatal(err)
	}
}

func runBenchmark() error {
	o, err := parseOptions()
	if err != nil {
		return err
	}
	verdicts, err := parseVerdicts(verdictsText)
	if err != nil {
		return err
	}
	s, err := loadState(o.resultsPath)
	if err != nil {
		return err
	}
	if len(s.Sample) == 0 && (o.onlyReports || o.rerunsSurvivors) {
		return fmt.Errorf("%s has no sample; run without -report and -survivors first", o.resultsPath)
	}
	if !o.onlyReports {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		if err := (&benchmark{options: o, state: s}).run(ctx); err != nil || o.mutantID != "" {
			return err
		}
	}
	_, err = fmt.Print("\n", formatReport(s, verdicts))
	return err
}
