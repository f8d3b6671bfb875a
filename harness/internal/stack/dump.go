// Package stack locates the user's code in call stacks, and parses the goroutine dumps of the Go runtime.
package stack

import (
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Goroutine is one entry of a goroutine dump.
type Goroutine struct {
	// State is the wait reason, such as "sync.Mutex.Lock" or "chan receive (durable)".
	State string
	// BubbleID identifies the goroutine's synctest bubble, and is 0 outside a bubble. IDs increase.
	BubbleID uint64
	// Labels holds the pprof labels. The runtime prints them only with GODEBUG=tracebacklabels=1.
	Labels map[string]string
	// Source is the innermost "file:line" of the user's code, or empty if the stack has none. Function is
	// the qualified name of the function there.
	Source, Function string
	// IsPortForwarder is true if client-go's port forwarder waits for a connection to its local port.
	IsPortForwarder bool
}

// IsRunnable reports whether the goroutine is executing or waits only for the Go runtime.
func (g Goroutine) IsRunnable() bool {
	return strings.HasPrefix(g.State, "runn") || g.State == "preempted" || g.State == "copystack" ||
		strings.HasPrefix(g.State, "GC ") || strings.Contains(g.State, "GC cycle")
}

// IsBlockedOnMutex reports whether the goroutine waits for a sync.Mutex or a sync.RWMutex.
func (g Goroutine) IsBlockedOnMutex() bool {
	return strings.HasPrefix(g.State, "sync.Mutex") || strings.HasPrefix(g.State, "sync.RWMutex")
}

// MayAwaitScheduler reports whether the goroutine is not durably blocked, and may stay blocked until another
// goroutine's request is served.
func (g Goroutine) MayAwaitScheduler() bool { return g.IsBlockedOnMutex() || g.IsPortForwarder }

// IsDurablyBlocked reports whether only its bubble's clock or goroutines can unblock the goroutine.
func (g Goroutine) IsDurablyBlocked() bool { return strings.Contains(g.State, "(durable)") }

// IsSleeping reports whether the goroutine is in time.Sleep.
func (g Goroutine) IsSleeping() bool { return strings.HasPrefix(g.State, "sleep") }

// Parse returns every goroutine in dump, and skips all other text.
func Parse(dump string) []Goroutine {
	var goroutines []Goroutine
	// needsSource is true while the lines are frames of the last goroutine and none was in user code.
	function, needsSource := "", false
	for line := range strings.Lines(dump) {
		line = strings.TrimRight(line, "\r\n")
		goroutine, isHeader := parseHeader(line)
		switch {
		case isHeader:
			goroutines, needsSource = append(goroutines, goroutine), true
		case !needsSource:
		case line == "", strings.HasPrefix(line, "created by "), strings.HasPrefix(line, bubbleEntryFunction+"("):
			needsSource = false // The creator of a goroutine or bubble is not code that it executes.
		case !strings.HasPrefix(line, "\t"):
			function = line
			if strings.HasPrefix(line, portForwarderFunction) {
				goroutines[len(goroutines)-1].IsPortForwarder = true
			}
		default:
			location, _, _ := strings.Cut(line[1:], " +0x")
			if location, _, _ = strings.Cut(location, " fp=0x"); IsUserCode(function, location) {
				last := &goroutines[len(goroutines)-1]
				// The argument list follows the last opening parenthesis.
				last.Source, last.Function, needsSource = location, function[:max(0, strings.LastIndex(function, "("))], false
			}
		}
	}
	return goroutines
}

// parseHeader parses a line such as `goroutine 7 [select (durable), 2 minutes, synctest bubble 1] {key: value}:`.
func parseHeader(line string) (Goroutine, bool) {
	if !strings.HasPrefix(line, "goroutine ") {
		return Goroutine{}, false
	}
	_, rest, _ := strings.Cut(line, " [")
	status, suffix, _ := strings.Cut(rest, "]")
	if suffix != ":" && (!strings.HasPrefix(suffix, " {") || !strings.HasSuffix(suffix, "}:")) {
		return Goroutine{}, false
	}
	goroutine := Goroutine{Labels: parseLabels(suffix)}
	goroutine.State, _, _ = strings.Cut(status, ",")
	if _, id, found := strings.Cut(status, ", synctest bubble "); found {
		goroutine.BubbleID, _ = strconv.ParseUint(id, 10, 64) // The runtime prints a number.
	}
	return goroutine, true
}

// labelPattern matches "key: value". The runtime quotes a key or value that has special characters.
var labelPattern = regexp.MustCompile(`("(?:[^"\\]|\\.)*"|[^\s"{},:]*): ("(?:[^"\\]|\\.)*"|[^\s"{},:]*)`)

func parseLabels(text string) (labels map[string]string) {
	unquote := func(token string) string {
		if unquoted, err := strconv.Unquote(token); err == nil {
			return unquoted
		}
		return token
	}
	for _, match := range labelPattern.FindAllStringSubmatch(text, -1) {
		if labels == nil {
			labels = map[string]string{}
		}
		labels[unquote(match[1])] = unquote(match[2])
	}
	return labels
}

// ListGoroutines returns every goroutine of this process. It stops the world.
func ListGoroutines() []Goroutine {
	for size := 1 << 20; ; size *= 4 {
		dump := make([]byte, size)
		if length := runtime.Stack(dump, true); length < size {
			return Parse(string(dump[:length]))
		}
	}
}

const portForwarderFunction = "k8s.io/client-go/tools/portforward.(*PortForwarder).waitForConnection"

// MayAnyAwaitScheduler returns false if Goroutine.MayAwaitScheduler is false for every goroutine. It is much cheaper
// than ListGoroutines, because it formats no frame.
func MayAnyAwaitScheduler() bool {
	records := make([]runtime.StackRecord, runtime.NumGoroutine()+8)
	count, ok := runtime.GoroutineProfile(records)
	return !ok || slices.ContainsFunc(records[:count], func(record runtime.StackRecord) bool { return slices.ContainsFunc(record.Stack(), isWaitingFrame) })
}

// isWaitingByPC caches the results of isWaitingFrame.
var isWaitingByPC sync.Map

func isWaitingFrame(pc uintptr) bool {
	isWaiting, isCached := isWaitingByPC.Load(pc)
	if !isCached {
		name := runtime.FuncForPC(pc - 1).Name()
		isWaiting = strings.Contains(name, "SemacquireMutex") || strings.Contains(name, "SemacquireRWMutex") || name == portForwarderFunction
		isWaitingByPC.Store(pc, isWaiting)
	}
	return isWaiting.(bool)
}

// GetLabel returns the value of the calling goroutine's pprof label key, or "". Go has no API that
// reads a goroutine's labels without its context.
func GetLabel(key string) string {
	var dump [512]byte
	header, _, _ := strings.Cut(string(dump[:runtime.Stack(dump[:], false)]), "\n")
	goroutine, _ := parseHeader(header)
	return goroutine.Labels[key]
}
