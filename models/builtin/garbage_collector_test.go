package builtin_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/levelcheck/levelcheck/models/builtin"
)

const (
	background = metav1.DeletePropagationBackground
	foreground = metav1.DeletePropagationForeground
	orphan     = metav1.DeletePropagationOrphan

	addFinalizerPatch     = `metadata: {finalizers: [example.com/hold]}`
	removeFinalizersPatch = `metadata: {finalizers: null}`
)

func (c *cluster) buildOwnerReferences(owners ...string) string {
	var references []string
	for _, name := range owners {
		references = append(references, fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, name: %s, uid: "%s", blockOwnerDeletion: true}`, name, c.getMetadata(configMaps+name).UID))
	}
	return "ownerReferences: [" + strings.Join(references, ", ") + "]"
}

func (c *cluster) createConfigMap(name string, owners ...string) {
	c.createObject(configMaps, "metadata: {name: "+name+", "+c.buildOwnerReferences(owners...)+"}")
}

func TestDeletionOrderFollowsPropagationPolicy(t *testing.T) {
	for policy, expected := range map[metav1.DeletionPropagation][]string{
		background: {"-a", "-b", "-c"}, foreground: {"-c", "-b", "-a"}, orphan: {"-a"},
	} {
		runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
			c.createConfigMap("a")
			c.createConfigMap("b", "a")
			c.createConfigMap("c", "b")
			assert.Empty(t, c.controllers.Ready(), "objects whose owners exist must not be enqueued")
			c.takeLifecycleEvents("ConfigMap")
			c.deleteObject(configMaps+"a", policy)
			c.runUntilQuiescent()
			assert.Equal(t, expected, c.takeLifecycleEvents("ConfigMap"), policy)
		})
	}
}

func TestDependentIsDeletedWithItsLastOwner(t *testing.T) {
	runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
		c.createConfigMap("a")
		c.createConfigMap("b")
		c.createConfigMap("c", "a", "b")
		c.deleteObject(configMaps+"a", foreground)
		c.runUntilQuiescent()
		assert.Len(t, c.getMetadata(configMaps+"c").OwnerReferences, 1)
		c.deleteObject(configMaps+"b", background)
		c.createConfigMap("b")
		c.runUntilQuiescent()
		assert.Equal(t, []string{"b"}, c.listNames(configMaps), "an object with the same name and another UID is not the owner")
	})
}

func TestForegroundDeletionOfOwnerCycleTerminates(t *testing.T) {
	runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
		c.createConfigMap("a")
		c.createConfigMap("b", "a")
		c.patchObject(configMaps+"a", "metadata: {"+c.buildOwnerReferences("b")+"}")
		c.deleteObject(configMaps+"a", foreground)
		c.runUntilQuiescent()
		assert.Empty(t, c.listNames(configMaps))
	})
}

func TestUnobservedOwnerPreventsCollection(t *testing.T) {
	runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
		c.createObject(configMaps, fmt.Sprintf(`metadata: {name: a, ownerReferences: [{apiVersion: v1, kind: Namespace, name: default, uid: "%s"}]}`, c.getMetadata(namespaces+"default").UID))
		c.runUntilQuiescent()
		assert.Equal(t, []string{"a"}, c.listNames(configMaps))
	})
}

func TestNamespaceDeletionWaitsForContentFinalizers(t *testing.T) {
	runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
		c.createObject(namespaces, `metadata: {name: team}`)
		c.createObject(namespaces+"team/configmaps", `metadata: {name: a, finalizers: [example.com/hold]}`)
		c.createObject("/apis/apps/v1/namespaces/team/deployments", buildWorkload("v1", `replicas: 1`))
		c.runUntilQuiescent()
		c.deleteObject(namespaces+"team", background)
		c.runReadyControllers()
		assert.Nil(t, c.getMetadata(namespaces+"team/configmaps/a").DeletionTimestamp, "Pods are deleted first")
		c.runUntilQuiescent()
		assert.Equal(t, "True SomeFinalizersRemain", c.getConditions(namespaces + "team")["NamespaceFinalizersRemaining"])
		c.patchObject(namespaces+"team/configmaps/a", removeFinalizersPatch)
		c.runUntilQuiescent()
		assert.Equal(t, http.StatusNotFound, c.tryRequest(http.MethodGet, namespaces+"team", "").Code)
	})
}
