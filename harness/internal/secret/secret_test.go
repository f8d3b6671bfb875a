package secret

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/harness/internal/trace"
	"github.com/levelcheck/levelcheck/harness/internal/verdict"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/rapidtest"
)

type fields = map[string]any

func encodeBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func newTestSet(field, value string) *Set {
	return NewSet([]*unstructured.Unstructured{{Object: fields{
		"apiVersion": "v1", "kind": "Secret", "metadata": fields{"namespace": "default", "name": "db"}, field: fields{"password": value},
	}}}, map[string]any{"group": "reports.example.com"}, nil)
}

func TestEncodingsAreRedacted(t *testing.T) {
	const value = `c0rrect <horse> "battery"/staple`
	encodeJSON := func(text string) string {
		data, _ := json.Marshal(text)
		return string(data)
	}
	for _, s := range []*Set{newTestSet("data", encodeBase64(value)), newTestSet("stringData", value)} {
		for encoded, expected := range map[string]string{
			"a" + value + "b":                            "a((secret default/db/password))b",
			encodeBase64(value):                          "((secret default/db/password base64))",
			strconv.Quote(value):                         `"((secret default/db/password quoted))"`,
			encodeJSON(strconv.Quote(value)):             `"\"((secret default/db/password quoted json))\""`,
			fmt.Sprintf("%d", []byte(value)):             "[((secret default/db/password bytes))]",
			fmt.Sprintf("%x", value):                     "((secret default/db/password hex))",
			"?p=" + url.QueryEscape(value):               "?p=((secret default/db/password query))",
			encodeBase64("admin:" + value + "@somehost"): "YWRtaW46((secret default/db/password base64-at-0))",
			encodeBase64("root:" + value + "@somehost"):  "cm9vdDp((secret default/db/password base64-at-2))",
			encodeBase64("bob:" + value + "@somehost"):   "Ym9iOm((secret default/db/password base64-at-1))",
		} {
			redacted := s.Redact(encoded)
			assert.True(t, strings.HasPrefix(redacted, expected), "%s is not %s", redacted, expected)
			assert.Equal(t, redacted, s.Redact(redacted))
		}
	}
}

func TestPartsAreRedacted(t *testing.T) {
	for value, part := range map[string]string{
		"opensesame\n":                             "opensesame",
		"postgres://app:opensesame@db/app":         "opensesame",
		`{"auths": {"r": {"auth": "opensesame"}}}`: "opensesame",
		"user = app\npassword = 'opensesame'\n":    "opensesame",
		"-----BEGIN-----\nMIIopensesame\n---":      "MIIopensesame",
		"opensesame41":                             "opensesame42",
	} {
		assert.NotContains(t, newTestSet("stringData", value).Redact("value: "+part+"."), "sesame", value)
	}
}

func TestSensitiveEnvironmentVariablesAreRedacted(t *testing.T) {
	for name, redacted := range map[string]bool{
		"GITHUB_TOKEN": true, "AWS_SECRET_ACCESS_KEY": true, "PGPASSWORD": true, "db_pass": true, "MYSQL_PWD": true, "SENTRY_DSN": true,
		"PWD": false, "OLDPWD": false, "PATH": false, "SSH_AUTH_SOCK": false, "TOKEN_FILE": false, "SECRET_NAME": false, "GIT_AUTHOR_EMAIL": false, "KEYBOARD": false,
	} {
		assert.Equal(t, redacted, NewSet(nil, nil, []string{name + "=opensesame"}).Redact("opensesame") == "((secret $"+name+"))", name)
	}
	s := NewSet(nil, nil, []string{"DATABASE_URL=postgres://app:opensesame@db/app", "USE_TOKEN=true", "KEY=1"})
	assert.Equal(t, "app ((secret $DATABASE_URL password)) true 1", s.Redact("app opensesame true 1"))
}

func newSchedule(kind string, body fields) schedule.Schedule {
	return schedule.Schedule{Actions: []schedule.Action{{ID: 1, Do: schedule.Create, Target: schedule.Target{Kind: kind}, Body: body, AfterWriteCount: new(1)}}}
}

func TestScheduleRoundTrip(t *testing.T) {
	rapidtest.Check(t, func(t *rapid.T) {
		value := rapid.OneOf(rapid.StringN(4, 20, -1), rapid.SampledFrom([]string{"secret", "password", "((secret ", "default/db"})).Draw(t, "value")
		s := newTestSet("stringData", value)
		fragments := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{value, encodeBase64(value), strconv.Quote(value), "(", "))", "((secret ", "((secret default/db/password))"}))
		text := strings.Join(rapid.SliceOfN(fragments, 0, 5).Draw(t, "text"), "")
		newOriginal := func() schedule.Schedule { return newSchedule("Widget", fields{text: []any{text, int64(1), nil}}) }

		original := newOriginal()
		redacted, _ := s.RedactSchedule(original)
		restored, err := s.RestoreSchedule(redacted)
		require.NoError(t, err)
		require.Equal(t, newOriginal(), restored)
		require.Equal(t, newOriginal(), original, "RedactSchedule modified its argument")
	})
}

func TestRedactSchedule(t *testing.T) {
	redacted, _ := newTestSet("stringData", "pw").RedactSchedule(newSchedule("Secret", fields{"stringData": fields{"password": "pw"}, "type": "pw"}))
	assert.Equal(t, fields{"stringData": fields{"password": "((secret default/db/password))"}, "type": "pw"}, redacted.Actions[0].Body)

	rotated, err := newTestSet("data", encodeBase64("new")).RestoreSchedule(redacted)
	require.NoError(t, err)
	assert.Equal(t, fields{"password": "new"}, rotated.Actions[0].Body["stringData"])

	_, err = NewSet(nil, nil, nil).RestoreSchedule(redacted)
	require.ErrorContains(t, err, "((secret default/db/password)) matches none")
}

func TestWeakValuesDoNotCorruptOtherData(t *testing.T) {
	const placeholder = "((secret default/db/password))"
	assert.Equal(t, `reports.example.com "`+placeholder+`"`, newTestSet("stringData", "example").Redact(`reports.example.com "example"`))
	s := NewSet(nil, nil, []string{"POSTGRES_PASSWORD=default"})
	assert.Equal(t, `default/a in "default" password=((secret $POSTGRES_PASSWORD))`, s.Redact(`default/a in "default" password=default`))
	original := newSchedule("Widget", fields{"serviceAccountName": "default"})
	original.Actions[0].Target.Namespace = "default"
	redacted, _ := s.RedactSchedule(original)
	assert.Equal(t, original, redacted)
}

func TestScheduleOnlyValuesGetSubstitutes(t *testing.T) {
	s := NewSet(nil, nil, nil)
	redacted, count := s.RedactSchedule(newSchedule("Secret", fields{"data": fields{"a": encodeBase64("hunter2!")}, "copy": "x hunter2!"}))
	restored, err := s.RestoreSchedule(redacted)
	require.NoError(t, err)
	assert.Equal(t, 1, count)
	assert.Equal(t, fields{"data": fields{"a": encodeBase64("substitute-1")}, "copy": "x substitute-1"}, restored.Actions[0].Body)
}

type fakeWorker func(verdict.Request) (verdict.Verdict, error)

func (f fakeWorker) Check(r verdict.Request) (verdict.Verdict, error) { return f(r) }
func (fakeWorker) Close()                                             {}

func TestWorkerOutputIsRedacted(t *testing.T) {
	page := strings.Join(listPorcupineLines(), "\n")
	newVerdict := func(value, word string) verdict.Verdict {
		line := trace.Line{Source: "data.go:1", Differences: []trace.Difference{{New: value}}}
		return verdict.Verdict{
			Violations: []verdict.Finding{{ID: "p/ConfigMap.data." + value, Message: word}}, RejectedActions: map[int]string{1: value},
			Trace: &trace.Trace{Lines: []trace.SelectedLine{{Line: line}}, Logs: []string{value}, PropertyHTML: page + word + "!"},
		}
	}
	const value, placeholder = "Zx81-kQ7p", "((secret default/generated/key))"
	worker := newTestSet("stringData", "data").WrapWorker(fakeWorker(func(r verdict.Request) (verdict.Verdict, error) {
		result := newVerdict(value, "data")
		if slices.Contains(r.KnownIDs, result.Violations[0].ID) {
			return verdict.Verdict{Known: []verdict.KnownFinding{{Pattern: result.Violations[0].ID}}}, nil
		}
		result.Secrets = []verdict.SecretValue{{Name: "default/generated/key", Data: []byte(value)}}
		return result, errors.New(value)
	}))
	actual, err := worker.Check(verdict.Request{})
	require.EqualError(t, err, placeholder)
	assert.Equal(t, newVerdict(placeholder, "((secret default/db/password))"), actual)

	ids := []string{actual.Violations[0].ID}
	actual, err = worker.Check(verdict.Request{KnownIDs: ids})
	require.NoError(t, err)
	assert.Equal(t, verdict.Verdict{Known: []verdict.KnownFinding{{Pattern: ids[0]}}}, actual)
}
