package operator

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/levelcheck/levelcheck/harness/internal/stack"
)

// An operator may call os.Exit in the OnStoppedLeading callback of client-go's leader election, which would end the
// worker. Once a worker has ended that way, its successor blocks each election at its last log call before that callback.
var (
	interceptsLeaseLoss atomic.Bool
	// electingProcessByLabel holds each process whose election is running, even after it is killed.
	electingProcessByLabel sync.Map
)

const (
	electionPackage  = "k8s.io/client-go/tools/leaderelection."
	leaseLostMessage = "Failed to renew lease"
)

var errLeaseLost = errors.New("it has lost its lease")

// InterceptLeaseLoss makes the loss of a lease end a process without a manager, before OnStoppedLeading is called.
func InterceptLeaseLoss() { interceptsLeaseLoss.Store(true) }

// observeElectionLog never returns if the calling goroutine's election would end next.
func observeElectionLog(message string) {
	if !interceptsLeaseLoss.Load() || !stack.IsCalledFrom(electionPackage) {
		return
	}
	label := stack.GetLabel(labelKey)
	if p := getCurrentProcess(); p != nil && p.spec.Run != nil {
		if electingProcessByLabel.Store(label, p); message != leaseLostMessage {
			return
		}
		p.host.OnExit(errLeaseLost, stack.Frame{})
	}
	if p, isElecting := electingProcessByLabel.LoadAndDelete(label); isElecting {
		p.(*Process).stop()
		select {}
	}
}

// isElecting reports whether canceling the context of p would end an intercepted election.
func (p *Process) isElecting() bool {
	_, isElecting := electingProcessByLabel.Load(p.label)
	return isElecting
}
