package operator

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/netip"
	"runtime"
	"strings"

	gorillawebsocket "github.com/gorilla/websocket"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/httpstream/spdy" //nolint:staticcheck // client-go uses this package's type.
	"k8s.io/client-go/transport/websocket"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/wsstream"
)

var errNoProcess = errors.New("levelcheck: only a running operator can reach the cluster under test")

// Dial opens an in-memory connection from the calling operator to a handler of Config.Network.
func Dial(ctx context.Context, _, address string) (net.Conn, error) {
	if p := getCurrentProcess(); p != nil {
		return p.host.GetNetwork().Dial(ctx, address)
	}
	return nil, errNoProcess
}

func dialAPIServer(ctx context.Context, _, _ string) (net.Conn, error) {
	if p := getCurrentProcess(); p != nil {
		return p.host.GetNetwork().DialAPIServer(ctx)
	}
	return nil, errNoProcess
}

// NewSubresourceTransport returns the transport for the requests that network.IsHandledSubresource selects.
func NewSubresourceTransport() *http.Transport {
	return &http.Transport{DialContext: dialAPIServer, DialTLSContext: dialAPIServer, DisableKeepAlives: true}
}

// redirectDefaultTransport confines http.DefaultTransport, and its later clones, to this process. It modifies the
// transport in place, because clients may already refer to it. A transport of another type is the test's own fake.
func redirectDefaultTransport() (restore func()) {
	transport, ok := http.DefaultTransport.(*http.Transport)
	if !ok {
		return func() {}
	}
	transport.CloseIdleConnections()
	return joinFuncs(
		swapVariable(&transport.Proxy, nil), swapVariable(&transport.DisableKeepAlives, true),
		swapVariable(&transport.DialContext, newConfinedDialer(&net.Dialer{})),
		// Only a listener of this process can be the peer, and the TLS settings of a clone are not accessible.
		swapVariable(&transport.DialTLSContext, newConfinedDialer(&tls.Dialer{Config: &tls.Config{InsecureSkipVerify: true}})),
	)
}

// newConfinedDialer returns Dial, except that socketDialer connects to the loopback ports on which this process listens.
func newConfinedDialer(socketDialer interface {
	DialContext(ctx context.Context, network, address string) (net.Conn, error)
}) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		if loopback, err := netip.ParseAddrPort(strings.Replace(address, "localhost:", "127.0.0.1:", 1)); err == nil && loopback.Addr().IsLoopback() && isOwnListener(loopback) {
			return socketDialer.DialContext(ctx, network, loopback.String())
		}
		return Dial(ctx, network, address)
	}
}

// guardClusterAddresses returns a context with which a dialer of the operator's own stops before it contacts a real
// host at the address of a simulated Pod or Service.
func (p *Process) guardClusterAddresses(ctx context.Context) context.Context {
	checkHost := func(host string) {
		if p.host.IsClusterHost(host) {
			p.reportConfigError("the operator dials %s, a simulated Pod or Service, with its own dialer; give it http.DefaultTransport, or harness.Dial as its DialContext and DialTLSContext", host)
			<-p.Killed()
			runtime.Goexit()
		}
	}
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		DNSStart: func(info httptrace.DNSStartInfo) { checkHost(info.Host) },
		ConnectStart: func(_, address string) {
			host, _, _ := net.SplitHostPort(address) // A Unix socket has no host.
			checkHost(host)
		},
	})
}

// redirectUpgrade returns a replacement for the transports with which client-go dials for exec and port forwarding,
// and fallback for any other. client-go later takes the connection from inner itself.
func redirectUpgrade(inner, fallback http.RoundTripper) http.RoundTripper {
	switch upgrader := inner.(type) {
	case *spdy.SpdyRoundTripper:
		// This configuration is valid.
		replacement, _ := spdy.NewRoundTripperWithConfig(spdy.RoundTripperConfig{UpgradeTransport: NewSubresourceTransport()})
		*upgrader = *replacement
		return roundTripFunc(func(request *http.Request) (*http.Response, error) {
			request = request.Clone(request.Context())
			request.URL.Scheme = "http"
			return upgrader.RoundTrip(request)
		})
	case *websocket.RoundTripper:
		return roundTripFunc(func(request *http.Request) (response *http.Response, err error) {
			dialer := gorillawebsocket.Dialer{NetDialContext: dialAPIServer, Subprotocols: request.Header[wsstream.WebSocketProtocolHeader]} //nolint:staticcheck // client-go sets this key without canonicalizing it.
			if upgrader.Conn, response, err = dialer.DialContext(request.Context(), "ws://"+request.URL.Host+request.URL.RequestURI(), nil); errors.Is(err, gorillawebsocket.ErrBadHandshake) {
				statusErr := &apierrors.StatusError{}
				return nil, &httpstream.UpgradeFailureError{Cause: cmp.Or[error](json.NewDecoder(response.Body).Decode(&statusErr.ErrStatus), statusErr)}
			}
			return response, err
		})
	}
	return fallback
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }
