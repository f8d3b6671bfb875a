package outside_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/levelcheck/levelcheck/models/apiserver"
	"github.com/levelcheck/levelcheck/models/outside"
)

func exitOnError(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// In a test, set Outside: []string{"Bucket"} in the Config, and pass mgr.GetConfig() to Connect.
func ExampleConnect() {
	catalog, err := apiserver.NewCatalog([]*apiextensionsv1.CustomResourceDefinition{outside.Definition("Bucket")})
	exitOnError(err)
	server := httptest.NewServer(apiserver.New(catalog, apiserver.Options{}))
	defer server.Close()

	ctx := context.Background()
	buckets, err := outside.Connect(&rest.Config{Host: server.URL}, "Bucket")
	exitOnError(err)
	id, err := buckets.Create(ctx, outside.Resource{Tags: map[string]string{"color": "red"}})
	exitOnError(err)
	exitOnError(buckets.Update(ctx, outside.Resource{ID: id, Tags: map[string]string{"size": "large"}}))
	all, err := buckets.List(ctx)
	exitOnError(err)
	fmt.Println(len(all), all[0].ID == id, all[0].Tags)

	exitOnError(buckets.Delete(ctx, id))
	_, err = buckets.Get(ctx, id)
	fmt.Println(apierrors.IsNotFound(err))
	// Output:
	// 1 true map[size:large]
	// true
}
