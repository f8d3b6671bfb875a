package main

import (
	_ "embed"
	"fmt"
	"regexp"
	"strings"
)

// verdict explains why a mutant was not killed.
type verdict string

const (
	verdictEquivalent verdict = "equivalent"
	verdictUnreached  verdict = "unreached"
	verdictMissed     verdict = "missed"
	verdictUnjudged   verdict = "unjudged"
)

//go:embed verdicts.txt
var verdictsText string

var verdictPattern = regexp.MustCompile(`^(\S+)\s+(equivalent|unreached|missed)\s+\S`)

// parseVerdicts returns the verdicts in text by mutant ID.
func parseVerdicts(text string) (map[string]verdict, error) {
	verdicts := map[string]verdict{}
	for i, line := range strings.Split(text, "\n") {
		switch match := verdictPattern.FindStringSubmatch(line); {
		case line == "" || strings.HasPrefix(line, "#"):
		case match == nil:
			return nil, fmt.Errorf("verdicts.txt:%d is %q; expected a mutant ID, one of equivalent, unreached or missed, and a reason", i+1, line)
		case verdicts[match[1]] != "":
			return nil, fmt.Errorf("verdicts.txt:%d repeats the mutant ID %s", i+1, match[1])
		default:
			verdicts[match[1]] = verdict(match[2])
		}
	}
	return verdicts, nil
}
