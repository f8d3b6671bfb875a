package network

import (
	"fmt"
	"net"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	k8sruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/internal/rapidtest"
	"github.com/levelcheck/levelcheck/models/api"
)

func addObject(t require.TestingT, state history.State, kind string, object client.Object) {
	fields, err := k8sruntime.DefaultUnstructuredConverter.ToUnstructured(object)
	require.NoError(t, err)
	state[api.Key{Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName()}] = &unstructured.Unstructured{Object: fields}
}

// newState returns two Services in front of the Pods web-0, web-1 and so on, whose conditions have these statuses.
func newState(t require.TestingT, statuses ...corev1.ConditionStatus) history.State {
	state, selector := history.State{}, map[string]string{"app": "web"}
	for i, status := range statuses {
		name := fmt.Sprint("web-", i)
		addObject(t, state, podKind, &corev1.Pod{
			Namespace: "shop", Name: name, Labels: selector,
			Spec: corev1.PodSpec{Hostname: name, Subdomain: "peers", Containers: []corev1.Container{{Ports: []corev1.ContainerPort{{Name: "http", ContainerPort: 8000}}}}},
			Status: corev1.PodStatus{PodIP: fmt.Sprint("10.244.0.", i+1), Conditions: []corev1.PodCondition{
				{Type: corev1.ContainersReady, Status: status}, {Type: corev1.PodReady, Status: status},
			}},
		})
	}
	for name, clusterIP := range map[string]string{"web": "10.0.0.9", "peers": corev1.ClusterIPNone} {
		ports := []corev1.ServicePort{{Port: 80, TargetPort: intstr.FromString("http")}}
		addObject(t, state, serviceKind, &corev1.Service{Namespace: "shop", Name: name, Spec: corev1.ServiceSpec{ClusterIP: clusterIP, Selector: selector, Ports: ports}})
	}
	return state
}

func TestResolveAddress(t *testing.T) {
	state := newState(t, corev1.ConditionFalse, corev1.ConditionTrue)
	for address, expected := range map[string]string{
		"10.244.0.2:9":                        "web-1:9",
		"10-244-0-2.shop.pod.cluster.local:9": "web-1:9",
		"web-1.peers.shop.svc:9":              "web-1:9",
		"web-1.peers:9":                       "web-1:9",
		"peers.shop:80":                       "web-1:80",
		"10.0.0.9:80":                         "web-1:8000",
		"web:80":                              "web-1:8000",
		"web.shop.svc.cluster.local.:80":      "web-1:8000",
		"10.244.0.1:9":                        "the Pod is not ready",
		"web.shop.svc:81":                     "the Service has no such port",
	} {
		host, port, err := net.SplitHostPort(address)
		require.NoError(t, err)
		if actual, err := resolveAddress(state, host, port); err != nil {
			assert.ErrorContains(t, err, expected, address)
		} else {
			assert.Equal(t, expected, actual.pod.Name+":"+actual.podPort, address)
		}
	}
}

func TestServiceSelectsOnlyReadyPods(t *testing.T) {
	rapidtest.Check(t, func(t *rapid.T) {
		statuses := rapid.SliceOfN(rapid.SampledFrom([]corev1.ConditionStatus{corev1.ConditionTrue, corev1.ConditionFalse}), 0, 5).Draw(t, "statuses")
		actual, err := resolveAddress(newState(t, statuses...), "web.shop", "80")
		if index := slices.Index(statuses, corev1.ConditionTrue); index < 0 {
			require.ErrorIs(t, err, syscall.ECONNREFUSED)
		} else {
			require.NoError(t, err)
			assert.Equal(t, fmt.Sprint("web-", index), actual.pod.Name)
		}
	})
}

func TestAddressOfAbsentObjectIsNoConfigError(t *testing.T) {
	state := newState(t, corev1.ConditionTrue)
	for host, expected := range map[string]bool{
		"10.244.0.1": true, "web": true, "api.example.com": true, "192.0.2.1": true, "localhost": true,
		"10.244.0.7": false, "absent": false, "absent.shop.svc": false, "absent.shop.svc.cluster.local": false, "": false,
	} {
		resolved, err := resolveAddress(state, host, "80")
		require.NoError(t, err, host)
		isConfigError, err := resolved.newMissingHandlerError()
		require.Error(t, err, host)
		assert.Equal(t, expected, isConfigError, host)
	}
}
