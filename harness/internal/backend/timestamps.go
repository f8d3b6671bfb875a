package backend

import (
	"bytes"
	"strconv"
	"time"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
)

// timestampTranslator converts creation and deletion timestamps between real time and the run's clock, which may be
// hours ahead. Otherwise a new object would appear old, and a Pod's grace period expired.
type timestampTranslator struct {
	start time.Time
	// initialRevision is the etcd revision at the start of the run.
	initialRevision int64
	timestamps      map[timestampKey]timestampMapping
}

type timestampKey struct{ uid, field string }

// timestampMapping holds the time at which the run first observed a timestamp field, and the server's value.
type timestampMapping struct {
	virtualTime time.Time
	serverValue any
}

type object = map[string]any

func newTimestampTranslator(initialRevision int64) *timestampTranslator {
	return &timestampTranslator{start: time.Now(), initialRevision: initialRevision, timestamps: map[timestampKey]timestampMapping{}}
}

// toVirtualTime translates a response, an event or a review.
func (t *timestampTranslator) toVirtualTime(data []byte) []byte {
	return rewriteTimestamps(data, func(metadata object, key timestampKey) {
		mapping, known := t.timestamps[key]
		if !known {
			mapping.virtualTime = time.Now()
			version, _ := metadata["resourceVersion"].(string)
			if revision, err := strconv.ParseInt(version, 10, 64); err == nil && revision <= t.initialRevision && key.field == creationField {
				mapping.virtualTime = t.start
			}
		}
		mapping.serverValue = metadata[key.field]
		t.timestamps[key] = mapping
		if grace, ok := metadata["deletionGracePeriodSeconds"].(int64); ok && key.field == deletionField {
			mapping.virtualTime = mapping.virtualTime.Add(time.Duration(grace) * time.Second)
		}
		metadata[key.field] = mapping.virtualTime.UTC().Format(time.RFC3339)
	})
}

// toServerTime translates a request, so that the server does not see a modified timestamp.
func (t *timestampTranslator) toServerTime(data []byte) []byte {
	return rewriteTimestamps(data, func(metadata object, key timestampKey) {
		if mapping, known := t.timestamps[key]; known {
			metadata[key.field] = mapping.serverValue
		}
	})
}

const creationField, deletionField = "creationTimestamp", "deletionTimestamp"

// rewriteTimestamps calls edit for each timestamp of the objects in data. Data without objects is returned
// unchanged.
func rewriteTimestamps(data []byte, edit func(metadata object, key timestampKey)) []byte {
	var value object
	if !bytes.Contains(data, []byte(`"uid"`)) || utiljson.Unmarshal(data, &value) != nil {
		return data
	}
	visitObjects(value, func(metadata object, uid string) {
		for _, field := range []string{creationField, deletionField} {
			if metadata[field] != nil {
				edit(metadata, timestampKey{uid, field})
			}
		}
	})
	return append(jsonvalue.Marshal(value), '\n')
}

// visitObjects visits value, or the objects in it if it is a list, an event or a review. It skips nested objects.
func visitObjects(value any, visit func(metadata object, uid string)) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			visitObjects(item, visit)
		}
	case object:
		metadata, _ := value["metadata"].(object)
		if uid, ok := metadata["uid"].(string); ok {
			visit(metadata, uid)
			return
		}
		for _, field := range []string{"items", "request", "object", "oldObject", "objects"} {
			visitObjects(value[field], visit)
		}
	}
}
