package apiserver

import (
	"errors"
	"net/http"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/store"
)

func (c *requestContext) handleCreate() (api.Response, error) {
	if err := c.parseWriteOptions("CreateOptions"); err != nil {
		return api.Response{}, err
	}
	o, err := c.decodeBody(kind.Object{})
	if err != nil {
		return api.Response{}, err
	}
	for _, name := range []string{"uid", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "selfLink"} {
		o.SetMeta(name, nil)
	}
	if err := c.checkNameAndNamespace(o); err != nil {
		return api.Response{}, err
	}
	c.name = o.Name()
	c.deduplicateOwnerReferences(o)
	c.newOwnershipWriter().Update(c.kind.Strategy.EmptyObject(), o)
	v, err := c.createObject(o)
	if err != nil {
		return api.Response{}, err
	}
	return c.newObjectResponse(http.StatusCreated, v)
}

func (c *requestContext) createObject(o kind.Object) (*store.Version, error) {
	w := &kind.Write{New: o, Cluster: clusterView{c.Server}}
	if err := c.runMutatingAdmission(admissionv1.Create, w); err != nil {
		return nil, err
	}
	w.New.SetMeta("uid", newUID(c.rand))
	w.New.SetMeta("creationTimestamp", kind.FormatTimestamp(time.Now()))
	if prefix := w.New.MetaString("generateName"); prefix != "" && w.New.Name() == "" {
		w.New.SetMeta("name", c.generateName(prefix))
	}
	if err := c.prepareAndValidate(w); err != nil {
		return nil, err
	}
	c.name = w.New.Name()
	if err := c.callValidatingWebhooks(admissionv1.Create, w); err != nil {
		return nil, err
	}
	if version := w.New.MetaString("resourceVersion"); c.Method == http.MethodPost && !c.dryRun && version != "" && version != "0" {
		return nil, errors.New("resourceVersion should not be set on objects to be created")
	}
	v, err := c.saveObject(nil, w.New)
	if errors.Is(err, errConcurrentWrite) && c.Method == http.MethodPost {
		exists := apierrors.NewAlreadyExists(c.kind.GroupResource(), c.name)
		if c.getStoredVersion().IsTerminating() {
			exists.ErrStatus.Message = "object is being deleted: " + exists.ErrStatus.Message
		}
		return nil, exists
	}
	return v, err
}

// generateName returns prefix with a random suffix, such that no object has the name.
func (c *requestContext) generateName(prefix string) string {
	const alphabet, suffixLength, maxLength = "bcdfghjklmnpqrstvwxz2456789", 5, 63
	for {
		name := []byte(prefix[:min(len(prefix), maxLength-suffixLength)])
		for range suffixLength {
			name = append(name, alphabet[c.rand.IntN(len(alphabet))])
		}
		if c.getKindTable().Get(store.NewKey(c.namespace, string(name))) == nil {
			return string(name)
		}
	}
}
