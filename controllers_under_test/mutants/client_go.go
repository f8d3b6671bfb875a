package mutants

import (
	"context"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// clientGoController uses only client-go. It maintains one ConfigMap per Widget, with the Widget's name and spec. A
// mutant replaces one of its two function fields.
type clientGoController struct {
	// prepareForUpdate returns a modifiable version of a ConfigMap from the lister.
	prepareForUpdate func(*corev1.ConfigMap) *corev1.ConfigMap
	// waitForCacheSync blocks until the workers may start.
	waitForCacheSync func(stop <-chan struct{}, caches ...toolscache.InformerSynced) bool

	clients           kubernetes.Interface
	widgets, children toolscache.SharedIndexInformer
	queue             workqueue.TypedRateLimitingInterface[toolscache.ObjectName]
}

func newClientGoController() *clientGoController {
	return &clientGoController{prepareForUpdate: (*corev1.ConfigMap).DeepCopy, waitForCacheSync: toolscache.WaitForCacheSync}
}

// run runs the controller until ctx is done.
func (c *clientGoController) run(ctx context.Context, config *rest.Config) (err error) {
	if c.clients, err = kubernetes.NewForConfig(config); err != nil {
		return err
	}
	dynamicClient, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	c.widgets = dynamicinformer.NewFilteredDynamicInformer(dynamicClient, v1.GroupVersion.WithResource("widgets"), "", 0, nil, nil).Informer()
	c.children = coreinformers.NewConfigMapInformer(c.clients, "", 0, nil)
	c.queue = workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[toolscache.ObjectName]())
	defer c.queue.ShutDown()
	context.AfterFunc(ctx, c.queue.ShutDown)

	handlers := toolscache.ResourceEventHandlerFuncs{AddFunc: c.enqueue, UpdateFunc: func(_, o any) { c.enqueue(o) }, DeleteFunc: c.enqueue}
	for _, informer := range []toolscache.SharedIndexInformer{c.widgets, c.children} {
		if _, err := informer.AddEventHandler(handlers); err != nil {
			return err
		}
		go informer.RunWithContext(ctx)
	}
	if c.waitForCacheSync(ctx.Done(), c.widgets.HasSynced, c.children.HasSynced) {
		c.processQueue(ctx)
	}
	return nil
}

func (c *clientGoController) enqueue(o any) {
	if name, err := toolscache.DeletionHandlingObjectToName(o); err == nil {
		c.queue.Add(name)
	}
}

func (c *clientGoController) processQueue(ctx context.Context) {
	for {
		name, stopped := c.queue.Get()
		if stopped || ctx.Err() != nil {
			return
		}
		if err := c.syncWidget(ctx, name); err != nil {
			c.queue.AddRateLimited(name)
		} else {
			c.queue.Forget(name)
		}
		c.queue.Done(name)
	}
}

func (c *clientGoController) syncWidget(ctx context.Context, name toolscache.ObjectName) error {
	configMaps := c.clients.CoreV1().ConfigMaps(name.Namespace)
	child, err := corelisters.NewConfigMapLister(c.children.GetIndexer()).ConfigMaps(name.Namespace).Get(name.Name)
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	w, err := c.getWidget(name)
	switch {
	case err != nil:
	case w == nil && child != nil && metav1.GetControllerOf(child) != nil:
		unchanged := &metav1.Preconditions{ResourceVersion: &child.ResourceVersion}
		err = client.IgnoreNotFound(configMaps.Delete(ctx, child.Name, metav1.DeleteOptions{Preconditions: unchanged}))
	case w == nil || !w.DeletionTimestamp.IsZero():
	case child == nil:
		child = &corev1.ConfigMap{ObjectMeta: widget.NewChildMeta(w, ""), Data: buildConfigMapData(w)}
		child.Name = w.Name
		_, err = configMaps.Create(ctx, child, metav1.CreateOptions{})
	case !maps.Equal(child.Data, buildConfigMapData(w)):
		child = c.prepareForUpdate(child)
		child.Data = buildConfigMapData(w)
		_, err = configMaps.Update(ctx, child, metav1.UpdateOptions{})
	}
	return err
}

// getWidget returns the Widget from the cache, or nil.
func (c *clientGoController) getWidget(name toolscache.ObjectName) (*v1.Widget, error) {
	item, exists, err := c.widgets.GetStore().GetByKey(name.String())
	if !exists {
		return nil, err
	}
	w := &v1.Widget{}
	return w, runtime.DefaultUnstructuredConverter.FromUnstructured(item.(*unstructured.Unstructured).Object, w)
}

func buildConfigMapData(w *v1.Widget) map[string]string {
	return map[string]string{"color": w.Spec.Color, "replicas": fmt.Sprint(w.Spec.Replicas)}
}
