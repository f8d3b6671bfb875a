package harness

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/levelcheck/levelcheck/models/apiserver"
)

// describeServedKinds names the served kind that is nearest to unknown, and lists the kinds of unknown's group,
// or the served groups if it has none.
func describeServedKinds(catalog *apiserver.Catalog, unknown schema.GroupVersionKind) string {
	var served []schema.GroupVersionKind
	for _, resource := range catalog.Resources() {
		mappings, _ := catalog.RESTMapper().RESTMappings(resource.GroupKind()) // The mapper has every kind of the catalog.
		for _, mapping := range mappings {
			served = append(served, mapping.GroupVersionKind)
		}
	}
	nearest := slices.MinFunc(served, func(a, b schema.GroupVersionKind) int {
		compare := func(target, a, b string) int { return computeEditDistance(target, a) - computeEditDistance(target, b) }
		return cmp.Or(compare(unknown.Kind, a.Kind, b.Kind), compare(unknown.Group, a.Group, b.Group), compare(unknown.Version, a.Version, b.Version))
	})
	var groups, sameGroupKinds []string
	for _, kind := range served {
		groups = append(groups, kind.Group)
		if kind.Group == unknown.Group {
			sameGroupKinds = append(sameGroupKinds, fmt.Sprintf("%s (%s)", kind.Kind, kind.Version))
		}
	}
	description := fmt.Sprintf("the nearest match is %s in %s", nearest.Kind, nearest.GroupVersion())
	if len(sameGroupKinds) > 0 {
		return fmt.Sprintf("%s; the group %q serves %s", description, unknown.Group, strings.Join(sameGroupKinds, ", "))
	}
	slices.Sort(groups)
	return fmt.Sprintf("%s; the served groups are %q", description, slices.Compact(groups))
}

// computeEditDistance returns the Levenshtein distance between the bytes of a and b, ignoring case.
func computeEditDistance(a, b string) int {
	a, b = strings.ToLower(a), strings.ToLower(b)
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
