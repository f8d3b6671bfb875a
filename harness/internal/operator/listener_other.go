//go:build !unix

package operator

import (
	"net/netip"
)

// isOwnListener is always true, because this platform cannot list the sockets of a process.
func isOwnListener(netip.AddrPort) bool { return true }
