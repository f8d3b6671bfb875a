package api

import (
	"encoding/json"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// NewErrorResponse returns the Status response for err, with code 500 unless err itself is an
// apierrors.APIStatus. It sets no Retry-After header, which would make client-go retry the request.
func NewErrorResponse(err error) Response {
	status := metav1.Status{Status: metav1.StatusFailure, Code: http.StatusInternalServerError, Message: err.Error()}
	if apiStatus, ok := err.(apierrors.APIStatus); ok {
		status = apiStatus.Status()
	}
	return NewStatusResponse(int(status.Code), status)
}

// NewStatusResponse returns a response with the HTTP status code and status as its JSON body.
func NewStatusResponse(code int, status metav1.Status) Response {
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	body, _ := json.Marshal(status) // Encoding a Status cannot fail.
	return Response{Code: code, Body: body}
}
