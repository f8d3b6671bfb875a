package builtin

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

var dataPath = field.NewPath("data")

var configMapHooks = hooks[corev1.ConfigMap]{
	validate: func(v *validator, c, old *corev1.ConfigMap) {
		if validateDataKeys(v, dataPath, c.Data)+validateDataKeys(v, field.NewPath("binaryData"), c.BinaryData) > corev1.MaxSecretSize {
			v.addErrors(field.TooLong(field.NewPath(""), "", corev1.MaxSecretSize))
		}
		for key := range c.BinaryData {
			_, isDuplicate := c.Data[key]
			v.rejectIf(isDuplicate, dataPath.Key(key), key, "duplicate of key present in binaryData")
		}
		if old != nil && ptr.Deref(old.Immutable, false) {
			v.validateImmutableData("immutable", "data", "binaryData")
		}
	},
}

var secretHooks = hooks[corev1.Secret]{
	setDefaults: func(s *corev1.Secret) {
		defaultIfZero(&s.Type, corev1.SecretTypeOpaque)
		for key, text := range s.StringData {
			if s.Data == nil {
				s.Data = map[string][]byte{}
			}
			s.Data[key] = []byte(text)
		}
		s.StringData = nil
	},
	validate: validateSecret, alwaysValidates: true,
}

func validateSecret(v *validator, s, old *corev1.Secret) {
	if validateDataKeys(v, dataPath, s.Data) > corev1.MaxSecretSize {
		v.addErrors(field.TooLong(dataPath, "", corev1.MaxSecretSize))
	}
	has := func(key string) bool {
		_, ok := s.Data[key]
		return ok
	}
	requireKey := func(key string) bool { return v.requireField(has(key), dataPath.Key(key)) }
	switch s.Type {
	case corev1.SecretTypeTLS:
		requireKey(corev1.TLSCertKey)
		requireKey(corev1.TLSPrivateKeyKey)
	case corev1.SecretTypeSSHAuth:
		requireKey(corev1.SSHAuthPrivateKey)
	case corev1.SecretTypeBasicAuth:
		if !has(corev1.BasicAuthUsernameKey) && !has(corev1.BasicAuthPasswordKey) {
			requireKey(corev1.BasicAuthUsernameKey)
			requireKey(corev1.BasicAuthPasswordKey)
		}
	case corev1.SecretTypeDockerConfigJson:
		if key := corev1.DockerConfigJsonKey; requireKey(key) {
			v.rejectIf(json.Unmarshal(s.Data[key], &map[string]any{}) != nil, dataPath.Key(key), "<secret contents redacted>", "must be a JSON object")
		}
	case corev1.SecretTypeServiceAccountToken:
		v.requireField(jsonvalue.Get[string](v.write.New.Meta(), "annotations", corev1.ServiceAccountNameKey) != "", field.NewPath("metadata", "annotations").Key(corev1.ServiceAccountNameKey))
	}
	if old != nil {
		v.validateImmutable(field.NewPath("type"), s.Type, old.Type)
		if ptr.Deref(old.Immutable, false) {
			v.validateImmutableData("immutable", "data")
		}
	}
}

// validateDataKeys validates the keys of data, and returns the total size of its values in bytes.
func validateDataKeys[V string | []byte](v *validator, path *field.Path, data map[string]V) (size int) {
	for key, value := range data {
		if messages := validation.IsConfigMapKey(key); len(messages) > 0 {
			v.addFormatErrors(path.Key(key), key, messages)
		}
		size += len(value)
	}
	return size
}

func (v *validator) validateImmutableData(fields ...string) {
	for _, name := range fields {
		v.forbidIf(!jsonvalue.Equal(v.write.New.Content[name], v.write.Old.Content[name]), field.NewPath(name), "field is immutable when `immutable` is set")
	}
}

var serviceAccountHooks = hooks[corev1.ServiceAccount]{
	prepare: func(_ *kind.Write, account, _ *corev1.ServiceAccount) (bool, error) {
		for i, secret := range account.Secrets {
			account.Secrets[i] = corev1.ObjectReference{Name: secret.Name}
		}
		return len(account.Secrets) > 0, nil
	},
}
