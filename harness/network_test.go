package harness_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/transport/spdy"
	utilexec "k8s.io/client-go/util/exec"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/harness/workload"
	"github.com/levelcheck/levelcheck/models/network"
)

// setColorFunc sends color to the server in pod, and returns the server's reply.
type setColorFunc func(ctx context.Context, config *rest.Config, pod *corev1.Pod, color string) (string, error)

// newServerSetup returns a controller that runs a server for each Widget, and is ready once the server confirms the color.
func newServerSetup(setColor setColorFunc) func(ctrl.Manager) error {
	return func(mgr ctrl.Manager) error {
		r := widget.NewUncached(mgr)
		builder := ctrl.NewControllerManagedBy(mgr).For(&v1.Widget{}).Owns(&corev1.Pod{}).Owns(&corev1.Service{})
		return builder.Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
			pod, service := &corev1.Pod{ObjectMeta: widget.NewChildMeta(w, "server"), Spec: widget.NewPodSpec()}, &corev1.Service{ObjectMeta: widget.NewChildMeta(w, "web")}
			pod.Labels, pod.Spec.Containers[0].Ports = map[string]string{"widget": w.Name}, []corev1.ContainerPort{{Name: "http", ContainerPort: 8000}}
			err := errors.Join(r.EnsurePod(ctx, w, pod), r.EnsureChild(ctx, w, service, func() {
				service.Spec.Selector = map[string]string{"widget": w.Name}
				service.Spec.Ports = []corev1.ServicePort{{Port: 80, Protocol: corev1.ProtocolTCP, TargetPort: intstr.FromString("http")}}
			}))
			if err != nil || pod.Status.Phase != corev1.PodRunning {
				return err
			}
			ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
			defer cancel()
			if reply, err := setColor(ctx, mgr.GetConfig(), pod, w.Spec.Color); err != nil || reply != formatReply(pod, w.Spec.Color) {
				return fmt.Errorf("the reply is %q: %w", reply, err)
			}
			return r.ReportReady(ctx, w)
		}))
	}
}

func formatReply(pod *corev1.Pod, color string) string { return pod.Name + " is " + color + "\n" }

// handleColors registers the servers' handlers for every protocol.
func handleColors(n *network.Handlers) {
	n.HandleHTTP(":8000", func(w http.ResponseWriter, r *http.Request) {
		if color, _ := io.ReadAll(r.Body); r.Method == http.MethodPost && r.URL.Path == "/color" {
			_, _ = io.WriteString(w, formatReply(network.GetPod(r.Context()), string(color)))
		}
	})
	n.HandleTCP(":6379", func(ctx context.Context, connection net.Conn) {
		for lines := bufio.NewScanner(connection); lines.Scan(); {
			_, _ = io.WriteString(connection, formatReply(network.GetPod(ctx), lines.Text()))
		}
	})
	colorByUID := map[types.UID]string{}
	n.HandleExec(func(ctx context.Context, command network.Command) int {
		pod := network.GetPod(ctx)
		color, _ := io.ReadAll(command.Stdin)
		if command.Args[0] != "set-color" || n.Cluster.Get(ctx, client.ObjectKeyFromObject(pod), &corev1.Pod{}) != nil {
			_, _ = io.WriteString(command.Stderr, "not found")
			return 127
		}
		colorByUID[pod.UID] = string(color)
		_, _ = io.WriteString(command.Stdout, formatReply(pod, string(color)))
		return 0
	})
	n.HandleLogs(func(ctx context.Context, container string) string {
		return container + " starts\n" + formatReply(network.GetPod(ctx), colorByUID[network.GetPod(ctx).UID])
	})
}

func sendRequest(ctx context.Context, httpClient *http.Client, method, url, body string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	response, err := httpClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close() //nolint:errcheck // It has been read.
	reply, err := io.ReadAll(response.Body)
	return string(reply), err
}

func callPodOverHTTP(ctx context.Context, _ *rest.Config, pod *corev1.Pod, color string) (string, error) {
	return sendRequest(ctx, http.DefaultClient, http.MethodPost, "http://"+pod.Status.PodIP+":8000/color", color)
}

func newPodRequest(config *rest.Config, pod *corev1.Pod, subresource string) *rest.Request {
	return kubernetes.NewForConfigOrDie(config).CoreV1().RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource(subresource)
}

func executeCommand(ctx context.Context, config *rest.Config, pod *corev1.Pod, usesWebSocket bool, command, input string) (string, error) {
	url := newPodRequest(config, pod, "exec").VersionedParams(&corev1.PodExecOptions{Command: []string{command}, Stdin: true, Stdout: true, Stderr: true}, scheme.ParameterCodec).URL()
	executor, err := remotecommand.NewSPDYExecutor(config, http.MethodPost, url)
	if usesWebSocket {
		executor, err = remotecommand.NewWebSocketExecutor(config, http.MethodGet, url.String())
	}
	if err != nil {
		return "", err
	}
	var stdout, stderr strings.Builder
	if err = executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdin: strings.NewReader(input), Stdout: &stdout, Stderr: &stderr}); ctx.Err() != nil {
		return "", err // The streams may still be written.
	}
	return stdout.String() + stderr.String(), err
}

func newExecCall(usesWebSocket bool) setColorFunc {
	return func(ctx context.Context, config *rest.Config, pod *corev1.Pod, color string) (string, error) {
		output, err := executeCommand(ctx, config, pod, usesWebSocket, "unknown", "")
		if exitErr, ok := errors.AsType[utilexec.CodeExitError](err); !ok || exitErr.Code != 127 || output != "not found" {
			return output, err
		}
		return executeCommand(ctx, config, pod, usesWebSocket, "set-color", color)
	}
}

func callThroughForwardedPort(ctx context.Context, config *rest.Config, pod *corev1.Pod, color string) (string, error) {
	transport, upgrader, err := spdy.RoundTripperFor(config)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	dialer := spdy.NewDialer(upgrader, &http.Client{Transport: transport}, http.MethodPost, newPodRequest(config, pod, "portforward").URL())
	ready, done := make(chan struct{}), make(chan error, 1)
	forwarder, err := portforward.NewOnAddresses(dialer, []string{"127.0.0.1"}, []string{":8000"}, ctx.Done(), ready, io.Discard, io.Discard)
	if err != nil {
		return "", err
	}
	go func() { done <- forwarder.ForwardPorts() }()
	select {
	case err := <-done:
		return "", err
	case <-ready:
	}
	ports, err := forwarder.GetPorts()
	if err != nil {
		return "", err
	}
	return sendRequest(ctx, http.DefaultClient, http.MethodPost, fmt.Sprintf("http://localhost:%d/color", ports[0].Local), color)
}

var setColorFuncs = map[string]setColorFunc{
	"HTTP to a Pod": callPodOverHTTP,
	"HTTPS to a Service through a cloned transport": func(ctx context.Context, _ *rest.Config, pod *corev1.Pod, color string) (string, error) {
		httpClient := &http.Client{Transport: http.DefaultTransport.(*http.Transport).Clone()}
		return sendRequest(ctx, httpClient, http.MethodPost, fmt.Sprintf("https://%s-web.%s.svc.cluster.local:80/color", pod.Labels["widget"], pod.Namespace), color)
	},
	"Pod proxy": func(ctx context.Context, config *rest.Config, pod *corev1.Pod, color string) (string, error) {
		reply, err := newPodRequest(config, pod, "proxy").Suffix("color").Body([]byte(color)).DoRaw(ctx)
		return string(reply), err
	},
	"Service proxy": func(ctx context.Context, config *rest.Config, pod *corev1.Pod, color string) (string, error) {
		request := kubernetes.NewForConfigOrDie(config).CoreV1().RESTClient().Post().Namespace(pod.Namespace).Resource("services")
		reply, err := request.Name("http:" + pod.Labels["widget"] + "-web:80").SubResource("proxy").Suffix("color").Body([]byte(color)).DoRaw(ctx)
		return string(reply), err
	},
	"exec with SPDY":      newExecCall(false),
	"exec with WebSocket": newExecCall(true),
	"exec with a loaded kubeconfig": func(ctx context.Context, _ *rest.Config, pod *corev1.Pod, color string) (string, error) {
		return executeCommand(ctx, ctrl.GetConfigOrDie(), pod, false, "set-color", color)
	},
	"logs": func(ctx context.Context, config *rest.Config, pod *corev1.Pod, color string) (string, error) {
		_, execErr := executeCommand(ctx, config, pod, true, "set-color", color)
		log, err := kubernetes.NewForConfigOrDie(config).CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{TailLines: new(int64(1))}).DoRaw(ctx)
		return string(log), errors.Join(execErr, err)
	},
	"TCP": func(ctx context.Context, _ *rest.Config, pod *corev1.Pod, color string) (string, error) {
		connection, err := harness.Dial(ctx, "tcp", pod.Status.PodIP+":6379")
		if err != nil {
			return "", err
		}
		defer connection.Close() //nolint:errcheck // The reply has been read.
		_, _ = fmt.Fprintln(connection, color)
		return bufio.NewReader(connection).ReadString('\n')
	},
	"port forwarding": callThroughForwardedPort,
}

func newServerConfig(setColor setColorFunc) harness.Config {
	c := newWidgetConfig(newServerSetup(setColor))
	c.Network, c.Goal = handleColors, checkAllObserved
	// The controller does not repair the labels of a Pod.
	c.Workload = workload.Script(workload.For(c.Scheme).Create(&v1.Widget{Namespace: "default", Name: "a", Spec: v1.WidgetSpec{Color: "red"}}))
	return c
}

func TestPodsAnswer(t *testing.T) {
	for name, setColor := range setColorFuncs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			checkFewSchedules(t, newServerConfig(setColor))
		})
	}
}

func TestFaultsReachCallsToPods(t *testing.T) {
	t.Parallel()
	for _, kind := range []faults.Kind{faults.APIError, faults.LostResponse, faults.Pause} {
		t.Run(kind.Name, func(t *testing.T) {
			c := newServerConfig(func(ctx context.Context, config *rest.Config, pod *corev1.Pod, color string) (string, error) {
				if reply, err := callPodOverHTTP(ctx, config, pod, color); err != nil || reply != formatReply(pod, color) {
					panic("the call failed")
				}
				return formatReply(pod, color), nil
			})
			c.Faults = []faults.Kind{kind}
			finding := findFirstFinding(t, c)
			require.Len(t, finding.Schedule.Faults, 1)
			assert.Equal(t, schedule.Trigger{Action: 1, Verb: "create", Kind: "Pod", Subresource: "http"}, finding.Schedule.Faults[0].At)
			assert.Contains(t, finding.Message, "the call failed")
		})
	}
}

func TestCallToUnreadyPodFails(t *testing.T) {
	t.Parallel()
	c := newServerConfig(func(ctx context.Context, config *rest.Config, pod *corev1.Pod, color string) (string, error) {
		reply, err := callPodOverHTTP(ctx, config, pod, color)
		if errors.Is(err, syscall.ECONNREFUSED) {
			panic(err)
		}
		return reply, err
	})
	user, w := workload.For(c.Scheme), &v1.Widget{Namespace: "default", Name: "a", Spec: v1.WidgetSpec{Color: "red"}}
	c.Faults, c.Workload = []faults.Kind{}, workload.Script(user.Create(w), user.Disrupt(w, "Pod", schedule.FailReadiness))
	finding := findFirstFinding(t, c)
	assert.Len(t, finding.Schedule.Actions, 2)
	assert.Regexp(t, `(?s)POST [\d.]+:8000/color.*connect to [\d.]+:8000.*the Pod is not ready`, finding.String())
}

func TestDefaultTransportReachesOnlyServersOfThisProcess(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "socket") }))
	t.Cleanup(server.Close)
	t.Parallel()
	c := newServerConfig(func(ctx context.Context, _ *rest.Config, pod *corev1.Pod, color string) (string, error) {
		for url, expected := range map[string]string{server.URL: "socket", "https://bucket.example.invalid": "handler", "http://127.0.0.1:0": "handler"} {
			if reply, err := sendRequest(ctx, http.DefaultClient, http.MethodGet, url, ""); reply != expected {
				return reply, err
			}
		}
		return formatReply(pod, color), nil
	})
	c.Faults, c.Network = []faults.Kind{}, func(n *network.Handlers) {
		n.HandleHTTP("*", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "handler") })
	}
	checkFewSchedules(t, c)
}
