package mutants

import (
	"context"
	"slices"
	"strings"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/replicaset"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// CountsFromCache counts children with generated names in a cache that may lack its latest creates. The fixed
// variant uses expectations.
func CountsFromCache(mgr ctrl.Manager, v Variant) error {
	if v == Fixed {
		return replicaset.New(mgr).SetupWithManager(mgr)
	}
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		children, err := r.ListConfigMaps(ctx, w)
		if err != nil {
			return err
		}
		slices.SortFunc(children, func(a, b client.Object) int { return strings.Compare(a.GetName(), b.GetName()) })
		if _, err := scaleGeneratedChildren(ctx, r, w, children); err != nil {
			return err
		}
		return r.ReportReady(ctx, w)
	}))
}
