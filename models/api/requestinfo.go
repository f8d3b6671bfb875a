package api

import (
	"net/http"

	"k8s.io/apimachinery/pkg/util/sets"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"
)

var requestInfoFactory = apirequest.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")} //nolint:staticcheck // Upstream's field has this type.

// ParseRequestInfo returns the verb, resource and object that request addresses.
func ParseRequestInfo(request *http.Request) (*apirequest.RequestInfo, error) {
	return requestInfoFactory.NewRequestInfo(request)
}
