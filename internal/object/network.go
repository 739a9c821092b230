package object

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
)

// otherPolicies are the well-known kinds with which network plugins and service meshes limit connections.
var otherPolicies = []GroupKind{
	{Group: "cilium.io", Kind: "CiliumNetworkPolicy"}, {Group: "cilium.io", Kind: "CiliumClusterwideNetworkPolicy"},
	{Group: "projectcalico.org", Kind: "NetworkPolicy"}, {Group: "projectcalico.org", Kind: "GlobalNetworkPolicy"},
	{Group: "crd.projectcalico.org", Kind: "NetworkPolicy"}, {Group: "crd.projectcalico.org", Kind: "GlobalNetworkPolicy"},
	{Group: "crd.antrea.io", Kind: "NetworkPolicy"}, {Group: "crd.antrea.io", Kind: "ClusterNetworkPolicy"},
	{Group: "policy.networking.k8s.io", Kind: "AdminNetworkPolicy"}, {Group: "policy.networking.k8s.io", Kind: "BaselineAdminNetworkPolicy"},
	{Group: "policy.networking.k8s.io", Kind: "ClusterNetworkPolicy"},
	{Group: "security.istio.io", Kind: "AuthorizationPolicy"}, {Group: "security.istio.io", Kind: "PeerAuthentication"},
	{Group: "policy.linkerd.io", Kind: "Server"}, {Group: "policy.linkerd.io", Kind: "AuthorizationPolicy"},
	{Group: "k8s.ovn.org", Kind: "EgressFirewall"}, {Group: "k8s.cni.cncf.io", Kind: "MultiNetworkPolicy"},
}

// PolicyKinds returns the kinds of which Restricts may be true.
func PolicyKinds() []GroupKind { return append(slices.Clip(otherPolicies), NetworkPolicy) }

// NetworkPolicyNotEnforced is what a user is told of a policy that Podman would leave open.
const NetworkPolicyNotEnforced = "it can't be enforced on Podman, where every Pod reaches every other; remove it, or leave it out of this server's source"

// Restricts reports whether a defaulted object is a policy that can deny a connection. Any of otherPolicies can.
// In a NetworkPolicy, a rule with no peers and no ports allows all of its direction.
func Restricts(t Typed) bool {
	policy, ok := t.(*networkingv1.NetworkPolicy)
	if !ok {
		return slices.Contains(otherPolicies, KeyOf(t).GroupKind())
	}
	spec := &policy.Spec
	allIn := slices.ContainsFunc(spec.Ingress, func(r networkingv1.NetworkPolicyIngressRule) bool { return len(r.From)+len(r.Ports) == 0 })
	allOut := slices.ContainsFunc(spec.Egress, func(r networkingv1.NetworkPolicyEgressRule) bool { return len(r.To)+len(r.Ports) == 0 })
	return slices.Contains(spec.PolicyTypes, networkingv1.PolicyTypeIngress) && !allIn || slices.Contains(spec.PolicyTypes, networkingv1.PolicyTypeEgress) && !allOut
}

// SelectsPods reports whether a Service leads to the Pods of a selector.
func SelectsPods(service *corev1.Service) bool {
	return len(service.Spec.Selector) > 0 && service.Spec.Type != corev1.ServiceTypeExternalName
}

// Addresses returns a Service's cluster IP and node ports, which no other Service may have.
func Addresses(service *corev1.Service) (addresses []string) {
	if ip := service.Spec.ClusterIP; ip != "" && ip != corev1.ClusterIPNone {
		addresses = append(addresses, ip)
	}
	for _, port := range service.Spec.Ports {
		if port.NodePort != 0 {
			addresses = append(addresses, strconv.Itoa(int(port.NodePort)))
		}
	}
	return addresses
}
