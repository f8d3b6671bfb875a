// Package upgrades holds controllers whose defect shows only on the cluster state of their previous release.
package upgrades

// Release selects a version of a controller.
type Release int

// Previous has saved the state. Buggy and Fixed are two variants of its successor.
const (
	Previous Release = iota
	Buggy
	Fixed
)
