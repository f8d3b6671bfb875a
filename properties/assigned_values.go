package properties

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
)

// getAssignedValues maps the UIDs, generated names and addresses of the run's objects to their fields. These values
// depend on the run's seed.
func (h *historyIndex) getAssignedValues() map[string]snapshotField {
	if h.assignedValues != nil {
		return h.assignedValues
	}
	h.assignedValues = map[string]snapshotField{}
	for record, object := range h.iterateEnd() {
		paths := []string{"metadata.uid"}
		if record.hasGeneratedName() && strings.HasPrefix(object.GetName(), object.GetGenerateName()) {
			paths = append(paths, "metadata.name")
		}
		if record.key.Kind == "Pod" {
			paths = append(paths, "status.podIP")
		} else if hasAssignedClusterIP(object) {
			paths = append(paths, "spec.clusterIP")
		}
		for _, path := range paths {
			if value := jsonvalue.Get[string](object.Object, strings.Split(path, ".")...); value != "" {
				h.assignedValues[value] = snapshotField{record.getGroup(), path}
			}
		}
	}
	return h.assignedValues
}

// hasAssignedClusterIP reports whether object is a Service whose address no client has chosen.
func hasAssignedClusterIP(object api.Object) bool {
	entries := jsonvalue.Get[[]any](object.Object, "metadata", "managedFields")
	return object.GetKind() == "Service" && jsonvalue.Get[string](object.Object, "spec", "clusterIP") != corev1.ClusterIPNone &&
		len(entries) > 0 && !slices.ContainsFunc(entries, func(entry any) bool {
		spec := jsonvalue.Get[map[string]any](entry, "fieldsV1", "f:spec")
		return spec["f:clusterIP"] != nil || spec["f:clusterIPs"] != nil
	})
}

// hasSameOrigin reports whether value in this run and otherValue in other are copies of the same assigned values.
// Each may be a list from mergeFields.
func (h *historyIndex) hasSameOrigin(value any, other *historyIndex, otherValue any) bool {
	return slices.EqualFunc(strings.Split(fmt.Sprint(value), ", "), strings.Split(fmt.Sprint(otherValue), ", "), func(text, otherText string) bool {
		origin, isAssigned := h.getAssignedValues()[text]
		return isAssigned && origin == other.getAssignedValues()[otherText]
	})
}
