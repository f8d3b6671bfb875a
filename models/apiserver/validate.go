package apiserver

import (
	"cmp"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

var metadataPath = field.NewPath("metadata")

func (c *requestContext) prepareAndValidate(w *kind.Write) error {
	if err := c.checkNameAndNamespace(w.New); err != nil {
		return err
	}
	w.DryRun = c.dryRun
	if err := c.kind.Strategy.Prepare(w); err != nil {
		return err
	}
	var errs field.ErrorList
	if sent := jsonvalue.Get[string](w.New.Content, "kind"); sent != c.kind.Kind {
		errs = field.ErrorList{field.Invalid(field.NewPath("kind"), sent, "must be "+c.kind.Kind)}
	} else {
		errs = append(c.validateMetadata(w), c.kind.Strategy.Validate(w)...)
	}
	if len(errs) > 0 {
		// Upstream's validators iterate over maps, so sort the errors for determinism.
		slices.SortStableFunc(errs, func(a, b *field.Error) int {
			return cmp.Or(cmp.Compare(a.Field, b.Field), cmp.Compare(a.Error(), b.Error()))
		})
		return apierrors.NewInvalid(c.kind.GroupKind(), w.New.Name(), errs)
	}
	if w.ForbiddenReason != "" {
		return apierrors.NewForbidden(c.kind.GroupResource(), w.New.Name(), errors.New(w.ForbiddenReason))
	}
	c.warnings = append(c.warnings, w.Warnings...)
	return nil
}

func (c *requestContext) validateMetadata(w *kind.Write) field.ErrorList {
	if jsonvalue.EqualExcept(w.New.Meta(), w.Old.Meta(), "managedFields", "generation") {
		return c.validateFinalizers(w) // A write to the status may have stored an invalid one.
	}
	meta := w.New.Accessor()
	errs := apivalidation.ValidateObjectMetaAccessor(meta, c.kind.Namespaced, c.validateName, metadataPath)
	if w.Old.Exists() {
		errs = append(errs, apivalidation.ValidateObjectMetaAccessorUpdate(meta, w.Old.Accessor(), metadataPath)...)
	}
	return append(errs, c.validateFinalizers(w)...)
}

func (c *requestContext) validateFinalizers(w *kind.Write) (errs field.ErrorList) {
	if !c.kind.RequiresQualifiedFinalizers || c.kind.StatusAllowsAnyFinalizer && w.Subresource == "status" {
		return nil
	}
	for i, entry := range jsonvalue.Get[[]any](w.New.Meta(), "finalizers") {
		if name, _ := entry.(string); !kind.IsQualifiedFinalizer(name) {
			errs = append(errs, field.Invalid(metadataPath.Child("finalizers").Index(i), name, "name is neither a standard finalizer name nor is it fully qualified"))
		}
	}
	return errs
}

func (c *requestContext) validateName(name string, prefix bool) []string {
	if messages := c.kind.Strategy.ValidateName(name, prefix); len(messages) > 0 {
		return messages
	}
	if prefix {
		return content.IsPathSegmentPrefix(name)
	}
	return content.IsPathSegmentName(name)
}

func (c *requestContext) deduplicateOwnerReferences(o kind.Object) {
	owners := jsonvalue.Get[[]any](o.Meta(), "ownerReferences")
	if len(owners) < 2 {
		return
	}
	var distinct []any
	for _, owner := range owners {
		if slices.ContainsFunc(distinct, func(seen any) bool { return jsonvalue.Equal(seen, owner) }) {
			c.warnings = append(c.warnings, ".metadata.ownerReferences contains duplicate entries; the duplicate of UID "+jsonvalue.Get[string](owner, "uid")+" was dropped")
		} else {
			distinct = append(distinct, owner)
		}
	}
	o.SetMeta("ownerReferences", distinct)
}
