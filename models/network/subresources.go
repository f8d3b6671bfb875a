package network

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/models/api"
)

// IsHandledSubresource reports whether a request for the subresource belongs on a connection from
// [Client.DialAPIServer].
func IsHandledSubresource(info *apirequest.RequestInfo) bool {
	return info.APIGroup == "" && slices.Contains([]string{"pods/exec", "pods/log", "pods/portforward", "pods/proxy", "services/proxy"}, info.Resource+"/"+info.Subresource)
}

// DialAPIServer opens an in-memory connection on which one request for exec, logs, port forwarding or the proxy is served.
func (c Client) DialAPIServer(ctx context.Context) (net.Conn, error) {
	return c.serveHTTP(ctx, func(w http.ResponseWriter, request *http.Request) error {
		info, err := api.ParseRequestInfo(request)
		if err != nil {
			return apierrors.NewBadRequest(err.Error())
		}
		record := &history.Call{Verb: info.Verb, Key: api.Key{Kind: podKind, Namespace: info.Namespace, Name: info.Name}, Resource: info.Resource, Subresource: info.Subresource}
		switch {
		case !IsHandledSubresource(info):
			return c.reportError("the simulated cluster does not support %s/%s; put that call behind an interface that the test replaces", info.Resource, info.Subresource)
		case info.Subresource == "exec":
			return c.serveExec(w, request, record)
		case info.Subresource == "log":
			return c.serveLogs(w, request, record)
		case info.Subresource == "portforward":
			return c.servePortForward(w, request, record)
		}
		return c.serveProxy(w, request, info)
	})
}

// reportError ends the test with an error, and returns it.
func (c Client) reportError(format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	c.Scheduler.ReportError(err)
	return err
}

func (c Client) serveProxy(w http.ResponseWriter, request *http.Request, info *apirequest.RequestInfo) error {
	_, name, port, isValid := utilnet.SplitSchemeNamePort(info.Name)
	if !isValid {
		return apierrors.NewBadRequest(fmt.Sprintf("invalid proxy target %q", info.Name))
	}
	t := target{key: api.Key{Kind: podKind, Namespace: info.Namespace, Name: name}, port: port}
	if info.Resource == "services" {
		t.key.Kind = serviceKind
	}
	_, path, _ := strings.Cut(request.URL.Path, "/"+info.Resource+"/"+info.Name+"/proxy")
	request.URL.Path, request.URL.RawPath = cmp.Or(path, "/"), ""
	return c.forwardRequest(w, request, t.key, route{resource: info.Resource, resolve: t.selectPod})
}

func (c Client) serveLogs(w http.ResponseWriter, request *http.Request, record *history.Call) error {
	if c.Handlers.logs == nil {
		return c.reportError("the operator reads the log of %s (pods/log), and Config.Network has no handler; add n.HandleLogs(...)", record.Key)
	}
	record.Operation = "read the log of " + record.Key.String()
	query := request.URL.Query()
	var found container
	var log string
	err := c.Scheduler.Call(request.Context(), Call{Record: record, Admit: func(state history.State) (err error) {
		found, err = findContainer(state, record.Key, query.Get("container"))
		if err == nil && !found.hasStarted() {
			return apierrors.NewBadRequest(fmt.Sprintf("container %q in pod %q is waiting to start", found.name, record.Key.Name))
		}
		return err
	}, Handle: func() (int, string) {
		c.runHandler(func() {
			log = c.Handlers.logs(context.WithValue(request.Context(), podContextKey{}, found.pod), found.name)
		})
		return http.StatusOK, ""
	}})
	if err != nil {
		return err
	}
	if lineCount, err := strconv.ParseUint(query.Get("tailLines"), 10, 31); err == nil {
		lines := slices.Collect(strings.Lines(log))
		log = strings.Join(lines[max(0, len(lines)-int(lineCount)):], "")
	}
	if byteCount, err := strconv.ParseUint(query.Get("limitBytes"), 10, 31); err == nil {
		log = log[:min(len(log), int(byteCount))]
	}
	w.Header().Set("Content-Type", "text/plain")
	_, _ = io.WriteString(w, log) // The caller may have closed the connection.
	return nil
}

// container is a container of a Pod. Its status is zero until the kubelet reports one.
type container struct {
	pod    *corev1.Pod
	name   string
	status corev1.ContainerStatus
}

func (c container) hasStarted() bool {
	return c.status.State.Running != nil || c.status.State.Terminated != nil || c.status.LastTerminationState.Terminated != nil
}

// findContainer returns the container of the Pod with key. name may be empty if the Pod has only one.
func findContainer(state history.State, key api.Key, name string) (container, error) {
	if state[key] == nil {
		return container{}, apierrors.NewNotFound(corev1.Resource("pods"), key.Name)
	}
	found := container{pod: decodeObject[corev1.Pod](state[key]), name: name}
	spec, status := &found.pod.Spec, &found.pod.Status
	if name == "" && len(spec.Containers) == 1 {
		found.name = spec.Containers[0].Name
	}
	switch {
	case found.name == "":
		return found, apierrors.NewBadRequest("a container name must be specified for pod " + key.Name)
	case !slices.ContainsFunc(slices.Concat(spec.InitContainers, spec.Containers), func(c corev1.Container) bool { return c.Name == found.name }):
		return found, apierrors.NewBadRequest(fmt.Sprintf("container %s is not valid for pod %s", found.name, key.Name))
	}
	for _, containerStatus := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
		if containerStatus.Name == found.name {
			found.status = containerStatus
		}
	}
	return found, nil
}
