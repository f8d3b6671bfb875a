package builtin

import (
	"cmp"
	"maps"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

const (
	coreEventFields = "involvedObject.kind involvedObject.namespace involvedObject.name involvedObject.uid involvedObject.apiVersion " +
		"involvedObject.resourceVersion involvedObject.fieldPath reason reportingComponent source=source.component|.reportingComponent type"
	eventFields = "regarding.kind regarding.namespace regarding.name regarding.uid regarding.apiVersion " +
		"regarding.resourceVersion regarding.fieldPath reason reportingController type"
)

var coreEventHooks = hooks[corev1.Event]{validateName: allowAnyName, validate: func(v *validator, e, _ *corev1.Event) { v.validateCoreEvent(e) }}

var eventHooks = hooks[eventsv1.Event]{validate: validateEvent}

func (v *validator) validateCoreEvent(e *corev1.Event) {
	const maxFieldLength, maxMessageLength = 128, 1024
	namespace, involvedNamespace := v.write.New.Namespace(), e.InvolvedObject.Namespace
	path := field.NewPath("involvedObject", "namespace")
	if e.EventTime.IsZero() {
		v.rejectIf(cmp.Or(involvedNamespace, metav1.NamespaceDefault) != namespace, path, involvedNamespace, "does not match event.namespace")
		return
	}
	v.rejectIf(involvedNamespace == "" && namespace != metav1.NamespaceDefault && namespace != metav1.NamespaceSystem, path, involvedNamespace, "does not match event.namespace")
	v.validateRequiredName(field.NewPath("reportingComponent"), e.ReportingController, validation.IsQualifiedName)
	for name, text := range map[string]string{"reportingInstance": e.ReportingInstance, "action": e.Action, "reason": e.Reason} {
		v.requireField(text != "", field.NewPath(name))
		v.rejectIf(len(text) > maxFieldLength, field.NewPath(name), "", "can have at most 128 characters")
	}
	v.rejectIf(len(e.Message) > maxMessageLength, field.NewPath("message"), "", "can have at most 1024 characters")
}

func validateEvent(v *validator, e, old *eventsv1.Event) {
	v.validateCoreEvent(toCoreEvent(e))
	if e.Series != nil && (old == nil || !isEqual(e.Series, old.Series)) {
		v.rejectIf(e.Series.Count < 2, field.NewPath("series.count"), "", "should be at least 2")
		v.requireField(!e.Series.LastObservedTime.IsZero(), field.NewPath("series.lastObservedTime"))
	}
	if old == nil {
		v.requireField(!e.EventTime.IsZero(), field.NewPath("eventTime"))
		v.rejectIf(e.Type != corev1.EventTypeNormal && e.Type != corev1.EventTypeWarning, field.NewPath("type"), "", "has invalid value: "+e.Type)
		v.rejectIf(e.DeprecatedCount != 0, field.NewPath("count"), "", "needs to be unset")
		v.rejectIf(!e.DeprecatedFirstTimestamp.IsZero(), field.NewPath("firstTimestamp"), "", "needs to be unset")
		v.rejectIf(!e.DeprecatedLastTimestamp.IsZero(), field.NewPath("lastTimestamp"), "", "needs to be unset")
		v.rejectIf(e.DeprecatedSource != corev1.EventSource{}, field.NewPath("source"), "", "needs to be unset")
		return
	}
	// Errors use the field names of the core Event, which is the storage version.
	for name, reported := range map[string]string{
		"regarding": "involvedObject", "note": "message", "deprecatedSource": "source", "deprecatedCount": "count",
		"deprecatedFirstTimestamp": "firstTimestamp", "deprecatedLastTimestamp": "lastTimestamp",
		"reason": "", "type": "", "eventTime": "", "action": "", "related": "", "reportingController": "", "reportingInstance": "",
	} {
		value := v.write.New.Content[name]
		v.rejectIf(!jsonvalue.Equal(value, v.write.Old.Content[name]), field.NewPath(cmp.Or(reported, name)), value, apivalidation.FieldImmutableErrorMsg)
	}
}

func toCoreEvent(e *eventsv1.Event) *corev1.Event {
	return &corev1.Event{
		InvolvedObject: e.Regarding, Related: e.Related, Reason: e.Reason, Message: e.Note, Type: e.Type, Action: e.Action,
		Source: e.DeprecatedSource, FirstTimestamp: e.DeprecatedFirstTimestamp, LastTimestamp: e.DeprecatedLastTimestamp, Count: e.DeprecatedCount,
		EventTime: e.EventTime, Series: (*corev1.EventSeries)(e.Series), ReportingController: e.ReportingController, ReportingInstance: e.ReportingInstance,
	}
}

func fromCoreEvent(e *corev1.Event) *eventsv1.Event {
	return &eventsv1.Event{
		Regarding: e.InvolvedObject, Related: e.Related, Reason: e.Reason, Note: e.Message, Type: e.Type, Action: e.Action,
		DeprecatedSource: e.Source, DeprecatedFirstTimestamp: e.FirstTimestamp, DeprecatedLastTimestamp: e.LastTimestamp, DeprecatedCount: e.Count,
		EventTime: e.EventTime, Series: (*eventsv1.EventSeries)(e.Series), ReportingController: e.ReportingController, ReportingInstance: e.ReportingInstance,
	}
}

// shareStorage makes the core and events.k8s.io Events two API versions of the same objects.
func shareStorage(core, events *kind.Kind) {
	core.Versions = []*kind.Kind{core, events}
	events.Versions, events.Storage = core.Versions, core
	core.Convert, events.Convert = newConverter(events, core, toCoreEvent), newConverter(core, events, fromCoreEvent)
}

func newConverter[From, To any](from, to *kind.Kind, convert func(*From) *To) func(kind.Object) (kind.Object, error) {
	return func(o kind.Object) (kind.Object, error) {
		source := o
		if source.Typed == nil {
			var err error
			if source, _, err = from.Strategy.Normalize(o.Content); err != nil {
				return o, err
			}
		}
		return to.Strategy.(*strategy[To]).toObject(convert(getTyped[From](source)), maps.Clone(o.Meta())), nil
	}
}
