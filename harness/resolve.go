package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	k8sruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness/internal/operator"
	"github.com/levelcheck/levelcheck/harness/internal/oracle"
	"github.com/levelcheck/levelcheck/harness/internal/search"
	"github.com/levelcheck/levelcheck/harness/internal/sim"
	"github.com/levelcheck/levelcheck/harness/internal/verdict"
	"github.com/levelcheck/levelcheck/harness/workload"
	"github.com/levelcheck/levelcheck/internal/manifest"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver"
	"github.com/levelcheck/levelcheck/models/outside"
	"github.com/levelcheck/levelcheck/properties"
)

// resolvedConfig is a validated Config, with its files read and its defaults applied.
type resolvedConfig struct {
	subject   sim.Subject
	rules     oracle.Rules
	generator search.Generator
	manifests manifest.Reader
	crds      []*apiextensionsv1.CustomResourceDefinition
	// catalog has the kinds that a cluster serves from the start, and sampleCatalog also those of run-time CRDs.
	catalog, sampleCatalog *apiserver.Catalog
	// unservedSampleErr describes the first sample that was omitted because sampleCatalog lacks its kind.
	unservedSampleErr error
	// defaultWebhookFiles replaces webhookFiles if that is nil and Setup registers an admission webhook.
	webhookFiles, defaultWebhookFiles []string
	// rbacStatus is the summary's line about the property rbac.
	rbacStatus        string
	acceptReasons     map[string]string
	hasCustomWorkload bool
}

// resolveConfig resolves cfg. runtimeCRDFile is that of worker.Config.
func resolveConfig(cfg Config, runtimeCRDFile string) (*resolvedConfig, error) {
	r := &resolvedConfig{
		subject:      sim.Subject{Scheme: cmp.Or(cfg.Scheme, clientgoscheme.Scheme), Cluster: cfg.Cluster, Network: cfg.Network, Faults: cfg.Faults, Goal: cfg.Goal, Invariants: cfg.Invariants},
		rules:        oracle.Rules{Properties: cfg.Properties, Within: cfg.Within, Ignore: cfg.Ignore, Strict: cfg.Strict},
		webhookFiles: cfg.Webhooks, acceptReasons: cfg.Accept, hasCustomWorkload: cfg.Workload != nil,
	}
	if cfg.Faults == nil {
		r.subject.Faults = faults.Default()
	}
	if cfg.Properties == nil {
		r.rules.Properties = properties.Default()
	}
	readRuntimeCRDs := func(Config) error { return r.readRuntimeCRDs(runtimeCRDFile) }
	for _, step := range []func(Config) error{r.validateRules, r.resolveOperators, r.readCRDs, readRuntimeCRDs, r.readSamples, r.convertObjects, r.readPermissions} {
		if err := step(cfg); err != nil {
			return nil, err
		}
	}
	// Ignore may name the kind of an omitted sample.
	if err := cmp.Or(r.checkDuplicateFixtures(), r.validateIgnore()); err != nil && r.unservedSampleErr == nil {
		return nil, err
	}
	if slices.ContainsFunc(slices.Concat(r.generator.Samples, r.subject.Fixtures), func(document manifest.Document) bool {
		return document.Object.GetAPIVersion() == "v1" && document.Object.GetKind() == "Node"
	}) {
		r.subject.Cluster.DisableDefaultNodes = true
	}
	// Cluster-scoped fixtures come first, because they include the namespaces.
	slices.SortStableFunc(r.subject.Fixtures, func(a, b manifest.Document) int {
		return cmp.Compare(min(len(a.Object.GetNamespace()), 1), min(len(b.Object.GetNamespace()), 1))
	})
	return r, nil
}

// listPropertyNames returns each name once. Two properties may share one, as the variants of leader-only do.
func (r *resolvedConfig) listPropertyNames() (names []string) {
	for _, p := range r.rules.Properties {
		if !slices.Contains(names, p.Name) {
			names = append(names, p.Name)
		}
	}
	return names
}

func (r *resolvedConfig) listAcceptedIDs() []string { return slices.Sorted(maps.Keys(r.acceptReasons)) }

func (r *resolvedConfig) validateRules(cfg Config) error {
	for i, p := range r.rules.Properties {
		if p.Name == "" || p.Check == nil {
			return fmt.Errorf("Config.Properties[%d] needs a Name and a Check", i)
		}
	}
	for i, kind := range r.subject.Faults {
		if kind.Name == "" || kind.Hits == nil || kind.Draw == nil || kind.Inject == nil || kind.Describe == nil {
			return fmt.Errorf("Config.Faults[%d] needs a Name, Hits, Draw, Inject and Describe", i)
		}
	}
	names := r.listPropertyNames()
	for _, name := range cfg.Strict {
		if !slices.Contains(names, name) && !slices.Contains(properties.ListWaivers(), name) {
			return fmt.Errorf("Config.Strict names %q; expected one of the properties %v or of the waivers %v", name, names, properties.ListWaivers())
		}
	}
	for _, id := range r.listAcceptedIDs() {
		if strings.HasPrefix(id, verdict.Inconclusive) {
			return fmt.Errorf("Config.Accept has %q, but an inconclusive run cannot be accepted; use LEVELCHECK_BACKEND=envtest for this operator", id)
		}
		if cfg.Accept[id] == "" {
			return fmt.Errorf("Config.Accept[%q] needs a reason", id)
		}
	}
	switch {
	case len(names) == 0:
		return errors.New("Config.Properties is empty, so nothing could fail; leave it nil for the defaults")
	case cfg.Within < 0:
		return fmt.Errorf("Config.Within is negative (%s)", cfg.Within)
	case slices.ContainsFunc(cfg.Invariants, func(invariant sim.Check) bool { return invariant == nil }):
		return errors.New("Config.Invariants has an entry that is nil")
	case (cfg.Goal != nil || cfg.Within > 0) && !slices.Contains(names, properties.Convergence.Name):
		return errors.New("Config.Goal and Config.Within need properties.Convergence among Config.Properties")
	case len(cfg.Invariants) > 0 && !slices.Contains(names, properties.Invariants.Name):
		return errors.New("Config.Invariants needs properties.Invariants among Config.Properties")
	}
	return nil
}

func (r *resolvedConfig) resolveOperators(cfg Config) error {
	operators := cfg.Operators
	switch {
	case cfg.Setup != nil:
		setup := func(_ context.Context, mgr ctrl.Manager) error { return cfg.Setup(mgr) }
		operators = append([]Operator{{Setup: setup, Options: cfg.Options}}, operators...)
	case len(operators) == 0:
		return errors.New("Config.Setup is nil, and Config.Operators is empty; set one of them")
	case cfg.Options != nil:
		return errors.New("Config.Options is for Config.Setup, which is nil; give each of Config.Operators its own Options")
	}
	for _, op := range operators {
		switch {
		case op.Run != nil && op.Options != nil:
			return fmt.Errorf("Config.Operators: operator %q has Run, so no manager takes its Options", op.Name)
		case (op.Setup == nil) == (op.Run == nil):
			return fmt.Errorf("Config.Operators: operator %q needs either Setup or Run", op.Name)
		case slices.ContainsFunc(r.subject.Operators, func(other operator.Spec) bool { return other.Name == op.Name }):
			return fmt.Errorf("Config.Operators: two operators are named %q; give each its own Name", op.Name)
		case op.Replicas < 0:
			return fmt.Errorf("Config.Operators: operator %q has a negative number of Replicas (%d)", op.Name, op.Replicas)
		case op.Replicas == 0 && op.Options != nil && op.Options().LeaderElection:
			op.Replicas = 2
		}
		r.subject.Operators = append(r.subject.Operators, operator.Spec{Name: op.Name, Setup: op.Setup, Options: op.Options, Run: op.Run, Replicas: max(op.Replicas, 1)})
	}
	return nil
}

func (r *resolvedConfig) readCRDs(cfg Config) (err error) {
	if r.crds, err = r.manifests.ReadCRDs(cfg.CRDs); err != nil {
		return fmt.Errorf("Config.CRDs: %w", err)
	}
	for _, kind := range cfg.Outside {
		r.crds = append(r.crds, outside.Definition(kind))
	}
	if r.catalog, err = apiserver.NewCatalog(r.crds); err != nil {
		return fmt.Errorf("Config.CRDs: %w", err)
	}
	r.subject.Mapper = r.catalog.RESTMapper()
	for _, crdPath := range cfg.CRDs {
		file := findNearPath(crdPath, "webhook/manifests.yaml", func(path string) bool {
			_, err := os.Stat(path)
			return err == nil
		})
		if file != "" && r.defaultWebhookFiles == nil {
			r.defaultWebhookFiles = []string{file}
		}
	}
	return nil
}

// readSamples divides the objects in cfg.Samples into samples and fixtures, and creates the generator.
func (r *resolvedConfig) readSamples(cfg Config) error {
	documents, err := r.manifests.Read(cfg.Samples)
	documents = r.selectServedDocuments(documents)
	for i := 0; i < len(documents) && err == nil; i++ {
		err = cmp.Or(r.applyIdentityDefaults(documents[i]), documents[i].CheckFields(r.findSchema(documents[i].Object)))
	}
	if err != nil {
		return fmt.Errorf("Config.Samples: %w", err)
	}
	if len(documents) == 0 && cfg.Workload == nil && r.unservedSampleErr == nil {
		return errors.New("Config.Samples is empty, and Config.Workload is nil; set one of them")
	}
	isSample := func(document manifest.Document) bool { return r.findSchema(document.Object) != nil }
	if cfg.Workload == nil && !slices.ContainsFunc(documents, isSample) {
		isSample = func(document manifest.Document) bool {
			return document.Object.GetKind() != "Namespace" || len(documents) == 1
		}
	}
	r.generator = search.Generator{Workload: cfg.Workload, Faults: r.subject.Faults}
	var samples, fixtures []workload.Sample
	for _, document := range documents {
		if !isSample(document) {
			r.subject.Fixtures, fixtures = append(r.subject.Fixtures, document), append(fixtures, workload.Sample{Object: document.Object})
		} else if cfg.Workload == nil {
			samples = append(samples, workload.Sample{Object: document.Object, Schema: r.findSchema(document.Object)})
			r.generator.Samples, r.rules.Samples = append(r.generator.Samples, document), append(r.rules.Samples, document.Object)
		}
	}
	if cfg.Workload == nil {
		// Deleting a namespace would delete its fixtures for the rest of the run.
		options := cfg.Actions
		options.DeleteNamespaces = options.DeleteNamespaces || len(cfg.Objects) == 0 && !slices.ContainsFunc(r.subject.Fixtures, func(fixture manifest.Document) bool {
			return slices.ContainsFunc(samples, func(sample workload.Sample) bool {
				namespace := sample.Object.GetNamespace()
				return fixture.Object.GetNamespace() == namespace || fixture.Object.GetKind() == "Namespace" && fixture.Object.GetName() == namespace
			})
		})
		for _, fixture := range fixtures {
			r.subject.MutableFixtures = append(r.subject.MutableFixtures, api.KeyOf(fixture.Object))
		}
		r.generator.Derive = func(inventory *workload.Inventory) *workload.Derived {
			return workload.Derive(samples, fixtures, inventory, options)
		}
	}
	return nil
}

// convertObjects adds cfg.Objects to the fixtures.
func (r *resolvedConfig) convertObjects(cfg Config) error {
	for i, object := range cfg.Objects {
		document := manifest.Document{Source: fmt.Sprintf("Config.Objects[%d]", i), Object: &unstructured.Unstructured{}}
		if object == nil {
			return fmt.Errorf("%s is nil", document.Source)
		}
		gvk, err := apiutil.GVKForObject(object, r.subject.Scheme)
		if err == nil {
			document.Object.Object, err = k8sruntime.DefaultUnstructuredConverter.ToUnstructured(object.DeepCopyObject())
		}
		if err != nil {
			return fmt.Errorf("%s: %w", document.Source, err)
		}
		document.Object.SetGroupVersionKind(gvk)
		if _, isUnstructured := object.(k8sruntime.Unstructured); isUnstructured {
			err = document.CheckFields(r.findSchema(document.Object))
		}
		if err := cmp.Or(checkServed(r.catalog, document), r.applyIdentityDefaults(document), err); err != nil {
			return err
		}
		r.subject.Fixtures = append(r.subject.Fixtures, document)
	}
	return nil
}

// checkDuplicateFixtures rejects two definitions of one fixture, of which only the first would apply.
func (r *resolvedConfig) checkDuplicateFixtures() error {
	fixtureByKey := map[api.Key]manifest.Document{}
	for _, fixture := range r.subject.Fixtures {
		key := api.KeyOf(fixture.Object)
		if first, exists := fixtureByKey[key]; exists && !reflect.DeepEqual(first.Object, fixture.Object) {
			return fmt.Errorf("%s is defined differently in %s and in %s; remove one definition", key, first.Source, fixture.Source)
		}
		fixtureByKey[key] = fixture
	}
	return nil
}

// applyIdentityDefaults gives the document's object the namespace and name that kubectl and the server would.
func (r *resolvedConfig) applyIdentityDefaults(document manifest.Document) error {
	object, gvk := document.Object, document.Object.GroupVersionKind()
	resource, _ := r.sampleCatalog.ByKind(gvk.GroupKind())
	if object.SetNamespace(cmp.Or(object.GetNamespace(), metav1.NamespaceDefault)); !resource.Namespaced {
		object.SetNamespace("")
	}
	if object.GetName() == "" && object.GetGenerateName() == "" {
		return fmt.Errorf("%s: metadata.name is missing", document.Source)
	}
	object.SetName(cmp.Or(object.GetName(), object.GetGenerateName()+"a"))
	object.SetGenerateName("")
	return nil
}

// findSchema returns the schema of a custom resource, and nil for any other object.
func (r *resolvedConfig) findSchema(object *unstructured.Unstructured) *apiextensionsv1.JSONSchemaProps {
	for _, crd := range r.crds {
		for _, version := range crd.Spec.Versions {
			if getGroupKind(crd).WithVersion(version.Name) == object.GroupVersionKind() && version.Schema != nil {
				return version.Schema.OpenAPIV3Schema
			}
		}
	}
	return nil
}

func getGroupKind(crd *apiextensionsv1.CustomResourceDefinition) schema.GroupKind {
	return schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}
}
