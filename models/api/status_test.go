package api_test

import (
	"errors"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/levelcheck/levelcheck/models/api"
)

func TestNewErrorResponse(t *testing.T) {
	throttled := api.NewErrorResponse(apierrors.NewTooManyRequests("slow down", 2))
	assert.Equal(t, http.StatusTooManyRequests, throttled.Code)
	assert.Empty(t, throttled.Header)
	assert.JSONEq(t, `{"apiVersion":"v1","kind":"Status","metadata":{},"status":"Failure","code":429,
		"reason":"TooManyRequests","message":"slow down","details":{"retryAfterSeconds":2}}`, string(throttled.Body))

	internal := api.NewErrorResponse(errors.New("disk full"))
	assert.Equal(t, http.StatusInternalServerError, internal.Code)
	assert.JSONEq(t, `{"apiVersion":"v1","kind":"Status","metadata":{},"status":"Failure","code":500,"message":"disk full"}`, string(internal.Body))
}
