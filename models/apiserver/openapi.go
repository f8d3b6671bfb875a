package apiserver

import (
	"net/http"
	"slices"
	"strings"

	"k8s.io/kube-openapi/pkg/handler3"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/openapi"
)

const openAPIPath = "/openapi/v3"

// openAPIDocument is the encoded document of one group and version.
type openAPIDocument struct {
	kinds []*kind.Kind
	body  []byte
}

// handleOpenAPI serves the document of groupVersionPath, such as "/apis/apps/v1", or the index if that is "".
func (c *requestContext) handleOpenAPI(groupVersionPath string) (api.Response, error) {
	if strings.Contains(c.Accept, "protobuf") && !strings.Contains(c.Accept, "json") {
		return api.Response{}, kind.UnsupportedError("OpenAPI as protobuf")
	}
	index := handler3.OpenAPIV3Discovery{Paths: map[string]handler3.OpenAPIV3DiscoveryGroupVersion{}}
	var kinds []*kind.Kind
	for _, k := range c.catalog.kinds {
		path := strings.TrimSuffix(k.Path("", ""), "/"+k.Plural)
		index.Paths[path[1:]] = handler3.OpenAPIV3DiscoveryGroupVersion{ServerRelativeURL: openAPIPath + path}
		if path == groupVersionPath {
			kinds = append(kinds, k)
		}
	}
	switch {
	case groupVersionPath == "":
		return api.Response{Code: http.StatusOK, Body: jsonvalue.Marshal(index)}, nil
	case len(kinds) == 0:
		return api.Response{}, errNoRoute
	}
	body, err := c.initialCatalog.getOrBuildOpenAPIDocument(groupVersionPath, kinds)
	return api.Response{Code: http.StatusOK, Body: body}, err
}

func (c *Catalog) getOrBuildOpenAPIDocument(groupVersionPath string, kinds []*kind.Kind) ([]byte, error) {
	if cached, ok := c.openAPIDocuments.Load(groupVersionPath); ok && slices.Equal(cached.(openAPIDocument).kinds, kinds) {
		return cached.(openAPIDocument).body, nil
	}
	body, err := openapi.BuildDocument(kinds, getVersionInfo().GitVersion)
	if err == nil {
		c.openAPIDocuments.Store(groupVersionPath, openAPIDocument{kinds, body})
	}
	return body, err
}
