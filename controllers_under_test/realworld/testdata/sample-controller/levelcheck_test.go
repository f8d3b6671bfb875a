// Target package: k8s.io/sample-controller

package main

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubeinformers "k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	samplev1 "k8s.io/sample-controller/pkg/apis/samplecontroller/v1alpha1"
	"k8s.io/sample-controller/pkg/generated/clientset/versioned"
	"k8s.io/sample-controller/pkg/generated/informers/externalversions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/levelcheck/levelcheck/controllers_under_test/thirdparty"
	"github.com/levelcheck/levelcheck/harness"
)

func TestSampleController(t *testing.T) {
	harness.Check(t, harness.Config{
		Scheme:  thirdparty.NewScheme(t, samplev1.AddToScheme),
		CRDs:    thirdparty.FindInModule(t, "k8s.io/sample-controller", "artifacts/examples/crd-status-subresource.yaml"),
		Samples: []string{"samples.yaml"},
		Operators: []harness.Operator{{Run: func(ctx context.Context, config *rest.Config) error {
			kubeClient, fooClient := kubernetes.NewForConfigOrDie(config), versioned.NewForConfigOrDie(config)
			kubeFactory := kubeinformers.NewSharedInformerFactory(kubeClient, 30*time.Second)
			fooFactory := externalversions.NewSharedInformerFactory(fooClient, 30*time.Second)
			controller := NewController(ctx, kubeClient, fooClient, kubeFactory.Apps().V1().Deployments(), fooFactory.Samplecontroller().V1alpha1().Foos())
			kubeFactory.Start(ctx.Done())
			fooFactory.Start(ctx.Done())
			return controller.Run(ctx, 2)
		}}},
		Goal: checkDeploymentsAvailable,
		// Without spec.replicas, it leaves the Deployment's size to others.
		Ignore: []string{"history-independence/Deployment.spec.replicas"},
		// docs/real-operators.md explains each.
		Accept: map[string]string{
			"history-independence/Deployment/*":       "it keeps the Deployment of an earlier spec.deploymentName",
			"history-independence/Deployment/{owner}": "the same, if that name is the Foo's",
			"convergence/Foo.errors/long-name":        "it stores the Foo's name in a label value",
		},
	})
}

// checkDeploymentsAvailable allows a Foo to name the Deployment of another, which it then does not manage.
func checkDeploymentsAvailable(ctx context.Context, cluster client.Reader) error {
	var foos samplev1.FooList
	errs := []error{cluster.List(ctx, &foos)}
	for _, foo := range foos.Items {
		if foo.DeletionTimestamp != nil || foo.Spec.DeploymentName == "" || foo.Spec.Replicas == nil || len(foo.Name) > 63 {
			continue
		}
		var deployment appsv1.Deployment
		errs = append(errs, cluster.Get(ctx, client.ObjectKey{Namespace: foo.Namespace, Name: foo.Spec.DeploymentName}, &deployment))
		if metav1.IsControlledBy(&deployment, &foo) && foo.Status.AvailableReplicas != *foo.Spec.Replicas {
			errs = append(errs, fmt.Errorf("%s has %d available replicas of %d", foo.Name, foo.Status.AvailableReplicas, *foo.Spec.Replicas))
		}
	}
	return errors.Join(errs...)
}
