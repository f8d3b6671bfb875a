package auth

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/sha256"
	"encoding/asn1"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"sync"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

const (
	// issuer is also the default audience.
	issuer = "https://kubernetes.default.svc.cluster.local"
	// leeway is how long a token outlasts its expiration, and the deletionTimestamp of an object that it is bound to.
	leeway = time.Minute

	defaultExpirationSeconds, minExpirationSeconds, maxExpirationSeconds = 3600, 600, 1 << 32
)

// claims is the payload of a service account token.
type claims struct {
	Audiences  []string     `json:"aud"`
	Expiration int64        `json:"exp"`
	IssuedAt   int64        `json:"iat"`
	Issuer     string       `json:"iss"`
	ID         string       `json:"jti"`
	Objects    objectClaims `json:"kubernetes.io"`
	NotBefore  int64        `json:"nbf"`
	Subject    string       `json:"sub"`
}

// objectClaims lists the objects that a token is bound to. With a Pod, Node is only informative.
type objectClaims struct {
	Namespace      string     `json:"namespace"`
	Node           *reference `json:"node,omitempty"`
	Pod            *reference `json:"pod,omitempty"`
	Secret         *reference `json:"secret,omitempty"`
	ServiceAccount *reference `json:"serviceaccount"`
}

type reference struct {
	Name string `json:"name"`
	UID  string `json:"uid,omitempty"`
}

func newReference(o kind.Object) *reference {
	return &reference{Name: o.Name(), UID: o.MetaString("uid")}
}

// IssueToken completes request with a token for account. tokenID must be unique.
func IssueToken(cluster kind.Cluster, account kind.Object, request *authenticationv1.TokenRequest, tokenID string) error {
	spec, now := &request.Spec, metav1.Now().Rfc3339Copy()
	if spec.ExpirationSeconds == nil {
		spec.ExpirationSeconds = new(int64(defaultExpirationSeconds))
	}
	if len(spec.Audiences) == 0 {
		spec.Audiences = []string{issuer}
	}
	if err := validateTokenRequest(account, request); err != nil {
		return err
	}
	c := claims{
		Audiences: spec.Audiences, Issuer: issuer, ID: tokenID, Subject: serviceaccount.MakeUsername(account.Namespace(), account.Name()),
		IssuedAt: now.Unix(), NotBefore: now.Unix(), Expiration: now.Unix() + *spec.ExpirationSeconds,
		Objects: objectClaims{Namespace: account.Namespace(), ServiceAccount: newReference(account)},
	}
	if spec.BoundObjectRef != nil {
		if err := c.Objects.bindObject(cluster, spec.BoundObjectRef); err != nil {
			return err
		}
	}
	request.Name, request.Namespace, request.UID, request.CreationTimestamp = account.Name(), account.Namespace(), account.Unstructured().GetUID(), now
	request.Status = authenticationv1.TokenRequestStatus{Token: signToken(jsonvalue.Marshal(c)), ExpirationTimestamp: metav1.Unix(c.Expiration, 0)}
	return nil
}

func validateTokenRequest(account kind.Object, request *authenticationv1.TokenRequest) error {
	newInvalidError := func(err *field.Error) error {
		return apierrors.NewInvalid(schema.GroupKind{Group: authenticationv1.GroupName, Kind: "TokenRequest"}, request.Name, field.ErrorList{err})
	}
	switch seconds := *request.Spec.ExpirationSeconds; {
	case request.Name != "" && request.Name != account.Name():
		return newInvalidError(field.Invalid(field.NewPath("metadata", "name"), request.Name, "must be the name of the service account"))
	case request.UID != "" && string(request.UID) != account.MetaString("uid"):
		return newUIDConflictError(schema.GroupResource{Group: authenticationv1.GroupName, Resource: "TokenRequest"}, account, "metadata.uid")
	case seconds < minExpirationSeconds || seconds > maxExpirationSeconds:
		return newInvalidError(field.Invalid(field.NewPath("spec", "expirationSeconds"), seconds, "must be between 600 and 2^32"))
	}
	return nil
}

func newUIDConflictError(resource schema.GroupResource, o kind.Object, path string) error {
	return apierrors.NewConflict(resource, o.Name(), fmt.Errorf("%s differs from the stored UID %s", path, o.MetaString("uid")))
}

func (c *objectClaims) bindObject(cluster kind.Cluster, target *authenticationv1.BoundObjectReference) error {
	claim := map[string]**reference{"Pod": &c.Pod, "Secret": &c.Secret, "Node": &c.Node}[target.Kind]
	if gvk := schema.FromAPIVersionAndKind(target.APIVersion, target.Kind); claim == nil || gvk.Group != "" {
		return apierrors.NewBadRequest("cannot bind token to object of type " + gvk.String())
	}
	resource := strings.ToLower(target.Kind) + "s"
	o := c.getObject(cluster, resource, target.Name)
	if !o.Exists() {
		return apierrors.NewNotFound(corev1.Resource(resource), target.Name)
	}
	if pod, isPod := o.Typed.(*corev1.Pod); isPod {
		if pod.Spec.ServiceAccountName != c.ServiceAccount.Name {
			return apierrors.NewBadRequest(fmt.Sprintf("cannot bind a token of service account %q to a Pod with serviceAccountName %q", c.ServiceAccount.Name, pod.Spec.ServiceAccountName))
		}
		if name := pod.Spec.NodeName; name != "" {
			c.Node = &reference{Name: name, UID: c.getObject(cluster, "nodes", name).MetaString("uid")}
		}
	}
	if target.UID != "" && string(target.UID) != o.MetaString("uid") {
		return newUIDConflictError(schema.GroupResource{Resource: target.Kind}, o, "spec.boundObjectRef.uid")
	}
	*claim = newReference(o)
	return nil
}

func (c *objectClaims) getObject(cluster kind.Cluster, resource, name string) kind.Object {
	if resource == "nodes" {
		return cluster.Get(corev1.Resource(resource), "", name)
	}
	return cluster.Get(corev1.Resource(resource), c.Namespace, name)
}

// isInvalidated reports whether an object that the token is bound to has been deleted or replaced.
func (c *objectClaims) isInvalidated(cluster kind.Cluster) bool {
	isGone := func(resource string, r *reference) bool {
		if r == nil {
			return false
		}
		o := c.getObject(cluster, resource, r.Name)
		return o.MetaString("uid") != r.UID || o.IsTerminating() && time.Since(o.Unstructured().GetDeletionTimestamp().Time) > leeway
	}
	return isGone("serviceaccounts", c.ServiceAccount) || isGone("secrets", c.Secret) || isGone("pods", c.Pod) || c.Pod == nil && isGone("nodes", c.Node)
}

// authenticateToken returns the user of token, and those of audiences that it is valid for.
func authenticateToken(cluster kind.Cluster, token string, audiences []string) (authenticationv1.TokenReviewStatus, error) {
	var c claims
	var status authenticationv1.TokenReviewStatus
	_, encoded, _ := strings.Cut(token, ".")
	encoded, _, _ = strings.Cut(encoded, ".")
	if payload, err := base64.RawURLEncoding.DecodeString(encoded); err != nil || signToken(payload) != token || json.Unmarshal(payload, &c) != nil {
		return status, errors.New("invalid bearer token")
	}
	if len(audiences) == 0 {
		audiences = []string{issuer}
	}
	matching := slices.DeleteFunc(slices.Clone(audiences), func(audience string) bool { return !slices.Contains(c.Audiences, audience) })
	switch {
	case len(matching) == 0:
		return status, fmt.Errorf("[invalid bearer token, token audiences %q is invalid for the target audiences %q]", c.Audiences, audiences)
	case time.Since(time.Unix(c.Expiration, 0)) > leeway:
		return status, errors.New("[invalid bearer token, service account token has expired]")
	case c.Objects.isInvalidated(cluster):
		return status, errors.New("[invalid bearer token, service account token has been invalidated]")
	}
	return authenticationv1.TokenReviewStatus{Authenticated: true, Audiences: matching, User: c.getUser()}, nil
}

func (c *claims) getUser() authenticationv1.UserInfo {
	objects := c.Objects
	account := serviceaccount.ServiceAccountInfo{Namespace: objects.Namespace, Name: objects.ServiceAccount.Name, UID: objects.ServiceAccount.UID, CredentialID: "JTI=" + c.ID}
	if objects.Pod != nil {
		account.PodName, account.PodUID = objects.Pod.Name, objects.Pod.UID
	}
	if objects.Node != nil {
		account.NodeName, account.NodeUID = objects.Node.Name, objects.Node.UID
	}
	info := account.UserInfo()
	extra := map[string]authenticationv1.ExtraValue{}
	for key, values := range info.GetExtra() {
		extra[key] = values
	}
	return authenticationv1.UserInfo{Username: info.GetName(), UID: info.GetUID(), Groups: append(info.GetGroups(), user.AllAuthenticated), Extra: extra}
}

// getSigningKey returns a constant key, so that tokens are deterministic. It protects nothing.
var getSigningKey = sync.OnceValue(func() *ecdsa.PrivateKey {
	scalar := sha256.Sum256([]byte(issuer))
	key, err := ecdsa.ParseRawPrivateKey(elliptic.P256(), scalar[:])
	if err != nil {
		panic(err) // The scalar is a constant.
	}
	return key
})

// signToken returns a JWT with payload. Its signature is deterministic, as in RFC 6979.
func signToken(payload []byte) string {
	const scalarSize = 32
	encode := base64.RawURLEncoding.EncodeToString
	message := encode([]byte(`{"alg":"ES256"}`)) + "." + encode(payload)
	digest := sha256.Sum256([]byte(message))
	var signature struct{ R, S *big.Int }
	der, err := getSigningKey().Sign(nil, digest[:], crypto.SHA256)
	if err == nil {
		_, err = asn1.Unmarshal(der, &signature)
	}
	if err != nil {
		panic(err) // Signing fails only for an invalid key or hash function.
	}
	return message + "." + encode(slices.Concat(signature.R.FillBytes(make([]byte, scalarSize)), signature.S.FillBytes(make([]byte, scalarSize))))
}
