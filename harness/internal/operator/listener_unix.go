//go:build unix

package operator

import (
	"errors"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"syscall"
)

// isOwnListener reports whether a socket of this process listens on the port of address.
func isOwnListener(address netip.AddrPort) bool {
	entries, _ := os.ReadDir("/dev/fd") // Without that directory, no listener is known.
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		fd, _ := strconv.Atoi(entry.Name()) // Each name is a number.
		if _, err := syscall.Getpeername(fd); !errors.Is(err, syscall.ENOTCONN) {
			return false
		}
		switch local, _ := syscall.Getsockname(fd); local := local.(type) { // It is nil after an error.
		case *syscall.SockaddrInet4:
			return local.Port == int(address.Port())
		case *syscall.SockaddrInet6:
			return local.Port == int(address.Port())
		}
		return false
	})
}
