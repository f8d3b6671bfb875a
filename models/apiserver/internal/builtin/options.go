package builtin

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

func setClusterScoped(k *kind.Kind)        { k.Namespaced = false }
func allowCreateOnUpdate(k *kind.Kind)     { k.CreateOnUpdate = true }
func requireResourceVersion(k *kind.Kind)  { k.RequiresResourceVersion = true }
func returnDeletedObject(k *kind.Kind)     { k.ReturnsDeletedObject = true }
func orphanByDefault(k *kind.Kind)         { k.OrphansByDefault = true }
func skipGarbageCollection(k *kind.Kind)   { k.SkipsGarbageCollection = true }
func addToCategoryAll(k *kind.Kind)        { k.Categories = []string{"all"} }
func addToCategoryExtensions(k *kind.Kind) { k.Categories = []string{"api-extensions"} }
func removeSubresources(k *kind.Kind)      { k.ResetFields = nil }
func addFinalize(k *kind.Kind)             { k.ResetFields["finalize"] = [][]string{{"status"}} }
func allowAnyFinalizer(k *kind.Kind)       { k.RequiresQualifiedFinalizers = false }
func reuseStoredSpec(k *kind.Kind)         { k.ReusesStoredSpec = true }
func allowStatusOnCreate(k *kind.Kind)     { k.AllowsStatusOnCreate = true }

func allowAnyFinalizerInStatus(k *kind.Kind) { k.StatusAllowsAnyFinalizer = true }

func markReview(k *kind.Kind) { k.IsReview, k.ResetFields = true, map[string][][]string{"": nil} }

func addPostSubresources(bodyKinds map[string]*kind.Kind) func(*kind.Kind) {
	return func(k *kind.Kind) { k.PostSubresources = bodyKinds }
}

func markUnsupported(subresources ...string) func(*kind.Kind) {
	return func(k *kind.Kind) { k.UnsupportedSubresources = subresources }
}

// resetMetadataOnStatusWrite lists the metadata fields that a write to status cannot change.
func resetMetadataOnStatusWrite(fields ...string) func(*kind.Kind) {
	return func(k *kind.Kind) {
		for _, name := range fields {
			k.ResetFields["status"] = append(k.ResetFields["status"], []string{"metadata", name})
		}
	}
}

func addScale(k *kind.Kind) {
	k.Scale = &kind.Scale{SpecReplicasPath: []string{"spec", "replicas"}, StatusReplicasPath: []string{"status", "replicas"}, GetSelector: func(o map[string]any) string {
		var selector metav1.LabelSelector
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(jsonvalue.Get[map[string]any](o, "spec", "selector"), &selector); err != nil {
			return ""
		}
		return metav1.FormatLabelSelector(&selector)
	}}
}

// addFieldSelectors declares space-separated field selectors of the form "label[=path][|fallback]". path
// defaults to label. fallback replaces a missing value, and is a literal or ".field".
func addFieldSelectors(fields string) func(*kind.Kind) {
	return func(k *kind.Kind) {
		k.SelectableFields = map[string]func(map[string]any) string{}
		for _, entry := range strings.Fields(fields) {
			entry, fallback, _ := strings.Cut(entry, "|")
			label, source, renamed := strings.Cut(entry, "=")
			if !renamed {
				source = label
			}
			path := strings.Split(source, ".")
			k.SelectableFields[label] = func(o map[string]any) string {
				if v := jsonvalue.Lookup(o, path...); v != nil {
					return fmt.Sprint(v)
				}
				if other, isPath := strings.CutPrefix(fallback, "."); isPath {
					return jsonvalue.Get[string](o, other)
				}
				return fallback
			}
		}
	}
}
