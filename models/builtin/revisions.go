package builtin

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
)

// revisionData is the data of a ControllerRevision: a patch that restores a Pod template.
type revisionData struct {
	Spec struct {
		Template struct {
			corev1.PodTemplateSpec `json:",inline"`
			Patch                  string `json:"$patch"`
		} `json:"template"`
	} `json:"spec"`
}

// revision is a decoded ControllerRevision.
type revision struct {
	number   int64
	template corev1.PodTemplateSpec
}

func decodeRevision(o *object) *revision {
	if r, ok := o.typed.(*revision); ok {
		return r
	}
	// The data is unvalidated. A decoding error leaves an empty template, which matches no StatefulSet.
	var data revisionData
	raw, _ := o.raw.Object["data"].(jsonObject)
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(raw, &data)
	r := &revision{template: data.Spec.Template.PodTemplateSpec}
	r.number, _ = o.raw.Object["revision"].(int64)
	o.typed = r
	return r
}

func getRevisionTemplate(o *object) *corev1.PodTemplateSpec { return &decodeRevision(o).template }

// revisionHistory is the ControllerRevisions of a StatefulSet or a DaemonSet, during one sync.
type revisionHistory struct {
	*Controllers
	owner    *object
	template *corev1.PodTemplateSpec
	// hashLabel is the label of a revision that holds the hash of its template.
	hashLabel string
	// revisions is sorted by revision number. updateRevision is the one that holds template, or nil.
	revisions      []*object
	updateRevision *object
}

// syncRevisions sets revisions and updateRevision, and creates or renumbers the latter if needed.
func (h *revisionHistory) syncRevisions(selector *metav1.LabelSelector, collisionCount *int32) (err error) {
	if h.revisions, err = h.claimChildren(h.owner, revisionKind, selector, nil); err != nil || h.currentSync.hasWritten {
		return err
	}
	slices.SortStableFunc(h.revisions, func(a, b *object) int { return cmp.Compare(decodeRevision(a).number, decodeRevision(b).number) })
	var highest int64
	for _, o := range h.revisions {
		highest = decodeRevision(o).number
		if equality.Semantic.DeepEqual(getRevisionTemplate(o), h.template) {
			h.updateRevision = o
		}
	}
	switch {
	case h.owner.terminating:
	case h.updateRevision == nil:
		return h.createRevision(highest+1, collisionCount)
	case decodeRevision(h.updateRevision).number < highest:
		return h.patchObject(h.updateRevision, jsonObject{}, jsonObject{"revision": highest + 1})
	}
	return nil
}

func (h *revisionHistory) createRevision(number int64, collisionCount *int32) error {
	var data revisionData
	data.Spec.Template.PodTemplateSpec, data.Spec.Template.Patch = *h.template, "replace"
	// The server compares data byte by byte, and a patch sorts its keys, so create it with sorted keys.
	sorted, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&data)
	if err != nil {
		return fmt.Errorf("converting the template of %s: %w", h.owner.key, err)
	}
	raw, err := json.Marshal(sorted)
	if err != nil {
		return fmt.Errorf("encoding the template of %s: %w", h.owner.key, err)
	}
	hash := computeTemplateHash(h.template, collisionCount)
	name := h.owner.key.Name + "-" + hash
	if h.isNameHeldByOrphan(revisionKind, name) {
		return nil
	}
	err = h.createObject(revisionKind, h.owner.key.Namespace, &appsv1.ControllerRevision{
		Revision: number, Data: runtime.RawExtension{Raw: raw},
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Labels: withEntry(h.template.Labels, h.hashLabel, hash),
			Annotations: h.owner.raw.GetAnnotations(), OwnerReferences: []metav1.OwnerReference{newControllerRef(h.owner)},
		},
	})
	if !apierrors.IsAlreadyExists(err) {
		return err
	}
	return h.sendWrite(http.MethodPatch, h.owner.key, "status", jsonObject{"status": jsonObject{"collisionCount": ptr.Deref(collisionCount, 0) + 1}})
}

// trimHistory deletes the oldest unused revision in excess of limit. A negative limit keeps all.
func (h *revisionHistory) trimHistory(limit int32, isUsed func(revision *object) bool) error {
	unused := filterObjects(h.revisions, func(o *object) bool { return o != h.updateRevision && !o.terminating && !isUsed(o) })
	if limit < 0 || len(unused) <= int(limit) {
		return nil
	}
	return h.deleteObject(unused[0], metav1.DeleteOptions{})
}
