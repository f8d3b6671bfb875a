package harness

import (
	"context"
	"net"

	"github.com/levelcheck/levelcheck/harness/internal/operator"
)

// Dial opens an in-memory connection to a handler of [Config.Network]. Pass it to an operator that takes a dialer for
// a database, for gRPC or for its own http.Transport. Only a running operator may call it.
func Dial(ctx context.Context, network, address string) (net.Conn, error) {
	return operator.Dial(ctx, network, address)
}
