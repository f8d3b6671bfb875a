package mutants

import (
	"cmp"
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// OutlivesLease starts its workers when it acquires the lease, and does not stop them when it loses the lease. The
// fixed variant exits.
func OutlivesLease(ctx context.Context, config *rest.Config, v Variant) error {
	clients, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	exited := make(chan error, 1)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta:  metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "widget"},
			Client:     clients.CoordinationV1(),
			LockConfig: resourcelock.ResourceLockConfig{Identity: string(uuid.NewUUID())},
		},
		LeaseDuration: 15 * time.Second, RenewDeadline: 10 * time.Second, RetryPeriod: 2 * time.Second,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(leaderCtx context.Context) {
				if v == Buggy {
					leaderCtx = ctx
				}
				exited <- newClientGoController().run(leaderCtx, config)
			},
			OnStoppedLeading: func() {},
		},
	})
	if err != nil {
		return err
	}
	go elector.Run(ctx)
	select {
	case err := <-exited:
		return cmp.Or(err, errors.New("leader election lost"))
	case <-ctx.Done():
		return nil
	}
}
