package podman

import (
	"fmt"
	"net/netip"
	"slices"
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

// admits reports whether a Service takes connections from a client. A range that can't be read admits nobody.
func admits(service *corev1.Service, client netip.Addr) bool {
	ranges, _ := sourceRanges(service)
	return len(ranges) == 0 || slices.ContainsFunc(ranges, func(text string) bool {
		prefix, err := netip.ParsePrefix(strings.TrimSpace(text))
		return err == nil && prefix.Contains(client.Unmap().WithZone(""))
	})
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
