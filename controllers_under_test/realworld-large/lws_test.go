package large

import (
	"errors"
	"testing"

	ctrl "sigs.k8s.io/controller-runtime"
	lwsv1 "sigs.k8s.io/lws/api/leaderworkerset/v1"
	"sigs.k8s.io/lws/pkg/controllers"
	"sigs.k8s.io/lws/pkg/webhooks"

	"github.com/levelcheck/levelcheck/controllers_under_test/thirdparty"
	"github.com/levelcheck/levelcheck/harness"
)

func TestLeaderWorkerSet(t *testing.T) {
	install := thirdparty.FindInModule(t, "sigs.k8s.io/lws", "config/default/kustomization.yaml")
	harness.Check(t, harness.Config{
		Scheme:   thirdparty.NewScheme(t, lwsv1.AddToScheme),
		CRDs:     install,
		Webhooks: install,
		RBAC:     install,
		Samples:  []string{"testdata/lws"},
		Setup: func(mgr ctrl.Manager) error {
			recorder := mgr.GetEventRecorder("leaderworkerset")
			return errors.Join(
				controllers.SetupIndexes(mgr.GetFieldIndexer()),
				controllers.NewLeaderWorkerSetReconciler(mgr.GetClient(), mgr.GetScheme(), recorder).SetupWithManager(mgr),
				controllers.NewPodReconciler(mgr.GetClient(), mgr.GetScheme(), recorder, nil).SetupWithManager(mgr),
				webhooks.SetupLeaderWorkerSetWebhook(mgr),
				webhooks.NewPodWebhook(nil).Setup(mgr),
			)
		},
		Goal: thirdparty.NewReadinessGoal(&lwsv1.LeaderWorkerSetList{}, func(set *lwsv1.LeaderWorkerSet) bool {
			// The webhook accepts templates and names from which no Pod can be created.
			containers := set.Spec.LeaderWorkerTemplate.WorkerTemplate.Spec.Containers
			isValid := len(containers) == 1 && containers[0].Image != "" && set.Spec.LeaderWorkerTemplate.LeaderTemplate == nil
			return !isValid || len(set.Name) > 63-len("-0-0123456789") || set.Status.ReadyReplicas == *set.Spec.Replicas
		}),
		// A worker StatefulSet is never updated, only replaced with its leader Pod.
		Ignore: []string{"history-independence/StatefulSet.metadata.annotations/{owner}-*", "history-independence/StatefulSet.metadata.labels/{owner}-*"},
		// docs/real-operators.md explains each.
		Accept: map[string]string{
			"no-excess/ControllerRevision/{owner}-*":         "each retry creates another revision",
			"convergence/ControllerRevision/{owner}-*":       "the same",
			"idempotence/ControllerRevision/{owner}-*":       "the same",
			"same-end-state/ControllerRevision/{owner}-*":    "the same",
			"idempotence/ControllerRevision.drift/{owner}-*": "it does not watch ControllerRevisions",

			"same-end-state/ControllerRevision.metadata.labels.leaderworkerset.sigs.k8s.io/template-revision-hash":        "it stores the current template under the key of an earlier one",
			"same-end-state/StatefulSet.metadata.labels.leaderworkerset.sigs.k8s.io/template-revision-hash":               "the same",
			"same-end-state/StatefulSet.spec.template.metadata.labels.leaderworkerset.sigs.k8s.io/template-revision-hash": "the same",

			"no-panic/leaderworkerset_webhook.go/validateUpdateSubGroupPolicy": "it dereferences the optional subGroupSize",
			"convergence/goal/perturbed":                                       "it computes readiness from Pods that it does not watch",
			"idempotence/LeaderWorkerSet.status":                               "the same",
		},
	})
}
