package manifest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// allowTemplatesAnnotation marks an object whose Helm expressions are data.
const allowTemplatesAnnotation = "levelcheck.test/allow-templates"

var (
	// goTemplatePattern matches the start of any Go template action. Valid objects contain such strings,
	// for example in alert rules, so it applies only to identifiers and to files that do not parse.
	goTemplatePattern = regexp.MustCompile(`\{\{-?\s*([.$]\w*|/\*|(if|end|range|with|include|template|define|toYaml|tpl|printf|default|required)\b)`)
	// helmTemplatePattern matches an action that uses one of Helm's built-in objects or functions.
	helmTemplatePattern = regexp.MustCompile(`\{\{[^}]*(\B\.(Values|Release|Chart|Capabilities|Files|Template)\b|\binclude\s+")`)
)

// hasTemplate reports whether the document has an unrendered expression inside a quoted string.
func (d Document) hasTemplate() bool {
	object := d.Object
	_, isAllowed := object.GetAnnotations()[allowTemplatesAnnotation]
	return goTemplatePattern.MatchString(object.GetAPIVersion()+object.GetKind()+object.GetNamespace()+object.GetName()) ||
		!isAllowed && containsHelmExpression(object.Object, d.hasKind(crdKind))
}

// containsHelmExpression searches the keys and strings in value. A CRD's descriptions may quote Helm.
func containsHelmExpression(value any, isCRD bool) bool {
	switch value := value.(type) {
	case string:
		return strings.Contains(value, "{{") && helmTemplatePattern.MatchString(value)
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return containsHelmExpression(item, isCRD) })
	case map[string]any:
		for key, item := range value {
			if (!isCRD || key != "description") && (containsHelmExpression(key, isCRD) || containsHelmExpression(item, isCRD)) {
				return true
			}
		}
	}
	return false
}

func newTemplateError(source string) error {
	return fmt.Errorf("%s is an unrendered Helm template; use the output of `helm template`", source)
}
