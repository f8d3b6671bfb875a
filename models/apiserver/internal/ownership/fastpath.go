package ownership

import (
	"cmp"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/levelcheck/levelcheck/internal/fastpath"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

// The fast path edits managedFields in their stored form, whereas upstream's field manager decodes and encodes
// every entry on each write. updateFast and applyFast return false to fall back to upstream's.

// maxManagerCount is the number of entries at which upstream starts to merge the oldest ones.
const maxManagerCount = 10

const (
	operationUpdate = string(metav1.ManagedFieldsOperationUpdate)
	operationApply  = string(metav1.ManagedFieldsOperationApply)
)

func getEntryString(entry any, name string) string { return jsonvalue.Get[string](entry, name) }

func getFieldSet(entry any) fieldSet { return jsonvalue.Get[fieldSet](entry, "fieldsV1") }

// getFastPathSchema returns the kind's schema, or nil if the managedFields of live need the fallback.
func (w Writer) getFastPathSchema(live kind.Object) *kindSchema {
	entries := getManagedFields(live)
	if !fastpath.Enabled() || len(entries) >= maxManagerCount || len(entries) == 0 && live.MetaString("uid") != "" ||
		slices.ContainsFunc(entries, func(e any) bool {
			return getEntryString(e, "apiVersion") != w.Kind.APIVersion || len(getFieldSet(e)) == 0
		}) {
		return nil
	}
	if l := getKindSchema(w.Kind); l != nil && l.ignoredFields[w.Subresource] != nil {
		return l
	}
	return nil
}

func (w Writer) isOwnEntry(entry any, operation string) bool {
	return getEntryString(entry, "manager") == w.Manager && getEntryString(entry, "operation") == operation && getEntryString(entry, "subresource") == w.Subresource
}

func (w Writer) findOwnEntry(entries []any, operation string) any {
	if i := slices.IndexFunc(entries, func(e any) bool { return w.isOwnEntry(e, operation) }); i >= 0 {
		return entries[i]
	}
	return nil
}

func (w Writer) updateFast(live, next kind.Object) bool {
	entries, sent, l := getManagedFields(live), next.Meta()["managedFields"], w.getFastPathSchema(live)
	if l == nil || sent != nil && w.Subresource == "" && !jsonvalue.Equal(sent, entries) {
		return false
	}
	var traversal walker
	changed, removed := traversal.diffValues(l.root, live.Content, next.Content, l.ignoredFields[w.Subresource])
	switch {
	case traversal.needsFallback:
		return false
	case changed == nil && removed == nil:
		next.SetMeta("managedFields", live.Meta()["managedFields"])
		return true
	}
	ownEntry := w.findOwnEntry(entries, operationUpdate)
	timestamp := getEntryString(ownEntry, "time")
	if changed != nil {
		timestamp = kind.FormatTimestamp(time.Now())
	}
	next.SetMeta("managedFields", w.rewriteEntries(entries, operationUpdate, unionSets(subtractSets(getFieldSet(ownEntry), removed), changed), timestamp, changed, removed))
	return true
}

func (w Writer) applyFast(live kind.Object, config map[string]any, force bool) (map[string]any, bool) {
	l := w.getFastPathSchema(live)
	// An apply by kubectl also updates the last-applied-configuration annotation.
	if l == nil || w.Manager == "kubectl" || config["apiVersion"] != w.Kind.APIVersion || config["kind"] != w.Kind.Kind ||
		jsonvalue.Lookup(config, "metadata", "managedFields") != nil || !l.root.matchesType(config) {
		return nil, false
	}
	var traversal walker
	entries, ignored := getManagedFields(live), l.ignoredFields[w.Subresource]
	ownEntry, appliedFields := w.findOwnEntry(entries, operationApply), traversal.collectAppliedFields(l.root, config, ignored)
	if traversal.needsFallback || subtractSets(getFieldSet(ownEntry), appliedFields) != nil {
		return nil, false // Fields that the manager no longer applies may need pruning.
	}
	merged, _ := traversal.mergeValues(l.root, live.Content, config).(map[string]any)
	changed, removed := traversal.diffValues(l.root, live.Content, merged, ignored)
	if traversal.needsFallback || !force && slices.ContainsFunc(entries, func(e any) bool {
		return !w.isOwnEntry(e, operationApply) && !jsonvalue.IsSameMap(subtractSets(getFieldSet(e), changed), getFieldSet(e))
	}) {
		return nil, false
	}
	timestamp := getEntryString(ownEntry, "time")
	if !jsonvalue.IsSameMap(merged, live.Content) {
		timestamp = kind.FormatTimestamp(time.Now())
	}
	result := kind.Object{Content: merged}.ShallowCopy()
	result.SetMeta("managedFields", w.rewriteEntries(entries, operationApply, unionSets(getFieldSet(ownEntry), appliedFields), timestamp, changed, removed))
	return result.Content, true
}

// rewriteEntries returns entries with fields as the writer's set, and with changed and removed subtracted from
// the other managers' sets. It returns nil if no entry remains.
func (w Writer) rewriteEntries(entries []any, operation string, fields fieldSet, timestamp string, changed, removed fieldSet) any {
	result := make([]any, 0, len(entries)+1)
	for _, entry := range entries {
		if w.isOwnEntry(entry, operation) {
			continue
		}
		if remaining := subtractSets(subtractSets(getFieldSet(entry), changed), removed); jsonvalue.IsSameMap(remaining, getFieldSet(entry)) {
			result = append(result, entry)
		} else if remaining != nil {
			reduced := maps.Clone(entry.(map[string]any))
			reduced["fieldsV1"] = remaining
			result = append(result, reduced)
		}
	}
	if fields != nil {
		result = append(result, w.buildEntry(w.findOwnEntry(entries, operation), operation, fields, timestamp))
	}
	if len(result) == 0 {
		return nil
	}
	slices.SortFunc(result, func(a, b any) int {
		for _, name := range []string{"operation", "time", "manager", "subresource"} {
			if order := cmp.Compare(getEntryString(a, name), getEntryString(b, name)); order != 0 {
				return order
			}
		}
		return 0
	})
	return result
}

func (w Writer) buildEntry(before any, operation string, fields fieldSet, timestamp string) any {
	if jsonvalue.IsSameMap(getFieldSet(before), fields) && getEntryString(before, "time") == timestamp {
		return before
	}
	entry := map[string]any{"manager": w.Manager, "operation": operation, "apiVersion": w.Kind.APIVersion, "fieldsType": "FieldsV1", "fieldsV1": fields}
	if timestamp != "" {
		entry["time"] = timestamp
	}
	if w.Subresource != "" {
		entry["subresource"] = w.Subresource
	}
	return entry
}
