package fidelity_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/levelcheck/levelcheck/internal/controlplane"
	"github.com/levelcheck/levelcheck/internal/kubeversion"
	"github.com/levelcheck/levelcheck/models/apiserver"
	"github.com/levelcheck/levelcheck/models/builtin"
)

// TestBuiltInControllers runs each scenario on the models, then requires that a real cluster reaches the same
// state after each step.
func TestBuiltInControllers(t *testing.T) {
	controlplane.Require(t)
	t.Cleanup(kubeversion.Override(36)) // The real components lack the StatefulSet changes of 1.37.
	catalog, err := apiserver.NewCatalog(nil)
	require.NoError(t, err)
	expected := map[string][]clusterSnapshot{}
	synctest.Test(t, func(t *testing.T) {
		for name, steps := range controllerScenarios {
			c := newTestCluster(t, name, apiserver.New(catalog, apiserver.Options{}))
			for _, step := range steps {
				step(c)
				c.runUntilQuiescent()
				expected[name] = append(expected[name], c.takeSnapshot())
			}
		}
	})

	compare := func(t *testing.T, managed, replacedModels []string) {
		controlPlane, err := controlplane.Start(controlplane.Options{Controllers: managed})
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, controlPlane.Stop()) })
		client, err := rest.HTTPClientFor(controlPlane.Config)
		require.NoError(t, err)
		// Scenarios mostly wait, so run all concurrently. t.Parallel would limit them to GOMAXPROCS.
		var scenarios sync.WaitGroup
		for name, steps := range controllerScenarios {
			scenarios.Go(func() {
				t.Run(name, func(t *testing.T) {
					server := &polledServer{Server: apiserver.New(catalog, apiserver.Options{}), t: t, client: client, host: controlPlane.Config.Host, namespace: name}
					c := newTestCluster(t, name, server)
					c.replacedModels = replacedModels
					for i, step := range steps {
						step(c)
						require.NoError(t, c.waitForSnapshot(server, expected[name][i]), "after step %d", i+1)
					}
					if managed == nil {
						require.Empty(t, c.failedWrites)
					}
				})
			})
		}
		scenarios.Wait()
	}
	// The control plane has no kubelet, scheduler, storage or cloud provider, so their models run in both configurations.
	t.Run("kube-controller-manager", func(t *testing.T) {
		compare(t, []string{
			"garbage-collector-controller", "namespace-controller", "deployment-controller", "replicaset-controller",
			"statefulset-controller", "job-controller", "ttl-after-finished-controller", "daemonset-controller", "cronjob-controller",
			"disruption-controller", "serviceaccount-controller", "root-ca-certificate-publisher-controller", "endpointslice-controller", "endpoints-controller",
		}, []string{
			builtin.GarbageCollector, builtin.Namespace, builtin.Deployment, builtin.ReplicaSet, builtin.StatefulSet, builtin.Job, builtin.DaemonSet,
			builtin.CronJob, builtin.DisruptionBudget, builtin.ServiceAccount, builtin.RootCA, builtin.EndpointSlice, builtin.Endpoints,
		})
	})
	t.Run("models on kube-apiserver", func(t *testing.T) {
		compare(t, nil, nil)
	})
}

// waitForSnapshot polls server and steps the models until the cluster is quiescent in the state
// expected. kube-controller-manager does not report that it is idle, so quiescence means that
// minStablePolls consecutive polls find no commit. A slow machine makes those polls take longer.
func (c *testCluster) waitForSnapshot(server *polledServer, expected clusterSnapshot) error {
	const pollInterval, minStablePolls, timeout = 250 * time.Millisecond, 6, 3 * time.Minute
	stablePolls, diff := 0, ""
	err := wait.PollUntilContextTimeout(c.t.Context(), pollInterval, timeout, true, func(ctx context.Context) (bool, error) {
		changes := server.pollAll()
		c.observeChanges(changes)
		for ctx.Err() == nil {
			ready := slices.DeleteFunc(c.controllers.Ready(), func(name string) bool { return slices.Contains(c.replacedModels, name) })
			if len(ready) == 0 {
				break
			}
			c.controllers.Step(ready[0])
		}
		if diff = cmp.Diff(expected, c.takeSnapshot()); diff != "" || len(changes) > 0 {
			stablePolls = 0
		} else {
			stablePolls++
		}
		return stablePolls == minStablePolls, nil
	})
	if err != nil {
		return fmt.Errorf("the cluster did not become quiescent in the expected state: %w (-model +real):\n%s", err, diff)
	}
	return nil
}

// runUntilQuiescent must run in a synctest bubble, where Sleep only advances the virtual clock.
func (c *testCluster) runUntilQuiescent() {
	for {
		if ready := c.controllers.Ready(); len(ready) > 0 {
			c.controllers.Step(ready[0])
		} else if deadline, ok := c.controllers.NextDeadline(); ok {
			time.Sleep(time.Until(deadline))
		} else {
			return
		}
	}
}

func (c *testCluster) createObject(kind, body string) { c.sendRequest(http.MethodPost, kind, "", body) }

func (c *testCluster) patchObject(kind, name, body string) {
	c.sendRequest(http.MethodPatch, kind, name, body)
}

func (c *testCluster) deleteObject(kind, name, policy string) {
	c.sendRequest(http.MethodDelete, kind, name, "propagationPolicy: "+policy)
}
