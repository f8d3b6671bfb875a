package faults

import (
	"github.com/levelcheck/levelcheck/harness/schedule"
)

// ListOrder shuffles the results of cached lists. An informer's store is a Go map and guarantees no order.
var ListOrder = Kind{
	Name:   "list-order",
	Hits:   func(s Site) bool { return s.isAction() && s.ListsFromCache },
	Draw:   drawWithoutParameters,
	Inject: func(_ schedule.Fault, w World) { w.ShuffleLists() },
	Describe: func(schedule.Fault) string {
		return "list order: from now on, cached lists are shuffled"
	},
}
