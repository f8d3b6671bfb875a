package main

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyFindingsAndVacuityKill(t *testing.T) {
	exitErr := errors.New("exit status 1")
	for name, testCase := range map[string]struct {
		exitErr          error
		output           string
		savedPaths       []string
		expectedStatus   status
		expectedProperty string
	}{
		"pass":           {nil, "--- PASS: TestA (1s)", nil, statusSurvived, ""},
		"skip":           {nil, "--- SKIP: TestA (0s)", nil, statusError, ""},
		"finding":        {exitErr, "", []string{"TestA/no-leak.yaml"}, statusKilled, "no-leak"},
		"stalled worker": {exitErr, "", []string{"TestA/inconclusive.yaml"}, statusError, "inconclusive"},
		"vacuous":        {exitErr, "levelcheck: the test is vacuous: in 40 schedules", nil, statusKilled, "vacuous"},
		"crash":          {exitErr, "panic: runtime error", nil, statusError, ""},
	} {
		actualStatus, actualProperty := classifyOutcome("TestA", testCase.exitErr, testCase.output, testCase.savedPaths)
		assert.Equal(t, testCase.expectedStatus, actualStatus, name)
		assert.Equal(t, testCase.expectedProperty, actualProperty, name)
	}
}
