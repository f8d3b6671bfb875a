package stack

import (
	"iter"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

const (
	modulePrefix = "github.com/levelcheck/levelcheck/"
	// bubbleEntryFunction is the outermost frame that belongs to a synctest bubble.
	bubbleEntryFunction = "testing/synctest.Test"
	// maxFrames bounds the search of the calling goroutine's stack.
	maxFrames = 256
)

// libraryPrefixes lists the function name prefixes of controller libraries and of levelcheck.
var libraryPrefixes = []string{
	"k8s.io/client-go/", "k8s.io/apimachinery/", "k8s.io/apiserver/", "k8s.io/klog/", "k8s.io/utils/",
	"k8s.io/api/", "k8s.io/apiextensions-apiserver/", "k8s.io/component-base/", "k8s.io/kube-openapi/", "k8s.io/streaming/",
	"sigs.k8s.io/controller-runtime/", "sigs.k8s.io/json", "sigs.k8s.io/yaml", "sigs.k8s.io/structured-merge-diff/", "golang.org/x/",
	"github.com/go-logr/", "github.com/prometheus/", "github.com/stretchr/", "github.com/onsi/", "go.uber.org/", "go.opentelemetry.io/",
	modulePrefix + "internal/", modulePrefix + "harness/internal/", modulePrefix + "models/", modulePrefix + "harness.",
}

// standardLibraryRoot is the path prefix of the standard library's files. It is empty under -trimpath.
var standardLibraryRoot = func() string {
	pc := reflect.ValueOf(strings.Repeat).Pointer()
	file, _ := runtime.FuncForPC(pc).FileLine(pc)
	return strings.TrimSuffix(file, "strings/strings.go")
}()

// IsUserCode reports whether the frame of function at location ("file:line") is in the user's code.
func IsUserCode(function, location string) bool {
	switch firstElement, _, _ := strings.Cut(location, "/"); {
	case strings.HasPrefix(location, "<"), strings.HasPrefix(location, "_testmain"):
		return false
	case standardLibraryRoot == "" && !strings.Contains(firstElement, "."), standardLibraryRoot != "" && strings.HasPrefix(location, standardLibraryRoot):
		return false
	case strings.Contains(location, "_test.go:"):
		return true
	}
	return !slices.ContainsFunc(libraryPrefixes, func(prefix string) bool { return strings.HasPrefix(function, prefix) })
}

// iterateFrames yields the calling goroutine's frames, innermost first.
func iterateFrames() iter.Seq[runtime.Frame] {
	counters := make([]uintptr, maxFrames)
	frames := runtime.CallersFrames(counters[:runtime.Callers(2, counters)])
	return func(yield func(runtime.Frame) bool) {
		for hasMore := true; hasMore; {
			var frame runtime.Frame
			if frame, hasMore = frames.Next(); frame.Function == bubbleEntryFunction || !yield(frame) {
				return
			}
		}
	}
}

// Frame is a location in the user's code. The zero value is an unknown location.
type Frame struct {
	// Source is "file:line".
	Source string
	// Function is the qualified name of the function.
	Function string
}

// FindCaller returns the innermost frame of the user's code on the calling goroutine.
func FindCaller() Frame {
	for frame := range iterateFrames() {
		if location := formatLocation(frame); IsUserCode(frame.Function, location) {
			return Frame{Source: location, Function: frame.Function}
		}
	}
	return Frame{}
}

// clientMethodPattern matches the methods of a client.Client.
var clientMethodPattern = regexp.MustCompile(`\.(Get|List|Create|Update|Patch|Apply|Delete|DeleteAllOf)$`)

// FindRequestSender returns the "file:line" of the user's code that sends the HTTP request on the calling
// goroutine, or "". It skips transport wrappers, and client wrappers in test files.
func FindRequestSender() string {
	isAboveTransport := false
	for frame := range iterateFrames() {
		isAboveTransport = isAboveTransport || strings.HasPrefix(frame.Function, "net/http.(*Client).")
		isClientWrapper := strings.HasSuffix(frame.File, "_test.go") && clientMethodPattern.MatchString(frame.Function)
		if location := formatLocation(frame); isAboveTransport && !isClientWrapper && IsUserCode(frame.Function, location) {
			return location
		}
	}
	return ""
}

func formatLocation(frame runtime.Frame) string { return frame.File + ":" + strconv.Itoa(frame.Line) }

// IsCalledFrom reports whether the calling goroutine has a frame whose function name starts with one of prefixes.
func IsCalledFrom(prefixes ...string) bool {
	for frame := range iterateFrames() {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(frame.Function, prefix) }) {
			return true
		}
	}
	return false
}
