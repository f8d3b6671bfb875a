package replicaset

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
)

// expectations tracks the writes for one Widget that the cache has not observed yet.
type expectations struct {
	createCount    int
	lastCreateTime time.Time
	// deletes need no timeout, because the removal of a cached child always produces an event.
	deletes sets.Set[types.UID]
}

func (e *expectations) expectCreate()     { e.createCount, e.lastCreateTime = e.createCount+1, time.Now() }
func (e *expectations) lowerCreateCount() { e.createCount = max(e.createCount-1, 0) }

// withExpectations calls access with the expectations of w, while it holds the mutex.
func (r *Reconciler) withExpectations(w *v1.Widget, access func(*expectations)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := r.GetExpectationsKey(w)
	if r.expectationsByKey[key] == nil {
		r.expectationsByKey[key] = &expectations{deletes: sets.New[types.UID]()}
	}
	access(r.expectationsByKey[key])
}
