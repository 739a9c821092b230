package podman

import (
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"syncd/internal/config"
	"syncd/internal/object"
)

func TestOtherKindsOfPolicyAreRefused(t *testing.T) {
	for kind, refused := range map[string]bool{
		"CiliumNetworkPolicy.v2.cilium.io":                     true,
		"CiliumClusterwideNetworkPolicy.v2.cilium.io":          true,
		"NetworkPolicy.v3.projectcalico.org":                   true,
		"GlobalNetworkPolicy.v1.crd.projectcalico.org":         true,
		"AdminNetworkPolicy.v1alpha1.policy.networking.k8s.io": true,
		"AuthorizationPolicy.v1.security.istio.io":             true,
		"Server.v1.example.com":                                false,
	} {
		gvk, _ := schema.ParseKindArg(kind)
		if problems := Refusals(config.Podman{}, object.New(*gvk)); (problems != nil) != refused {
			t.Errorf("%s: got %v", kind, problems)
		}
	}
}
