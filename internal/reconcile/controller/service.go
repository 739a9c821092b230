package controller

import (
	"fmt"
	"hash/crc32"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"syncd/internal/object"
)

// Kubernetes' usual ranges: cluster IPs from 10.96.0.0/12, node ports from 30000 to 32767.
const (
	clusterIPs    = 1 << 20
	firstNodePort = 30000
	nodePorts     = 2768
)

// Announce says that a Service is about to be written, so that the order of the
// writes doesn't matter: its old addresses are free, and its new ones are kept for it.
func (t *Txn) Announce(service *corev1.Service) {
	t.announced[object.KeyOf(service)] = true
	for _, address := range object.Addresses(service) {
		t.reserved[address] = true
	}
}

// allocate gives a Service the cluster IP and the node ports that it lacks. The
// search starts from a hash of its name, so that it gets the same ones anywhere.
func (t *Txn) allocate(service *corev1.Service) error {
	key, spec := object.KeyOf(service), &service.Spec
	if spec.Type == corev1.ServiceTypeExternalName {
		return nil
	}
	start := int(crc32.ChecksumIEEE([]byte(key.ID())) >> 1)
	delete(t.announced, key)
	otherHolder := func(address string) *object.Key {
		for _, holder := range t.store.Holders(address) {
			if holder.Key != key && !t.announced[holder.Key] {
				return &holder.Key
			}
		}
		return nil
	}
	free := func(address string) bool { return !t.reserved[address] && otherHolder(address) == nil }
	for n := start; spec.ClusterIP == ""; n++ {
		offset := 256 + n%(clusterIPs-257)
		if ip := fmt.Sprintf("10.%d.%d.%d", 96+offset>>16, offset>>8&255, offset&255); free(ip) {
			spec.ClusterIP = ip
		}
	}
	if len(spec.ClusterIPs) == 0 {
		spec.ClusterIPs = []string{spec.ClusterIP}
	}
	if len(spec.IPFamilies) == 0 {
		spec.IPFamilies = []corev1.IPFamily{corev1.IPv4Protocol}
	}
	if spec.IPFamilyPolicy == nil {
		spec.IPFamilyPolicy = new(corev1.IPFamilyPolicySingleStack)
	}
	if other := otherHolder(spec.ClusterIP); other != nil {
		return &object.Refusal{Key: key, Message: fmt.Sprintf("spec.clusterIP: %s belongs to %s", spec.ClusterIP, other)}
	}

	wanted := spec.Type == corev1.ServiceTypeNodePort || spec.AllocateLoadBalancerNodePorts != nil && *spec.AllocateLoadBalancerNodePorts
	own := map[int32]bool{}
	for _, port := range spec.Ports {
		own[port.NodePort] = true
	}
	for i := range spec.Ports {
		port := &spec.Ports[i]
		for n := start; wanted && port.NodePort == 0; n++ {
			if n == start+nodePorts {
				return &object.Refusal{Key: key, Message: "every node port is taken"}
			}
			if number := int32(firstNodePort + n%nodePorts); !own[number] && free(strconv.Itoa(int(number))) {
				port.NodePort, own[number] = number, true
			}
		}
		if port.NodePort != 0 && (port.NodePort < firstNodePort || port.NodePort >= firstNodePort+nodePorts) {
			return &object.Refusal{Key: key, Message: fmt.Sprintf("spec.ports[%d].nodePort: %d is not from %d to %d", i, port.NodePort, firstNodePort, firstNodePort+nodePorts-1)}
		}
		if other := otherHolder(strconv.Itoa(int(port.NodePort))); other != nil {
			return &object.Refusal{Key: key, Message: fmt.Sprintf("spec.ports[%d].nodePort: %d belongs to %s", i, port.NodePort, other)}
		}
	}
	return nil
}
