package operator

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"github.com/levelcheck/levelcheck/harness/internal/stack"
)

func handlePanic(_ context.Context, value any) {
	switch p := getCurrentProcess(); {
	case p == nil, value == http.ErrAbortHandler: //nolint:errorlint // net/http compares this value by identity.
	case value == "unexpected call to os.Exit(0) during test" && stack.IsCalledFrom(electionPackage):
		p.host.OnExit(errLeaseLost, stack.Frame{})
	default:
		p.host.OnPanic(value, stack.FindCaller())
	}
}

// handleExit replaces the os.Exit call of klog.Fatal. It terminates only the calling operator process.
func handleExit(code int) {
	if stack.GetLabel(labelKey) == "" {
		os.Exit(code)
	}
	if p := getCurrentProcess(); p != nil {
		p.host.OnExit(errors.Join(fmt.Errorf("klog exited with status %d", code), p.GetLastError()), stack.FindCaller())
	}
	runtime.Goexit()
}

// standardLogWriter is the output of package log. On log.Fatal it terminates only the calling operator
// process.
type standardLogWriter struct{ fallback io.Writer }

func redirectStandardLog() (restore func()) {
	old := log.Writer()
	log.SetOutput(standardLogWriter{old})
	return func() { log.SetOutput(old) }
}

var (
	logPrefix = regexp.MustCompile(`^[\d/]+ [\d:.]+ `)
)

func (l standardLogWriter) Write(line []byte) (int, error) {
	if stack.GetLabel(labelKey) == "" {
		return l.fallback.Write(line)
	}
	text := strings.TrimSpace(logPrefix.ReplaceAllString(string(line), ""))
	p, fatal := getCurrentProcess(), stack.IsCalledFrom("log.Fatal", "log.(*Logger).Fatal")
	switch {
	case p != nil && fatal:
		p.host.OnExit(errors.New("log.Fatal: "+text), stack.FindCaller())
	case p != nil:
		p.newLogger().Info(text)
	}
	if fatal {
		runtime.Goexit()
	}
	return len(line), nil
}

// canceledRequestThrottle delays a loop that sends requests with a canceled context. Such requests fail before
// they reach the transport, so the loop would never block and the virtual clock would never advance.
// client-go's latency metric is the only hook that observes them.
type canceledRequestThrottle struct{}

// canceledRequestCount is the number of such requests since the latest process start or RecordRequest.
var canceledRequestCount atomic.Int32

// RecordRequest records that a request has reached the transport. If its client has a timeout, its context is
// canceled by the time that canceledRequestThrottle observes it.
func RecordRequest() { canceledRequestCount.Store(0) }

// ExitGoroutine ends the calling goroutine of a killed process.
func ExitGoroutine() {
	observeElectionLog("") // An election would call OnStoppedLeading.
	runtime.Goexit()
}

// maxUnthrottledRequests is above the number of requests that are canceled in a normal shutdown.
const maxUnthrottledRequests = 200

func (canceledRequestThrottle) Observe(ctx context.Context, _ string, _ url.URL, _ time.Duration) {
	if ctx.Err() == nil || canceledRequestCount.Add(1) <= maxUnthrottledRequests || stack.GetLabel(labelKey) == "" {
		return
	}
	if getCurrentProcess() == nil {
		ExitGoroutine()
	}
	time.Sleep(time.Second)
}
