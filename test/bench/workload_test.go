//go:build linux

package bench

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/harness/workload"
)

const crdDirectory = "../../testdata/crds"

var scheme = v1.NewScheme()

func setUpWidget(mgr ctrl.Manager) error { return widget.New(mgr).SetupWithManager(mgr) }

// step is one user action. It is a create if before is nil, and a delete if after is.
type step struct{ before, after *v1.Widget }

// newStepGenerator generates actions on Widgets that own 0 to 4 ConfigMaps. No action is a no-op.
func newStepGenerator(actionCount, objectCount int) *rapid.Generator[[]step] {
	return rapid.Custom(func(t *rapid.T) []step {
		steps, widgets := make([]step, actionCount), make([]*v1.Widget, objectCount)
		for i := range steps {
			// rapid's integers are biased towards small values, which would make the workload cheaper.
			drawIndex := func(n int) int { return int(rapid.Uint64().Draw(t, "")*0x9e3779b97f4a7c15>>33+uint64(i)) % n }
			index := i
			if i >= objectCount {
				index = drawIndex(objectCount)
			}
			before := widgets[index]
			after := &v1.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: fmt.Sprint("w", index)}, Spec: v1.WidgetSpec{Color: "red"}}
			switch {
			case before == nil:
				after.Spec.Replicas = int32(drawIndex(5))
			case drawIndex(5) == 0:
				after = nil
			default:
				after.Spec.Replicas = (before.Spec.Replicas + 1 + int32(drawIndex(4))) % 5
			}
			steps[i], widgets[index] = step{before, after}, after
		}
		return steps
	})
}

// newSingleRestartConfig returns the Config for that workload, with one crash before its middle action.
func newSingleRestartConfig(actionCount, objectCount int) harness.Config {
	user := workload.For(scheme)
	restart := faults.Restart
	restart.Hits = func(s faults.Site) bool {
		return s.Trigger == schedule.Trigger{Action: actionCount/2 + 1} && s.Watched == ""
	}
	restart.Draw = func(*rapid.T, faults.Site) schedule.Fault { return schedule.Fault{Mode: "crash"} }
	return harness.Config{
		Scheme: scheme, CRDs: []string{crdDirectory}, Setup: setUpWidget, Faults: []faults.Kind{restart},
		Workload: rapid.Map(newStepGenerator(actionCount, objectCount), func(steps []step) (all []schedule.Action) {
			for _, s := range steps {
				switch {
				case s.before == nil:
					all = append(all, user.Create(s.after))
				case s.after == nil:
					all = append(all, user.Delete(s.before, metav1.DeletePropagationBackground))
				default:
					all = append(all, user.Edit(s.before, s.after))
				}
			}
			return all
		}),
	}
}
