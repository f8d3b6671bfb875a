package adoption_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"
)

// newOperator returns a separate module with a copy of the reference controller.
func newOperator(t *testing.T, v versions) *project {
	t.Helper()
	p := newProject(t)
	for from, to := range map[string]string{
		"controllers_under_test/api/v1": "api/v1", "controllers_under_test/widget": "widget",
		"testdata/crds": "config/crds", "testdata/samples": "config/samples",
	} {
		files, err := filepath.Glob(filepath.Join(checkout, from, "*.*"))
		require.NoError(t, err)
		for _, file := range files {
			if !strings.HasSuffix(file, "_test.go") {
				p.writeFile(filepath.Join(to, filepath.Base(file)), strings.ReplaceAll(readFile(t, file), levelcheck+"/controllers_under_test", "example.com/widgets"))
			}
		}
	}
	p.writeFile("go.mod", "module example.com/widgets\n\ngo 1.27.0\n\nrequire sigs.k8s.io/controller-runtime "+v.controllerRuntime+"\n")
	p.runCommand("go", "mod", "tidy")
	return p
}

// release is a copy of the checkout, without the files that git ignores.
type release struct {
	*project
	// digest makes the release's version unique, because Go's module cache treats a version as immutable.
	digest string
}

func newRelease(t *testing.T) release {
	t.Helper()
	r, hash := release{project: newProject(t)}, sha256.New()
	listed := (&project{t: t, dir: checkout}).runCommand("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	for path := range strings.SplitSeq(strings.TrimSuffix(listed, "\x00"), "\x00") {
		if data, err := os.ReadFile(filepath.Join(checkout, path)); !os.IsNotExist(err) { // It may have been deleted since.
			require.NoError(t, err)
			r.writeFile(path, string(data))
			_, _ = fmt.Fprintf(hash, "%s\x00%s\x00", path, data) // Writing to a hash never fails.
		}
	}
	r.digest = fmt.Sprintf("%x", hash.Sum(nil)[:6])
	return r
}

// removeOnCleanup removes what matches a pattern when the test ends.
func (p *project) removeOnCleanup(pattern string) {
	p.t.Cleanup(func() {
		paths, err := filepath.Glob(pattern)
		assert.NoError(p.t, err)
		for _, path := range paths {
			assert.NoError(p.t, os.RemoveAll(path))
		}
	})
}

// requireVersion adds a version of levelcheck to the project, and removes it from the module cache afterwards.
func (p *project) requireVersion(version string) {
	p.t.Helper()
	cache := strings.TrimSpace(p.runCommand("go", "env", "GOMODCACHE"))
	p.removeOnCleanup(filepath.Join(cache, "cache/download", levelcheck, "@v", version+".*"))
	p.removeOnCleanup(filepath.Join(cache, levelcheck+"@"+version))
	p.env = append(p.env, "GONOSUMDB="+levelcheck)
	p.runCommand("go", "mod", "edit", "-require="+levelcheck+"@"+version)
	p.runCommand("go", "mod", "download", "-modcacherw", levelcheck)
	p.runCommand("go", "mod", "tidy")
}

func installByReplacing(p *project, _ release) {
	for _, b := range parseBlocks(p.t, gettingStarted) {
		if b.isInstallCommand() {
			p.runCommand(b.getCommand()...)
		}
	}
}

func installFromZip(p *project, r release) {
	version, proxy := "v0.0.0-zip-"+r.digest, newProject(p.t)
	var archive bytes.Buffer
	require.NoError(p.t, zip.CreateFromDir(&archive, module.Version{Path: levelcheck, Version: version}, r.dir))
	for suffix, text := range map[string]string{".zip": archive.String(), ".mod": readFile(p.t, r.dir, "go.mod"), ".info": `{"Version": "` + version + `"}`} {
		proxy.writeFile(levelcheck+"/@v/"+version+suffix, text)
	}
	p.env = append(p.env, "GOPROXY=file://"+filepath.ToSlash(proxy.dir)+","+strings.TrimSpace(p.runCommand("go", "env", "GOPROXY")))
	p.requireVersion(version)
}

func installFromGit(p *project, r release) {
	version, repository := "v0.0.0-git-"+r.digest, newProject(p.t)
	require.NoError(p.t, os.CopyFS(repository.dir, os.DirFS(r.dir)))
	repository.env = append(repository.env, "GIT_CONFIG_GLOBAL="+os.DevNull)
	repository.runCommand("git", "init")
	repository.runCommand("git", "add", ".")
	repository.runCommand("git", "-c", "user.name=levelcheck", "-c", "user.email=levelcheck@example.com", "commit", "-m", "Release")
	repository.runCommand("git", "tag", version)
	// Go keeps a clone of each repository under a hash of its address.
	clone := filepath.Join(strings.TrimSpace(p.runCommand("go", "env", "GOMODCACHE")), "cache/vcs", fmt.Sprintf("%x", sha256.Sum256([]byte("git3:https://"+levelcheck))))
	p.removeOnCleanup(clone + "*")
	p.env = append(p.env, "GONOPROXY="+levelcheck, "GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+filepath.ToSlash(repository.dir)+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+levelcheck)
	p.requireVersion(version)
}

func TestInstall(t *testing.T) {
	skipUnlessSlowTestsEnabled(t)
	r := newRelease(t)
	for method, install := range map[string]func(*project, release){"replace": installByReplacing, "zip": installFromZip, "git": installFromGit} {
		for _, v := range []versions{oldest, newest} {
			t.Run(method+"/"+v.controllerRuntime, func(t *testing.T) {
				p := newOperator(t, v)
				p.assertKubernetesVersionsUnchanged(func() {
					p.writeFile("widget/chaos_test.go", readFile(t, "testdata/chaos_test.go"))
					install(p, r)
				})
				p.alignDependencyVersions(v)
				p.env = append(p.env, "LEVELCHECK_RUNS=50")
				assert.Contains(t, p.runCommand("go", "test", "-vet=off", "-v", "./widget"), "levelcheck: 50 schedules passed")
			})
		}
	}
}
