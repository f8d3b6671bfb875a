package backend

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/levelcheck/levelcheck/internal/hookpath"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver"
)

// webhookEndpoint is the address and the certificate of the server that receives a control plane's reviews.
type webhookEndpoint struct {
	Address                    string
	CABundle, Certificate, Key []byte
}

func (e webhookEndpoint) newClientConfig(path string) admissionv1.WebhookClientConfig {
	return admissionv1.WebhookClientConfig{URL: new("https://" + e.Address + path), CABundle: e.CABundle}
}

// redirectConversion points the conversion webhook of crd at e. If force is true, it adds one if crd has none.
func (e webhookEndpoint) redirectConversion(crd *apiextensionsv1.CustomResourceDefinition, force bool) {
	path := hookpath.ResolveConversion(crd.Spec.Conversion)
	if path == "" && !force {
		return
	}
	path = cmp.Or(path, hookpath.DefaultConversion)
	crd.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.WebhookConverter, Webhook: &apiextensionsv1.WebhookConversion{
		ClientConfig: &apiextensionsv1.WebhookClientConfig{URL: e.newClientConfig(path).URL, CABundle: e.CABundle}, ConversionReviewVersions: []string{"v1"},
	}}
}

// review is a pending webhook call.
type review struct {
	path           string
	body, response []byte
	err            error
	done           chan struct{}
}

func (e *Envtest) startWebhookServer() error {
	certificate, err := tls.X509KeyPair(e.WebhookEndpoint.Certificate, e.WebhookEndpoint.Key)
	if err != nil {
		return err
	}
	socket, err := net.Listen("tcp", e.WebhookEndpoint.Address)
	if err != nil {
		return err
	}
	e.webhookServer = &http.Server{Handler: http.HandlerFunc(e.serveReview), ErrorLog: log.New(io.Discard, "", 0)}
	go e.webhookServer.Serve(tls.NewListener(socket, &tls.Config{Certificates: []tls.Certificate{certificate}})) //nolint:errcheck // It returns when Close is called.
	return nil
}

func (e *Envtest) serveReview(w http.ResponseWriter, request *http.Request) {
	r := &review{path: request.URL.Path, done: make(chan struct{})}
	if r.body, r.err = io.ReadAll(request.Body); r.err == nil {
		select {
		case e.reviews <- r:
			<-r.done
		case <-request.Context().Done():
			return
		}
	}
	if r.err != nil {
		http.Error(w, r.err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	_, _ = w.Write(r.response) // The API server reports a failure to its client.
}

// webhookTimeoutSeconds is the maximum that the API server accepts. The harness enforces the usual timeout on the
// run's clock.
const webhookTimeoutSeconds = 30

// Admit configures the admission webhooks of every later run, and the roles that answer its self reviews.
func (e *Envtest) Admit(o apiserver.Options) error {
	e.grants = o.Grants
	if len(o.Mutating)+len(o.Validating) == 0 {
		return nil
	}
	return e.runOutsideBubble(rejectReviews, func(ctx context.Context) error {
		if err := e.resetStore(ctx); err != nil {
			return wrapControlPlaneError(err)
		}
		if err := e.installWebhooks(ctx, "mutatingwebhookconfigurations", o.Mutating); err != nil {
			return err
		}
		if err := e.installWebhooks(ctx, "validatingwebhookconfigurations", o.Validating); err != nil {
			return err
		}
		return e.saveBaseline(ctx)
	})
}

// installWebhooks creates copies of the original configurations that point at the webhook endpoint, and waits until
// they are in effect. The server observes configurations in order, so it then creates and deletes a marker
// configuration and polls for the effect of each step.
func (e *Envtest) installWebhooks(ctx context.Context, plural string, original any) error {
	// MutatingWebhookConfiguration has all fields of the validating kind, so it can hold a copy of either.
	var configurations []admissionv1.MutatingWebhookConfiguration
	if err := json.Unmarshal(jsonvalue.Marshal(original), &configurations); err != nil {
		return err
	}
	for i, c := range configurations {
		// With another name, an operator that manages its own configuration does not modify this copy.
		configurations[i].ObjectMeta = metav1.ObjectMeta{Name: "levelcheck-" + c.Name}
		for j, webhook := range c.Webhooks {
			c.Webhooks[j].ClientConfig = e.WebhookEndpoint.newClientConfig(hookpath.ResolveAdmission(webhook.ClientConfig))
			c.Webhooks[j].TimeoutSeconds = new(int32(webhookTimeoutSeconds))
		}
	}
	const marker = "marker.levelcheck.test"
	path := "/apis/" + admissionv1.SchemeGroupVersion.String() + "/" + plural
	send := func(method, path string, query url.Values, value any) (api.Response, error) {
		return e.sendRequest(ctx, api.Request{Method: method, Path: path, Query: query, ContentType: runtime.ContentTypeJSON, UserAgent: "levelcheck", Body: jsonvalue.Marshal(value)})
	}
	waitForMarker := func(shouldExist bool) error {
		return pollUntil(ctx, func() (bool, error) {
			response, err := send(http.MethodPost, "/apis/scheduling.k8s.io/v1/priorityclasses", url.Values{"dryRun": {metav1.DryRunAll}}, object{"metadata": object{"name": marker}})
			return bytes.Contains(response.Body, []byte(`webhook \"`+marker)) == shouldExist, err
		})
	}
	for _, c := range append(configurations, admissionv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: marker}, Webhooks: []admissionv1.MutatingWebhook{{
		Name: marker, ClientConfig: e.WebhookEndpoint.newClientConfig("/"), SideEffects: new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
		Rules: []admissionv1.RuleWithOperations{{
			Operations: []admissionv1.OperationType{admissionv1.Create},
			Rule:       admissionv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: []string{"priorityclasses"}},
		}},
	}}}) {
		response, err := send(http.MethodPost, path, nil, c)
		if err != nil {
			return wrapControlPlaneError(err)
		}
		if !response.OK() {
			return fmt.Errorf("Config.Webhooks: kube-apiserver rejected a configuration: %s", response.Body)
		}
	}
	err := waitForMarker(true)
	if err == nil {
		_, err = send(http.MethodDelete, path+"/"+marker, nil, object{})
	}
	if err == nil {
		err = waitForMarker(false)
	}
	return wrapControlPlaneError(err)
}
