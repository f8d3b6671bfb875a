package properties

const noPanicName = "no-panic"

// NoPanic holds if no goroutine panics and no process exits.
var NoPanic = newProperty(Property{
	Name: noPanicName,
	Fix:  "Return errors instead of exiting, and expect any state in a handler: a delete may deliver a cache.DeletedFinalStateUnknown.",
}, func(e *Evidence) (findings []Finding) {
	for _, crash := range e.Run.Crashes {
		finding := Finding{About: FormatCrashAbout(crash.Source, crash.Function), Message: crash.Message, Step: crash.Step, Source: crash.Source}
		if crash.IsAfterFailedRequest {
			finding.class = exitAfterFailure
		}
		findings = append(findings, finding)
	}
	return findings
})
