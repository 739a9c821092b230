package object

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

var (
	dataPath       = field.NewPath("data")
	binaryDataPath = field.NewPath("binaryData")
)

func validateConfigMap(r *report, config *corev1.ConfigMap) {
	r.dataSize(checkKeys(r, dataPath, config.Data) + checkKeys(r, binaryDataPath, config.BinaryData))
	for key := range config.BinaryData {
		if _, ok := config.Data[key]; ok {
			r.add(binaryDataPath.Key(key), "is also in data; keep only one")
		}
	}
}

// checkKeys checks the spelling of each key, and returns the size of all values together.
func checkKeys[V string | []byte](r *report, at *field.Path, data map[string]V) (size int) {
	for key, value := range data {
		r.spelling(at.Key(key), key, dataKey)
		size += len(value)
	}
	return size
}

func (r *report) dataSize(size int) {
	if size > corev1.MaxSecretSize {
		r.add(dataPath, "holds %d bytes; the limit is %d (1 MiB)", size, corev1.MaxSecretSize)
	}
}

func validateSecret(r *report, secret *corev1.Secret) {
	r.dataSize(checkKeys(r, dataPath, secret.Data))
	r.placeholders(secret)
	has := func(key string) bool {
		_, ok := secret.Data[key]
		return ok
	}
	need := func(at *field.Path, present bool) bool {
		if !present {
			r.add(at, "is required in a Secret of type %s", secret.Type)
		}
		return present
	}
	needJSON := func(key string) {
		// The parser's error would quote the value.
		if need(dataPath.Key(key), has(key)) && json.Unmarshal(secret.Data[key], &map[string]any{}) != nil {
			r.add(dataPath.Key(key), "is not a JSON object")
		}
	}
	switch secret.Type {
	case corev1.SecretTypeTLS:
		need(dataPath.Key(corev1.TLSCertKey), has(corev1.TLSCertKey))
		need(dataPath.Key(corev1.TLSPrivateKeyKey), has(corev1.TLSPrivateKeyKey))
	case corev1.SecretTypeSSHAuth:
		need(dataPath.Key(corev1.SSHAuthPrivateKey), len(secret.Data[corev1.SSHAuthPrivateKey]) > 0)
	case corev1.SecretTypeBasicAuth:
		if !has(corev1.BasicAuthUsernameKey) && !has(corev1.BasicAuthPasswordKey) {
			r.add(dataPath, "needs username or password in a Secret of type %s", secret.Type)
		}
	case corev1.SecretTypeDockercfg:
		needJSON(corev1.DockerConfigKey)
	case corev1.SecretTypeDockerConfigJson:
		needJSON(corev1.DockerConfigJsonKey)
	case corev1.SecretTypeServiceAccountToken:
		need(metadataPath.Child("annotations").Key(corev1.ServiceAccountNameKey), secret.Annotations[corev1.ServiceAccountNameKey] != "")
	}
}
