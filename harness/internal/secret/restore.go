package secret

import (
	"errors"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/levelcheck/levelcheck/models/api"
)

// Restore collects the Secret values among objects, and forwards the call to a simulated server.
func (s observedServer) Restore(objects []api.Object) error {
	server, ok := s.Server.(interface{ Restore([]api.Object) error })
	if !ok {
		return errors.ErrUnsupported
	}
	for _, object := range objects {
		if api.KeyOf(object).GroupKind() == (schema.GroupKind{Kind: "Secret"}) {
			s.collector.collect(object.GetNamespace(), object.GetName(), object.Object)
		}
	}
	return server.Restore(objects)
}
