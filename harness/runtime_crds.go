package harness

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/levelcheck/levelcheck/harness/internal/verdict"
	"github.com/levelcheck/levelcheck/internal/manifest"
	"github.com/levelcheck/levelcheck/models/apiserver"
)

// resolveWithRuntimeCRDs resolves cfg again with the CRDs that the operators create for the samples of served kinds.
// Call it if the Config has a sample of another kind.
func (h *Harness) resolveWithRuntimeCRDs(cfg Config) error {
	discoverer := h.newWorkers(h.workerConfig, 1)[0]
	defer discoverer.Close()
	result, err := discoverer.Check(verdict.Request{Schedule: h.config.generator.BuildSampleSchedule(), TimeoutPolicy: verdict.LongTimeouts, ListCRDs: true})
	if err != nil || len(result.CRDs) == 0 {
		return h.config.unservedSampleErr
	}
	h.workerConfig.RuntimeCRDFile = filepath.Join(h.tb.TempDir(), "crds.yaml")
	if err := os.WriteFile(h.workerConfig.RuntimeCRDFile, result.CRDs, 0o600); err != nil {
		return err
	}
	if h.config, err = resolveConfig(cfg, h.workerConfig.RuntimeCRDFile); err != nil {
		return err
	}
	return h.config.unservedSampleErr
}

// readRuntimeCRDs adds the CRDs in the file at path, if that is not empty, to the kinds that a sample can have.
func (r *resolvedConfig) readRuntimeCRDs(path string) error {
	if r.sampleCatalog = r.catalog; path == "" {
		return nil
	}
	crds, err := r.manifests.ReadCRDs([]string{path})
	if err != nil {
		return err
	}
	for _, crd := range slices.SortedFunc(slices.Values(crds), func(a, b *apiextensionsv1.CustomResourceDefinition) int { return cmp.Compare(a.Name, b.Name) }) {
		if _, isServed := r.catalog.ByKind(getGroupKind(crd)); !isServed {
			r.crds, r.subject.RuntimeKinds = append(r.crds, crd), append(r.subject.RuntimeKinds, getGroupKind(crd))
		}
	}
	r.sampleCatalog, err = apiserver.NewCatalog(r.crds)
	return err
}

// selectServedDocuments returns the documents whose kinds are served, with those of run-time CRDs last, because
// another sample may cause their CRD. It sets unservedSampleErr for any other.
func (r *resolvedConfig) selectServedDocuments(documents []manifest.Document) []manifest.Document {
	var served, servedLater []manifest.Document
	for _, document := range documents {
		switch err := checkServed(r.sampleCatalog, document); {
		case err != nil:
			r.unservedSampleErr = cmp.Or(r.unservedSampleErr, fmt.Errorf("Config.Samples: %w", err))
		case slices.Contains(r.subject.RuntimeKinds, document.Object.GroupVersionKind().GroupKind()):
			servedLater = append(servedLater, document)
		default:
			served = append(served, document)
		}
	}
	return append(served, servedLater...)
}

// checkServed returns an error if catalog lacks the kind or version of document.
func checkServed(catalog *apiserver.Catalog, document manifest.Document) error {
	gvk := document.Object.GroupVersionKind()
	if _, err := catalog.RESTMapper().RESTMapping(gvk.GroupKind(), gvk.Version); err != nil {
		return fmt.Errorf("%s: no CRD in Config.CRDs serves %s in %s; %s", document.Source, gvk.Kind, gvk.GroupVersion(), describeServedKinds(catalog, gvk))
	}
	return nil
}
