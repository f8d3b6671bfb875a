package corpustest

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/levelcheck/levelcheck/controllers_under_test/corpus"
	"github.com/levelcheck/levelcheck/harness"
	"github.com/levelcheck/levelcheck/harness/internal/saved"
	"github.com/levelcheck/levelcheck/internal/controlplane"
)

func useEnvtest(t *testing.T) {
	controlplane.Require(t)
	t.Setenv("LEVELCHECK_BACKEND", "envtest")
	t.Setenv("LEVELCHECK_WORKERS", "1")
}

func TestEnvtestConfirmsEveryCounterexample(t *testing.T) {
	useEnvtest(t)
	for _, bug := range listBugsForSlowTests() {
		t.Run(bug.Name, func(t *testing.T) {
			if bug.Name == "keeps_password_in_global" {
				t.Skip("only the simulated backend restarts the operator in a new process")
			}
			file, err := saved.Load(getCounterexamplePath(bug))
			require.NoError(t, err)
			finding := harness.New(t, bug.Buggy).Replay(file.Schedule)
			require.NotNil(t, finding, "the counterexample passes on kube-apiserver")
			assert.Equal(t, file.Property, finding.Property, finding.String())
		})
	}
}

func TestEnvtestPassesTheReference(t *testing.T) {
	useEnvtest(t)
	const runs = 30
	result := harness.New(t, corpus.NewReferenceConfig()).Search(harness.Search{Seed: 1, Runs: runs})
	assert.Empty(t, result.Findings)
	assert.Equal(t, runs, result.ScheduleCount)
	assert.True(t, result.OperatorWrote)
}
