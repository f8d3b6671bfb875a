package builtin

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"slices"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	certutil "k8s.io/client-go/util/cert"

	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

type (
	signingRequest   = certificatesv1.CertificateSigningRequest
	signingCondition = certificatesv1.CertificateSigningRequestCondition
)

var signingRequestHooks = hooks[signingRequest]{
	validateName: allowAnyName, prepare: prepareSigningRequest, validate: validateSigningRequest, validateStatus: validateSigningStatus,
}

// addApproval adds the approval subresource, which writes only status.conditions.
func addApproval(k *kind.Kind) {
	k.ResetFields = map[string][][]string{
		"": {{"spec"}, {"status"}}, "status": {{"spec"}, {"status", "conditions"}}, "approval": {{"spec"}, {"status", "certificate"}},
	}
	k.ResetsFieldsInPrepare = true
}

func prepareSigningRequest(w *kind.Write, r, old *signingRequest) (bool, error) {
	if old == nil {
		r.Spec.Username, r.Spec.Groups, r.Spec.UID, r.Spec.Extra = kind.Caller.Username, kind.Caller.Groups, "", nil
		r.Status = certificatesv1.CertificateSigningRequestStatus{}
		return true, nil
	}
	r.Spec = old.Spec
	switch w.Subresource {
	case "":
		r.Status = old.Status
		return true, nil
	case "approval":
		r.Status.Certificate = old.Status.Certificate
	}
	now := metav1.Now().Rfc3339Copy()
	for i := range r.Status.Conditions {
		c := &r.Status.Conditions[i]
		previous := findSigningCondition(old, c.Type)
		if previous != nil && w.Subresource == "status" && isApprovalDecision(c.Type) {
			*c = *previous
		}
		if previous != nil && previous.Status == c.Status {
			defaultIfZero(&c.LastTransitionTime, previous.LastTransitionTime)
		}
		defaultIfZero(&c.LastTransitionTime, now)
		defaultIfZero(&c.LastUpdateTime, now)
	}
	return true, nil
}

func isApprovalDecision(t certificatesv1.RequestConditionType) bool {
	return t == certificatesv1.CertificateApproved || t == certificatesv1.CertificateDenied
}

func findSigningCondition(r *signingRequest, t certificatesv1.RequestConditionType) *signingCondition {
	if i := slices.IndexFunc(r.Status.Conditions, func(c signingCondition) bool { return c.Type == t }); i >= 0 {
		return &r.Status.Conditions[i]
	}
	return nil
}

func validateSigningRequest(v *validator, r, old *signingRequest) {
	if old != nil {
		validateSigningStatus(v, r, old)
		return
	}
	const minExpirationSeconds = 600
	if err := checkCertificateRequest(r.Spec.Request); err != nil {
		v.rejectIf(true, specPath.Child("request"), r.Spec.Request, err.Error())
	}
	v.requireField(len(r.Spec.Usages) > 0, specPath.Child("usages"))
	v.requireField(r.Spec.SignerName != "", specPath.Child("signerName"))
	seconds := r.Spec.ExpirationSeconds
	v.rejectIf(seconds != nil && *seconds < minExpirationSeconds, specPath.Child("expirationSeconds"), seconds, "must be at least 600")
}

func checkCertificateRequest(text []byte) error {
	block, _ := pem.Decode(text)
	if block == nil || block.Type != certutil.CertificateRequestBlockType {
		return errors.New("must be a PEM block of type " + certutil.CertificateRequestBlockType)
	}
	request, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil {
		return err
	}
	return request.CheckSignature()
}

func validateSigningStatus(v *validator, r, old *signingRequest) {
	path := statusPath.Child("conditions")
	terminalTypes := []certificatesv1.RequestConditionType{certificatesv1.CertificateApproved, certificatesv1.CertificateDenied, certificatesv1.CertificateFailed}
	var types []certificatesv1.RequestConditionType
	for i, c := range r.Status.Conditions {
		v.requireField(c.Type != "", path.Index(i).Child("type"))
		validateUnique(v, path.Index(i).Child("type"), c.Type, &types)
		allowed := []corev1.ConditionStatus{corev1.ConditionTrue, corev1.ConditionFalse, corev1.ConditionUnknown}
		if slices.Contains(terminalTypes, c.Type) {
			allowed = allowed[:1]
		}
		if v.requireField(c.Status != "", path.Index(i).Child("status")) {
			validateEnum(v, path.Index(i).Child("status"), c.Status, allowed...)
		}
	}
	v.rejectIf(slices.Contains(types, certificatesv1.CertificateApproved) && slices.Contains(types, certificatesv1.CertificateDenied),
		path, types, "Approved and Denied conditions are mutually exclusive")
	for _, t := range terminalTypes {
		hadCondition, hasCondition := findSigningCondition(old, t) != nil, slices.Contains(types, t)
		v.forbidIf(hadCondition && !hasCondition, path, "updates may not remove a condition of type "+string(t))
		v.forbidIf(!hadCondition && hasCondition && isApprovalDecision(t) && v.write.Subresource != "approval", path, "only the approval subresource may add a condition of type "+string(t))
	}
	if certificate := r.Status.Certificate; !bytes.Equal(certificate, old.Status.Certificate) {
		v.forbidIf(len(old.Status.Certificate) > 0, statusPath.Child("certificate"), "updates may not modify existing certificate content")
		_, err := certutil.ParseCertsPEM(certificate)
		v.rejectIf(len(certificate) > 0 && err != nil, statusPath.Child("certificate"), "<certificate data>", "must be certificates in PEM")
	}
}
