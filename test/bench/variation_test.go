//go:build linux

package bench

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/correct"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
	"github.com/levelcheck/levelcheck/harness"
	"github.com/levelcheck/levelcheck/internal/manifest"
)

// Each variation changes one setting of the small workload.
var variations = map[string]func(*testing.T, *harness.Config){
	"default-faults":    func(_ *testing.T, cfg *harness.Config) { cfg.Faults = nil },
	"server-side-apply": func(_ *testing.T, cfg *harness.Config) { cfg.Setup = correct.UsesServerSideApply },
	"leader-election": func(_ *testing.T, cfg *harness.Config) {
		cfg.Options = func() ctrl.Options { return ctrl.Options{LeaderElection: true, LeaderElectionID: "widgets"} }
	},
	"deployment": func(_ *testing.T, cfg *harness.Config) {
		cfg.Setup = newWorkloadController(1, newDeployment)
	},
	"statefulset": func(_ *testing.T, cfg *harness.Config) {
		cfg.Setup = newWorkloadController(1, func() (client.Object, workloadFields) {
			s := &appsv1.StatefulSet{}
			return s, workloadFields{&s.Spec.Replicas, &s.Spec.Selector, &s.Spec.Template}
		})
	},
	"1MB-CRD": func(t *testing.T, cfg *harness.Config) { cfg.CRDs = []string{writeCRDs(t, 1, 1<<20)} },
	"50-CRDs": func(t *testing.T, cfg *harness.Config) { cfg.CRDs = []string{writeCRDs(t, 50, 50<<10)} },
}

// workloadFields points to the fields that a Deployment and a StatefulSet have in common.
type workloadFields struct {
	replicas **int32
	selector **metav1.LabelSelector
	template *corev1.PodTemplateSpec
}

func newDeployment() (client.Object, workloadFields) {
	d := &appsv1.Deployment{}
	return d, workloadFields{&d.Spec.Replicas, &d.Spec.Selector, &d.Spec.Template}
}

// newWorkloadController returns a Setup function whose controller creates one object from newWorkload per Widget.
func newWorkloadController(podsPerReplica int32, newWorkload func() (client.Object, workloadFields)) func(ctrl.Manager) error {
	return func(mgr ctrl.Manager) error {
		r := widget.New(mgr)
		example, _ := newWorkload()
		return ctrl.NewControllerManagedBy(mgr).For(&v1.Widget{}).Owns(example).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
			child, pods := newWorkload()
			child.SetNamespace(w.Namespace)
			child.SetName(w.Name)
			err := r.EnsureChild(ctx, w, child, func() {
				if *pods.replicas = new(podsPerReplica * w.Spec.Replicas); *pods.selector == nil {
					labels := map[string]string{"widget": w.Name}
					*pods.selector = &metav1.LabelSelector{MatchLabels: labels}
					*pods.template = corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: widget.NewPodSpec()}
				}
			})
			if err != nil {
				return err
			}
			return r.ReportReady(ctx, w)
		}))
	}
}

// writeCRDs writes count copies of Widget's CRD, each padded with fields to about size bytes.
func writeCRDs(t *testing.T, count, size int) (directory string) {
	directory = filepath.Join(os.Getenv(scratchVariable), fmt.Sprint(count))
	if _, err := os.Stat(directory); err == nil {
		return directory
	}
	require.NoError(t, os.MkdirAll(directory, 0o755))
	definitions, err := new(manifest.Reader).ReadCRDs([]string{crdDirectory})
	require.NoError(t, err)
	crd := definitions[0]
	leaf := apiextensionsv1.JSONSchemaProps{Type: "string", Description: strings.Repeat("A field description. ", 8)}
	for i := range size / 3000 {
		group := apiextensionsv1.JSONSchemaProps{Type: "object", Properties: map[string]apiextensionsv1.JSONSchemaProps{}}
		for j := range 10 {
			group.Properties[fmt.Sprint("field", j)] = leaf
		}
		crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties[fmt.Sprint("group", i)] = group
	}
	for i := range count {
		if i > 0 {
			crd.Spec.Group = fmt.Sprintf("copy%d.levelcheck.test", i)
			crd.Name = crd.Spec.Names.Plural + "." + crd.Spec.Group
		}
		text, err := yaml.Marshal(crd)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(directory, crd.Name+".yaml"), text, 0o644))
	}
	return directory
}

// BenchmarkVariation times a schedule of each variation in a gate of the default size.
func BenchmarkVariation(b *testing.B) {
	for _, name := range []string{"small", "default-faults", "server-side-apply", "leader-election", "deployment", "statefulset"} {
		b.Run(name, func(b *testing.B) { measureCheck(b, name, 300) })
	}
}

// BenchmarkStartUp times a test of one schedule, from the start of its process to its end.
func BenchmarkStartUp(b *testing.B) {
	scratch := scratchVariable + "=" + b.TempDir()
	for _, name := range []string{"small", "1MB-CRD", "50-CRDs"} {
		b.Run(name, func(b *testing.B) {
			runCheck(b, name, 1, scratch) // This writes the files.
			measureCheck(b, name, 1, scratch)
		})
	}
}
