package large

import (
	"context"
	"log/slog"
	"slices"
	"testing"

	"github.com/blang/semver/v4"
	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	"github.com/prometheus-operator/prometheus-operator/pkg/operator"
	server "github.com/prometheus-operator/prometheus-operator/pkg/prometheus/server"
	"github.com/prometheus/client_golang/prometheus"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/client-go/rest"

	"github.com/levelcheck/levelcheck/controllers_under_test/thirdparty"
	"github.com/levelcheck/levelcheck/harness"
)

// maxPrometheusNameLength leaves room for the prefix and the revision hash in the label of a Pod.
const maxPrometheusNameLength = 63 - len("prometheus--0123456789")

var validRetentionPolicies = []appsv1.PersistentVolumeClaimRetentionPolicyType{
	"", appsv1.RetainPersistentVolumeClaimRetentionPolicyType, appsv1.DeletePersistentVolumeClaimRetentionPolicyType,
}

func TestPrometheusOperator(t *testing.T) {
	const module = "github.com/prometheus-operator/prometheus-operator"
	harness.Check(t, harness.Config{
		Scheme:    thirdparty.NewScheme(t, monitoringv1.AddToScheme),
		CRDs:      thirdparty.FindInModule(t, module, "example/prometheus-operator-crd"),
		RBAC:      thirdparty.FindInModule(t, module, "example/rbac/prometheus-operator"),
		Samples:   []string{"testdata/prometheus-operator"},
		Operators: []harness.Operator{{Run: runPrometheusController}},
		Goal: thirdparty.NewReadinessGoal(&monitoringv1.PrometheusList{}, func(p *monitoringv1.Prometheus) bool {
			condition := operator.FindStatusCondition(p.Status.Conditions, monitoringv1.Available)
			return p.Spec.Paused || mayBeUnsatisfiable(p) || condition != nil && condition.Status == monitoringv1.ConditionTrue
		}),
		// Without any selector, the configuration belongs to the user.
		Ignore: []string{"history-independence/Secret.data.prometheus/prometheus-{owner}"},
		// docs/real-operators.md explains each.
		Accept: map[string]string{
			"idempotence/StatefulSet.drift/prometheus-{owner}":           "OnDelete ignores a tombstone",
			"idempotence/Service.drift/prometheus-operated":              "it does not watch Services",
			"idempotence/Secret.drift/prometheus-{owner}":                "HasReferenceFunc rejects a tombstone",
			"idempotence/ConfigMap.drift/prometheus-{owner}-rulefiles-*": "the same",
			"convergence/Prometheus.errors/long-name":                    "it derives a StatefulSet's name and labels from a name of any length",
			"idempotence/Prometheus.status":                              "a restart repairs the above, and forgets the last error",
		},
	})
}

// mayBeUnsatisfiable reports whether p has a value that the CRD accepts and that can keep p from becoming available.
func mayBeUnsatisfiable(p *monitoringv1.Prometheus) bool {
	// The operator copies the retention policy to the StatefulSet, where kube-apiserver validates it.
	policy := p.Spec.PersistentVolumeClaimRetentionPolicy
	if policy != nil && (!slices.Contains(validRetentionPolicies, policy.WhenDeleted) || !slices.Contains(validRetentionPolicies, policy.WhenScaled)) {
		return true
	}
	// A generated scrapeTimeout may exceed the scrapeInterval, and a sidecar may refer to a missing Secret.
	return p.Spec.ScrapeTimeout != "" || p.Spec.Thanos != nil || len(p.Name) > maxPrometheusNameLength
}

func runPrometheusController(ctx context.Context, restConfig *rest.Config) error {
	config := operator.DefaultConfig("10m", "50Mi")
	config.KubernetesVersion = semver.MustParse("1.37.0")
	config.LocalHost = "localhost"
	config.ReloaderConfig.Image = operator.DefaultPrometheusConfigReloaderImage
	config.PrometheusDefaultBaseImage = operator.DefaultPrometheusBaseImage
	config.ThanosDefaultBaseImage = operator.DefaultThanosBaseImage
	config.EventRecorderFactory = operator.NewEventRecorderFactory(true)
	if err := config.Namespaces.Finalize(); err != nil {
		return err
	}
	controller, err := server.New(ctx, restConfig, config, slog.New(slog.DiscardHandler), prometheus.NewRegistry(), server.WithEndpointSlice())
	if err != nil {
		return err
	}
	return controller.Run(ctx)
}
