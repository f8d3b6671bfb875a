package controlplane

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// ErrNotInstalled reports that a control plane binary was not found.
var ErrNotInstalled = errors.New("the real control plane is not installed")

// Binaries holds the paths of the control plane binaries.
type Binaries struct {
	APIServer, Etcd, Kubectl string
	controllerManager        string
}

// FindBinaries locates the binaries as envtest does: by TEST_ASSET_*, then in KUBEBUILDER_ASSETS. If neither is set,
// it searches the bin/k8s directory of a kubebuilder project, and then bin/controlplane in levelcheck's own
// checkout.
func FindBinaries() (Binaries, error) { return findBinaries(false) }

// findBinaries requires kube-controller-manager only on request, because setup-envtest does not provide it.
func findBinaries(needsControllerManager bool) (b Binaries, err error) {
	var errs [4]error
	b.APIServer, errs[0] = findBinary("kube-apiserver")
	b.Etcd, errs[1] = findBinary("etcd")
	b.Kubectl, errs[2] = findBinary("kubectl")
	if needsControllerManager {
		b.controllerManager, errs[3] = findBinary(controllerManager)
	}
	return b, cmp.Or(errs[:]...)
}

const controllerManager = "kube-controller-manager"

func findBinary(name string) (string, error) {
	_, source, _, _ := runtime.Caller(0)
	variable := "TEST_ASSET_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
	dir := cmp.Or(os.Getenv("KUBEBUILDER_ASSETS"), findKubebuilderAssets(name), filepath.Join(source, "..", "..", "..", "bin", "controlplane"))
	path, err := filepath.Abs(cmp.Or(os.Getenv(variable), filepath.Join(dir, name)))
	if err == nil {
		_, err = exec.LookPath(path)
	}
	if err != nil {
		return "", fmt.Errorf("%w: no %s at %s; set KUBEBUILDER_ASSETS (`setup-envtest use -p path` prints it) or %s", ErrNotInstalled, name, path, variable)
	}
	return path, nil
}

// findKubebuilderAssets returns the last directory under the current module's bin/k8s that contains name, or "".
func findKubebuilderAssets(name string) string {
	dir, _ := os.Getwd() // On error, dir is empty and nothing is found.
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err != nil {
			continue
		}
		if found, _ := fs.Glob(os.DirFS(dir), "bin/k8s/*/"+name); len(found) > 0 {
			return filepath.Dir(filepath.Join(dir, found[len(found)-1]))
		}
		break
	}
	return ""
}
