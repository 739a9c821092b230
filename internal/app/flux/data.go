package flux

import (
	"encoding/json"
	"slices"
	"strings"

	"syncd/internal/app"
	"syncd/internal/object"
)

// This file reads the Secrets and ConfigMaps that a pointer names.

type dataReference struct {
	Kind     string `json:"kind"`
	Name     string `json:"name"`
	Optional bool   `json:"optional"`
}

// find returns a Secret or a ConfigMap, or nil. If only a cluster could say what it holds, unknown names it.
func (r *resolver) find(ref dataReference, namespace string, at place) (found *app.Declaration, unknown string) {
	key := object.Key{Kind: ref.Kind, Namespace: namespace, Name: ref.Name}
	if !key.Is(object.Secret) && !key.Is(object.ConfigMap) {
		r.refuse(at.at("kind"), "must be Secret or ConfigMap")
		return nil, ""
	}
	found = r.tree.Find(key)
	switch {
	case found != nil:
	case r.tree.IsPlan():
		r.warn(at, "%s is not in the repository, so what it gives is unknown to a plan", key)
		return nil, key.String()
	case !ref.Optional && !slices.Contains(r.Missing, key):
		r.Missing = append(r.Missing, key)
	}
	return found, ""
}

// dataOf returns the entries of a Secret or a ConfigMap, which may be nil.
func dataOf(declared *app.Declaration) map[string]string {
	if declared == nil {
		return nil
	}
	if declared.Key.Is(object.ConfigMap) {
		var configMap struct{ Data map[string]string }
		_ = json.Unmarshal(declared.JSON, &configMap) // it has been validated
		return configMap.Data
	}
	var secret struct{ Data map[string][]byte }
	_ = json.Unmarshal(declared.JSON, &secret) // likewise
	entries := make(map[string]string, len(secret.Data))
	for name, value := range secret.Data {
		entries[name] = string(value)
	}
	return entries
}

// isSecret reports whether a value of a declaration must not be shown.
func isSecret(declared *app.Declaration, value string) bool {
	return declared.Key.Is(object.Secret) || slices.Contains(declared.Hidden, value)
}

// isEncrypted reports whether a plan has put a placeholder for the whole of a value.
func isEncrypted(declared *app.Declaration, value string) bool {
	if !declared.Concealed {
		return false
	}
	mark := app.EncryptedValue.FindString(value)
	return mark != "" && slices.Contains([]string{mark, `{"` + mark + `":true}`, "ENCRYPTED=" + mark}, strings.TrimSpace(value))
}

// placeholderFor returns a readable placeholder for an encrypted value, which changes when the ciphertext does.
func placeholderFor(name, encrypted string) string {
	mark := app.EncryptedValue.FindString(encrypted)
	return app.Unknown(name + "-" + mark[len(mark)-6:])
}
