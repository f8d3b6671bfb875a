package apiserver_test

import (
	"fmt"
	"net/http"

	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver"
)

func Example() {
	catalog, err := apiserver.NewCatalog(nil)
	if err != nil {
		panic(err)
	}
	server := apiserver.New(catalog, apiserver.Options{})
	create := api.Request{Method: http.MethodPost, Path: "/api/v1/namespaces/default/secrets", Body: []byte(`{"metadata":{"name":"a"}}`)}

	first := server.Do(create)
	fmt.Println(first.Code, first.Changes[0].Key, first.Changes[0].After.Object["type"])
	fmt.Println(server.Do(create).Code)
	// Output:
	// 201 Secret default/a Opaque
	// 409
}
