package object

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
)

// NetworkPolicy is the kind that limits which connections Pods may take and make.
var NetworkPolicy = GroupKind{Group: networkingv1.GroupName, Kind: "NetworkPolicy"}

// NetworkPolicyNotEnforced is what a user is told of a policy that Podman would leave open.
const NetworkPolicyNotEnforced = "it can't be enforced on Podman, where every Pod reaches every other; remove it, or leave it out of this server's source"

// Restricts reports whether a defaulted policy can deny a connection. A rule with no peers and no ports allows all of its direction.
func Restricts(policy *networkingv1.NetworkPolicy) bool {
	spec := &policy.Spec
	allIn := slices.ContainsFunc(spec.Ingress, func(r networkingv1.NetworkPolicyIngressRule) bool { return len(r.From)+len(r.Ports) == 0 })
	allOut := slices.ContainsFunc(spec.Egress, func(r networkingv1.NetworkPolicyEgressRule) bool { return len(r.To)+len(r.Ports) == 0 })
	return slices.Contains(spec.PolicyTypes, networkingv1.PolicyTypeIngress) && !allIn || slices.Contains(spec.PolicyTypes, networkingv1.PolicyTypeEgress) && !allOut
}

// SelectsPods reports whether a Service leads to the Pods of a selector.
func SelectsPods(service *corev1.Service) bool {
	return len(service.Spec.Selector) > 0 && service.Spec.Type != corev1.ServiceTypeExternalName
}
