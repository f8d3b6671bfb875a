package secret

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/levelcheck/levelcheck/harness/schedule"
)

var (
	placeholderPattern = regexp.MustCompile(`\(\(secret [^()]*\)\)`)
	// substitutePattern matches the placeholder of a value that has no source to restore it from.
	substitutePattern = regexp.MustCompile(`^\(\(secret (#\d+)`)
)

func isSecretAction(action schedule.Action) bool {
	return action.Target.Kind == "Secret" || action.Child != nil && action.Child.Kind == "Secret"
}

// RedactSchedule returns a copy of original that is safe to save. substituteCount is the number of
// Secret values that only the schedule has. RestoreSchedule replaces those with substitutes.
func (s *Set) RedactSchedule(original schedule.Schedule) (redacted schedule.Schedule, substituteCount int) {
	set := s.clone()
	for _, action := range original.Actions {
		if !isSecretAction(action) {
			continue
		}
		visitValues(action.Body, func(_, value string) {
			// A generated edit of a known value changes only its last number.
			text := set.replace(value, 0, scheduleMode)
			if set.placeholders[value] == "" && (text == value || len(placeholderPattern.ReplaceAllString(text, "")) >= minPartLength) {
				substituteCount++
				set.addForms(fmt.Sprint("#", substituteCount), value)
			}
		})
	}
	redacted = rewriteStrings(original, func(_, text string) string { return set.replace(text, 0, scheduleMode) })
	// In a Secret's own fields, short and weak values are secrets too.
	for i, action := range original.Actions {
		for _, field := range []string{"data", "stringData"} {
			values, _ := action.Body[field].(map[string]any)
			for key, value := range values {
				if text, _ := value.(string); isSecretAction(action) && set.placeholders[text] != "" {
					redacted.Actions[i].Body[field].(map[string]any)[set.replace(key, 0, scheduleMode)] = set.placeholders[text]
				}
			}
		}
	}
	return redacted, substituteCount
}

// RestoreSchedule replaces the placeholders in redacted with the current values of their secrets.
func (s *Set) RestoreSchedule(redacted schedule.Schedule) (restored schedule.Schedule, err error) {
	restored = rewriteStrings(redacted, func(_, text string) string {
		return placeholderPattern.ReplaceAllStringFunc(text, func(placeholder string) string {
			if match := substitutePattern.FindStringSubmatch(placeholder); match != nil {
				set, substitute := s.clone(), strings.Replace(match[1], "#", "substitute-", 1)
				set.addForms(match[1], substitute)
				return cmp.Or(set.texts[placeholder], substitute)
			}
			value, ok := s.texts[placeholder]
			if !ok {
				err = fmt.Errorf("%s matches none of this test's Secrets and environment variables; define its source, or replace the placeholder with a value", placeholder)
			}
			return value
		})
	})
	return restored, err
}
