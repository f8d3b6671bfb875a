package corpus

import (
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/levelcheck/levelcheck/controllers_under_test/api/gadget"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/mutants"
	"github.com/levelcheck/levelcheck/harness"
	"github.com/levelcheck/levelcheck/harness/workload"
	"github.com/levelcheck/levelcheck/properties"
)

// waiversByBug holds Bug.Waivers for each bug that has any.
var waiversByBug = map[string][]string{
	"adopts_controlled_child":       {"contended-child"},
	"annotates_generation_late":     {"server-assigned-value", "inherited-child"},
	"applies_stale_history":         {"transient-revert"},
	"backs_off_for_hour":            {"default-backoff"},
	"counts_from_cache":             {"orphaning-delete", "unknown-outcome", "replaced-child"},
	"deletes_unrelated_jobs":        {"repeated-task"},
	"drops_edit_during_delete":      {"concurrent-action"},
	"duplicates_grandchildren":      {"no-comparable-reference", "unknown-outcome", "replaced-child"},
	"exits_on_duplicate_event":      {"exit-after-failed-request"},
	"ignores_cleanup_error":         {"retained-data"},
	"ignores_tombstones":            {"lost-event"},
	"never_updates_deployment":      {"reported-refusal", "unsatisfiable-spec", "retained-data"},
	"omits_owner_reference":         {"shared-object", "orphaning-delete"},
	"omits_service_ports":           {"reported-refusal", "unsatisfiable-spec"},
	"readopts_orphan":               {"readoption"},
	"regenerates_password":          {"timer-driven"},
	"reports_invalid_reason":        {"orphaning-delete"},
	"restarts_pods_every_reconcile": {"status-heartbeat"},
	"selects_by_wrong_label":        {"finalizer-in-use"},
	"skips_failed_shard":            {"timer-driven"},
	"stamps_unread_generation":      {"predecessor-write"},
	"updates_immutable_selector":    {"unsatisfiable-spec"},
}

// appendPropertyBugs appends the bugs that each test the scope of one property or waiver, and sets Waivers in all.
func appendPropertyBugs(bugs []Bug) []Bug {
	add := func(name string, newConfig variantConfigFunc, requiredSetting string, expectedProperties ...string) {
		bugs = append(bugs, Bug{
			Row: len(bugs) + 1, Name: name, Buggy: newConfig(mutants.Buggy), Fixed: newConfig(mutants.Fixed),
			Properties: expectedProperties, RequiredSetting: requiredSetting,
		})
	}
	convergence, idempotence, sameEndState := properties.Convergence.Name, properties.Idempotence.Name, properties.SameEndState.Name
	independence, excess, leak := properties.HistoryIndependence.Name, properties.NoExcess.Name, properties.NoLeak.Name
	ownership, statusStored := properties.Ownership.Name, properties.StatusStored.Name

	add("replaces_pod_forever", useManager(mutants.ReplacesPodForever), "", convergence, excess)
	add("overwrites_shared_deployment", useManager(mutants.OverwritesSharedDeployment), "", convergence)
	add("accumulates_snapshots", useManager(mutants.AccumulatesSnapshots), "", convergence)
	add("cleanup_deletes_live_child", useManager(mutants.CleanupDeletesLiveChild), "", convergence)
	// After three consecutive errors, the children are still missing when the run ends.
	add("suspends_sync_after_error", useManager(mutants.SuspendsSyncAfterError).with(setConvergenceDeadline), "Within", convergence, sameEndState)
	add("backs_off_for_hour", useManager(mutants.BacksOffForHour).with(setConvergenceDeadline), "Within", convergence)
	add("omits_service_ports", useManager(mutants.OmitsServicePorts), "", convergence)
	add("reports_invalid_reason", useManager(mutants.ReportsInvalidReason), "", convergence)
	add("updates_with_invalid_label", useClientGo(1, mutants.UpdatesWithInvalidLabel).with(declare("ConfigMap.metadata.annotations.updated-by")), "", convergence)
	add("reads_wrong_name", useManager(mutants.ReadsWrongName), "", convergence)
	add("updates_immutable_selector", useManager(mutants.UpdatesImmutableSelector), "", convergence)
	add("adds_finalizer_while_terminating", useManager(mutants.AddsFinalizerWhileTerminating), "", convergence)
	add("removes_wrong_finalizer", useManager(mutants.RemovesWrongFinalizer), "", convergence)
	add("selects_by_wrong_label", useManager(mutants.SelectsByWrongLabel).with(useSamples("two_widgets")), "", convergence)
	add("misses_recreated_widget", useManager(mutants.MissesRecreatedWidget), "", convergence)
	add("exits_on_duplicate_event", useManager(mutants.ExitsOnDuplicateEvent), "", properties.NoPanic.Name)

	add("regenerates_password", useManager(mutants.RegeneratesPassword), "", idempotence)
	add("restarts_pods_every_reconcile", useManager(mutants.RestartsPodsEveryReconcile), "", idempotence, convergence)
	add("ignores_tombstones", useManager(mutants.IgnoresTombstones), "", idempotence, sameEndState)
	add("omits_owns", useManager(mutants.OmitsOwns), "", idempotence, independence)
	add("deletes_old_children_on_start", useManager(mutants.DeletesOldChildrenOnStart), "", idempotence, excess)
	add("keeps_password_in_global", useManager(mutants.KeepsPasswordInGlobal), "", idempotence)

	add("never_updates_deployment", useManager(mutants.NeverUpdatesDeployment), "", independence)
	add("never_prunes_children", useManager(mutants.NeverPrunesChildren), "", independence)
	add("skips_applied_spec", useManager(mutants.SkipsAppliedSpec), "", independence, sameEndState)
	add("keeps_old_match_condition", useManager(mutants.KeepsOldMatchCondition).with(declare("idempotence/ValidatingWebhookConfiguration.drift")), "", independence)
	add("never_updates_lease", useManager(mutants.NeverUpdatesLease), "", independence)
	add("skips_every_third_edit", useManager(mutants.SkipsEveryThirdEdit), "", independence, idempotence)

	add("skips_failed_shard", useManager(mutants.SkipsFailedShard), "", sameEndState)
	add("drops_edit_during_delete", useManager(mutants.DropsEditDuringDelete).with(scriptEditAfterOtherDelete), "Workload", sameEndState)
	add("marks_pod_before_labeling", useManager(mutants.MarksPodBeforeLabeling), "", sameEndState)
	add("appends_args_out_of_order", useManager(mutants.AppendsArgsOutOfOrder), "", sameEndState)
	add("annotates_generation_late", useManager(mutants.AnnotatesGenerationLate), "", sameEndState)
	add("deletes_unrelated_jobs", useManager(mutants.DeletesUnrelatedJobs), "", excess)
	add("duplicates_grandchildren", useManager(mutants.DuplicatesGrandchildren), "", excess)
	add("omits_owner_reference", useManager(mutants.OmitsOwnerReference), "", leak, idempotence)
	add("never_deletes_bucket", useManager(mutants.NeverDeletesBucket).with(declareBuckets), "", leak)
	add("ignores_cleanup_error", useManager(mutants.IgnoresCleanupError).with(declare("idempotence/PersistentVolumeClaim.drift")), "", leak)

	add("applies_stale_history", useManager(mutants.AppliesStaleHistory), "", properties.LinearizableStatus.Name, sameEndState)
	add("writes_status_once", useManager(mutants.WritesStatusOnce), "", properties.ObservedGeneration.Name)
	add("updates_status_via_main_resource", useManager(mutants.UpdatesStatusViaMainResource), "", statusStored)
	add("ships_outdated_crd", useOutdatedCRDIfBuggy(useManager(mutants.ShipsOutdatedCRD)), "", statusStored)
	add("writes_foreign_child", useManager(mutants.WritesForeignChild).with(useSamples("two_widgets")), "", ownership, idempotence, sameEndState)
	add("adopts_controlled_child", useManager(mutants.AdoptsControlledChild).with(useSamples("two_widgets")), "", ownership)
	add("recreates_deleted_widget", useManager(mutants.RecreatesDeletedWidget), "", ownership, sameEndState)
	add("replaces_annotations", useManager(mutants.ReplacesAnnotations).with(useSamples("annotated")), "", ownership)
	add("lacks_list_permission", useManager(mutants.LacksListPermission).with(declareRoles), "", properties.RBAC.Name)

	add("second_bug_after_accept", useManager(mutants.SecondBugAfterAccept).with(acceptEmptyBanner), "", sameEndState)
	add("second_bug_after_ignore", useManager(mutants.SecondBugAfterIgnore).with(declare("no-leak/ConfigMap/{owner}-audit", "idempotence/ConfigMap.drift/{owner}-audit")), "", leak, idempotence)

	add("dereferences_optional", useManager(mutants.DereferencesOptional).with(useGadgets), "", properties.NoPanic.Name)
	add("exceeds_label_length", useManager(mutants.ExceedsLabelLength).with(useGadgets), "", convergence)
	add("keeps_removed_setting", useManager(mutants.KeepsRemovedSetting).with(useGadgets), "", independence, sameEndState)
	add("ignores_referenced_secret", useManager(mutants.IgnoresReferencedSecret).with(useGadgets), "", idempotence)
	add("misses_late_secret", useManager(mutants.MissesLateSecret).with(useGadgets), "", independence, sameEndState)
	add("shares_child_name", useManager(mutants.SharesChildName).with(useGadgets).with(addWidgets), "", ownership)
	add("initializes_with_finalizer", useManager(mutants.InitializesWithFinalizer).with(declare("history-independence/ConfigMap.drift")), "", independence, sameEndState)
	add("compares_only_hash", useManager(mutants.ComparesOnlyHash), "", independence)
	add("ignores_delete_error", useManager(mutants.IgnoresDeleteError), "", idempotence, sameEndState)

	for i := range bugs {
		bugs[i].Waivers = waiversByBug[bugs[i].Name]
	}
	return bugs
}

// useSamples replaces the samples with those in the named directory of testdata.
func useSamples(directory string) func(*harness.Config) {
	return func(cfg *harness.Config) { cfg.Samples = []string{GetTestdataPath(directory)} }
}

var getGadgetScheme = sync.OnceValue(gadget.NewScheme)

func useGadgets(cfg *harness.Config) {
	cfg.Scheme, cfg.CRDs, cfg.Samples = getGadgetScheme(), []string{GetTestdataPath("gadget", "crds")}, []string{GetTestdataPath("gadget", "samples.yaml")}
}

func addWidgets(cfg *harness.Config) {
	cfg.CRDs, cfg.Samples = append(cfg.CRDs, GetTestdataPath("crds")), append(cfg.Samples, GetTestdataPath("samples"))
}

func useOutdatedCRDIfBuggy(newConfig variantConfigFunc) variantConfigFunc {
	return func(v mutants.Variant) harness.Config {
		cfg := newConfig(v)
		if v == mutants.Buggy {
			cfg.CRDs = []string{GetTestdataPath("outdated_crds")}
		}
		return cfg
	}
}

// newWidget returns a red Widget in the default namespace.
func newWidget(name string, replicas int32) *v1.Widget {
	return &v1.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name}, Spec: v1.WidgetSpec{Replicas: replicas, Color: "red"}}
}

// scriptEditAfterOtherDelete deletes one Widget and then edits another.
func scriptEditAfterOtherDelete(cfg *harness.Config) {
	user, edited, deleted := workload.For(cfg.Scheme), newWidget("a", 1), newWidget("b", 1)
	cfg.Workload = workload.Script(
		user.Create(edited), user.Create(deleted), user.Delete(deleted, metav1.DeletePropagationBackground), user.Edit(edited, newWidget("a", 2)),
	)
}

// declareRoles names roles that are not beside the CRDs, where they would apply to every controller of the corpus.
func declareRoles(cfg *harness.Config) { cfg.RBAC = []string{GetTestdataPath("roles")} }

func acceptEmptyBanner(cfg *harness.Config) {
	cfg.Accept = map[string]string{"same-end-state/ConfigMap.data.text/{owner}-banner": "an empty banner is harmless"}
}
