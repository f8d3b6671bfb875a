// Package network lets simulated Pods, Services and outside hosts answer an operator's calls.
//
// Register handlers in harness.Config.Network. Each call is scheduled, can fail or time out, and appears in the
// trace. A call to a Pod that is not ready fails as on a cluster, and does not reach its handler.
package network

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"path"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Handlers holds the handlers of one run.
//
// An address is "host:port", "host" or ":port". The form ":port" matches that port of every Pod, whether the
// operator calls its IP address, its DNS name, a Service, the API server's proxy or a forwarded port. A host is
// matched as the operator spells it, and may contain the wildcards of [path.Match]. The first match applies.
type Handlers struct {
	// Cluster reads the stored objects. Only a handler may call it.
	Cluster client.Reader

	endpoints []endpoint
	exec      func(context.Context, Command) int
	logs      func(ctx context.Context, container string) string
}

// endpoint is the handler of an address. Exactly one of serveHTTP and serveTCP is set.
type endpoint struct {
	hostPattern, port string
	serveHTTP         http.HandlerFunc
	serveTCP          func(context.Context, net.Conn)
}

// HandleHTTP makes handler answer the HTTP and HTTPS requests to address. Its response is sent when it returns.
func (h *Handlers) HandleHTTP(address string, handler http.HandlerFunc) {
	h.addEndpoint(address, endpoint{serveHTTP: handler})
}

// HandleTCP makes handler serve each connection that harness.Dial opens to address. The connection is closed when
// handler returns, when the Pod stops being ready, and when the operator is killed.
func (h *Handlers) HandleTCP(address string, handler func(context.Context, net.Conn)) {
	h.addEndpoint(address, endpoint{serveTCP: handler})
}

// HandleExec makes handler run each command that the operator executes in a container. It returns the exit code.
func (h *Handlers) HandleExec(handler func(context.Context, Command) int) { h.exec = handler }

// HandleLogs makes handler return the log of a container.
func (h *Handlers) HandleLogs(handler func(ctx context.Context, container string) string) {
	h.logs = handler
}

// Command is a command that the operator executes in a container.
type Command struct {
	Container      string
	Args           []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

type podContextKey struct{}

// GetPod returns the Pod that receives the call, from a handler's context. It is nil for an outside host.
func GetPod(ctx context.Context) *corev1.Pod {
	pod, _ := ctx.Value(podContextKey{}).(*corev1.Pod)
	return pod
}

func (h *Handlers) addEndpoint(address string, e endpoint) {
	var err error
	if e.hostPattern = address; strings.Contains(address, ":") {
		e.hostPattern, e.port, err = net.SplitHostPort(address)
	}
	_, patternErr := path.Match(e.hostPattern, "")
	if _, portErr := strconv.ParseUint(cmp.Or(e.port, "0"), 10, 16); cmp.Or(err, patternErr, portErr) != nil || e.hostPattern+e.port == "" {
		panic(fmt.Sprintf(`the address %q is invalid; expected "host:port", "host" or ":port", without a scheme or path`, address))
	}
	h.endpoints = append(h.endpoints, e)
}

// findEndpoint returns the first endpoint that matches t, or nil.
func (h *Handlers) findEndpoint(t target) *endpoint {
	for i, e := range h.endpoints {
		matchesHost, _ := path.Match(e.hostPattern, t.host) // addEndpoint has validated the pattern.
		matchesPort := e.port == "" || e.port == t.port || e.port == t.podPort
		if matchesPort && (e.hostPattern == "" && t.pod != nil || e.hostPattern != "" && matchesHost) {
			return &h.endpoints[i]
		}
	}
	return nil
}
