package operator

import (
	"context"
	cryptorand "crypto/rand"
	"errors"
	"log"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	clientmetrics "k8s.io/client-go/tools/metrics"
	"pgregory.net/rapid"
	ctrl "sigs.k8s.io/controller-runtime"
)

func isolateGlobals(t *testing.T) {
	path, err := WriteKubeconfig(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(IsolateGlobals(path))
}

func TestSelfTestPasses(t *testing.T) {
	isolateGlobals(t)
	require.NoError(t, RunSelfTest(t))
}

func TestSelfTestFailureNamesCauseAndVersions(t *testing.T) {
	defaultLatency := clientmetrics.RequestLatency
	for expected, breakAssumption := range map[string]func(*testing.T){
		"goroutine labels and wait states": func(t *testing.T) { t.Setenv("GODEBUG", "tracebacklabels=0") },
		"reconcile log messages":           func(*testing.T) { utilruntime.PanicHandlers = nil },
		"client-go's global variables":     func(*testing.T) { clientmetrics.RequestLatency = defaultLatency },
	} {
		t.Run(expected, func(t *testing.T) {
			isolateGlobals(t)
			breakAssumption(t)
			err := RunSelfTest(t)
			require.ErrorContains(t, err, expected)
			assert.Contains(t, err.Error(), runtime.Version())
			assert.Regexp(t, `with go\S+ and controller-runtime v0\.\d+\.\d+`, err.Error())
		})
	}
}

func TestProcessTerminationIsReported(t *testing.T) {
	isolateGlobals(t)
	run := func(main func()) Spec {
		return Spec{Run: func(context.Context, *rest.Config) error { main(); return nil }}
	}
	synctest.Test(t, func(t *testing.T) {
		assert.NoError(t, checkEvents("return", run(func() {}), "exit"))
		assert.NoError(t, checkEvents("panic", run(func() { panic("x") }), "panic x"))
		assert.NoError(t, checkEvents("log.Fatal", run(func() { log.Fatal("x") }), "exit"))
		assert.NoError(t, checkEvents("failed Setup", Spec{Setup: func(context.Context, ctrl.Manager) error { return errors.New("x") }}, "exit"))
	})
}

func TestSeedDeterminesRandomSources(t *testing.T) {
	isolateGlobals(t)
	draw := func(seed uint32) []string {
		SeedRandomSources(seed)
		return []string{utilrand.String(8), uuid.NewString(), cryptorand.Text()}
	}
	first, other := draw(1), draw(2)
	assert.Equal(t, first, draw(1))
	for i := range first {
		assert.NotEqual(t, first[i], other[i])
	}
}

func TestRelistAndResyncDeliverInNameOrder(t *testing.T) {
	sorted := []string{"a", "b", "c", "d"}
	for seed := range 10 {
		synctest.Test(t, func(t *testing.T) {
			process := New(Spec{}, Env{}, &eventHost{})
			defer process.Kill()
			var added, updated []string
			informer := &orderedInformer{SharedIndexInformer: toolscache.NewSharedIndexInformer(nil, &corev1.Pod{}, time.Hour, nil), process: process, kind: "Pod"}
			_, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
				AddFunc:    func(o any) { added = append(added, getObjectName(o).Name) },
				UpdateFunc: func(_, o any) { updated = append(updated, getObjectName(o).Name) },
			})
			require.NoError(t, err)
			process.DeliverSorted(func() {
				for _, name := range rapid.Permutation(sorted).Example(seed) {
					process.handlers[0].OnAdd(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}}, false)
				}
			})
			synctest.Wait()
			process.Resync("Secret")
			process.Resync("Pod")
			synctest.Wait()
			assert.Equal(t, sorted, added)
			assert.Equal(t, sorted, updated)
			assert.True(t, process.HasHandler("Pod"))
			assert.False(t, process.HasHandler("Secret"))
		})
	}
}
