package apiserver

import (
	"errors"
	"fmt"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/store"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/webhook"
)

// admitUnstoredObject decodes and admits a posted object that is never stored, such as an Eviction or a review.
func (c *requestContext) admitUnstoredObject() (kind.Object, error) {
	if err := c.parseWriteOptions("CreateOptions"); err != nil {
		return kind.Object{}, err
	}
	posted, err := c.decodeBody(kind.Object{})
	if err != nil {
		return kind.Object{}, err
	}
	if err := c.checkNameAndNamespace(posted); err != nil {
		return kind.Object{}, err
	}
	w := &kind.Write{New: posted, Subresource: c.subresource}
	if err := c.runMutatingAdmission(admissionv1.Create, w); err != nil {
		return kind.Object{}, err
	}
	return w.New, c.callValidatingWebhooks(admissionv1.Create, w)
}

func (c *requestContext) runMutatingAdmission(operation admissionv1.Operation, w *kind.Write) error {
	if err := c.checkNamespaceLifecycle(operation); err != nil {
		return err
	}
	if err := c.bodyKind.Strategy.Admit(w); err != nil {
		return err
	}
	if err := c.callMutatingWebhooks(operation, w); err != nil {
		return err
	}
	c.deduplicateOwnerReferences(w.New)
	return nil
}

// checkNamespaceLifecycle implements the NamespaceLifecycle admission plugin: it rejects creation in a missing
// or terminating namespace, and deletion of a system namespace.
func (c *requestContext) checkNamespaceLifecycle(operation admissionv1.Operation) error {
	resource := c.kind.GroupResource()
	if operation == admissionv1.Delete {
		if resource == namespaceResource && (c.name == metav1.NamespaceDefault || c.name == metav1.NamespaceSystem || c.name == metav1.NamespacePublic) {
			return apierrors.NewForbidden(resource, c.name, errors.New("this namespace may not be deleted"))
		}
		return nil
	}
	if operation == admissionv1.Create {
		if err := c.rejectIfCRDTerminating(); err != nil {
			return err
		}
	}
	if !c.kind.Namespaced || c.kind.IsReview {
		return nil
	}
	namespace := c.getTable(namespaceResource).Get(store.NewKey("", c.namespace))
	if namespace == nil {
		return apierrors.NewNotFound(namespaceResource, c.namespace)
	}
	if operation != admissionv1.Create || jsonvalue.Lookup(namespace.Content, "status", "phase") != string(corev1.NamespaceTerminating) {
		return nil
	}
	err := apierrors.NewForbidden(resource, c.name, fmt.Errorf("unable to create new content in namespace %s because it is being terminated", c.namespace))
	err.ErrStatus.Details.Causes = []metav1.StatusCause{{
		Type: corev1.NamespaceTerminatingCause, Field: "metadata.namespace", Message: fmt.Sprintf("namespace %s is being terminated", c.namespace),
	}}
	return err
}

func (c *requestContext) callMutatingWebhooks(operation admissionv1.Operation, w *kind.Write) error {
	if c.webhooks == nil || len(c.options.Mutating) == 0 {
		return nil
	}
	return c.newAdmission(operation, w).Mutate(c.options.Mutating)
}

func (c *requestContext) callValidatingWebhooks(operation admissionv1.Operation, w *kind.Write) error {
	if c.webhooks == nil || len(c.options.Validating) == 0 {
		return nil
	}
	return c.newAdmission(operation, w).Validate(c.options.Validating)
}

func (c *requestContext) newAdmission(operation admissionv1.Operation, w *kind.Write) *webhook.Admission {
	a := &webhook.Admission{
		Send: c.webhooks, Convert: c.convertObject, Warn: func(text string) { c.warnings = append(c.warnings, text) },
		Operation: operation, Kind: c.kind, BodyKind: c.bodyKind, Write: w,
		Namespace: c.namespace, Name: c.name, Subresource: c.subresource, DryRun: c.dryRun,
	}
	if namespace := c.getTable(namespaceResource).Get(store.NewKey("", c.namespace)); namespace != nil {
		a.NamespaceObject = namespace.Object
	}
	if c.isCollectionDelete {
		a.Name = ""
	}
	dryRun, manager := c.Query["dryRun"], c.Query.Get("fieldManager")
	switch operation {
	case admissionv1.Create:
		a.Options = &metav1.CreateOptions{DryRun: dryRun, FieldManager: manager, FieldValidation: c.fieldValidation}
	case admissionv1.Update:
		a.Options = &metav1.UpdateOptions{DryRun: dryRun, FieldManager: manager, FieldValidation: c.fieldValidation}
	default:
		a.Options = c.deleteOptions.DeepCopy()
	}
	return a
}
