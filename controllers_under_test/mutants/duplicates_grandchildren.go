package mutants

import (
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// DuplicatesGrandchildren gives each Widget a ConfigMap with a generated name, and that ConfigMap a Secret. It counts
// the Secrets in a cache that may lack its latest create. The fixed variant lists them from the API server.
func DuplicatesGrandchildren(mgr ctrl.Manager, v Variant) error {
	r := widget.NewUncached(mgr)
	var secretReader client.Reader = r
	if v == Buggy {
		secretReader = mgr.GetClient()
	}
	// ensureOne creates child if existing is empty, and otherwise deletes all of existing but the first by name.
	ensureOne := func(ctx context.Context, existing []client.Object, child client.Object) error {
		if len(existing) == 0 {
			return r.Create(ctx, child)
		}
		slices.SortFunc(existing, func(a, b client.Object) int { return strings.Compare(a.GetName(), b.GetName()) })
		return r.DeleteObjects(ctx, existing[1:]...)
	}
	widgetErr := widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		children, err := r.ListConfigMaps(ctx, w)
		if err != nil {
			return err
		}
		return ensureOne(ctx, children, widget.NewGeneratedChild(w))
	}))
	syncSecret := func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
		var parent corev1.ConfigMap
		if err := r.Get(ctx, req.NamespacedName, &parent); err != nil || parent.GenerateName == "" || !parent.DeletionTimestamp.IsZero() {
			return ctrl.Result{}, client.IgnoreNotFound(err)
		}
		var secrets corev1.SecretList
		if err := secretReader.List(ctx, &secrets, client.InNamespace(parent.Namespace)); err != nil {
			return ctrl.Result{}, err
		}
		var existing []client.Object
		for _, secret := range secrets.Items {
			if metav1.IsControlledBy(&secret, &parent) {
				existing = append(existing, &secret)
			}
		}
		owner := metav1.NewControllerRef(&parent, corev1.SchemeGroupVersion.WithKind("ConfigMap"))
		if err := ensureOne(ctx, existing, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{
			Namespace: parent.Namespace, GenerateName: "token-", OwnerReferences: []metav1.OwnerReference{*owner},
		}}); err != nil || parent.Data != nil {
			return ctrl.Result{}, err
		}
		parent.Data = map[string]string{"token": "issued"}
		return ctrl.Result{}, client.IgnoreNotFound(r.Update(ctx, &parent))
	}
	return errors.Join(widgetErr, ctrl.NewControllerManagedBy(mgr).For(&corev1.ConfigMap{}).Owns(&corev1.Secret{}).Complete(reconcile.Func(syncSecret)))
}
