package sim

import (
	"slices"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/builtin"
)

// builtInDriver schedules the models of Kubernetes' built-in controllers.
type builtInDriver struct {
	controllers *builtin.Controllers
	scheduler   *scheduler
	cluster     *cluster
	sites       *siteCollector
	// holdCounts is the number of active faults that delay each controller.
	holdCounts map[string]int
	isQueued   map[string]bool
	// mayHaveWork is true if an object or the time has changed since the last enqueueReady.
	mayHaveWork bool
	// runningName is the controller that is executing a step.
	runningName string
	// isCreatingInitialObjects is true while a controller creates objects that count as older than the run.
	isCreatingInitialObjects bool
}

// connect creates the controllers, and lets the requests to the cluster start those that run on demand.
func (d *builtInDriver) connect(options builtin.Options) {
	d.controllers = builtin.New(builtInServer{d.cluster, d}, options)
	d.cluster.beforeRequest = d.startOnDemand
}

// startOnDemand starts the controller that creates the objects that request concerns, if it has not started.
func (d *builtInDriver) startOnDemand(request api.Request) {
	name, ok := d.controllers.FindUnstarted(request)
	if !ok {
		return
	}
	interruptedName, wasCreating := d.runningName, d.isCreatingInitialObjects
	d.runningName, d.isCreatingInitialObjects = name, name != builtin.EndpointSlice && name != builtin.Endpoints
	d.controllers.Start(name)
	d.runningName, d.isCreatingInitialObjects = interruptedName, wasCreating
}

func (d *builtInDriver) observeChange(change api.Change, _ int) {
	d.controllers.Observe(change)
	d.mayHaveWork = true
}

func (d *builtInDriver) enqueueReady() {
	if !d.mayHaveWork {
		return
	}
	d.mayHaveWork = false
	for _, name := range d.controllers.Ready() {
		if !d.isQueued[name] {
			d.isQueued[name] = true
			d.scheduler.enqueue(&task{isHeld: func() bool { return d.holdCounts[name] > 0 }, run: func() { d.runStep(name) }})
		}
	}
}

func (d *builtInDriver) runStep(name string) {
	d.runningName = name
	d.controllers.Step(name)
	// In strict alternation with an operator that re-creates what they delete, these two controllers would
	// never finish. On a real cluster they soon win that race, so they drain their queues here.
	for (name == builtin.GarbageCollector || name == builtin.Namespace) && slices.Contains(d.controllers.Ready(), name) && !d.cluster.recorder.isTerminated() {
		d.scheduler.progress.Add(1)
		d.controllers.Step(name)
	}
	d.isQueued[name], d.mayHaveWork = false, true
	d.sites.getActionSite().ActiveControllers.Add(name)
	if name == builtin.GarbageCollector {
		d.sites.getActionSite().TriggersGarbageCollection = true
	}
}

// builtInServer is the built-in controllers' view of the cluster. It records their commits.
type builtInServer struct {
	*cluster
	driver *builtInDriver
}

func (s builtInServer) Do(request api.Request) api.Response {
	response := s.Server.Do(request)
	s.checkSupported(request, response)
	if s.driver.isCreatingInitialObjects {
		s.recorder.publishChanges(response.Changes, noStep)
	} else if len(response.Changes) > 0 {
		s.recorder.recordStep(history.Step{Actor: history.Actor{Role: history.BuiltIn, Name: s.driver.runningName}, Changes: response.Changes})
	}
	return response
}
