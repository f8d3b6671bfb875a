package upgrades

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// KeepsOldTemplate renders a child from a template that the new release extends. It updates an existing child only
// if the spec's value differs, so the child never gets the new template, as in openshift/service-serving-cert-signer#6.
func KeepsOldTemplate(mgr ctrl.Manager, release Release) error {
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		desired := map[string]string{"color": w.Spec.Color}
		if release != Previous {
			desired["min-tls-version"] = "1.3"
		}
		config := &corev1.ConfigMap{ObjectMeta: widget.NewChildMeta(w, "config")}
		return r.EnsureChild(ctx, w, config, func() {
			if config.Data["color"] != w.Spec.Color || release == Fixed {
				config.Data = desired
			}
		})
	}))
}
