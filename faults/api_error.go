package faults

import (
	"errors"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/sampler"
)

// APIError rejects one request without applying it. Mode is the HTTP status code. With "409", a create fails with a
// ResourceQuota admission conflict, and any other write conflicts with a real third-party write. A 429 has
// Retry-After, as from priority and fairness, so client-go sends the request again.
var APIError = Kind{
	Name:   "api-error",
	Weight: 4,
	Modes:  []string{"500", "503", "504", "429", "409"},
	Hits:   Site.isReadOrCommit,
	Draw: func(t *rapid.T, s Site) schedule.Fault {
		codes := []string{"500", "503", "504", "429"}
		if s.IsWrite() && !s.HasHandler {
			codes = append(codes, "409")
		}
		return schedule.Fault{Mode: sampler.DrawElement(t, codes...)}
	},
	Inject: func(f schedule.Fault, w World) {
		switch {
		case f.Mode == "409" && f.At.Verb != "create":
			w.BumpResourceVersion()
		case f.Mode == "409":
			quotas := schema.GroupResource{Resource: "resourcequotas"}
			w.Refuse(apierrors.NewConflict(quotas, "quota", errors.New("the object has been modified")))
		default:
			w.Refuse(newServerError(f.Mode))
		}
	},
	Describe: func(f schedule.Fault) string {
		if f.Mode == "409" && f.At.Verb != "create" {
			return "API error: a third party writes just before the next " + describeCall(f)
		}
		return fmt.Sprintf("API error: the next %s is rejected with %s", describeCall(f), f.Mode)
	},
}

// newServerError returns the error for the HTTP status code, by default 500.
func newServerError(code string) *apierrors.StatusError {
	switch code {
	case "429":
		return apierrors.NewTooManyRequests("too many requests", 1)
	case "503":
		return apierrors.NewServiceUnavailable(http.StatusText(http.StatusServiceUnavailable))
	case "504":
		return apierrors.NewTimeoutError("the request did not complete in time", 0)
	}
	return apierrors.NewInternalError(errors.New("storage is unavailable"))
}

func simplifyToAPIError(f schedule.Fault) schedule.Fault {
	return schedule.Fault{Kind: APIError.Name, At: f.At, Mode: "500"}
}
