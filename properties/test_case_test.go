package properties_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/properties"
)

// testCase is a run, its evidence and the expected findings. Each history starts with createWidget.
type testCase struct {
	run, sequential script
	// Each of these histories is omitted if its script is nil.
	secondSequential, coalesced, delayed, interleaved, idle script
	// install returns the operator's work in a fresh install of a Widget with color.
	install func(color string, seedIndex int) script
	// hasSample makes the Widget of createWidget the only sample.
	hasSample   bool
	within      time.Duration
	permissions *properties.Permissions
	// ignore must cover at least one finding, unless violation is set.
	ignore []string

	// violation is a substring of the message of the first violation, and about its Finding.About. If
	// violation is empty, no violation is expected.
	violation, about string
	// waiver is the only waiver that applies. Disabling it must produce a violation.
	waiver string
	// advisory is a substring of the message of the only advisory.
	advisory string
}

func (c testCase) buildEvidence() *properties.Evidence {
	e := &properties.Evidence{Run: buildHistory(createWidget, c.run), Ignore: c.ignore, Within: c.within}
	e.References = []*properties.Reference{{History: buildHistory(createWidget, c.sequential)}}
	interleavings := []properties.Interleaving{properties.Sequential, properties.Coalesced, properties.Delayed, properties.Interleaved}
	for i, reference := range []script{c.secondSequential, c.coalesced, c.delayed, c.interleaved} {
		if reference != nil {
			e.References = append(e.References, &properties.Reference{History: buildHistory(createWidget, reference), Interleaving: interleavings[i]})
		}
	}
	if c.idle != nil {
		e.Idle = buildHistory(createWidget, c.idle)
	}
	if c.install != nil {
		e.Install = c.runInstall
	}
	if c.hasSample {
		e.Samples = []api.Object{{Object: parseBody("apiVersion: corpus.levelcheck.test/v1, kind: Widget, metadata: {namespace: default, name: a}, spec: {color: red}")}}
	}
	if c.permissions != nil {
		e.Permissions = map[string]*properties.Permissions{"": c.permissions}
	}
	return e
}

func (c testCase) runInstall(actions []schedule.Action, seedIndex int) *properties.Reference {
	var scripts []script
	for _, action := range actions {
		encoded := string(must(json.Marshal(action.Body)))
		scripts = append(scripts,
			createObject(action.Target.Kind+" "+action.Target.Name, encoded[1:len(encoded)-1]),
			c.install(jsonvalue.Get[string](action.Body, "spec", "color"), seedIndex))
	}
	return &properties.Reference{History: buildHistory(scripts...)}
}

// classifiedFindings holds the findings of one check, classified as the harness does.
type classifiedFindings struct {
	violations, advisories, ignored []properties.Finding
	// waivers is sorted and has no duplicates.
	waivers []string
}

func checkProperty(property properties.Property, e *properties.Evidence) (result classifiedFindings) {
	for _, finding := range property.Check(e) {
		switch {
		case finding.Waiver != "":
			result.waivers = slices.Compact(slices.Sorted(slices.Values(append(result.waivers, finding.Waiver))))
		case e.IsIgnored(property.Name, &finding):
			result.ignored = append(result.ignored, finding)
		case finding.Advisory:
			result.advisories = append(result.advisories, finding)
		default:
			result.violations = append(result.violations, finding)
		}
	}
	return result
}

func runTestCases(t *testing.T, property properties.Property, testCases map[string]testCase) {
	t.Helper()
	for name, testCase := range testCases {
		t.Run(name, func(t *testing.T) {
			e := testCase.buildEvidence()
			actual := checkProperty(property, e)
			assertFirstMessage(t, testCase.violation, actual.violations)
			assertFirstMessage(t, testCase.advisory, actual.advisories)
			assert.Equal(t, testCase.waiver, strings.Join(actual.waivers, ", "), "waivers")
			if testCase.about != "" && len(actual.violations) > 0 {
				assert.Equal(t, testCase.about, actual.violations[0].About)
			}
			if testCase.ignore != nil && testCase.violation == "" {
				assert.NotEmpty(t, actual.ignored, "ignored findings")
			}
			if testCase.waiver != "" {
				e.Strict = []string{testCase.waiver}
				strict := checkProperty(property, e)
				assert.NotEmpty(t, strict.violations, "violations with the waiver disabled; other waivers: %v", strict.waivers)
			}
		})
	}
}

// assertFirstMessage asserts that the first finding's message contains expected or, if expected is empty,
// that there is no finding.
func assertFirstMessage(t *testing.T, expected string, findings []properties.Finding) {
	t.Helper()
	var messages []string
	for _, finding := range findings {
		messages = append(messages, finding.Message)
	}
	if expected == "" {
		assert.Empty(t, messages)
	} else if assert.NotEmpty(t, messages, "expected %q", expected) {
		assert.Contains(t, messages[0], expected)
	}
}

// findViolation returns the first violation of property in testCase, which must have one.
func findViolation(t *testing.T, property properties.Property, testCase testCase) *properties.Finding {
	t.Helper()
	violations := checkProperty(property, testCase.buildEvidence()).violations
	require.NotEmpty(t, violations)
	return &violations[0]
}
