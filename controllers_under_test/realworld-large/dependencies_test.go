//go:build dependencies

package large

// These imports keep the dependencies of the tests under testdata in go.mod.
import (
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificaterequests/approver"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificaterequests/selfsigned"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/issuing"
	_ "github.com/cert-manager/cert-manager/pkg/controller/issuers"
	_ "github.com/cert-manager/cert-manager/pkg/webhook/server"
	_ "k8s.io/apiserver/pkg/authorization/authorizerfactory"
)
