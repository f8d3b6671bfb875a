package corpustest

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/controllers_under_test/corpus"
	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness"
	"github.com/levelcheck/levelcheck/harness/internal/saved"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/properties"
)

// This fault and this property use only public packages, as a user's would.
var (
	expiredToken = faults.Kind{
		Name:     "expired-token",
		Hits:     func(s faults.Site) bool { return s.Commits },
		Draw:     func(*rapid.T, faults.Site) schedule.Fault { return schedule.Fault{} },
		Inject:   func(_ schedule.Fault, w faults.World) { w.Refuse(apierrors.NewUnauthorized("the token has expired")) },
		Describe: func(fault schedule.Fault) string { return "the token expires before a " + fault.At.Verb },
	}
	neverUnauthorized = properties.Property{
		Name: "never-unauthorized",
		Check: func(e *properties.Evidence) (findings []properties.Finding) {
			for i, step := range e.Run.Steps {
				if c := step.Call; c != nil && c.Code == 401 {
					findings = append(findings, properties.Finding{About: c.Key.Kind, Step: i, Message: fmt.Sprint("no token for ", c.Verb)})
				}
			}
			return findings
		},
	}
)

func TestCustomFaultAndPropertySaveAndReplay(t *testing.T) {
	cfg := corpus.NewReferenceConfig()
	cfg.Faults, cfg.Properties = append(faults.Default(), expiredToken), append(properties.Default(), neverUnauthorized)
	h := harness.New(t, cfg)
	finding := findFirstFinding(t, h)
	assert.Equal(t, neverUnauthorized.Name, finding.Property)
	assert.Len(t, finding.Schedule.Actions, 1)
	require.Len(t, finding.Schedule.Faults, 1)
	assert.Equal(t, expiredToken.Name, finding.Schedule.Faults[0].Kind)

	path, err := saved.Save(t.TempDir(), finding.Property, saved.File{Property: finding.Property, Schedule: finding.Schedule})
	require.NoError(t, err)
	file, err := saved.Load(path)
	require.NoError(t, err)
	replayed := h.Replay(file.Schedule)
	require.NotNil(t, replayed)
	assert.Equal(t, finding.Message, replayed.Message)
}
