package workload

import (
	"regexp"
	"slices"
	"strings"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
)

// embeddedTypePattern matches the conventional field names of Kubernetes types that are embedded in a spec. The CRD
// does not contain their validation, so a value that only passes the schema is probably invalid.
var embeddedTypePattern = regexp.MustCompile(`(?i)(affinity|tolerations|securityContext|^resources|probe|^volumes|volumeMounts|` +
	`topologySpreadConstraints|^lifecycle|selector|^envFrom|valueFrom|containers|^command|^args|claimTemplates?|claimSpec|^status|^managedBy)$`)

// embeddedValues holds, as JSON, values that Kubernetes accepts for the types that operators most often embed.
var embeddedValues = []struct {
	namePattern *regexp.Regexp
	values      string
}{
	{regexp.MustCompile(`^resources$`), `[{"requests":{"memory":"64Mi"},"limits":{"memory":"128Mi"}}, {"requests":{"memory":"96Mi"},"limits":{"memory":"192Mi"}}]`},
	{regexp.MustCompile(`(?i)tolerations$`), `[[{"key":"example.com/a","operator":"Exists"}], [{"key":"example.com/b","operator":"Exists"}]]`},
	{regexp.MustCompile(`(?i)securityContext$`), `[{"runAsUser":1001}, {"runAsUser":1002}]`},
	{regexp.MustCompile(`(?i)probe$`), `[{"tcpSocket":{"port":8080},"periodSeconds":5}, {"tcpSocket":{"port":8080},"periodSeconds":6}]`},
	{regexp.MustCompile(`(?i)affinity$`), `[{"nodeAffinity":{"preferredDuringSchedulingIgnoredDuringExecution":[{"weight":1,"preference":{"matchExpressions":[{"key":"example.com/a","operator":"Exists"}]}}]}}]`},
	{regexp.MustCompile(`(?i)topologySpreadConstraints$`), `[[{"maxSkew":1,"topologyKey":"kubernetes.io/hostname","whenUnsatisfiable":"ScheduleAnyway"}]]`},
	{regexp.MustCompile(`^volumes$`), `[[{"name":"example-a","emptyDir":{}}], [{"name":"example-b","emptyDir":{}}]]`},
	{regexp.MustCompile(`^envFrom$`), `[[{"configMapRef":{"name":"example","optional":true}}]]`},
	{regexp.MustCompile(`^lifecycle$`), `[{"preStop":{"exec":{"command":["true"]}}}]`},
	{regexp.MustCompile(`(?i)containers$`), `[[{"name":"example","image":"example.com/app:1"}], [{"name":"example","image":"example.com/app:2"}]]`},
	{regexp.MustCompile(`^(command|args)$`), `[["a"], ["b"]]`},
	{regexp.MustCompile(`(?i)nodeSelector$`), `[{"kubernetes.io/os":"linux"}]`},
	{regexp.MustCompile(`(?i)selector$`), `[{"matchLabels":{"example.com/note":"a"}}, {"example.com/note":"a"}]`},
}

// listEmbeddedValues returns values for f, whose name matches embeddedTypePattern. They extend its present value.
func listEmbeddedValues(f field) (values []any) {
	for _, entry := range embeddedValues {
		if !entry.namePattern.MatchString(f.getName()) {
			continue
		}
		for _, value := range decodeJSON([]byte(entry.values)).([]any) {
			if !isDeclared(f, value) {
				continue
			}
			if items, isList := f.value.([]any); isList {
				value = slices.Concat(items, value.([]any))
			} else if object, isObject := f.value.(jsonObject); isObject && !strings.HasSuffix(strings.ToLower(f.getName()), "probe") {
				value = jsonvalue.Merge(object, value.(jsonObject))
			}
			values = append(values, value)
		}
		break
	}
	return values
}

// isDeclared reports whether the schema of f has the type and every field of value.
func isDeclared(f field, value any) bool {
	if f.schema == nil || f.getType() != (field{value: value}).getType() && !f.schema.XIntOrString {
		return false
	}
	if items, isList := value.([]any); isList {
		return isDeclared(f.getItem(0), items[0])
	}
	object, _ := value.(jsonObject)
	return !slices.ContainsFunc(listSortedKeys(object), func(name string) bool { return !isDeclared(f.getChild(name), object[name]) })
}

// kubernetesEnums holds enumerations that CRDs often copy from Kubernetes without listing their values.
var kubernetesEnums = []struct {
	nameSuffix string
	values     []any
}{
	{"pullpolicy", []any{"IfNotPresent", "Always"}},
	{"servicetype", []any{"ClusterIP", "NodePort"}},
	{"protocol", []any{"TCP", "UDP"}},
	{"podmanagementpolicy", []any{"OrderedReady", "Parallel"}},
	{"dnspolicy", []any{"ClusterFirst", "Default"}},
}

var quotedWordPattern = regexp.MustCompile("[\"'`]([A-Za-z][\\w-]*)[\"'`]")

// listEnumValues returns values for a field that is probably an enumeration, although its schema lists none: those of
// Kubernetes' own field, or the words that its description quotes.
func listEnumValues(current, lowercasePath, description string) (values []any) {
	for _, enum := range kubernetesEnums {
		if slices.Contains(enum.values, any(current)) || current == "" && strings.HasSuffix(lowercasePath, enum.nameSuffix) {
			return enum.values
		}
	}
	for _, match := range quotedWordPattern.FindAllStringSubmatch(description, -1) {
		values = append(values, match[1])
	}
	return values
}
