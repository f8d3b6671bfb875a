package sim

import (
	"time"
)

// This file holds every threshold of a run.
const (
	// maxObjects and maxSteps bound the cluster and the history, and so the memory of a run.
	maxObjects = 5000
	maxSteps   = 200_000
	// maxLogLines is the number of log lines that a report includes.
	maxLogLines = 200
	// maxSitesPerTrigger keeps periodic work and long loops from outnumbering all other injection points.
	maxSitesPerTrigger = 6

	// maxFaultInducedSteps and maxFaultInducedWrites are the numbers of consecutive scheduler steps, and of
	// writes to one object, after which an active fault is ended early, because it sustains the activity.
	maxFaultInducedSteps  = 300
	maxFaultInducedWrites = 20
	// starvationSteps is the length of a busy period after which built-in controllers get priority. An
	// operator cannot starve them on a real cluster.
	starvationSteps = 100
	// In a long busy period the clock advances by busyTick every busyTickSteps, so that an operator
	// that polls without sleeping sees its timers fire.
	busyTick, busyTickSteps = 100 * time.Millisecond, 64
	// While a watch is broken it advances faster, because the fault lasts until the informer's back-off ends.
	reconnectTick, reconnectTickSteps = time.Second, 8
	// maxReconnectDelay exceeds the maximum back-off of an informer, which is a minute.
	maxReconnectDelay = 90 * time.Second
	// After slowPeriodicDuration, fewer busy periods count as periodic work, between actions and at the end.
	// Virtual time is not free: work queues and leader elections have tickers.
	slowPeriodicDuration                  = 3 * time.Hour
	slowBusyPeriods, finalSlowBusyPeriods = 6, 40
	// maxStartupBusyPeriods is the number of busy periods, in one wait for quiescence, that do not count as
	// periodic work because a Pod is starting. It ends a loop that replaces each Pod as soon as it is ready.
	maxStartupBusyPeriods = 100
	// maxFaultExtension bounds the time that waiting for one fault adds to another that lasts until a later action.
	maxFaultExtension = 30 * time.Second
	// slowCommitLatency exceeds the one-second resolution of Kubernetes timestamps.
	slowCommitLatency = 1100 * time.Millisecond

	// shutdownGracePeriod is the default termination grace period of a Pod.
	shutdownGracePeriod = 30 * time.Second
	// defaultLeaseDuration is that of controller-runtime's leader election.
	defaultLeaseDuration = 15 * time.Second
	// restartDelay is the kubelet's initial back-off for a container that exited.
	restartDelay = 10 * time.Second
	// maxExitsPerFault is the number of exits after one fault that count as restarts and not as a crash loop.
	maxExitsPerFault = 8
	// maxRequestsAfterKill ends a goroutine of a killed process that retries and ignores its context.
	maxRequestsAfterKill = 100
	// restartResponseTime is the time after a restart within which a manager reconciles every object.
	restartResponseTime = time.Second

	// webhookTimeout is the API server's default timeout for a webhook call.
	webhookTimeout = 10 * time.Second
	// webhookStartTimeout exceeds the timeout that package operator applies to Setup.
	webhookStartTimeout = time.Minute
	// RealClock stops waiting for runnable goroutines after both realYieldCount yields and realYieldTimeout.
	realYieldCount, realYieldTimeout = 200, time.Second
)

// timeouts holds the thresholds that depend on the TimeoutProfile and the Clock.
type timeouts struct {
	// quiet is the time without activity that counts as quiescence, and quietDuringFault the same while a
	// fault waits for a later action.
	quiet, quietDuringFault time.Duration
	// finalQuiet replaces quiet before the end state is recorded.
	finalQuiet time.Duration
	// retry replaces quiet while a reconcile is being retried or reconciles are not observable.
	retry time.Duration
	// firstRetry replaces retry until a failed reconcile has been retried once after the last activity,
	// because a custom rate limiter may wait longer than the default one.
	firstRetry time.Duration
	// maxRequeue is the longest RequeueAfter that is awaited.
	maxRequeue time.Duration
	// maxStartup is the longest time for which a Pod's start or readiness is awaited.
	maxStartup time.Duration
	// maxFaultDuration caps the duration of a fault.
	maxFaultDuration time.Duration
	// maxBusyPeriods is the number of timer-driven busy periods with changes that counts as periodic work,
	// and finalBusyPeriods replaces it before the end state is recorded.
	// maxPolls is the number of timer-driven reconciles without changes that counts as quiescence.
	maxBusyPeriods, finalBusyPeriods, maxPolls int
	// maxPollRequests is the same for the requests of those reconciles.
	maxPollRequests int
	// minRetries is the number of consecutive failed reconciles of one request that counts as failing permanently.
	minRetries int
	// A busy period with more requests or changes for one object, or writes to one object, than these is a hot loop.
	maxRequests, maxChanges, maxConsecutiveWrites int
}

func getTimeouts(clock Clock, profile TimeoutProfile) timeouts {
	t := timeouts{
		quiet: 2 * time.Second, quietDuringFault: 2 * time.Second, finalQuiet: 2 * time.Second, retry: 70 * time.Second, maxRequeue: 6 * time.Minute, maxFaultDuration: 24 * time.Hour,
		maxStartup: 2 * time.Hour, maxBusyPeriods: 5, finalBusyPeriods: 15, maxPolls: 100, minRetries: 1, maxRequests: 5000, maxChanges: 1200, maxConsecutiveWrites: 40,
	}
	if profile != ShortTimeouts {
		// controller-runtime's maximum back-off is 1000 s, and expectations commonly expire after 5 minutes.
		// A ticker announces nothing, and commonly has a period of 10 minutes or of an hour.
		t.quiet, t.finalQuiet, t.retry, t.maxRequeue = 11*time.Minute, 61*time.Minute, 20*time.Minute, 2*time.Hour
		t.maxBusyPeriods, t.finalBusyPeriods, t.maxPolls, t.minRetries = 40, 120, 1500, 3
		t.maxRequests, t.maxChanges, t.maxConsecutiveWrites = 20_000, 2000, 300
	}
	if t.maxPollRequests = maxSteps; profile == PollLimitedTimeouts {
		t.maxPollRequests = 500
	}
	if clock == RealClock {
		// A manager polls twice, at intervals of 100 ms, for its caches to sync.
		t.quiet, t.quietDuringFault = 250*time.Millisecond, 250*time.Millisecond
		t.retry, t.maxRequeue, t.maxFaultDuration = 3*time.Second, 3*time.Second, 3*time.Second
		if profile != ShortTimeouts {
			// A lease takes about 20 s to change its holder, and a reflector backs off for up to 30 s.
			t.quiet, t.retry, t.maxRequeue = 2*time.Second, 40*time.Second, time.Minute
			t.maxBusyPeriods, t.finalBusyPeriods = 5, 15
		}
		t.finalQuiet, t.maxStartup = t.quiet, time.Minute
	}
	if t.firstRetry = t.retry; profile != ShortTimeouts {
		t.firstRetry = t.maxRequeue
	}
	return t
}
