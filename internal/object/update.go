package object

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// carryOver keeps the server-assigned values that an update omits, and clears those that no longer apply after it.
func carryOver(next, old Typed) {
	if template := PodTemplate(next); template != nil {
		// If the deprecated alias kept the old name, defaulting would copy it back into serviceAccountName.
		if was := PodTemplate(old); was != nil && template.Spec.DeprecatedServiceAccount == was.Spec.DeprecatedServiceAccount &&
			template.Spec.ServiceAccountName != was.Spec.ServiceAccountName {
			template.Spec.DeprecatedServiceAccount = template.Spec.ServiceAccountName
		}
	}
	if kind := rulesFor(next); kind.carryOver != nil {
		kind.carryOver(next, old)
	}
}

func carryOverService(nextService, oldService Typed) {
	next, old := &nextService.(*corev1.Service).Spec, &oldService.(*corev1.Service).Spec
	exposed := hasNodePorts(next)
	for i := range next.Ports {
		port := &next.Ports[i]
		if !exposed && slices.ContainsFunc(old.Ports, func(p corev1.ServicePort) bool { return p.NodePort == port.NodePort }) {
			port.NodePort = 0
		}
	}
	for _, was := range old.Ports {
		i := slices.IndexFunc(next.Ports, func(p corev1.ServicePort) bool { return p.Name == was.Name && p.NodePort == 0 })
		if exposed && i >= 0 && !slices.ContainsFunc(next.Ports, func(p corev1.ServicePort) bool { return p.NodePort == was.NodePort }) {
			next.Ports[i].NodePort = was.NodePort
		}
	}
	if !exposed && len(next.ExternalIPs) == 0 && next.ExternalTrafficPolicy == old.ExternalTrafficPolicy {
		next.ExternalTrafficPolicy = ""
	}
	if next.Type != corev1.ServiceTypeLoadBalancer && old.Type == corev1.ServiceTypeLoadBalancer {
		next.AllocateLoadBalancerNodePorts, next.HealthCheckNodePort = nil, 0
	}
	switch {
	case next.Type == corev1.ServiceTypeExternalName && next.ClusterIP == old.ClusterIP:
		next.ClusterIP, next.ClusterIPs, next.IPFamilies, next.IPFamilyPolicy, next.InternalTrafficPolicy = "", nil, nil, nil, nil
	case next.Type != corev1.ServiceTypeExternalName && next.ClusterIP == "":
		next.ClusterIP, next.ClusterIPs = old.ClusterIP, old.ClusterIPs
	}
}
