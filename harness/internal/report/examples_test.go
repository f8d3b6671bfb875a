package report_test

import (
	"fmt"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/levelcheck/levelcheck/internal/controlplane"
	"github.com/levelcheck/levelcheck/internal/manifest"
)

func TestExampleWorkflowPassesActionlint(t *testing.T) {
	output, err := exec.CommandContext(t.Context(), findExecutable(t, "actionlint"), "../../../docs/examples/github-workflow.yaml").CombinedOutput()
	require.NoError(t, err, string(output))
}

func TestExampleJobPassesStrictValidation(t *testing.T) {
	controlplane.Require(t)
	controlPlane, err := controlplane.Start(controlplane.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, controlPlane.Stop()) })
	c, err := client.New(controlPlane.Config, client.Options{})
	require.NoError(t, err)

	docs, err := new(manifest.Reader).Read([]string{"../../../docs/examples/indexed-job.yaml"})
	require.NoError(t, err)
	stored := docs[0].Object
	stored.SetNamespace("default")
	require.NoError(t, c.Create(t.Context(), stored, client.FieldValidation("Strict")))

	var job batchv1.Job
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, &job))
	assert.Contains(t, job.Spec.Template.Spec.Containers[0].Env, corev1.EnvVar{Name: "LEVELCHECK_SHARD", Value: fmt.Sprint("$(INDEX)/", *job.Spec.Completions)})
}
