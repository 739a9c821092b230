package podman

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"syncd/internal/object"
	"syncd/internal/reconcile/controller"
	"syncd/internal/state"
)

// network is the bridge that this daemon's sandboxes share. Their addresses are
// given out here rather than by Podman, since a Pod's env may hold its own.
type network struct {
	Subnet  netip.Prefix
	Gateway netip.Addr
	Bridge  string
	last    netip.Addr // addresses are given out in rotation, so that one is not reused while a client may still cache it
}

func networkName(owner string) string { return "syncd-" + owner }

func (r *Runtime) networkName() string { return networkName(r.owner) }

// hardwareAddress follows from an IP address, so that what neighbours have cached stays true when a sandbox is made anew.
func hardwareAddress(address string) string {
	return net.HardwareAddr(append([]byte{0x02, 0x53}, net.ParseIP(address).To4()...)).String()
}

func (r *Runtime) ensureNetwork(ctx context.Context, known *network) (*network, error) {
	type described struct {
		Subnets []network
		Bridge  string `json:"network_interface"`
	}
	found, err := queryOne[described](ctx, "network", "inspect", r.networkName())
	if err != nil {
		if err = runCommand(ctx, "network", "create", "--label", ownerLabel+"="+r.owner, r.networkName()); err == nil {
			found, err = queryOne[described](ctx, "network", "inspect", r.networkName())
		}
	}
	switch {
	case err != nil:
		return known, err
	case len(found.Subnets) == 0 || !found.Subnets[0].Subnet.Addr().Is4():
		return known, fmt.Errorf("the network %s has no IPv4 subnet; remove it, and syncd makes another", r.networkName())
	case known != nil && known.Subnet == found.Subnets[0].Subnet && known.Bridge == found.Bridge:
		return known, nil
	}
	found.Subnets[0].Bridge = found.Bridge
	return &found.Subnets[0], nil
}

func (n *network) has(address string) bool {
	parsed, err := netip.ParseAddr(address)
	return err == nil && n.Subnet.Contains(parsed)
}

var errNoAddress = errors.New("every address of the Pods' network is taken; run fewer Pods and Services")

// take returns a free address, and marks it as used.
func (n *network) take(used map[string]bool) (string, error) {
	for range 1 << (32 - n.Subnet.Bits()) {
		if n.last = n.last.Next(); !n.Subnet.Contains(n.last.Next()) { // the last is for broadcasts
			n.last = n.Subnet.Addr().Next()
		}
		if n.last != n.Gateway && !used[n.last.String()] {
			used[n.last.String()] = true
			return n.last.String(), nil
		}
	}
	return "", errNoAddress
}

func (r *Runtime) usedAddresses() map[string]bool {
	used := map[string]bool{}
	for _, s := range r.inventory {
		used[s.Labels[addressLabel]] = true
	}
	for entry := range r.store.Read().List(object.Pod, "") {
		used[entry.Decode().(*corev1.Pod).Status.PodIP] = true
	}
	return used
}

const loopback = "127.0.0.1"

// assignAddresses gives each new Pod its address, after which the controllers resolve its env. It returns the Pods to report.
func (r *Runtime) assignAddresses(snapshot *state.ReadTxn) (observed []object.Typed) {
	used := sync.OnceValue(r.usedAddresses) // most commits bring no new Pod
	var full error
	for entry := range snapshot.List(object.Pod, "") {
		pod := entry.Decode().(*corev1.Pod)
		status := &pod.Status
		if entry.Finished || status.Reason == controller.Simulated || r.network.has(status.PodIP) || pod.Spec.HostNetwork && status.PodIP != "" {
			continue
		}
		address, host := loopback, loopback
		if !pod.Spec.HostNetwork && full == nil {
			address, full = r.network.take(used())
			host = r.network.Gateway.String()
		}
		switch {
		case pod.Spec.HostNetwork || full == nil:
			*status = corev1.PodStatus{
				Phase: corev1.PodPending, PodIP: address, PodIPs: []corev1.PodIP{{IP: address}}, HostIP: host, HostIPs: []corev1.HostIP{{IP: host}},
			}
		case status.Reason == corev1.PodReasonUnschedulable:
			continue
		default:
			*status = corev1.PodStatus{Phase: corev1.PodPending, Reason: corev1.PodReasonUnschedulable, Message: full.Error()}
		}
		observed = append(observed, pod)
	}
	return observed
}
