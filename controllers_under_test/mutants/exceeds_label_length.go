package mutants

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/levelcheck/levelcheck/controllers_under_test/api/gadget"
)

// ExceedsLabelLength stores a Gadget's name in a label, whose value has at most 63 characters
// (KWasm/kwasm-operator#21). The fixed variant truncates it.
func ExceedsLabelLength(mgr ctrl.Manager, v Variant) error {
	return newGadgetBuilder(mgr).Complete(forEachLiveGadget(mgr.GetClient(), func(ctx context.Context, g *gadget.Gadget) error {
		value := g.Name
		if v == Fixed {
			value = strings.TrimRight(fmt.Sprintf("%.63s", value), "-.")
		}
		return ensureGadgetConfig(ctx, mgr.GetClient(), g, func(child *corev1.ConfigMap) { metav1.SetMetaDataLabel(&child.ObjectMeta, "gadget", value) })
	}))
}
