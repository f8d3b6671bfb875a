// Package manifest reads Kubernetes objects from YAML and JSON files.
package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// Document is one object and its location.
type Document struct {
	// Source names the file and, if the file has several documents, the document.
	Source string
	Object *unstructured.Unstructured

	// isRendered marks the output of a kustomization.
	isRendered bool
}

// Reader reads manifests. It renders each kustomization only once. Its zero value is ready for use.
type Reader struct {
	documentsByKustomization map[string][]Document
}

// Read returns the objects in the files and directory trees at paths, ordered by path and then by
// file name. Lists are unpacked and tool configuration is skipped. A path with no object is an error.
// A path that names a kustomization file yields the output of kustomize.
//
// The objects can be created as they are: server-set metadata is removed, and a null spec becomes empty.
func (r *Reader) Read(paths []string) ([]Document, error) {
	return r.readMatching(paths, "Kubernetes object", func(Document) bool { return true })
}

// readMatching returns the documents that matches accepts. Each path must have one, and description
// names them in the error. A file that several paths include is read once.
func (r *Reader) readMatching(paths []string, description string, matches func(Document) bool) (selected []Document, err error) {
	hasMatchByFile := map[string]bool{}
	for _, path := range paths {
		files, err := listFiles(path)
		if err != nil {
			return nil, err
		}
		hasMatch := false
		for _, f := range files {
			if _, isRead := hasMatchByFile[f.realPath]; !isRead {
				read := readDocuments
				if isKustomization(f.path) {
					read = r.readKustomization
				}
				documents, err := read(f.path)
				if err != nil {
					return nil, err
				}
				hasMatchByFile[f.realPath] = false
				for _, document := range documents {
					if !matches(document) {
						continue
					}
					if document.hasTemplate() {
						return nil, fmt.Errorf("%w. If the expression is data, add the annotation %s", newTemplateError(document.Source), allowTemplatesAnnotation)
					}
					selected, hasMatchByFile[f.realPath] = append(selected, document), true
				}
			}
			hasMatch = hasMatch || hasMatchByFile[f.realPath]
		}
		if !hasMatch {
			return nil, fmt.Errorf("%s contains no %s; expected a YAML or JSON file that has one, or its directory", path, description)
		}
	}
	return selected, nil
}

// readKustomization returns copies, because callers modify them.
func (r *Reader) readKustomization(path string) ([]Document, error) {
	documents, isCached := r.documentsByKustomization[path]
	if !isCached {
		var err error
		if documents, err = renderKustomization(path); err != nil {
			return nil, err
		}
		if r.documentsByKustomization == nil {
			r.documentsByKustomization = map[string][]Document{}
		}
		r.documentsByKustomization[path] = documents
	}
	copies := slices.Clone(documents)
	for i := range copies {
		copies[i].Object = copies[i].Object.DeepCopy()
	}
	return copies, nil
}

func readDocuments(path string) ([]Document, error) {
	data, err := ReadFile(path, maxFileSize)
	if err != nil {
		return nil, err
	}
	return decodeObjects(path, data)
}

// decodeObjects returns the objects in data. path names their origin.
func decodeObjects(path string, data []byte) (documents []Document, err error) {
	encodedValues, err := DecodeDocuments(data)
	if err != nil && goTemplatePattern.Match(data) {
		return nil, fmt.Errorf("%w (%w)", newTemplateError(path), err)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for i, encoded := range encodedValues {
		source := path
		if len(encodedValues) > 1 {
			source = fmt.Sprintf("%s, document %d", path, i+1)
		}
		var value any
		if utiljson.Unmarshal(encoded, &value) != nil {
			return nil, fmt.Errorf("%s has a number that is out of range", source)
		}
		if documents, err = appendObjects(documents, source, value, nil); err != nil {
			return nil, err
		}
	}
	return documents, nil
}

// appendObjects appends the objects in value. list is the List object that contains value, or nil.
func appendObjects(documents []Document, source string, value any, list *unstructured.Unstructured) (_ []Document, err error) {
	if items, isArray := value.([]any); isArray {
		for i := 0; i < len(items) && err == nil; i++ {
			documents, err = appendObjects(documents, fmt.Sprintf("%s, item %d", source, i+1), items[i], list)
		}
		return documents, err
	}
	fields, _ := value.(map[string]any)
	object := &unstructured.Unstructured{Object: fields}
	// The API server omits apiVersion and kind from the items of a typed list.
	if list != nil && list.GetKind() != "List" && fields != nil {
		object.SetAPIVersion(cmp.Or(object.GetAPIVersion(), list.GetAPIVersion()))
		object.SetKind(cmp.Or(object.GetKind(), strings.TrimSuffix(list.GetKind(), "List")))
	}
	items, hasItems := fields["items"]
	switch {
	case value == nil, list == nil && isToolConfig(object):
		return documents, nil
	case object.GetAPIVersion() == "":
		return nil, fmt.Errorf("%s has no apiVersion", source)
	case object.GetKind() == "":
		return nil, fmt.Errorf("%s has no kind", source)
	case hasItems && strings.HasSuffix(object.GetKind(), "List"):
		return appendObjects(documents, source, items, object)
	case object.GetKind() == "List":
		return nil, fmt.Errorf("%s is a List with no items field", source)
	}
	prepareForCreate(object)
	return append(documents, Document{Source: source, Object: object}), nil
}

// isToolConfig reports whether object configures a tool such as kustomize or Helm. A document with
// metadata, spec or items counts as a Kubernetes object, so that a missing kind is reported.
func isToolConfig(object *unstructured.Unstructured) bool {
	fields := object.Object
	return object.GroupVersionKind().Group == "kustomize.config.k8s.io" ||
		object.GetKind() == "" && fields["metadata"] == nil && fields["spec"] == nil && fields["items"] == nil
}

func prepareForCreate(object *unstructured.Unstructured) {
	// kubebuilder scaffolds a spec that contains only a comment, and a CRD that requires the spec.
	if spec, ok := object.Object["spec"]; ok && spec == nil {
		object.Object["spec"] = map[string]any{}
	}
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"} {
		unstructured.RemoveNestedField(object.Object, "metadata", field)
	}
}
