//go:build linux

package bench

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
	"github.com/levelcheck/levelcheck/harness"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/harness/workload"
)

// newLifecycleWorkload creates a Widget with two replicas, changes its color, halves it and deletes it.
func newLifecycleWorkload() workload.Generator {
	user := workload.For(scheme)
	newWidget := func(color string, replicas int32) *v1.Widget {
		return &v1.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "a"}, Spec: v1.WidgetSpec{Color: color, Replicas: replicas}}
	}
	created, recolored, halved := newWidget("red", 2), newWidget("blue", 2), newWidget("blue", 1)
	return rapid.Just([]schedule.Action{
		user.Create(created), user.Edit(created, recolored), user.Edit(recolored, halved), user.Delete(halved, metav1.DeletePropagationBackground),
	})
}

// scaleDimensions sets the number of objects of each dimension.
var scaleDimensions = map[string]func(t *testing.T, cfg *harness.Config, count int32){
	"children": func(_ *testing.T, cfg *harness.Config, count int32) {
		cfg.Workload, cfg.Setup = newLifecycleWorkload(), func(mgr ctrl.Manager) error {
			r := widget.New(mgr)
			return ctrl.NewControllerManagedBy(mgr).For(&v1.Widget{}).Owns(&corev1.ConfigMap{}).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
				if err := r.ScaleChildren(ctx, w, w.Spec.Replicas*count/2); err != nil {
					return err
				}
				return r.ReportReady(ctx, w)
			}))
		}
	},
	"pods": func(_ *testing.T, cfg *harness.Config, count int32) {
		cfg.Workload, cfg.Setup = newLifecycleWorkload(), newWorkloadController(count/2, newDeployment)
	},
	"samples": func(t *testing.T, cfg *harness.Config, count int32) {
		var text []byte
		for i := range count {
			text = fmt.Appendf(text, "---\n{apiVersion: %s, kind: Widget, metadata: {name: w%d}, spec: {color: red, replicas: 1}}\n", v1.GroupVersion, i)
		}
		cfg.Setup, cfg.Samples = setUpWidget, []string{filepath.Join(t.TempDir(), "samples.yaml")}
		require.NoError(t, os.WriteFile(cfg.Samples[0], text, 0o644))
	},
}

// TestScale is a gate with all default faults. The scenario name is a dimension and a count, such as "pods-50".
func TestScale(t *testing.T) {
	dimension, countText, _ := strings.Cut(os.Getenv(scenarioVariable), "-")
	count, err := strconv.ParseInt(countText, 10, 32)
	if err != nil {
		t.Skip("only benchmarks run this")
	}
	cfg := harness.Config{Scheme: scheme, CRDs: []string{crdDirectory}}
	scaleDimensions[dimension](t, &cfg, int32(count))
	harness.Check(t, cfg)
}

// BenchmarkScale reports the cost of a gate of 30 schedules with 500 objects of each dimension, relative to 50.
func BenchmarkScale(b *testing.B) {
	for _, dimension := range []string{"children", "pods", "samples"} {
		b.Run(dimension, func(b *testing.B) {
			for b.Loop() {
				_, small := runTest(b, "TestScale", dimension+"-50", "LEVELCHECK_RUNS=30")
				_, large := runTest(b, "TestScale", dimension+"-500", "LEVELCHECK_RUNS=30")
				b.ReportMetric(getCPUSeconds(large), "CPU-s")
				b.ReportMetric(getCPUSeconds(large)/getCPUSeconds(small), "CPU-ratio")
				b.ReportMetric(float64(getPeakMemory(large)>>20), "peak-MB")
			}
		})
	}
}
