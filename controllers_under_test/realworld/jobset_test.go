package realworld

import (
	"context"
	"errors"
	"testing"

	ctrl "sigs.k8s.io/controller-runtime"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	"sigs.k8s.io/jobset/pkg/controllers"
	"sigs.k8s.io/jobset/pkg/webhooks"

	"github.com/levelcheck/levelcheck/controllers_under_test/thirdparty"
	"github.com/levelcheck/levelcheck/harness"
)

func TestJobSet(t *testing.T) {
	harness.Check(t, harness.Config{
		Scheme:   thirdparty.NewScheme(t, jobset.AddToScheme),
		CRDs:     thirdparty.FindInModule(t, "sigs.k8s.io/jobset", "config/components/crd/bases"),
		Webhooks: thirdparty.FindInModule(t, "sigs.k8s.io/jobset", "config/components/webhook"),
		RBAC:     thirdparty.FindInModule(t, "sigs.k8s.io/jobset", "config/components/rbac"),
		Samples:  []string{"testdata/jobset"},
		Operators: []harness.Operator{{Setup: func(ctx context.Context, mgr ctrl.Manager) error {
			return errors.Join(
				controllers.SetupJobSetIndexes(ctx, mgr.GetFieldIndexer()),
				controllers.SetupPodIndexes(ctx, mgr.GetFieldIndexer()),
				controllers.NewJobSetReconciler(mgr.GetClient(), mgr.GetScheme(), mgr.GetEventRecorder("jobset")).SetupWithManager(mgr),
				controllers.NewPodReconciler(mgr.GetClient(), mgr.GetScheme(), mgr.GetEventRecorder("pod")).SetupWithManager(mgr),
				webhooks.Setup(mgr),
			)
		}}},
		// docs/real-operators.md explains it.
		Accept: map[string]string{"same-end-state/Service": "it mistakes the cached Service of a deleted JobSet for its own"},
	})
}
