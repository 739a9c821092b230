package podman

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"syncd/internal/object"
	"syncd/internal/state"
)

// route is a Service with its sandbox and the Pods that may take its connections.
type route struct {
	service  *corev1.Service
	sandbox  sandbox
	backends []backend
}

// backend is a Pod that Podman has shown running.
type backend struct {
	pod     *corev1.Pod
	infraID string
	address netip.Addr
}

func (r route) address() string { return r.sandbox.Labels[addressLabel] }

// backendsOf returns the Pods that a Service sends new connections to, in the order of their names.
func (t *router) backendsOf(snapshot *state.ReadTxn, service *corev1.Service) (backends []backend) {
	selector := labels.SelectorFromValidatedSet(service.Spec.Selector)
	for entry := range snapshot.List(object.Pod, service.Namespace) {
		takesTraffic := entry.Ready || service.Spec.PublishNotReadyAddresses && !entry.Finished
		if !takesTraffic || !selector.Matches(entry.Labels) {
			continue
		}
		name := nameUnder(t.owner, entry.Key)
		listed, running := t.addresses.of(name, string(entry.UID))
		address, err := netip.ParseAddr(listed.address)
		pod := entry.Decode().(*corev1.Pod)
		if !running || err != nil || t.stopping[name] || pod.DeletionTimestamp != nil {
			continue
		}
		if pod.Spec.HostNetwork {
			address = t.network.Gateway
		}
		backends = append(backends, backend{pod: pod, infraID: listed.infraID, address: address})
	}
	return backends
}

// targets returns the addresses, with ports, behind one port of the Service.
func (r route) targets(port corev1.ServicePort) (targets []string) {
	for _, b := range r.backends {
		number := portNumber(port.TargetPort, object.Containers(&b.pod.Spec)...)
		if number != "" {
			targets = append(targets, b.address.String()+":"+number)
		}
	}
	return targets
}

func tcpPorts(service *corev1.Service) []corev1.ServicePort {
	return slices.DeleteFunc(slices.Clone(service.Spec.Ports), func(p corev1.ServicePort) bool { return p.Protocol != corev1.ProtocolTCP })
}

// hostPorts returns the ports of the host that lead to one port of a Service.
func hostPorts(service *corev1.Service, port corev1.ServicePort) (numbers []int32) {
	if port.NodePort != 0 {
		numbers = append(numbers, port.NodePort)
	}
	if service.Spec.Type == corev1.ServiceTypeLoadBalancer && port.Port != port.NodePort {
		numbers = append(numbers, port.Port)
	}
	return numbers
}

// portNumber resolves a port that may be named. It is empty if no container has that name.
func portNumber(port intstr.IntOrString, containers ...corev1.Container) string {
	number := port.IntVal
	for _, c := range containers {
		for _, declared := range c.Ports {
			if port.Type == intstr.String && declared.Name == port.StrVal {
				number = cmp.Or(number, declared.ContainerPort)
			}
		}
	}
	if number == 0 {
		return ""
	}
	return strconv.Itoa(int(number))
}
