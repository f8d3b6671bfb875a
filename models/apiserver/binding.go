package apiserver

import (
	"errors"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/builtin"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/store"
)

// handlePodSubresource decodes and admits the posted object, then calls handlePod with the stored Pod.
func (c *requestContext) handlePodSubresource(handlePod func(posted kind.Object, old *store.Version) error) (api.Response, error) {
	posted, err := c.admitUnstoredObject()
	if err != nil {
		return api.Response{}, err
	}
	if posted.Name() != c.name {
		return api.Response{}, apierrors.NewBadRequest("name in URL does not match name in " + c.bodyKind.Kind + " object")
	}
	return c.retryOnConcurrentWrite(func(old *store.Version, _ kind.Object) (api.Response, error) {
		if old == nil {
			return api.Response{}, c.newNotFoundError()
		}
		return api.NewStatusResponse(http.StatusCreated, metav1.Status{Status: metav1.StatusSuccess, Code: http.StatusCreated}), handlePod(posted, old)
	})
}

func (c *requestContext) handleBinding() (api.Response, error) {
	return c.handlePodSubresource(func(posted kind.Object, old *store.Version) error {
		binding := posted.Typed.(*corev1.Binding)
		if binding.Target.Name == "" {
			return field.Required(field.NewPath("target", "name"), "")
		}
		if binding.UID != "" && string(binding.UID) != old.MetaString("uid") {
			return c.newConflictError(errors.New("metadata.uid of the Binding does not match the Pod"))
		}
		bound, err := builtin.BindPod(c.kind, old.Object, binding)
		if err != nil {
			return apierrors.NewConflict(schema.GroupResource{Resource: "pods/binding"}, c.name, err)
		}
		_, err = c.saveObject(old, bound)
		return err
	})
}
