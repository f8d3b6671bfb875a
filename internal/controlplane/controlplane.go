// Package controlplane runs a real kube-apiserver and etcd on loopback. It never uses an existing cluster, and its
// child processes end even if the calling process is killed.
package controlplane

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// Options configures a control plane. The zero value works.
type Options struct {
	// Controllers lists the controllers that kube-controller-manager runs, as in its --controllers flag.
	Controllers []string
	// Flags holds additional kube-apiserver flags, by name without dashes.
	Flags map[string]string
}

// ControlPlane is a running control plane.
type ControlPlane struct {
	// Config has administrator credentials. Kubeconfig is the path of an equivalent file.
	Config     *rest.Config
	Kubeconfig string
	// EtcdURL is the client URL of etcd.
	EtcdURL string
	// Webhooks holds the address and the certificate for serving webhooks.
	Webhooks *envtest.WebhookInstallOptions

	processReaper *processReaper
	logFile       *os.File
	stop          func() error
}

const startTimeout = 2 * time.Minute

// Start starts a control plane and waits until it is ready. If a binary is missing, the error wraps ErrNotInstalled.
func Start(o Options) (*ControlPlane, error) {
	binaries, err := findBinaries(len(o.Controllers) > 0)
	if err != nil {
		return nil, err
	}
	reaper, err := newProcessReaper()
	if err != nil {
		return nil, err
	}
	c := &ControlPlane{processReaper: reaper, Kubeconfig: filepath.Join(reaper.dir, "kubeconfig"), Webhooks: &envtest.WebhookInstallOptions{}}
	c.stop = sync.OnceValue(func() error { return errors.Join(reaper.reapProcesses(), c.logFile.Close(), c.Webhooks.Cleanup()) })
	if c.logFile, err = os.Create(filepath.Join(reaper.dir, "log")); err == nil {
		err = c.startServer(binaries, o)
	}
	if err == nil && len(o.Controllers) > 0 {
		err = c.startControllers(binaries.controllerManager, o.Controllers)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("starting the control plane: %w\nend of its log:\n%s", err, c.readLogTail()), c.Stop())
	}
	return c, nil
}

// Stop kills the processes and removes their files. It is idempotent.
func (c *ControlPlane) Stop() error { return c.stop() }

func (c *ControlPlane) startServer(binaries Binaries, o Options) error {
	env := &envtest.Environment{UseExistingCluster: new(false), ControlPlaneStartTimeout: startTimeout}
	env.WebhookInstallOptions.LocalServingHost = "127.0.0.1"
	c.Webhooks = &env.WebhookInstallOptions

	etcd := &envtest.Etcd{DataDir: filepath.Join(c.processReaper.dir, "data"), Out: c.logFile, Err: c.logFile}
	server := &envtest.APIServer{CertDir: c.processReaper.dir, Out: c.logFile, Err: c.logFile}
	env.ControlPlane = envtest.ControlPlane{Etcd: etcd, APIServer: server, KubectlPath: binaries.Kubectl}
	// The range matches the API server model. Without advertise-address, the server looks for an external interface.
	server.Configure().Set("service-cluster-ip-range", "10.0.0.0/16").Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none")
	for name, value := range o.Flags {
		server.Configure().Set(name, value)
	}
	var err error
	if etcd.Path, err = c.processReaper.writeWrapperScript("etcd", binaries.Etcd); err != nil {
		return err
	}
	if server.Path, err = c.processReaper.writeWrapperScript("kube-apiserver", binaries.APIServer); err != nil {
		return err
	}
	if c.Config, err = env.Start(); err != nil {
		return err
	}
	c.EtcdURL = etcd.URL.String()
	return os.WriteFile(c.Kubeconfig, env.KubeConfig, 0o600)
}

func (c *ControlPlane) startControllers(program string, controllers []string) error {
	script, err := c.processReaper.writeWrapperScript(controllerManager, program)
	if err != nil {
		return err
	}
	cmd := exec.Command(script, "--kubeconfig="+c.Kubeconfig, "--controllers="+strings.Join(controllers, ","),
		"--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=1000")
	cmd.Stdout, cmd.Stderr = c.logFile, c.logFile
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	// There is no health endpoint to poll, but invalid flags cause an immediate exit.
	select {
	case err := <-exited:
		return fmt.Errorf("%s exited: %w", controllerManager, err)
	case <-time.After(time.Second):
		return nil
	}
}

func (c *ControlPlane) readLogTail() []byte {
	const size = 2000
	log, _ := os.ReadFile(filepath.Join(c.processReaper.dir, "log")) // The file may not exist yet.
	return log[max(0, len(log)-size):]
}
