package state

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"syncd/internal/object"
)

// secretMakers are the custom kinds whose controllers write a Secret in the resource's namespace.
// The Secret is named by a field, or without one as the resource is.
var secretMakers = []struct {
	kind object.GroupKind
	name []string
}{
	{object.GroupKind{Group: "external-secrets.io", Kind: "ExternalSecret"}, []string{"spec", "target", "name"}},
	{object.GroupKind{Group: "cert-manager.io", Kind: "Certificate"}, []string{"spec", "secretName"}},
	{object.GroupKind{Group: "secrets.hashicorp.com", Kind: "VaultStaticSecret"}, []string{"spec", "destination", "name"}},
	{object.GroupKind{Group: "secrets.hashicorp.com", Kind: "VaultDynamicSecret"}, []string{"spec", "destination", "name"}},
	{object.GroupKind{Group: "bitnami.com", Kind: "SealedSecret"}, nil},
	{object.GroupKind{Group: "onepassword.com", Kind: "OnePasswordItem"}, nil},
}

// IsPromised reports whether the snapshot has a resource of which a cluster's controllers would make this Secret.
func (r *ReadTxn) IsPromised(secret object.Key) bool {
	for _, maker := range secretMakers {
		for entry := range r.List(maker.kind, secret.Namespace) {
			name, _, _ := unstructured.NestedString(entry.Tree(), maker.name...)
			if name == secret.Name || name == "" && entry.Key.Name == secret.Name {
				return true
			}
		}
	}
	return false
}
