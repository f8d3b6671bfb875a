// Package outside models an external system, such as a cloud API, to use as the test implementation of the
// interface through which an operator calls that system.
//
// List its resource kinds in harness.Config.Outside. Calls then use the same transport as the operator's other
// requests: they are scheduled, can fail or lose their response, stop when the operator crashes and appear in
// the trace. Resources survive a crash, and the no-leak property checks them.
package outside

import (
	"context"
	"encoding/json"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// Group is the API group, in version v1, in which a goal or an invariant finds external resources.
const Group = "outside.levelcheck.test"

// Resource is one resource in the external system.
type Resource struct {
	// ID is a DNS name that is unique among resources of its kind.
	ID string
	// Tags holds arbitrary data.
	Tags map[string]string
}

// Client accesses one kind of external resource. Test its errors with IsNotFound and IsAlreadyExists from
// k8s.io/apimachinery/pkg/api/errors.
type Client struct {
	kind      string
	resources dynamic.ResourceInterface
}

// Connect returns a client for a kind such as "Bucket". Call it in Setup, with mgr.GetConfig().
func Connect(config *rest.Config, kind string) (*Client, error) {
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	gvr := schema.GroupVersionResource{Group: Group, Version: "v1", Resource: getResourceName(kind)}
	return &Client{kind: kind, resources: client.Resource(gvr)}, nil
}

// Create creates r and returns its ID. If r.ID is empty, an ID is generated.
func (c *Client) Create(ctx context.Context, r Resource) (string, error) {
	created, err := c.resources.Create(ctx, c.toUnstructured(r), metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	return created.GetName(), nil
}

// Get reads a resource.
func (c *Client) Get(ctx context.Context, id string) (Resource, error) {
	o, err := c.resources.Get(ctx, id, metav1.GetOptions{})
	if err != nil {
		return Resource{}, err
	}
	return fromUnstructured(o), nil
}

// List reads every resource of the kind.
func (c *Client) List(ctx context.Context) ([]Resource, error) {
	list, err := c.resources.List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	resources := make([]Resource, len(list.Items))
	for i := range list.Items {
		resources[i] = fromUnstructured(&list.Items[i])
	}
	return resources, nil
}

// Update replaces a resource's tags.
func (c *Client) Update(ctx context.Context, r Resource) error {
	patch, err := json.Marshal([]map[string]any{{"op": "add", "path": "/tags", "value": c.toUnstructured(r).Object["tags"]}})
	if err != nil {
		return err
	}
	_, err = c.resources.Patch(ctx, r.ID, types.JSONPatchType, patch, metav1.PatchOptions{})
	return err
}

// Delete removes a resource.
func (c *Client) Delete(ctx context.Context, id string) error {
	return c.resources.Delete(ctx, id, metav1.DeleteOptions{})
}

func (c *Client) toUnstructured(r Resource) *unstructured.Unstructured {
	tags := map[string]any{}
	for name, value := range r.Tags {
		tags[name] = value
	}
	o := &unstructured.Unstructured{Object: map[string]any{"apiVersion": Group + "/v1", "kind": c.kind, "tags": tags}}
	o.SetName(r.ID)
	if r.ID == "" {
		o.SetGenerateName(strings.ToLower(c.kind) + "-")
	}
	return o
}

func fromUnstructured(o *unstructured.Unstructured) Resource {
	tags, _, _ := unstructured.NestedStringMap(o.Object, "tags") // The schema allows only strings.
	return Resource{ID: o.GetName(), Tags: tags}
}

func getResourceName(kind string) string { return strings.ToLower(kind) + "s" }

// Definition returns the CRD that stores the external resources of kind.
func Definition(kind string) *apiextensionsv1.CustomResourceDefinition {
	tags := apiextensionsv1.JSONSchemaProps{Type: "object", AdditionalProperties: &apiextensionsv1.JSONSchemaPropsOrBool{
		Allows: true, Schema: &apiextensionsv1.JSONSchemaProps{Type: "string"},
	}}
	root := apiextensionsv1.JSONSchemaProps{Type: "object", Properties: map[string]apiextensionsv1.JSONSchemaProps{"tags": tags}}
	return &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: getResourceName(kind) + "." + Group},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: Group,
			Scope: apiextensionsv1.ClusterScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{
				Kind: kind, ListKind: kind + "List", Plural: getResourceName(kind), Singular: strings.ToLower(kind),
			},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: "v1", Served: true, Storage: true,
				Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &root},
			}},
		},
	}
}
