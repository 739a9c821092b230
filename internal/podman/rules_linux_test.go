//go:build e2e

package podman

import (
	"errors"
	"net"
	"net/netip"
	"os/exec"
	"runtime"
	"syscall"
	"testing"
)

// The test has a network of its own, whose default route leads nowhere. Its thread ends with it.
func TestWithoutTheBridgeNothingForAServiceLeavesTheHost(t *testing.T) {
	s := newServed(t)
	runtime.LockOSThread()
	must(t, syscall.Unshare(syscall.CLONE_NEWNET))
	must(t, exec.Command("sh", "-ec", `ip link add out type veth peer name far; ip link set out up; ip link set far up
		ip address add 198.51.100.2/24 dev out; ip route add default via 198.51.100.1`).Run())
	send := func() error {
		conn, err := net.Dial("udp", s.route().address()+":80")
		must(t, err)
		defer conn.Close()
		_, err = conn.Write([]byte("x"))
		return err
	}
	s.service.Spec.Ports[0].NodePort = 30080
	must(t, applyRules(t.Context(), hostRules(s.owner, s.router.network, netip.IPv4Unspecified(), []route{s.route()}, map[int32]string{30080: "web"})))
	ports := portsInRules(t.Context(), s.owner, netip.IPv4Unspecified())
	if len(ports) != 1 || !ports[30080] {
		t.Errorf("the rules are read as having the ports %v", ports)
	}
	err := send()
	if !errors.Is(err, syscall.EPERM) {
		t.Errorf("with the rules: %v", err)
	}
	must(t, applyRules(t.Context(), noHostRules(s.owner)))
	must(t, send())
}
