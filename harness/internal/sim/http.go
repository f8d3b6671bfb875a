package sim

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8sruntime "k8s.io/apimachinery/pkg/runtime"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/models/api"
)

func readRequest(r *http.Request) (api.Request, error) {
	request := api.Request{
		Method: r.Method, Path: r.URL.Path,
		ContentType: r.Header.Get("Content-Type"), Accept: r.Header.Get("Accept"), UserAgent: r.UserAgent(),
	}
	if r.URL.RawQuery != "" {
		request.Query = r.URL.Query()
	}
	if r.Body == nil {
		return request, nil
	}
	body := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
	_, err := body.ReadFrom(r.Body)
	_ = r.Body.Close() // The body has been read completely.
	request.Body = body.Bytes()
	return request, err
}

func newHTTPResponse(request *http.Request, response api.Response) *http.Response {
	header := http.Header{"Content-Type": {k8sruntime.ContentTypeJSON}}
	maps.Copy(header, response.Header)
	return &http.Response{
		StatusCode: response.Code, Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: header, Body: io.NopCloser(bytes.NewReader(response.Body)), ContentLength: -1, Request: request,
	}
}

// newInjectedResponse returns the response for the error of a fault. client-go retries if it has Retry-After.
func newInjectedResponse(err *apierrors.StatusError) api.Response {
	response := api.NewErrorResponse(err)
	if seconds, _ := apierrors.SuggestsClientDelay(err); seconds > 0 {
		response.Header = http.Header{"Retry-After": {strconv.Itoa(seconds)}}
	}
	return response
}

// parseStatus returns the Status of an error response, and the zero value for any other response.
func parseStatus(response api.Response) metav1.Status {
	if response.OK() {
		return metav1.Status{}
	}
	var status metav1.Status
	_ = json.Unmarshal(response.Body, &status) // Another body has no reason or message.
	return status
}

func setResult(call *history.Call, response api.Response) {
	status := parseStatus(response)
	call.Code, call.Reason, call.Message = response.Code, status.Reason, cmp.Or(status.Message, call.Message)
}
