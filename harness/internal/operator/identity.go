package operator

import (
	"fmt"
	"reflect"

	"github.com/go-logr/logr"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// instrumentController makes runnable, if it is one of controller-runtime's controllers, report its reconciles to p
// whatever its request type and LogConstructor are. It returns the controller's name, or "". The type is internal and
// generic, so only reflection reaches its exported fields.
func (p *Process) instrumentController(runnable any) (name string) {
	controller := reflect.Indirect(reflect.ValueOf(runnable))
	if controller.Type().PkgPath() != "sigs.k8s.io/controller-runtime/pkg/internal/controller" {
		return ""
	}
	disableQueueMetrics(controller.FieldByName("NewQueue"))
	name, field := controller.FieldByName("Name").String(), controller.FieldByName("LogConstructor")
	original := reflect.ValueOf(field.Interface())
	field.Set(reflect.MakeFunc(field.Type(), func(args []reflect.Value) []reflect.Value {
		results := original.Call(args)
		if request := args[0]; !request.IsNil() {
			sink := &logSink{process: p, request: &reconcileRequest{controller: name, value: request.Elem()}}
			sink.parent, _ = results[0].Interface().(logr.Logger).GetSink().(*logSink)
			results[0] = reflect.ValueOf(logr.New(sink))
		}
		return results
	}))
	return name
}

// disableQueueMetrics makes the controller's newQueue function create an unnamed queue. A named one updates its
// metrics every 500 ms, which dominates the cost of waiting for hours of virtual time.
func disableQueueMetrics(newQueue reflect.Value) {
	original := reflect.ValueOf(newQueue.Interface())
	newQueue.Set(reflect.MakeFunc(newQueue.Type(), func(args []reflect.Value) []reflect.Value {
		return original.Call([]reflect.Value{reflect.ValueOf(""), args[1]})
	}))
}

// reconcileRequest is an item of a controller's queue.
type reconcileRequest struct {
	controller string
	value      reflect.Value
}

// fillIdentity sets the controller, the subject's name and the queue key of running.
func (r *reconcileRequest) fillIdentity(running *Reconcile) {
	running.Record.Controller = r.controller
	if namespace, name, ok := findObjectName(r.value); ok {
		running.Record.Subject.Namespace, running.Record.Subject.Name = namespace, name
	}
	if r.value.Type() != reflect.TypeFor[reconcile.Request]() {
		running.QueueKey = fmt.Sprintf("%#v", r.value)
	}
}

// findObjectName returns the name in a request: a "namespace/name" string, or the first struct in it with a Name.
func findObjectName(request reflect.Value) (namespace, name string, ok bool) {
	switch request.Kind() {
	case reflect.String:
		namespace, name, err := toolscache.SplitMetaNamespaceKey(request.String())
		return namespace, name, err == nil
	case reflect.Struct:
		getString := func(fieldName string) string {
			if field, exists := request.Type().FieldByName(fieldName); exists && len(field.Index) == 1 && field.Type.Kind() == reflect.String {
				return request.Field(field.Index[0]).String()
			}
			return ""
		}
		if name = getString("Name"); name != "" {
			return getString("Namespace"), name, true
		}
		for _, field := range request.Fields() {
			if field.Kind() == reflect.Struct && !ok {
				namespace, name, ok = findObjectName(field)
			}
		}
	}
	return namespace, name, ok
}
