package object

import (
	"fmt"
	"net/netip"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func validateService(r *report, service *corev1.Service) {
	spec := &service.Spec
	oneOf(r, specPath.Child("type"), spec.Type, "ClusterIP", "NodePort", "LoadBalancer", "ExternalName")
	oneOf(r, specPath.Child("sessionAffinity"), spec.SessionAffinity, "None", "ClientIP")
	if spec.ExternalTrafficPolicy != "" {
		oneOf(r, specPath.Child("externalTrafficPolicy"), spec.ExternalTrafficPolicy, "Cluster", "Local")
	}
	r.labels(selectorPath, spec.Selector)
	switch at := specPath.Child("clusterIP"); {
	case spec.Type == corev1.ServiceTypeExternalName:
		r.name(specPath.Child("externalName"), strings.TrimSuffix(spec.ExternalName, "."), dnsSubdomain)
	case spec.ClusterIP == corev1.ClusterIPNone:
		if hasNodePorts(spec) {
			r.add(at, "must not be None when the type is %s", spec.Type)
		}
	default:
		r.required(specPath.Child("ports"), len(spec.Ports) > 0)
		if spec.ClusterIP != "" && len(validation.IsValidIPForLegacyField(at, spec.ClusterIP, false, nil)) > 0 {
			r.add(at, "%s is neither an IP address nor None", quoted(spec.ClusterIP))
		}
	}
	r.servicePorts(spec)
}

func (r *report) servicePorts(spec *corev1.ServiceSpec) {
	names, ports, nodePorts := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for i, port := range spec.Ports {
		at := specPath.Child("ports").Index(i)
		if port.Name != "" {
			r.spelling(at.Child("name"), port.Name, dnsLabel)
			r.unique(at.Child("name"), port.Name, names)
		} else if len(spec.Ports) > 1 {
			r.add(at.Child("name"), "is required when there are several ports")
		}
		r.port(at.Child("port"), port.Port)
		r.unique(at.Child("port"), fmt.Sprintf("%d/%s", port.Port, port.Protocol), ports)
		r.protocol(at.Child("protocol"), port.Protocol)
		if port.TargetPort.StrVal != "" || port.TargetPort.IntVal != port.Port { // a targetPort defaulted from port would only repeat port's problem
			r.portOrName(at.Child("targetPort"), port.TargetPort)
		}
		if port.NodePort != 0 {
			r.port(at.Child("nodePort"), port.NodePort)
			r.unique(at.Child("nodePort"), fmt.Sprintf("%d/%s", port.NodePort, port.Protocol), nodePorts)
			if spec.Type == corev1.ServiceTypeClusterIP {
				r.add(at.Child("nodePort"), "needs the type NodePort or LoadBalancer")
			}
		}
	}
}

func validateIngress(r *report, ingress *networkingv1.Ingress) {
	spec := &ingress.Spec
	if spec.DefaultBackend != nil {
		r.backend(specPath.Child("defaultBackend"), spec.DefaultBackend)
	} else if len(spec.Rules) == 0 {
		r.add(specPath, "needs rules or a defaultBackend")
	}
	for i, rule := range spec.Rules {
		at := specPath.Child("rules").Index(i)
		if _, err := netip.ParseAddr(rule.Host); err == nil {
			r.add(at.Child("host"), "must be a name, not an IP address")
		} else if rule.Host != "" {
			r.spelling(at.Child("host"), strings.TrimPrefix(rule.Host, "*."), dnsSubdomain)
		}
		if at := at.Child("http", "paths"); rule.HTTP != nil && r.required(at, len(rule.HTTP.Paths) > 0) {
			for j := range rule.HTTP.Paths {
				r.ingressPath(at.Index(j), &rule.HTTP.Paths[j])
			}
		}
	}
}

func (r *report) ingressPath(at *field.Path, path *networkingv1.HTTPIngressPath) {
	var matching networkingv1.PathType
	if path.PathType != nil {
		matching = *path.PathType
	}
	oneOf(r, at.Child("pathType"), matching, "Prefix", "Exact", "ImplementationSpecific")
	mayBeEmpty := matching != networkingv1.PathTypePrefix && matching != networkingv1.PathTypeExact
	if !strings.HasPrefix(path.Path, "/") && (path.Path != "" || !mayBeEmpty) {
		r.add(at.Child("path"), "%s must start with '/'", quoted(path.Path))
	}
	r.backend(at.Child("backend"), &path.Backend)
}

func (r *report) backend(at *field.Path, backend *networkingv1.IngressBackend) {
	r.exactlyOne(at, backend, "service, resource")
	if backend.Service == nil {
		return
	}
	r.name(at.Child("service", "name"), backend.Service.Name, serviceName)
	switch at, port := at.Child("service", "port"), backend.Service.Port; {
	case (port.Name == "") == (port.Number == 0):
		r.add(at, "needs either a name or a number")
	case port.Name != "":
		r.spelling(at.Child("name"), port.Name, portName)
	default:
		r.port(at.Child("number"), port.Number)
	}
}

func validateNetworkPolicy(r *report, policy *networkingv1.NetworkPolicy) {
	r.selector(specPath.Child("podSelector"), &policy.Spec.PodSelector)
	for i, direction := range policy.Spec.PolicyTypes {
		oneOf(r, specPath.Child("policyTypes").Index(i), direction, "Ingress", "Egress")
	}
}
