// Target package: github.com/bitnami/sealed-secrets/pkg/controller

package controller

import (
	"context"
	"testing"

	sealedv1 "github.com/bitnami/sealed-secrets/pkg/apis/sealedsecrets/v1alpha1"
	"github.com/bitnami/sealed-secrets/pkg/client/clientset/versioned"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/levelcheck/levelcheck/controllers_under_test/thirdparty"
	"github.com/levelcheck/levelcheck/harness"
)

func TestSealedSecrets(t *testing.T) {
	harness.Check(t, harness.Config{
		Scheme:  thirdparty.NewScheme(t, sealedv1.AddToScheme),
		CRDs:    thirdparty.FindInModule(t, "github.com/bitnami/sealed-secrets", "helm/sealed-secrets/crds"),
		Samples: []string{"samples.yaml"},
		Operators: []harness.Operator{{Run: func(ctx context.Context, config *rest.Config) error {
			kubeClient := kubernetes.NewForConfigOrDie(config)
			keys := NewKeyRegistry(kubeClient, "kube-system", "sealed-secrets-key", SealedSecretsKeyLabel, 4096)
			controller, err := prepareController(kubeClient, corev1.NamespaceAll, "kube-system", nil, &Flags{MaxRetries: 5}, versioned.NewForConfigOrDie(config), keys)
			if err == nil {
				controller.updateStatus = true
				controller.Run(ctx.Done())
			}
			return err
		}}},
		Goal: thirdparty.NewReadinessGoal(&sealedv1.SealedSecretList{}, func(sealed *sealedv1.SealedSecret) bool {
			// A generated ciphertext cannot be decrypted.
			return len(sealed.Spec.Data)+len(sealed.Spec.EncryptedData) > 0 ||
				sealed.Status != nil && len(sealed.Status.Conditions) > 0 && sealed.Status.Conditions[0].Status == corev1.ConditionTrue
		}),
		// It watches Secrets only for their deletion.
		Ignore: []string{"idempotence/Secret.drift/{owner}"},
		// docs/real-operators.md explains each.
		Accept: map[string]string{
			"no-panic/controller.go/watchSecrets":           "it does not expect a tombstone",
			"idempotence/Secret/{owner}":                    "it ignores the deletion of a predecessor's Secret",
			"idempotence/Secret.data":                       "it stops retrying after five failures",
			"convergence/goal/perturbed":                    "it does not retry a failed status update",
			"idempotence/SealedSecret.status":               "the same",
			"history-independence/Secret.immutable/{owner}": "it never updates that field",
			"observed-generation/SealedSecret.lag":          "it ignores an edit that leaves the decoded spec equal",
		},
	})
}
