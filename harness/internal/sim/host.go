package sim

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/internal/operator"
	"github.com/levelcheck/levelcheck/harness/internal/stack"
	"github.com/levelcheck/levelcheck/models/network"
)

// processHost implements operator.Host. It forwards the calls of one process's goroutines to the components.
type processHost struct {
	process    *process
	supervisor *supervisor
	transport  *transport
	barrier    *reconcileBarrier
	sites      *siteCollector
	conditions *clusterConditions
	network    *podNetwork
}

func (h processHost) call(f func()) { h.supervisor.scheduler.callFromProcess(h.process, f) }

func (h processHost) RoundTrip(request *http.Request) (*http.Response, error) {
	return h.transport.roundTrip(h.process, request)
}

func (h processHost) GetNetwork() network.Client {
	h.supervisor.scheduler.mutex.Lock()
	defer h.supervisor.scheduler.mutex.Unlock()
	return h.network.newClient(h.process)
}

func (h processHost) IsClusterHost(host string) (isClusterHost bool) {
	h.call(func() { isClusterHost = network.IsClusterHost(h.supervisor.recorder.state, host) })
	return isClusterHost
}

func (h processHost) OnReconcileStart(started *operator.Reconcile) {
	var released chan struct{}
	if h.call(func() { released = h.barrier.released }); released != nil {
		<-released
	}
	h.call(func() {
		recorder, record := h.supervisor.recorder, &started.Record
		record.StartStep, record.StartTime, record.Phase = recorder.countSteps(), recorder.getElapsed(), recorder.phase
		recorder.history.Reconciles = append(recorder.history.Reconciles, record)
		running := runningReconcile{reconcile: started, startTime: time.Now()}
		if h.transport.isDetailed {
			running.undeliveredSteps = h.supervisor.watches.listUndeliveredSteps(h.process)
		}
		h.process.runningReconciles = append(h.process.runningReconciles, running)
		h.supervisor.detector.sawReconcile = true
	})
}

func (h processHost) OnReconcileEnd(ended *operator.Reconcile) {
	h.call(func() {
		ended.Record.EndTime, ended.Record.IsTerminal = h.supervisor.recorder.getElapsed(), ended.Record.Err != "" && !ended.Retry
		h.process.endReconcile(ended, time.Now())
	})
}

func (h processHost) OnCacheList() (source *rand.Rand) {
	h.call(func() {
		if h.sites.getActionSite().ListsFromCache = true; h.conditions.listShuffler != nil && h.process.isFaultable() {
			source = rand.New(rand.NewPCG(h.conditions.listShuffler.Uint64(), 0))
		}
	})
	return source
}

func (h processHost) OnPanic(value any, caller stack.Frame) {
	message := fmt.Sprint("panic: ", value)
	h.call(func() {
		if strings.Contains(message, "close of closed channel") && !h.process.owner.hasUnobservedReconciles {
			message += " (Setup runs at every start, so it cannot call SetupSignalHandler: use the context parameter of Operator.Setup)"
		}
		h.supervisor.recordCrash(h.process, history.Crash{Message: message}, caller)
		h.supervisor.killProcess(h.process)
	})
}

func (h processHost) OnExit(err error, caller stack.Frame) {
	h.call(func() { h.supervisor.handleExit(h.process, err, caller, h.conditions.commitLatency > 0) })
}

func (h processHost) OnConfigError(err error) {
	h.call(func() { h.supervisor.recorder.reportError(err) })
}
