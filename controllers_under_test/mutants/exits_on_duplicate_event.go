package mutants

import (
	"context"
	"errors"
	"fmt"

	toolscache "k8s.io/client-go/tools/cache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// ExitsOnDuplicateEvent has a Runnable that audits Widget events, and returns an error if it receives one version
// twice. That stops the manager, although no request has failed. The fixed variant skips the duplicate.
func ExitsOnDuplicateEvent(mgr ctrl.Manager, v Variant) error {
	auditEvents := func(ctx context.Context) error {
		informer, err := mgr.GetCache().GetInformer(ctx, &v1.Widget{})
		if err != nil {
			return err
		}
		auditCtx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		if _, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{UpdateFunc: func(old, updated any) {
			if version := updated.(*v1.Widget).ResourceVersion; v == Buggy && version == old.(*v1.Widget).ResourceVersion {
				cancel(fmt.Errorf("received resourceVersion %s twice", version))
			}
		}}); err != nil {
			return err
		}
		<-auditCtx.Done()
		return context.Cause(auditCtx)
	}
	return errors.Join(widget.New(mgr).SetupWithManager(mgr), mgr.Add(manager.RunnableFunc(auditEvents)))
}
