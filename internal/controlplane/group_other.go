//go:build !unix

package controlplane

import "syscall"

func newProcessGroupAttributes() *syscall.SysProcAttr { return nil }
