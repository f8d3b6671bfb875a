//go:build unix

package controlplane

import "syscall"

// newProcessGroupAttributes isolates a child from the signals that a terminal or a CI runner sends to this group.
func newProcessGroupAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
