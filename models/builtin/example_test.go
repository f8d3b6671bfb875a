package builtin_test

import (
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"

	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver"
	"github.com/levelcheck/levelcheck/models/builtin"
)

// observedServer passes every commit to the controllers.
type observedServer struct {
	api.Server
	controllers *builtin.Controllers
}

func (o *observedServer) Do(r api.Request) api.Response {
	response := o.Server.Do(r)
	for _, change := range response.Changes {
		o.controllers.Observe(change)
	}
	return response
}

func ExampleOptions() {
	kinds, _ := apiserver.NewCatalog(nil)
	server := &observedServer{Server: apiserver.New(kinds, apiserver.Options{})}
	server.controllers = builtin.New(server, builtin.Options{Pod: func(pod *corev1.Pod) builtin.PodFate {
		if pod.Name == "huge" {
			return builtin.Pending
		}
		return builtin.Default
	}})

	for _, name := range []string{"small", "huge"} {
		server.Do(api.Request{
			Method: http.MethodPost, Path: "/api/v1/namespaces/default/pods", ContentType: "application/json",
			Body: fmt.Appendf(nil, `{"metadata": {"name": %q}, "spec": {"containers": [{"name": "c", "image": "app"}]}}`, name),
		})
		fmt.Print(name, ":")
		for ready := server.controllers.Ready(); len(ready) > 0; ready = server.controllers.Ready() {
			fmt.Print(" ", ready[0])
			server.controllers.Step(ready[0])
		}
		fmt.Println()
	}
	// Output:
	// small: scheduler kubelet
	// huge: scheduler scheduler
}
