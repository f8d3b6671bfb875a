package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"
)

const renderAdvice = "use the output of `kustomize build`"

var (
	errHelm = errors.New("it has a Helm chart, and levelcheck does not run Helm; use the output of `helm template`")

	// remotePattern matches what kustomize downloads or clones. A generator's file may have the prefix "key=".
	remotePattern = regexp.MustCompile(`(?i)^([^=\s]*=)?(git::|[a-z]+://|[a-z][a-z0-9-]*@|github\.com[/:])`)
	// pathFields are the fields of kustomizations and of built-in plugins that hold paths, or objects with such fields.
	pathFields = []string{
		"resources", "bases", "components", "crds", "configurations", "openapi", "replacements",
		"patches", "patchesStrategicMerge", "patchesJson6902", "configMapGenerator", "secretGenerator",
		"path", "paths", "targetFilePath", "files", "env", "envs",
	}
	// pluginFields hold plugin configurations, inline or as paths.
	pluginFields = []string{"generators", "transformers", "validators"}
	helmFields   = []string{"helmCharts", "helmChartInflationGenerator"}
)

func isKustomization(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}

// renderKustomization returns the objects that `kustomize build` prints for the kustomization file at path.
func renderKustomization(path string) (documents []Document, err error) {
	// kustomize would take a relative path such as github.com/a/b for a repository.
	directory, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, fmt.Errorf("resolving %s: %w", path, err)
	}
	files := &checkedFileSystem{FileSystem: filesys.MakeFsOnDisk()}
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(files, directory)
	if err := cmp.Or(files.checkErr, err); err != nil {
		return nil, fmt.Errorf("rendering %s: %w", path, err)
	}
	for _, resource := range resources.Resources() {
		source := fmt.Sprintf("%s, %s %s", path, resource.GetKind(), resource.GetName())
		encoded, err := resource.MarshalJSON()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", source, err)
		}
		objects, err := decodeObjects(source, encoded)
		if err != nil {
			return nil, err
		}
		documents = append(documents, objects...)
	}
	for i := range documents {
		documents[i].isRendered = true
	}
	return documents, nil
}

// checkedFileSystem checks each kustomization before kustomize reads it, because no option turns off downloads.
type checkedFileSystem struct {
	filesys.FileSystem
	// checkErr is the first failed check. kustomize reports a kustomization that it cannot read as missing.
	checkErr error
}

func (c *checkedFileSystem) ReadFile(path string) ([]byte, error) {
	data, err := ReadFile(path, maxFileSize)
	if err != nil || !isKustomization(path) {
		return data, err
	}
	if err := checkKustomization(filepath.Dir(path), data); err != nil {
		c.checkErr = cmp.Or(c.checkErr, fmt.Errorf("%s: %w", path, err))
		return nil, c.checkErr
	}
	return data, nil
}

// checkKustomization returns an error if the kustomization in data needs the network or another program.
func checkKustomization(directory string, data []byte) error {
	var kustomization map[string]any
	if err := yaml.Unmarshal(data, &kustomization); err != nil {
		return fmt.Errorf("invalid kustomization: %w", err)
	}
	if len(listFieldValues(kustomization, helmFields)) > 0 {
		return errHelm
	}
	for _, entry := range listStrings(kustomization, pluginFields) {
		if err := checkPlugins(directory, entry); err != nil {
			return err
		}
	}
	return checkLocal(kustomization)
}

// checkPlugins returns an error unless entry, which is YAML or a path in directory, configures only built-in plugins.
func checkPlugins(directory, entry string) error {
	documents, err := decodeObjects("a plugin configuration", []byte(entry))
	if err != nil || len(documents) == 0 {
		if err := checkLocal(entry); err != nil {
			return err
		}
		if !filepath.IsAbs(entry) {
			entry = filepath.Join(directory, entry)
		}
		// This rejects a directory, whose kustomization could patch a URL into a configuration after this check.
		if documents, err = readDocuments(entry); err != nil {
			return fmt.Errorf("reading a plugin configuration: %w", err)
		}
	}
	for _, document := range documents {
		switch object := document.Object; {
		case object.GetAPIVersion() != konfig.BuiltinPluginApiVersion:
			return fmt.Errorf("%s of %s is an external plugin, and levelcheck runs none; %s", object.GetKind(), object.GetAPIVersion(), renderAdvice)
		case object.GetKind() == "HelmChartInflationGenerator":
			return errHelm
		}
		if err := checkLocal(document.Object.Object); err != nil {
			return err
		}
	}
	return nil
}

// checkLocal returns an error if value, which is a path or has pathFields, names a remote resource.
func checkLocal(value any) error {
	paths := listStrings(value, pathFields)
	if i := slices.IndexFunc(paths, remotePattern.MatchString); i >= 0 {
		return fmt.Errorf("%s is a remote resource, and levelcheck downloads none; %s", paths[i], renderAdvice)
	}
	return nil
}

// listStrings returns the strings in value that are reachable through lists and through the named fields.
func listStrings(value any, fields []string) (texts []string) {
	var children []any
	switch value := value.(type) {
	case string:
		return []string{value}
	case []any:
		children = value
	case map[string]any:
		children = listFieldValues(value, fields)
	}
	for _, child := range children {
		texts = append(texts, listStrings(child, fields)...)
	}
	return texts
}

// listFieldValues returns the non-null values of the named fields. Like kustomize, it ignores case.
func listFieldValues(object map[string]any, fields []string) (values []any) {
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if object[key] != nil && slices.ContainsFunc(fields, func(field string) bool { return strings.EqualFold(field, key) }) {
			values = append(values, object[key])
		}
	}
	return values
}
