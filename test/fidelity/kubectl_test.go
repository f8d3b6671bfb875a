package fidelity

import (
	"bufio"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/levelcheck/levelcheck/internal/controlplane"
	"github.com/levelcheck/levelcheck/models/apiserver"
)

const (
	deploymentYAML = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: a}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: main, image: one}]}}
`
	gadgetYAML = "{apiVersion: fidelity.test/v1, kind: Gadget, metadata: {name: a}, spec: {color: red, replicas: 1}}"
)

func TestKubectl(t *testing.T) {
	program, home := controlplane.Require(t).Kubectl, t.TempDir()
	catalog := must(apiserver.NewCatalog(readYAML[*apiextensionsv1.CustomResourceDefinition](t, "crds/gadget.yaml")))
	server := httptest.NewServer(apiserver.New(catalog, apiserver.Options{}))
	t.Cleanup(server.Close)
	command := func(input, arguments string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), program, append(strings.Fields(arguments), "--server", server.URL)...)
		cmd.Env, cmd.Stdin = []string{"HOME=" + home}, strings.NewReader("---\n"+input)
		return cmd
	}
	run := func(input, arguments string) string {
		out, _ := command(input, arguments).CombinedOutput() // Each caller checks the output.
		return strings.TrimSpace(string(out))
	}

	assert.Equal(t, "deployment.apps/a created", run(deploymentYAML, "apply -f -"))
	assert.Equal(t, "deployment.apps/a unchanged", run(deploymentYAML, "apply -f -"))
	assert.Equal(t, "deployment.apps/a patched", run("", `patch deploy a -p {"spec":{"template":{"spec":{"containers":[{"name":"side","image":"side"}]}}}}`))
	assert.Equal(t, "deployment.apps/a configured", run(strings.Replace(deploymentYAML, "one", "two", 1), "apply -f -"))
	assert.Equal(t, "deployment.apps/a scaled", run("", "scale deploy a --replicas 3"))
	assert.Equal(t, "3 side two", run("", "get deploy a -o jsonpath={.spec.replicas}{'\\x20'}{..containers[*].image}"))

	assert.Contains(t, run(strings.Replace(gadgetYAML, "replicas", "typo", 1), "apply -f -"), `unknown field "spec.typo"`)
	assert.Equal(t, "gadget.fidelity.test/a serverside-applied", run(gadgetYAML, "apply --server-side -f -"))
	assert.Regexp(t, `replicas\s+<integer>`, run("", "explain gadget.spec"))
	assert.Regexp(t, `containers\s+<\[\]Container>`, run("", "explain deploy.spec.template.spec"))
	assert.Regexp(t, `^NAME +AGE\na `, run("", "get gd"))

	watcher := command("", `get gadgets -w -o jsonpath={.spec.replicas}{.metadata.finalizers}{"\n"}`)
	lines := bufio.NewScanner(must(watcher.StdoutPipe()))
	require.NoError(t, watcher.Start())
	t.Cleanup(func() { assert.Error(t, watcher.Wait()) })
	requireLine := func(line string) {
		require.True(t, lines.Scan())
		require.Equal(t, line, lines.Text())
	}
	requireLine("1")
	assert.Equal(t, "gadget.fidelity.test/a scaled", run("", "scale gadget a --replicas 2"))
	requireLine("2")
	assert.Contains(t, run(gadgetYAML, "apply --server-side -f -"), "Apply failed with 1 conflict")

	// kubectl waits for the foregroundDeletion finalizer, which the test removes as the garbage collector would.
	deletion := command("", "delete gadget a --cascade=foreground")
	require.NoError(t, deletion.Start())
	requireLine(`2["foregroundDeletion"]`)
	assert.Equal(t, "gadget.fidelity.test/a patched", run("", `patch gadget a --type merge -p {"metadata":{"finalizers":null}}`))
	require.NoError(t, deletion.Wait())
	assert.Contains(t, run("", "get gadget a"), "NotFound")
}
