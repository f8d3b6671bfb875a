// Package adoption_test uses levelcheck as a user would. The tests that create a separate module build for minutes
// and download modules, so they run only with LEVELCHECK_TEST_SLOW=1.
package adoption_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/mod/modfile"
)

const levelcheck = "github.com/levelcheck/levelcheck"

var checkout, _ = filepath.Abs("../..")

// versions is a set of dependency versions, and the go.mod in the checkout that requires them.
type versions struct{ controllerRuntime, kubernetes, goMod string }

var (
	oldest = versions{"v0.24.0", "v0.36.0", "go.mod"}
	newest = versions{"v0.25.3", "v0.37.1", "controllers_under_test/realworld/go.mod"}
)

func skipUnlessSlowTestsEnabled(t *testing.T) {
	t.Helper()
	if os.Getenv("LEVELCHECK_TEST_SLOW") == "" {
		t.Skip("set LEVELCHECK_TEST_SLOW=1 to run it")
	}
}

// project is a directory outside the checkout.
type project struct {
	t   *testing.T
	dir string
	env []string
}

func newProject(t *testing.T) *project {
	t.Helper()
	// kubebuilder names a project after its directory.
	p := &project{t: t, dir: filepath.Join(t.TempDir(), "project"), env: []string{"GOWORK=off", "GITHUB_ACTIONS=", "LEVELCHECK_REPORTS=" + t.TempDir()}}
	require.NoError(t, os.Mkdir(p.dir, 0o700))
	return p
}

func (p *project) tryCommand(args ...string) (string, error) {
	command := exec.CommandContext(p.t.Context(), args[0], args[1:]...)
	command.Dir = p.dir
	command.Env = append(command.Environ(), p.env...)
	output, err := command.CombinedOutput()
	return string(output), err
}

func (p *project) runCommand(args ...string) string {
	p.t.Helper()
	output, err := p.tryCommand(args...)
	require.NoError(p.t, err, "%v printed:\n%s", args, output)
	return output
}

func (p *project) writeFile(path, text string) {
	p.t.Helper()
	path = filepath.Join(p.dir, path)
	require.NoError(p.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(p.t, os.WriteFile(path, []byte(text), 0o600))
}

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(data)
}

// readRequirements returns the version of each module in a go.mod.
func readRequirements(t *testing.T, path ...string) map[string]string {
	t.Helper()
	file, err := modfile.Parse("go.mod", []byte(readFile(t, path...)), nil)
	require.NoError(t, err)
	required := map[string]string{}
	for _, r := range file.Require {
		required[r.Mod.Path] = r.Mod.Version
	}
	return required
}

// assertKubernetesVersionsUnchanged checks that installing levelcheck changes no version of a Kubernetes module.
func (p *project) assertKubernetesVersionsUnchanged(install func()) {
	p.t.Helper()
	before := readRequirements(p.t, p.dir, "go.mod")
	require.Contains(p.t, before, "sigs.k8s.io/controller-runtime")
	install()
	after := readRequirements(p.t, p.dir, "go.mod")
	require.Contains(p.t, after, levelcheck)
	for path, version := range before {
		if strings.Contains(path, "k8s.io/") {
			assert.Equal(p.t, version, after[path], path)
		}
	}
}

// alignDependencyVersions sets the project's other dependencies to the versions in v.goMod, so that the build reuses
// Go's build cache.
func (p *project) alignDependencyVersions(v versions) {
	p.t.Helper()
	edit, projectVersions := []string{"go", "mod", "edit"}, readRequirements(p.t, p.dir, "go.mod")
	for path, version := range readRequirements(p.t, checkout, v.goMod) {
		if projectVersions[path] != "" && path != levelcheck {
			edit = append(edit, "-require="+path+"@"+version)
		}
	}
	p.runCommand(edit...)
	p.runCommand("go", "mod", "tidy")
	projectVersions = readRequirements(p.t, p.dir, "go.mod")
	require.Equal(p.t, v.controllerRuntime, projectVersions["sigs.k8s.io/controller-runtime"])
	require.Equal(p.t, v.kubernetes, projectVersions["k8s.io/client-go"])
}
