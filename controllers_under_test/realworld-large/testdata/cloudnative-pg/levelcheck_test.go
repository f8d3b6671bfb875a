// Target package: github.com/cloudnative-pg/cloudnative-pg/internal/cmd/manager/controller

package controller

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	apiv1 "github.com/cloudnative-pg/cloudnative-pg/api/v1"
	"github.com/cloudnative-pg/cloudnative-pg/internal/cnpi/plugin/repository"
	"github.com/cloudnative-pg/cloudnative-pg/internal/configuration"
	"github.com/cloudnative-pg/cloudnative-pg/internal/controller"
	webhookv1 "github.com/cloudnative-pg/cloudnative-pg/internal/webhook/v1"
	"github.com/cloudnative-pg/cloudnative-pg/pkg/postgres"
	"github.com/cloudnative-pg/cloudnative-pg/pkg/utils"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/discovery"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/levelcheck/levelcheck/controllers_under_test/thirdparty"
	"github.com/levelcheck/levelcheck/harness"
	"github.com/levelcheck/levelcheck/models/network"
)

func TestCloudNativePG(t *testing.T) {
	require.NoError(t, utils.DetectAvailableArchitectures()) // It reads the directory operator.
	install := thirdparty.FindInModule(t, "github.com/cloudnative-pg/cloudnative-pg", "config/default/kustomization.yaml")
	harness.Check(t, harness.Config{
		Scheme:    scheme,
		CRDs:      install,
		Webhooks:  install,
		RBAC:      install,
		Samples:   []string{"samples.yaml"},
		Operators: []harness.Operator{{Name: "operator", Setup: setUpOperator}, {Name: "instance-manager", Setup: setUpInstanceManager}},
		Network:   handleStatusRequests,
		Goal:      checkClustersHealthy,
		// Each start of the operator generates a client certificate, and only an instance's first Pod bootstraps it.
		Ignore: []string{"Cluster.status.operatorCertificateFingerprint", "history-independence/Pod.spec.initContainers/{owner}-*"},
		// docs/real-operators.md explains each.
		Accept: map[string]string{
			"convergence/goal/perturbed":                                   "a re-created Cluster takes its predecessor's children as its own",
			"same-end-state/PersistentVolumeClaim":                         "the same",
			"same-end-state/Pod":                                           "the same",
			"ownership":                                                    "the same",
			"idempotence/ServiceAccount":                                   "it does not watch ServiceAccounts, Roles or RoleBindings",
			"idempotence/Role":                                             "the same",
			"idempotence/RoleBinding":                                      "the same",
			"convergence/Cluster.status.conditions[Ready]":                 "a Cluster that loses its only claim alternates between two phases",
			"convergence/Cluster.errors/returned":                          "it never replaces a damaged certificate",
			"history-independence/Pod.metadata.annotations/{owner}-*":      "it does not roll out spec.imagePullPolicy",
			"history-independence/Pod.spec.containers/{owner}-*":           "the same",
			"history-independence/ServiceAccount.imagePullSecrets/{owner}": "it never removes a pull secret",
			"no-excess/PersistentVolumeClaim/{owner}-*":                    "it creates and deletes a claim in a loop while its Pod cache is stale",
			"no-excess/Pod/{owner}-*":                                      "the same",
		},
	})
}

func checkClustersHealthy(ctx context.Context, reader client.Reader) error {
	// An instance whose claim is terminating stays unhealthy until a user deletes its Pod.
	var claims corev1.PersistentVolumeClaimList
	if err := reader.List(ctx, &claims); err != nil || slices.ContainsFunc(claims.Items, func(claim corev1.PersistentVolumeClaim) bool { return claim.DeletionTimestamp != nil }) {
		return err
	}
	return thirdparty.NewReadinessGoal(&apiv1.ClusterList{}, func(cluster *apiv1.Cluster) bool {
		// These fields name objects and plugins that the test does not provide.
		spec := cluster.Spec
		return spec.Certificates != nil || spec.ServiceAccountName != "" || len(spec.ExternalClusters)+len(spec.Plugins) > 0 || cluster.Status.Phase == apiv1.PhaseHealthy
	})(ctx, reader)
}

func setUpOperator(ctx context.Context, mgr ctrl.Manager) error {
	certificate, err := generateOperatorClientCertificate()
	reconciler := controller.NewClusterReconciler(mgr, discovery.NewDiscoveryClientForConfigOrDie(mgr.GetConfig()), repository.New(),
		configuration.Current.DrainTaints, certificate, webhookv1.NewClusterAdmissionGuard())
	// The client has its own dialer, which would open sockets.
	reflect.ValueOf(reconciler.InstanceClient).Elem().FieldByName("Client").Set(reflect.ValueOf(&http.Client{}))
	// The Cluster controller uses an index that this one registers.
	backups := controller.NewBackupReconciler(mgr, reconciler.DiscoveryClient, reconciler.Plugins, certificate, webhookv1.NewBackupAdmissionGuard())
	return errors.Join(err, reconciler.SetupWithManager(ctx, mgr, 1), backups.SetupWithManager(ctx, mgr), webhookv1.SetupClusterWebhookWithManager(mgr))
}

// handleStatusRequests answers as an instance whose replication is up to date.
func handleStatusRequests(handlers *network.Handlers) {
	handlers.HandleHTTP(":8000", func(w http.ResponseWriter, request *http.Request) {
		pod := network.GetPod(request.Context())
		clusterName := pod.Name[:strings.LastIndex(pod.Name, "-")] // Drift may have removed the Pod's labels.
		var cluster apiv1.Cluster
		if err := handlers.Cluster.Get(request.Context(), client.ObjectKey{Namespace: pod.Namespace, Name: clusterName}, &cluster); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		isPrimary := pod.Name == cluster.Status.TargetPrimary
		isStreaming := !isPrimary && cluster.Status.TargetPrimary != apiv1.PendingFailoverMarker
		_ = json.NewEncoder(w).Encode(postgres.PostgresqlStatus{
			IsPrimary: isPrimary, IsWalReceiverActive: isStreaming, SystemID: "1", TimeLineID: 1, LoadedConfigurationHash: "1",
			CurrentLsn: "0/1", ReceivedLsn: "0/1", ReplayLsn: "0/1", InstanceArch: runtime.GOARCH, ExecutableHash: cluster.Status.OperatorHash,
		})
	})
}

// setUpInstanceManager models the process in the Pods. The instance that the operator has selected reports itself as
// the primary once its Pod runs.
func setUpInstanceManager(_ context.Context, mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).For(&apiv1.Cluster{}).Owns(&corev1.Pod{}).Complete(reconcile.AsReconciler(mgr.GetClient(),
		promoter{mgr.GetClient()}))
}

type promoter struct{ client.Client }

func (p promoter) Reconcile(ctx context.Context, cluster *apiv1.Cluster) (ctrl.Result, error) {
	var pod corev1.Pod
	target := client.ObjectKey{Namespace: cluster.Namespace, Name: cluster.Status.TargetPrimary}
	if err := p.Get(ctx, target, &pod); err != nil || pod.Status.Phase != corev1.PodRunning || cluster.Status.CurrentPrimary == target.Name {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	cluster.Status.CurrentPrimary = target.Name
	return ctrl.Result{}, p.Status().Update(ctx, cluster)
}
