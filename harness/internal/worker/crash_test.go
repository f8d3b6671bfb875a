//go:build unix

package worker

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/levelcheck/levelcheck/harness/internal/trace"
)

func runScript(t *testing.T, script string) *os.ProcessState {
	t.Helper()
	command := exec.CommandContext(t.Context(), "sh", "-c", script)
	require.Error(t, command.Run())
	return command.ProcessState
}

const (
	traceback  = "\n\ngoroutine 9 [running, synctest bubble 2]:\nexample.com/op.f()\n\t/op/f.go:7 +0x1\n"
	raceReport = `==================
WARNING: DATA RACE
Write at 0x00c0 by goroutine 8:
  k8s.io/apimachinery/pkg/util/sets.Insert()
      /mod/sets.go:1 +0x1
  example.com/op.f()
      /op/f.go:7 +0x1

Previous read at 0x00c0 by goroutine 9:
  example.com/op.g()
      /op/g.go:8 +0x1

Goroutine 8 (running) created at:
  example.com/op.h()
      /op/h.go:9 +0x1
==================
`
)

func TestDiagnoseCrash(t *testing.T) {
	state := runScript(t, "exit 2")
	for output, expected := range map[string]struct{ id, message string }{
		"panic: boom" + traceback:                                         {"no-panic/f.go/f", "panic: boom"},
		"panic: logged earlier\npanic: boom" + traceback:                  {"no-panic/f.go/f", "panic: boom"},
		"panic: boom [recovered, repanicked]" + traceback:                 {"no-panic/f.go/f", "panic: boom"},
		"panic: synctest has no bubble" + traceback:                       {"no-panic/f.go/f", "panic: synctest has no bubble"},
		"fatal error: concurrent map writes" + traceback:                  {"no-panic/f.go/f", "fatal error: concurrent map writes"},
		"fatal error: close of synctest channel from outside" + traceback: {"inconclusive/f.go/f", "the operator keeps a channel"},
		raceReport:               {"no-panic/f.go/f", "the race detector found a data race; the other access is at g.go:8"},
		"panic: only a log line": {"no-panic/exit", "the process exited with status 2, through os.Exit; its last request was at b.go:2"},
	} {
		result, err := diagnoseCrash(state, output, []trace.Line{{Source: "/op/a.go:1"}, {Step: 1, Source: "/op/b.go:2"}, {Step: 2}})
		require.NoError(t, err)
		assert.Equal(t, expected.id, result.Violations[0].ID, output)
		assert.Contains(t, result.Violations[0].Message, expected.message, output)
	}
}

func TestKilledWorkerIsAnError(t *testing.T) {
	_, err := diagnoseCrash(runScript(t, "kill -KILL $$"), "", nil)
	assert.ErrorContains(t, err, "terminated externally")
}
