package harness

import (
	"fmt"
	"slices"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/webhook/conversion"

	"github.com/levelcheck/levelcheck/harness/internal/backend"
	"github.com/levelcheck/levelcheck/harness/internal/operator"
	"github.com/levelcheck/levelcheck/harness/internal/oracle"
	"github.com/levelcheck/levelcheck/harness/internal/secret"
	"github.com/levelcheck/levelcheck/harness/internal/sim"
	"github.com/levelcheck/levelcheck/harness/internal/worker"
	"github.com/levelcheck/levelcheck/internal/hookpath"
	"github.com/levelcheck/levelcheck/models/apiserver"
)

// clusterBackend is the simulated backend or envtest.
type clusterBackend interface {
	sim.Backend
	Admit(apiserver.Options) error
	Close()
}

// newEngine creates the components that run the operators, in the process that runs them.
func (r *resolvedConfig) newEngine(t *testing.T, config worker.Config, collector *secret.Collector) (_ *worker.Engine, err error) {
	if err := operator.RunSelfTest(t); err != nil {
		return nil, err
	}
	runner := &sim.Runner{Subject: r.subject, T: t, Epoch: config.Epoch}
	switch {
	case config.RealTime:
		runner.Clock = sim.RealClock
	case config.MutexTolerant:
		runner.Clock = sim.MutexTolerantClock
	}
	var cluster clusterBackend = &backend.Simulated{Catalog: r.catalog}
	if config.ControlPlaneFile != "" {
		if cluster, err = backend.Connect(config.ControlPlaneFile, r.catalog, runner.RecordProgress); err != nil {
			return nil, err
		}
	}
	runner.Backend = collector.WrapBackend(cluster)
	if err := r.configureWebhooks(runner, cluster); err != nil {
		cluster.Close()
		return nil, err
	}
	return &worker.Engine{Checker: &oracle.Checker{Rules: r.rules, Executor: runner}, Runner: runner, Close: cluster.Close}, nil
}

// serveWorker makes this process the worker for cfg, until its parent has no further task.
func serveWorker(t *testing.T, cfg Config, config worker.Config) {
	worker.Serve(config, func(config worker.Config, collector *secret.Collector) (*worker.Engine, error) {
		resolved, err := resolveConfig(cfg, config.RuntimeCRDFile)
		if err != nil {
			return nil, err
		}
		return resolved.newEngine(t, config, collector)
	})
}

// configureWebhooks makes cluster call the webhooks that the operators register.
func (r *resolvedConfig) configureWebhooks(runner *sim.Runner, cluster clusterBackend) error {
	servedPaths, err := runner.FindWebhooks()
	if err != nil {
		return err
	}
	admissionPaths := slices.DeleteFunc(slices.Clone(servedPaths), func(path string) bool { return path == hookpath.DefaultConversion })
	files := r.webhookFiles
	if files == nil && len(admissionPaths) > 0 {
		files = r.defaultWebhookFiles
	}
	options := apiserver.Options{Convert: r.listConvertibleKinds(), Grants: r.getGrants()}
	switch options.Mutating, options.Validating, err = r.manifests.ReadWebhooks(files); {
	case err != nil:
		return fmt.Errorf("Config.Webhooks: %w", err)
	case len(files) > 0 && len(servedPaths) == 0:
		return fmt.Errorf("Config.Webhooks lists %v, but Setup registers no webhook; call SetupWebhookWithManager there", files)
	case len(files) == 0 && len(admissionPaths) > 0:
		return fmt.Errorf("Setup registers the webhooks %v, which would never be called; list their configuration (config/webhook) in Config.Webhooks", admissionPaths)
	}
	// A test may omit some of a project's controllers, and their webhooks with them.
	isUnserved := func(config admissionv1.WebhookClientConfig) bool {
		return !slices.Contains(servedPaths, hookpath.ResolveAdmission(config))
	}
	for i, configuration := range options.Mutating {
		options.Mutating[i].Webhooks = slices.DeleteFunc(configuration.Webhooks, func(w admissionv1.MutatingWebhook) bool { return isUnserved(w.ClientConfig) })
	}
	for i, configuration := range options.Validating {
		options.Validating[i].Webhooks = slices.DeleteFunc(configuration.Webhooks, func(w admissionv1.ValidatingWebhook) bool { return isUnserved(w.ClientConfig) })
	}
	return cluster.Admit(options)
}

// listConvertibleKinds returns the kinds whose Go types convert between versions. Their CRDs declare that
// only after kustomize has patched them.
func (r *resolvedConfig) listConvertibleKinds() (kinds []schema.GroupKind) {
	for _, crd := range r.crds {
		object, err := r.subject.Scheme.New(getGroupKind(crd).WithVersion(crd.Spec.Versions[0].Name))
		if err != nil || len(crd.Spec.Versions) < 2 {
			continue
		}
		// For types that convert only partially, the CRD's own strategy applies.
		if isConvertible, _ := conversion.IsConvertible(r.subject.Scheme, object); isConvertible {
			kinds = append(kinds, getGroupKind(crd))
		}
	}
	return kinds
}
