package backend

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/levelcheck/levelcheck/internal/controlplane"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
)

// ControlPlane is a real control plane with CRDs installed. Workers connect to it one at a time, and it outlives
// them.
type ControlPlane struct {
	// File is the path of the connectionInfo to pass to Connect.
	File string
	// Version is the kube-apiserver version.
	Version string

	instance  *controlplane.ControlPlane
	client    *clientset.Clientset
	crdDigest [sha256.Size]byte
	idleTimer *time.Timer
}

// connectionInfo is the content of ControlPlane.File.
type connectionInfo struct {
	Host, EtcdURL   string
	TLS             rest.TLSClientConfig
	WebhookEndpoint webhookEndpoint
	Resources       []api.Resource
	// Baseline is the content of etcd at the start of every run.
	Baseline snapshot
}

// idlePool holds the released control planes for reuse. Starting one takes seconds, and the tests of a package
// usually have the same CRDs.
var idlePool struct {
	sync.Mutex
	controlPlanes []*ControlPlane
}

const idleTimeout = 20 * time.Second

// Acquire returns a control plane that serves crds. The operator's webhook converts convertedKinds even though their
// CRDs do not configure conversion.
func Acquire(crds []*apiextensionsv1.CustomResourceDefinition, convertedKinds []schema.GroupKind) (*ControlPlane, error) {
	digest := sha256.Sum256(jsonvalue.Marshal([]any{crds, convertedKinds}))
	if c := removeFromIdlePool(func(c *ControlPlane) bool { return c.crdDigest == digest }); c != nil {
		c.idleTimer.Stop()
		if _, err := c.client.ServerVersion(); err == nil {
			return c, nil
		}
		_ = c.instance.Stop() // It is unhealthy, and the test that used it last has reported that.
	}
	defer suppressLoggerWarning()()
	instance, err := startControlPlane()
	if err != nil {
		return nil, err
	}
	c := &ControlPlane{File: filepath.Join(filepath.Dir(instance.Kubeconfig), "connection.json"), instance: instance, crdDigest: digest}
	if err := c.initialize(crds, convertedKinds); err != nil {
		return nil, errors.Join(err, instance.Stop())
	}
	return c, nil
}

// blockedEgressConfig prevents the server from dialing the addresses of an operator's Services and nodes, which may
// exist on the user's network.
const blockedEgressConfig = `
apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
- name: cluster
  connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: /dev/null/levelcheck-has-no-cluster-network}}}
`

// loggerDeadline is shortly before controller-runtime, if no logger is set, permanently discards logs and prints a
// warning with a stack trace at the next log call.
var loggerDeadline = time.Now().Add(28 * time.Second)

// suppressLoggerWarning sets a discarding logger if loggerDeadline passes before stop is called, so that envtest's
// logging does not trigger the warning.
func suppressLoggerWarning() (stop func() bool) {
	discard := func() { log.SetLogger(logr.Discard()) }
	if time.Now().After(loggerDeadline) {
		discard()
	}
	return time.AfterFunc(time.Until(loggerDeadline), discard).Stop
}

func startControlPlane() (*controlplane.ControlPlane, error) {
	egress, err := os.CreateTemp("", "levelcheck-egress-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(egress.Name()) //nolint:errcheck // The server reads it once.
	_, err = egress.WriteString(blockedEgressConfig)
	if err := errors.Join(err, egress.Close()); err != nil {
		return nil, err
	}
	return controlplane.Start(controlplane.Options{Flags: map[string]string{
		// Without the watch cache, only a fault causes a stale read.
		"watch-cache": "false", "feature-gates": "WatchList=true", "egress-selector-config-file": egress.Name(),
	}})
}

// Release returns the control plane to the pool. It stops after idleTimeout without use, or with this process.
func (c *ControlPlane) Release() {
	idlePool.Lock()
	defer idlePool.Unlock()
	idlePool.controlPlanes = append(idlePool.controlPlanes, c)
	c.idleTimer = time.AfterFunc(idleTimeout, func() {
		if removeFromIdlePool(func(other *ControlPlane) bool { return other == c }) != nil {
			_ = c.instance.Stop() // No test is running to report the error to.
		}
	})
}

func removeFromIdlePool(matches func(*ControlPlane) bool) *ControlPlane {
	idlePool.Lock()
	defer idlePool.Unlock()
	i := slices.IndexFunc(idlePool.controlPlanes, matches)
	if i < 0 {
		return nil
	}
	c := idlePool.controlPlanes[i]
	idlePool.controlPlanes = slices.Delete(idlePool.controlPlanes, i, i+1)
	return c
}

func (c *ControlPlane) initialize(crds []*apiextensionsv1.CustomResourceDefinition, convertedKinds []schema.GroupKind) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*serverTimeout)
	defer cancel()
	config := rest.CopyConfig(c.instance.Config)
	config.WarningHandler = rest.NoWarnings{}
	info := connectionInfo{Host: strings.TrimSuffix(config.Host, "/"), TLS: config.TLSClientConfig, EtcdURL: c.instance.EtcdURL}
	if info.WebhookEndpoint, err = readWebhookEndpoint(c.instance.Webhooks); err != nil {
		return err
	}
	if c.client, err = clientset.NewForConfig(config); err != nil {
		return err
	}
	version, err := c.client.ServerVersion()
	if err != nil {
		return err
	}
	c.Version = version.GitVersion
	if info.Resources, err = c.discoverResources(); err != nil {
		return err
	}

	options := envtest.CRDInstallOptions{MaxTime: serverTimeout, PollInterval: pollInterval}
	for _, crd := range crds {
		crd = crd.DeepCopy()
		info.WebhookEndpoint.redirectConversion(crd, slices.Contains(convertedKinds, schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}))
		options.CRDs = append(options.CRDs, crd)
	}
	if _, err := envtest.InstallCRDs(config, options); err != nil {
		return fmt.Errorf("Config.CRDs: kube-apiserver %s: %w", c.Version, err)
	}
	for _, crd := range crds {
		if err := backdateCRDConditions(ctx, c.client, crd.Name); err != nil {
			return err
		}
	}

	err = pollUntil(ctx, func() (bool, error) {
		stored, _, err := newEtcdClient(info.EtcdURL).readSnapshot(ctx)
		info.Baseline = newBaseline(stored)
		return !slices.ContainsFunc(bootstrapKeys, func(key string) bool { return info.Baseline["/registry/"+key] == nil }), err
	})
	if err != nil {
		return err
	}
	return os.WriteFile(c.File, jsonvalue.Marshal(info), 0o600)
}

// bootstrapKeys are the keys of the objects that a new server creates asynchronously.
var bootstrapKeys = []string{
	"namespaces/default", "namespaces/kube-system", "namespaces/kube-public", "namespaces/kube-node-lease", "services/specs/default/kubernetes",
}

func (c *ControlPlane) discoverResources() (resources []api.Resource, err error) {
	lists, err := c.client.ServerPreferredResources()
	for _, list := range lists {
		for _, r := range list.APIResources {
			resources = append(resources, api.Resource{GroupVersionKind: schema.FromAPIVersionAndKind(list.GroupVersion, r.Kind), Plural: r.Name, Namespaced: r.Namespaced})
		}
	}
	return resources, err
}

// readWebhookEndpoint reads the address and the certificate that envtest generated, and removes their files.
func readWebhookEndpoint(o *envtest.WebhookInstallOptions) (webhookEndpoint, error) {
	endpoint := webhookEndpoint{Address: net.JoinHostPort(o.LocalServingHost, strconv.Itoa(o.LocalServingPort)), CABundle: o.LocalServingCAData}
	var errs [2]error
	endpoint.Certificate, errs[0] = os.ReadFile(filepath.Join(o.LocalServingCertDir, "tls.crt"))
	endpoint.Key, errs[1] = os.ReadFile(filepath.Join(o.LocalServingCertDir, "tls.key"))
	return endpoint, errors.Join(errs[0], errs[1], o.Cleanup())
}
