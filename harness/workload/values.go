package workload

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
)

// The functions in this file generate candidate values. schemaValidator rejects the invalid ones later.

var (
	// Numbers that are not counts of objects.
	nonCountNamePattern = regexp.MustCompile(`((^p|P)ort|Millis|Ms|ID|Id|[uU]ser|[gG]roup|[mM]ode|[pP]ercent(age)?|[pP]riority|[wW]eight)$|[sS]econds`)
	// Bounds on a count, which are edited less often than the count.
	boundNamePattern = regexp.MustCompile(`^(min|max)[A-Z]|Limit$`)
	// Strings that are probably enumerations, even if the schema has no enum.
	enumNamePattern = regexp.MustCompile(`(?i)(type|policy|mode|strategy|kind|apiVersion|apiGroup|protocol|operator|effect|scheme|format)$`)
	// References to other objects or endpoints, which a generated value would leave dangling.
	referenceNamePattern = regexp.MustCompile(`(^name|^key|(Name|[nN]amespace|Ref|[rR]eference|Key|Class|[sS]ecret|[cC]onfigMap|[aA]ddress|[eE]ndpoint|^url|URL|Url)s?)$`)
	// Durations. A metav1.Duration is a plain string in a schema, and an unparsable value blocks an informer.
	durationNamePattern = regexp.MustCompile(`(?i)duration|interval|timeout|period|ttl|delay|deadline|after|before|every|frequency|window|maxAge`)
)

// countWeights maps a count to its weight. Large steps expose controllers that add one child per reconcile.
var countWeights = map[int64]int{0: 4, 1: 6, 2: 6, 3: 6, 4: 2, 5: 4, 8: 2}

func (c *fieldCollector) visitInteger(f field) {
	if !isCount(f) {
		c.addValues(f, weightString/2, generateScalars(f))
		return
	}
	unset := 0
	if f.schema != nil && f.schema.Default != nil {
		n, _ := decodeJSON(f.schema.Default.Raw).(int64)
		unset = int(n)
	}
	mutable := &mutableField{weight: weightCount, hasSize: true, mutations: []mutation{{weight: 6, size: unset}}}
	if boundNamePattern.MatchString(f.getName()) {
		mutable.weight = weightString
	}
	if n, ok := f.value.(int64); ok {
		mutable.mutations[0].size = int(n)
		if f.optional {
			mutable.mutations = append(mutable.mutations, newSetMutation(nil, 1, unset))
		}
	}
	for _, value := range selectDistinctValues(f.value, slices.Concat(generateScalars(f), f.peerValues)) {
		if n, ok := value.(int64); ok {
			mutable.mutations = append(mutable.mutations, newSetMutation(n, max(countWeights[n], 2), int(n)))
		}
	}
	c.addField(f, mutable)
}

func isCount(f field) bool {
	n, _ := f.value.(int64)
	return n <= 20 && !nonCountNamePattern.MatchString(f.getName())
}

// listScalarValues returns the weight and the candidate values of a scalar field that is not a count.
func (c *fieldCollector) listScalarValues(f field) (int, []any) {
	text, _ := f.value.(string)
	switch {
	case f.getType() == "boolean" || f.schema != nil && len(f.schema.Enum) > 0:
		return weightEnum, generateScalars(f)
	case c.sample.target.Kind == "Secret" && f.path[0] == "data" || f.path[0] == "binaryData":
		return weightString, valuesByFormat["byte"]
	case c.sample.target.Kind == "Secret" && f.path[0] == "stringData":
		return weightString, []any{"a", "b", "c"} // Similar strings would leak the secret.
	case f.isItemKey:
		return weightMinor, generateScalars(f)
	case f.getType() == "string" && (referenceNamePattern.MatchString(f.getName()) ||
		slices.ContainsFunc(c.sample.dependencies, func(s *sampleSource) bool { return s.target.Name == text })):
		return weightMinor, generateReferences(f)
	}
	return weightString, generateScalars(f)
}

// generateScalars returns candidate values for a scalar field, similar to its current value if it has one.
func generateScalars(f field) []any {
	if f.schema != nil && len(f.schema.Enum) > 0 {
		var values []any
		for _, option := range f.schema.Enum {
			if value := decodeJSON(option.Raw); value != nil {
				values = append(values, value)
			}
		}
		return values
	}
	switch f.getType() {
	case "boolean":
		return []any{true, false}
	case "integer":
		return generateIntegers(f)
	case "number":
		number, _ := f.value.(float64)
		if n, ok := f.value.(int64); ok {
			number = float64(n)
		}
		return []any{number + 0.5, number/2 + 0.25, number + 1.5}
	case "string":
		return generateStrings(f)
	}
	return nil
}

func generateIntegers(f field) []any {
	n, present := f.value.(int64)
	low, high, step := int64(0), int64(math.MaxInt64), int64(1)
	if s := f.schema; s != nil {
		if s.Minimum != nil && math.Abs(*s.Minimum) < math.MaxInt32 {
			low = int64(math.Ceil(*s.Minimum)) + int64(boolToInt(s.ExclusiveMinimum))
		}
		if s.Maximum != nil && math.Abs(*s.Maximum) < math.MaxInt32 {
			high = int64(*s.Maximum) - int64(boolToInt(s.ExclusiveMaximum))
		}
		if s.MultipleOf != nil {
			step = max(1, int64(*s.MultipleOf))
		}
	}
	var values []any
	switch {
	case present && !isCount(f):
		values = []any{n + step, n + 2*step, n + 3*step, n - step}
	case strings.HasSuffix(strings.ToLower(f.getName()), "port"):
		values = []any{int64(8080), int64(8081), int64(8082)}
	case !isCount(f):
		values = []any{max(low, 30), max(low, 30) + 30}
	default:
		base := max(low-1, 0) / step * step
		for _, small := range []int64{1, 2, 3, 0, 4, 5, 8} {
			values = append(values, base+small*step)
		}
		if present {
			values = append(values, n+step, n-step)
		}
	}
	return slices.DeleteFunc(values, func(v any) bool { return v.(int64) < min(low, n) || v.(int64) > high })
}

// valuesByFormat holds candidate values for the common string formats of CRDs.
var valuesByFormat = map[string][]any{
	"byte":      {"YQ==", "Yg=="},
	"date":      {"2030-01-01", "2030-01-02"},
	"date-time": {"2030-01-01T00:00:00Z", "2030-01-02T00:00:00Z"},
	"duration":  {"30s", "1m"},
	"email":     {"a@example.com", "b@example.com"},
	"hostname":  {"a.example.com", "b.example.com"},
	"ipv4":      {"192.0.2.1", "192.0.2.2"},
	"ipv6":      {"2001:db8::1", "2001:db8::2"},
	"cidr":      {"192.0.2.0/24", "198.51.100.0/24"},
	"uri":       {"https://example.com/a", "https://example.com/b"},
	"uuid":      {"00000000-0000-4000-8000-000000000001", "00000000-0000-4000-8000-000000000002"},
}

func generateStrings(f field) []any {
	schema := f.schema
	if schema == nil {
		schema = &apiextensionsv1.JSONSchemaProps{}
	}
	text, _ := f.value.(string)
	if text == "" && schema.Default != nil {
		text, _ = decodeJSON(schema.Default.Raw).(string)
	}
	var values []any
	switch name := strings.ToLower(f.getName()); {
	case valuesByFormat[schema.Format] != nil:
		values = valuesByFormat[schema.Format]
	case text == "true" || text == "false":
		values = []any{"true", "false"}
	case referenceNamePattern.MatchString(f.getName()) && !f.isItemKey:
		return nil
	case len(text) > 200 || strings.ContainsAny(text, "\n{"):
		// Any other edit could invalidate a certificate, a script or a configuration file.
		values = []any{text + "\n"}
	case enumNamePattern.MatchString(name):
		values = listEnumValues(text, strings.ToLower(strings.Join(f.path.listNames(), "")), schema.Description)
	case text != "" && strings.HasSuffix(name, "image"):
		values = generateImageTags(text)
	case text != "":
		values = generateSimilarStrings(text, name)
	case schema.XIntOrString && schema.Pattern == "":
		return []any{int64(1), int64(2)}
	case schema.XIntOrString:
		values = []any{"1Gi", "2Gi"}
	case strings.HasSuffix(name, "image"):
		values = []any{"example.com/app:1", "example.com/app:2"}
	case strings.HasSuffix(name, "schedule"):
		values = []any{"*/5 * * * *", "0 * * * *"}
	case strings.HasSuffix(name, "version"):
		values = []any{"1.0.0", "1.1.0"}
	case durationNamePattern.MatchString(name) || strings.Contains(strings.ToLower(schema.Description), "duration"):
		values = valuesByFormat["duration"]
	default:
		values = []any{"a", "b", "c"}
	}
	return filterByPattern(values, schema.Pattern)
}

// generateReferences returns a value for a field that names another object or an endpoint. Nothing has that name.
func generateReferences(f field) []any {
	text, _ := f.value.(string)
	if values := generateScalars(f); len(values) > 0 {
		return values
	}
	value := "example"
	switch name := strings.ToLower(f.getName()); {
	case text != "":
		value = jsonvalue.IncrementText(text, 1)
	case strings.HasSuffix(name, "url") || strings.HasSuffix(name, "endpoint"):
		value = "https://example.com"
	}
	if f.schema == nil {
		return []any{value}
	}
	return filterByPattern([]any{value}, f.schema.Pattern)
}

// generateImageTags returns image with other tags.
func generateImageTags(image string) []any {
	image, _, _ = strings.Cut(image, "@")
	tag := "1"
	if i := strings.LastIndexByte(image, ':'); i > strings.LastIndexByte(image, '/') {
		image, tag = image[:i], image[i+1:]
	}
	values := generateSimilarStrings(tag, "tag")
	for i, value := range values {
		values[i] = image + ":" + value.(string)
	}
	return values
}

// generateSimilarStrings returns strings in the format of text, such as later versions or larger quantities.
func generateSimilarStrings(text, name string) []any {
	var values []any
	for i := 1; i <= 3; i++ {
		if strings.HasSuffix(name, "schedule") && !strings.ContainsAny(text, "0123456789") {
			values = append(values, "*/"+strconv.Itoa(i+1)+" * * * *")
		} else {
			values = append(values, jsonvalue.IncrementText(text, i))
		}
	}
	return values
}

// filterByPattern returns the values that match pattern. If none does, it generates short strings that match.
func filterByPattern(values []any, pattern string) []any {
	re, err := regexp.Compile(pattern)
	if pattern == "" || err != nil {
		return values
	}
	values = slices.DeleteFunc(slices.Clone(values), func(v any) bool { return !re.MatchString(v.(string)) })
	if len(values) > 0 {
		return values
	}
	generator := rapid.StringMatching(pattern)
	for seed := 0; seed < 20 && len(values) < 3; seed++ {
		if text := tryGenerateString(generator, seed); text != "" && len(text) < 40 && strconv.QuoteToASCII(text) == `"`+text+`"` {
			values = selectDistinctValues(nil, append(values, text))
		}
	}
	return values
}

// tryGenerateString returns "" if rapid cannot generate a match, which rapid reports with a panic.
func tryGenerateString(generator *rapid.Generator[string], seed int) string {
	defer func() { _ = recover() }()
	return generator.Example(seed)
}
