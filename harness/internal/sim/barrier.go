package sim

// reconcileBarrier keeps reconciles from starting, so that one reconcile sees several user actions. An
// operator with unobserved reconciles is partitioned instead.
type reconcileBarrier struct {
	supervisor *supervisor
	// released is nil unless the barrier is raised.
	released chan struct{}
}

func (b *reconcileBarrier) isRaised() bool { return b.released != nil }

func (b *reconcileBarrier) raise() {
	if b.isRaised() {
		return
	}
	b.released = make(chan struct{})
	for _, op := range b.supervisor.operators {
		if op.isPartitionedByBarrier = op.hasUnobservedReconciles; op.isPartitionedByBarrier {
			op.partitionCount++
		}
	}
}

func (b *reconcileBarrier) release() {
	if !b.isRaised() {
		return
	}
	close(b.released)
	b.released, b.supervisor.scheduler.hasRunnableGoroutines = nil, true
	for _, op := range b.supervisor.operators {
		if op.isPartitionedByBarrier {
			op.partitionCount--
			op.wasFaulted = true
			b.supervisor.watches.breakWatches(op, "", true)
		}
	}
}
