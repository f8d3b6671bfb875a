package sim

import (
	"slices"

	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/models/api"
)

// siteCollector lists the injection points of a run.
type siteCollector struct {
	recorder  *recorder
	isEnabled bool
	sites     []faults.Site
	// requestCounts counts the requests since the latest action, by their normalized trigger.
	requestCounts map[schedule.Trigger]int
	// actionSiteIndex is the index of the latest action's first site.
	actionSiteIndex int
	// discarded receives the updates to an action's site while no sites are collected.
	discarded faults.Site
}

func newSite(op *operatorState, trigger schedule.Trigger) faults.Site {
	trigger.Operator = op.spec.Name
	return faults.Site{Trigger: trigger, UsesLeaderElection: op.spec.Replicas > 1}
}

func (c *siteCollector) isCollecting() bool {
	return c.requestCounts != nil && c.recorder.phase == history.Chaos
}

// addActionSites adds, for each operator, the site of the action that is about to be applied.
func (c *siteCollector) addActionSites(operators []*operatorState) {
	if !c.isEnabled {
		return
	}
	c.requestCounts, c.actionSiteIndex = map[schedule.Trigger]int{}, len(c.sites)
	for _, op := range operators {
		c.sites = append(c.sites, newSite(op, schedule.Trigger{Action: c.recorder.actionID}))
	}
}

func (c *siteCollector) getActionSite() *faults.Site {
	if !c.isCollecting() {
		return &c.discarded
	}
	return &c.sites[c.actionSiteIndex]
}

// addEventSite records that the latest action caused an event of kind for p.
func (c *siteCollector) addEventSite(p *process, kind string) {
	if !c.isCollecting() || !p.isFaultable() || history.IsEventOrLease(api.Key{Kind: kind}) {
		return
	}
	site := newSite(p.owner, schedule.Trigger{Action: c.recorder.actionID})
	if site.Watched = kind; !slices.Contains(c.sites[c.actionSiteIndex:], site) {
		c.sites = append(c.sites, site)
	}
}

func (c *siteCollector) addRequestSite(request *pendingRequest, result api.Response) {
	if !c.isCollecting() || !request.process.isFaultable() || request.Verb == "watch" || history.IsEventOrLease(request.Key) && request.reconcile == nil {
		return
	}
	trigger := request.getTrigger()
	normalized := trigger
	normalized.Verb = normalizeVerb(trigger.Verb)
	trigger.Action, trigger.Skip = c.recorder.actionID, c.requestCounts[normalized]
	if c.requestCounts[normalized]++; trigger.Skip >= maxSitesPerTrigger {
		return
	}
	site := newSite(request.process.owner, trigger)
	if site.Commits = len(result.Changes) > 0; site.Commits && request.process.owner.watchedKinds[request.Key.Kind] {
		site.Watched = request.Key.Kind
	}
	if site.HasHandler = request.handlerCall != nil; site.HasHandler {
		site.Commits = request.OK() && request.MayChangeHandlerState() && request.Subresource != history.TCPSubresource
	}
	c.sites = append(c.sites, site)
}
