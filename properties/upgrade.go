package properties

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/models/api"
)

// UpgradeName is the name of the property that Upgrade.NewProperty returns.
const UpgradeName = "upgrade"

// Upgrade is the additional evidence for a run that starts on the cluster state of an earlier release. The
// harness applies its property to every saved state, so it is not among Default.
type Upgrade struct {
	// Saved is the prefix of the run that restores the state.
	Saved *history.History
	// Install runs the current operator on an empty cluster with the saved samples. Each seedIndex selects other
	// random values. It returns nil on an error.
	Install func(seedIndex int) *Reference
	// InstallWithOtherSecrets is Install(0) with other values in the user's Secrets. It is nil if the state has no Secret.
	InstallWithOtherSecrets func() *Reference
	// InstallAndIdle is Install(0), followed by at least as much idle time as the run took.
	InstallAndIdle func() *Reference
}

// NewProperty returns the property that holds if the run restarts no Pod, and keeps nothing of the saved state
// where fresh installs agree on something else.
func (u Upgrade) NewProperty() Property {
	property := newProperty(Property{
		Name: UpgradeName,
		Fix:  "Compare each existing child with the desired state in every reconcile, and delete those that are no longer needed. Keep values that change with each release out of Pod templates.",
	}, func(e *Evidence) []Finding {
		if e.Run.IsTerminated() {
			return nil
		}
		return append(u.findStaleState(e), u.findRestarts(e)...)
	})
	check := property.Check
	property.Check = func(e *Evidence) []Finding {
		// That waiver takes a condition that a fresh install lacks for unfinished work, but a release may rename it.
		strict := *e
		strict.Strict = append(slices.Clip(e.Strict), "unsatisfiable-spec")
		findings := check(&strict)
		for i := range findings {
			if finding := &findings[i]; finding.Waiver == "" && (finding.edit != nil || finding.call != nil) {
				finding.Waiver = u.findWaiver(e, &finding.discrepancy)
				finding.Advisory = finding.Waiver != ""
			}
		}
		return findings
	}
	return property
}

// findStaleState reports the differences from fresh installs that the upgrade has not changed.
func (u Upgrade) findStaleState(e *Evidence) (findings []Finding) {
	first := u.Install(0)
	if first == nil {
		return nil
	}
	if failures := findInstallFailures(e, first.History); len(failures) > 0 {
		return failures
	}
	// The restored steps do not show which kinds have a status that a built-in controller writes.
	run, saved := new(historyIndex).build(e.Run), new(historyIndex).build(u.Saved)
	run.builtInStatusKinds, saved.builtInStatusKinds = maps.Clone(first.getIndex().builtInStatusKinds), maps.Clone(first.getIndex().builtInStatusKinds)
	comparison := &installComparison{before: []*historyIndex{saved}}
	// Each further install runs only while a candidate remains.
	for seedIndex := 0; seedIndex == 0 || seedIndex < installSeedCount && len(findings) > 0; seedIndex++ {
		if install := u.Install(seedIndex); install != nil && !install.IsTerminated() {
			comparison.after = append(comparison.after, install.getIndex())
		}
		initial := diffEndStates(saved, comparison.after, "")
		findings = slices.DeleteFunc(diffEndStates(run, comparison.after, "a fresh install"), func(finding Finding) bool {
			return !isLeftOver(&finding.discrepancy, run, saved, initial)
		})
	}
	for i := range findings {
		finding := &findings[i]
		if finding.class, finding.edit = staleState, comparison; finding.path != existencePath {
			finding.About = formatSectionAbout(finding.object, finding.path)
			finding.Message += ", and the saved state equals the run"
		}
	}
	return findings
}

// isLeftOver reports whether d, a difference between run and the fresh installs, stems from the saved state.
// initial lists the differences between the saved state and those installs.
func isLeftOver(d *discrepancy, run, saved *historyIndex, initial []Finding) bool {
	switch {
	// Only the operator's work counts: the user's own fields can differ by defaults applied at creation.
	case d.object.role == history.BuiltIn, d.object.role == history.User && d.path != existencePath && !hasPathPrefix(d.path, "status"):
		return false
	case d.path == existencePath:
		// An object that only the upgrade creates, such as a migration Job, is not stale.
		return run.recordByUID[d.object.uid] != d.object || saved.recordByUID[d.object.uid] != nil
	}
	return slices.ContainsFunc(initial, func(other Finding) bool {
		return other.path == d.path && other.actual == d.actual && other.object.getGroup() == d.object.getGroup()
	})
}

// findInstallFailures reports why install cannot serve as a comparison.
func findInstallFailures(e *Evidence, install *history.History) (findings []Finding) {
	for _, step := range install.Steps {
		if step.Actor.Role == history.User && step.Call != nil && !step.Call.OK() {
			sample := e.getRun().getSubjectOrPlaceholder(&history.Reconcile{Subject: step.Call.Key, StartStep: never})
			findings = append(findings, newFinding(otherWrite, sample, "rejected", "the cluster now rejects the saved sample %s: %s", sample.key, step.Call.Message))
		}
	}
	if install.IsTerminated() {
		findings = append(findings, Finding{About: "install", Message: "a fresh install of the saved samples ends in a crash, a hot loop or a violated invariant; add them to Config.Samples for a trace"})
	}
	return findings
}

// findRestarts reports each write of the operator that changes a saved Pod template, or deletes a saved Pod or
// workload that a fresh install has too.
func (u Upgrade) findRestarts(e *Evidence) (findings []Finding) {
	run, install := e.getRun(), u.Install(0)
	for i, change := range run.iterateChanges(len(u.Saved.Steps)) {
		record := run.getRecord(change)
		if run.Steps[i].Actor.Role != history.Operator || record.createStep >= len(u.Saved.Steps) || install == nil {
			continue
		}
		report := func(d history.Difference, format string, args ...any) {
			finding := newFinding(otherWrite, record, d.Path, format, args...)
			finding.About, finding.Step = record.key.Kind+".restart/"+record.getRelativeName(), i
			finding.call, finding.expected, finding.actual = run.Steps[i].Call, d.Old, d.New
			findings = append(findings, finding)
		}
		isRunningPod := record.key.Group == "" && record.key.Kind == "Pod" && !isFinished(change.Before)
		switch {
		case record.deleteStep == i && (isRunningPod || isWorkload(record.key)):
			if slices.ContainsFunc(install.getIndex().records, func(other *objectRecord) bool {
				return other.deleteStep == never && other.getGroup() == record.getGroup()
			}) {
				report(history.Difference{}, "the operator deleted %s, which restarts the user's workload", record.key)
			}
		case change.After != nil && isWorkload(record.key):
			for _, d := range diffTemplates(change) {
				report(d, "the operator changed the Pod template of %s, which restarts its Pods: %s", record.key, d)
			}
		}
	}
	return findings
}

func isWorkload(key api.Key) bool {
	return key.Group == appsv1.GroupName && slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet"}, key.Kind)
}

// diffTemplates returns the fields of the Pod template that change modifies. Any reordered list restarts the Pods too.
func diffTemplates(change api.Change) []history.Difference {
	const templatePath = "spec.template"
	differences := diffChange(change)
	for _, path := range listReorderedLists("", change.Before.Object, change.After.Object) {
		differences = append(differences, history.Difference{Path: path + "[order]", New: history.Present})
	}
	return slices.DeleteFunc(differences, func(d history.Difference) bool { return !hasPathPrefix(d.Path, templatePath) })
}

// findWaiver returns the name of the waiver that applies to d because of how a state is restored, or "".
func (u Upgrade) findWaiver(e *Evidence, d *discrepancy) string {
	if u.InstallWithOtherSecrets != nil && u.dependsOnSecrets(d) {
		return "substituted-secret"
	}
	if slices.Contains(e.Strict, "timer-driven") {
		return ""
	}
	if idle := u.InstallAndIdle(); idle != nil && slices.ContainsFunc(listProbeEffects(idle.getIndex()), func(effect probeEffect) bool {
		return effect.isLike(d.object, d.path)
	}) {
		return "timer-driven"
	}
	return ""
}

// dependsOnSecrets reports whether d may result from the substituted Secret values of the restored state, as a
// checksum does: the field, or for a deletion any field of the object or its workload, varies between installs.
func (u Upgrade) dependsOnSecrets(d *discrepancy) bool {
	installs := []*Reference{u.Install(0), u.Install(1), u.InstallWithOtherSecrets()}
	if slices.Contains(installs, nil) {
		return false
	}
	isDeletion, isReplacedValue := d.call != nil && d.path == existencePath, d.expected != nil && d.actual != nil
	for record := d.object; record != nil && (record == d.object || isDeletion && record.role != history.User); record = record.parent {
		for _, other := range installs[1:] {
			first, second := installs[0].getIndex().getSnapshot()[record.getGroup()], other.getIndex().getSnapshot()[record.getGroup()]
			if first != nil && second != nil && slices.ContainsFunc(first.fields.Diff(second.fields), func(varying history.Difference) bool {
				// A list item that is keyed by its value has another path in each install.
				isKeyedByValue := varying.Old == history.Present && (d.expected == history.Present || d.actual == history.Present)
				return isDeletion || isReplacedValue && varying.Path == d.path || isKeyedByValue && trimPath(varying.Path) == trimPath(d.path)
			}) {
				return true
			}
		}
	}
	return false
}
