package properties

// Invariants holds if every one of harness.Config's Invariants accepts every stored state.
var Invariants = Property{
	Name: "invariant",
	Fix:  "Order the writes so that the invariant holds between any two of them.",
	Check: func(e *Evidence) []Finding {
		violation := e.Run.InvariantViolation
		if violation == nil {
			return nil
		}
		return []Finding{{Message: violation.Err.Error(), Step: violation.Step}}
	},
}
