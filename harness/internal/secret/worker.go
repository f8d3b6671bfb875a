package secret

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/anishathalye/porcupine"

	"github.com/levelcheck/levelcheck/harness/internal/verdict"
)

// Worker is a checker that reports the Secret values that its runs saw, in Verdict.Secrets.
// Close discards its state, and the next Check starts it again.
type Worker interface {
	verdict.Checker
	Close()
}

// WrapWorker returns a worker whose verdicts and errors are redacted. All engine output passes through it.
func (s *Set) WrapWorker(worker Worker) Worker { return &redactingWorker{Worker: worker, static: s} }

// maxObservedBytes bounds the values kept for one worker. A worker's cached reference runs can
// print any value that it ever saw, so the values are dropped only together with its state.
const maxObservedBytes = 512 << 10

type redactingWorker struct {
	Worker
	// combined is static plus the observed values other than pending. It is built on demand, so
	// that a passing run costs almost nothing.
	static, combined *Set
	pending          []verdict.SecretValue
	observedBytes    int
}

func (w *redactingWorker) Check(request verdict.Request) (verdict.Verdict, error) {
	result, err := w.checkUnredacted(request)
	// The oracle compares unredacted IDs, so a known ID with a placeholder needs a second run.
	knownCount := len(request.KnownIDs)
	for _, violation := range result.Violations {
		if id := w.redactField("ID", violation.ID); id != violation.ID && slices.Contains(request.KnownIDs, id) {
			request.KnownIDs = append(slices.Clip(request.KnownIDs), violation.ID)
		}
	}
	if len(request.KnownIDs) > knownCount {
		result, err = w.checkUnredacted(request)
	}
	if err != nil {
		err = errors.New(w.redactField("", err.Error()))
	}
	return rewriteStrings(result, w.redactField), err
}

func (w *redactingWorker) checkUnredacted(request verdict.Request) (verdict.Verdict, error) {
	if w.observedBytes > maxObservedBytes {
		w.Close()
		w.combined, w.pending, w.observedBytes = nil, nil, 0
	}
	result, err := w.Worker.Check(request)
	for _, value := range result.Secrets {
		w.pending, w.observedBytes = append(w.pending, value), w.observedBytes+len(value.Name)+len(value.Data)
	}
	result.Secrets = nil
	return result, err
}

func (w *redactingWorker) redactField(field, text string) string {
	if w.combined == nil {
		w.combined = w.static.clone()
	}
	for _, value := range w.pending {
		w.combined.addForms(value.Name, string(value.Data))
	}
	w.pending = nil
	switch field {
	case "ID", "Pattern", "Hint":
		return w.combined.replace(text, 0, idMode)
	case "PropertyHTML":
		return w.combined.redactHTML(text)
	}
	return w.combined.replace(field+"="+text, len(field)+1, textMode)
}

// redactHTML skips the lines of porcupine's own script, which a password such as "data" would break.
func (s *Set) redactHTML(page string) string {
	lines := strings.Split(page, "\n")
	for i, line := range lines {
		if line != "" && !slices.Contains(listPorcupineLines(), line) {
			lines[i] = s.Redact(line)
		}
	}
	return strings.Join(lines, "\n")
}

var listPorcupineLines = sync.OnceValue(func() []string {
	var page strings.Builder
	model := porcupine.Model{Step: func(state, _, _ any) (bool, any) { return true, state }}
	_ = porcupine.Visualize(model, porcupine.LinearizationInfo{}, &page) // On an error, more lines are redacted.
	return strings.Split(page.String(), "\n")
})

// exemptFields hold identifiers from source code. Sites are never printed, and become triggers.
var exemptFields = []string{
	"Property", "Fix", "Source", "Actor", "Role", "Controller", "ErrorStatus", "Sites",
	"APIVersion", "Group", "Kind", "Do", "Propagation", "Operator", "Verb", "Resource", "Subresource", "Mode", "Of",
}

// rewriteStrings returns a deep copy of value in which rewrite has replaced every string, given the name of
// its field. It uses reflection, so that new fields are redacted by default.
func rewriteStrings[T any](value T, rewrite func(field, text string) string) T {
	return rewriteValue(reflect.ValueOf(value), "", rewrite).Interface().(T)
}

func rewriteValue(original reflect.Value, field string, rewrite func(field, text string) string) reflect.Value {
	result := reflect.New(original.Type()).Elem()
	result.Set(original)
	switch kind := original.Kind(); {
	case original.IsZero():
	case kind == reflect.String:
		result.SetString(rewrite(field, original.String()))
	case kind == reflect.Interface:
		result.Set(rewriteValue(original.Elem(), field, rewrite))
	case kind == reflect.Pointer:
		result.Set(rewriteValue(original.Elem(), field, rewrite).Addr())
	case kind == reflect.Struct:
		for member, value := range result.Fields() {
			name := member.Name
			if name == "Old" || name == "New" { // The values of a trace.Difference belong to its path.
				name = original.FieldByName("Path").String()
			}
			if member.IsExported() && !slices.Contains(exemptFields, member.Name) {
				value.Set(rewriteValue(value, name, rewrite))
			}
		}
	case kind == reflect.Slice:
		result.Set(reflect.MakeSlice(original.Type(), 0, original.Len()))
		for _, item := range original.Seq2() {
			result.Set(reflect.Append(result, rewriteValue(item, field, rewrite)))
		}
	case kind == reflect.Map:
		result.Set(reflect.MakeMapWithSize(original.Type(), original.Len()))
		for key, item := range original.Seq2() {
			result.SetMapIndex(rewriteValue(key, field, rewrite), rewriteValue(item, field, rewrite))
		}
	}
	return result
}
