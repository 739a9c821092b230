package podman

import (
	"fmt"
	"net/netip"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"syncd/internal/object"
)

// sourceRanges returns the ranges from which a Service takes connections, as written,
// and the field that has them. As in Kubernetes, the annotation counts only without the field.
func sourceRanges(service *corev1.Service) (ranges []string, field string) {
	if len(service.Spec.LoadBalancerSourceRanges) > 0 {
		return service.Spec.LoadBalancerSourceRanges, "spec.loadBalancerSourceRanges"
	}
	if text := strings.TrimSpace(service.Annotations[corev1.AnnotationLoadBalancerSourceRangesKey]); text != "" {
		return strings.Split(text, ","), "metadata.annotations[" + corev1.AnnotationLoadBalancerSourceRangesKey + "]"
	}
	return nil, ""
}

// admitted returns the IPv4 ranges from which a Service takes connections on the host. They guard the node
// port too, since here it is on the same address as the load balancer's. A range that can't be read admits nobody.
func admitted(service *corev1.Service) (prefixes []netip.Prefix) {
	ranges, _ := sourceRanges(service)
	if len(ranges) == 0 {
		ranges = []string{"0.0.0.0/0"}
	}
	for _, text := range ranges {
		prefix, err := netip.ParsePrefix(strings.TrimSpace(text))
		if err == nil && prefix.Addr().Is4() {
			prefixes = append(prefixes, prefix.Masked())
		}
	}
	return prefixes
}

func unreadableRanges(service *corev1.Service) (problems object.Problems) {
	ranges, field := sourceRanges(service)
	for _, text := range ranges {
		if _, err := netip.ParsePrefix(strings.TrimSpace(text)); err != nil {
			problems = append(problems, object.Problem{Field: field, Message: fmt.Sprintf("%q is not a range of addresses; write one like 192.0.2.0/24", text)})
		}
	}
	return problems
}
