//go:build unix

package controlplane

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func readProcessIDs(t *testing.T, dir string) (pids []int) {
	files, err := filepath.Glob(filepath.Join(dir, "*.pid"))
	require.NoError(t, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
		require.NoError(t, err)
		require.NoError(t, syscall.Kill(pid, 0), "%s is not running", file)
		pids = append(pids, pid)
	}
	return pids
}

func assertCleanedUp(t assert.TestingT, dir string, pids []int) {
	assert.NoDirExists(t, dir)
	assert.NoDirExists(t, dir+".removing")
	for _, pid := range pids {
		assert.ErrorIs(t, syscall.Kill(pid, 0), syscall.ESRCH)
	}
}

func TestStartIgnoresExistingClusterAndStopCleansUp(t *testing.T) {
	binaries := Require(t)
	t.Setenv("USE_EXISTING_CLUSTER", "true")
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "missing"))
	plane, err := Start(Options{Controllers: []string{"serviceaccount-controller"}})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, plane.Stop()) })

	assert.Contains(t, plane.Config.Host, "//127.0.0.1:")
	assert.Eventually(t, func() bool {
		return exec.Command(binaries.Kubectl, "--kubeconfig", plane.Kubeconfig, "--cache-dir", t.TempDir(), "get", "serviceaccount", "default").Run() == nil
	}, time.Minute, 200*time.Millisecond)

	pids := readProcessIDs(t, plane.processReaper.dir)
	require.Len(t, pids, 3)
	require.NoError(t, plane.Stop())
	assertCleanedUp(t, plane.processReaper.dir, pids)
}

func TestReaperCleansUpAfterOwnerIsKilled(t *testing.T) {
	const variable = "LEVELCHECK_TEST_REAPER_OWNER"
	if os.Getenv(variable) != "" {
		reaper, err := newProcessReaper()
		require.NoError(t, err)
		script, err := reaper.writeWrapperScript("program", "/bin/sh")
		require.NoError(t, err)
		program := exec.Command(script, "-c", `echo "$0"; exec sleep 600`, reaper.dir)
		program.Stdout, program.SysProcAttr = os.Stdout, newProcessGroupAttributes()
		require.NoError(t, program.Run())
		require.NoError(t, reaper.reapProcesses())
		return
	}
	owner := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	owner.Env, owner.SysProcAttr = append(os.Environ(), variable+"=1"), newProcessGroupAttributes()
	out, err := owner.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, owner.Start())
	line, err := bufio.NewReader(out).ReadString('\n')
	require.NoError(t, err)
	dir := strings.TrimSpace(line)
	require.Len(t, readProcessIDs(t, dir), 1)

	require.NoError(t, syscall.Kill(-owner.Process.Pid, syscall.SIGKILL))
	// The pipe stays open until the program exits.
	_, err = io.ReadAll(out)
	require.NoError(t, err)
	require.Error(t, owner.Wait())
	assert.EventuallyWithT(t, func(t *assert.CollectT) { assertCleanedUp(t, dir, nil) }, time.Minute, 20*time.Millisecond)
}

type fakeT struct {
	testing.TB
	text string
}

func (*fakeT) Helper() {}
func (f *fakeT) Skipf(format string, args ...any) {
	f.text = "skip: " + fmt.Sprintf(format, args...)
}
func (f *fakeT) Fatalf(format string, args ...any) {
	f.text = "fail: " + fmt.Sprintf(format, args...)
}

func TestMissingProgramsSkipOrFail(t *testing.T) {
	t.Setenv("KUBEBUILDER_ASSETS", t.TempDir())
	t.Setenv("TEST_ASSET_KUBE_APISERVER", "")
	t.Setenv("LEVELCHECK_REQUIRE_CONTROLPLANE", "")
	_, err := Start(Options{})
	require.ErrorIs(t, err, ErrNotInstalled)

	for ci, expected := range map[string]string{"": "^skip: .*no kube-apiserver at", "true": "^fail: .*no kube-apiserver at"} {
		t.Setenv("CI", ci)
		var fake fakeT
		Require(&fake)
		assert.Regexp(t, expected, fake.text)
	}
}

func TestFindBinaryUsesKubebuilderAssets(t *testing.T) {
	module := t.TempDir()
	for _, file := range []string{"go.mod", "internal/a.go", "bin/k8s/1.33.0/etcd", "bin/k8s/1.34.1/etcd"} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(module, file)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(module, file), nil, 0o700))
	}
	t.Chdir(filepath.Join(module, "internal"))
	t.Setenv("KUBEBUILDER_ASSETS", "")
	t.Setenv("TEST_ASSET_ETCD", "")
	path, err := findBinary("etcd")
	require.NoError(t, err)
	assert.Equal(t, filepath.Join(module, "bin/k8s/1.34.1/etcd"), path)
}
