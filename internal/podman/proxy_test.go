package podman

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"syncd/internal/config"
	"syncd/internal/object"
)

const podAddress, gateway = "192.0.2.7", "192.0.2.1"

// served is a Service in front of a Pod that the store says is ready. Its dialer only takes notes.
type served struct {
	*Runtime
	t           *testing.T
	service     *corev1.Service
	pod         *corev1.Pod
	servicePort servicePort

	mu     sync.Mutex
	dialed []string
}

func newServed(t *testing.T) *served {
	s := &served{Runtime: newRuntime(t), t: t, pod: podOf(t, "p", "")}
	s.addresses.connect = func(_ context.Context, from netip.Addr, to string) (net.Conn, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.dialed = append(s.dialed, from.String()+" to "+to)
		return nil, errors.New("refused")
	}
	s.pod.UID, s.pod.Labels = "uid", map[string]string{"app": "p"}
	s.pod.Status = corev1.PodStatus{PodIP: podAddress, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
	s.service = object.New(corev1.SchemeGroupVersion.WithKind("Service")).(*corev1.Service)
	s.service.Namespace, s.service.Name = "default", "web"
	s.service.Spec = corev1.ServiceSpec{Selector: s.pod.Labels, Ports: []corev1.ServicePort{{Port: 80, TargetPort: intstr.FromInt(80), Protocol: corev1.ProtocolTCP}}}
	store(t, s.Runtime, s.pod)
	store(t, s.Runtime, s.service)
	s.servicePort = servicePort{service: object.KeyOf(s.service), port: 80, address: "127.0.0.1:0"}
	if failures := s.proxy.listen(onHost, []servicePort{s.servicePort}); len(failures) > 0 {
		t.Fatal(failures)
	}
	t.Cleanup(s.proxy.close)
	return s
}

func sandboxOf(uid, status string) sandbox {
	return sandbox{InfraID: "infra", Containers: []member{{ID: "infra", Status: status}}, Labels: map[string]string{uidLabel: uid, addressLabel: podAddress}}
}

func (s *served) list(box sandbox, began time.Time) {
	s.addresses.setAll(map[string]sandbox{s.nameOf(object.KeyOf(s.pod)): box}, netip.MustParseAddr(gateway), began)
}

func (s *served) expectDials(when string, want int) {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(s.dialed, slices.Repeat([]string{gateway + " to " + podAddress + ":80"}, want)) {
		s.t.Errorf("%s: dialed %v, want %d", when, s.dialed, want)
	}
	s.dialed = nil
}

// visit makes one connection to the Service, and waits for its end.
func (s *served) visit() {
	if conn, err := net.Dial("tcp", s.proxy.listeners[s.servicePort].Addr().String()); err == nil { // the reset may come first
		_, _ = io.ReadAll(conn)
		_ = conn.Close()
	}
}

func TestOnlyAConfirmedAddressIsDialled(t *testing.T) {
	s := newServed(t)
	name, port := s.nameOf(object.KeyOf(s.pod)), intstr.FromInt(80)
	i := instance{address: podAddress, addresses: s.addresses, sandbox: name, uid: "uid"}
	get := &corev1.HTTPGetAction{Scheme: "HTTP", Port: port}
	expect := func(when string, dials bool) {
		t.Helper()
		s.visit()
		for _, handler := range []corev1.ProbeHandler{{HTTPGet: get}, {TCPSocket: &corev1.TCPSocketAction{Port: port}}, {GRPC: &corev1.GRPCAction{Port: 80}}} {
			_ = i.check(t.Context(), &corev1.Probe{TimeoutSeconds: 30, ProbeHandler: handler}) // the dialer refuses
		}
		_ = i.hook(t.Context(), &corev1.LifecycleHandler{HTTPGet: get})
		s.expectDials(when, map[bool]int{true: 5}[dials])
	}
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	expect("before the first listing", false)
	s.list(sandboxOf("uid", "exited"), at(1))
	expect("after a reboot", false)
	s.list(sandboxOf("earlier", "running"), at(2))
	expect("while an earlier Pod of its name runs", false)
	s.addresses.set(name, sandboxOf("uid", "running"), at(4))
	expect("once it runs", true)
	s.list(sandboxOf("uid", "created"), at(3))
	expect("after a slow listing from before its start", true)
	s.addresses.setAll(nil, netip.MustParseAddr(gateway), at(6))
	expect("once it is gone", false)
	s.addresses.set(name, sandboxOf("uid", "running"), at(5))
	expect("after a slow listing from before its end", false)
}

func TestSourceRanges(t *testing.T) {
	s := newServed(t)
	s.list(sandboxOf("uid", "running"), time.Now())
	for _, test := range []struct {
		field             []string
		annotation        string
		dials, unreadable int
	}{
		{nil, "", 1, 0},
		{[]string{"10.0.0.0/8", " 127.0.0.0/8 "}, "", 1, 0},
		{[]string{"10.0.0.0/8"}, "", 0, 0},
		{[]string{"10.0.0.0/8"}, "127.0.0.0/8", 0, 0},
		{nil, "10.0.0.0/8, 127.0.0.1/32", 1, 0},
		{nil, "10.0.0.0/8", 0, 0},
		{nil, "office", 0, 1},
		{[]string{"127.0.0.1"}, "", 0, 1},
	} {
		s.service.Spec.LoadBalancerSourceRanges = test.field
		s.service.Annotations = map[string]string{corev1.AnnotationLoadBalancerSourceRangesKey: test.annotation}
		store(t, s.Runtime, s.service)
		s.visit()
		s.expectDials("with "+test.annotation, test.dials)
		if got := Refusals(config.Podman{}, s.service); len(got) != test.unreadable {
			t.Errorf("%+v: refusals are %v", test, got)
		}
		if pods, _ := backends(s.store.Read(), servicePort{service: s.servicePort.service, port: 80, networkPID: 1}, netip.MustParseAddr("192.0.2.9")); len(pods) != 1 {
			t.Errorf("%+v: other Pods can't reach it", test)
		}
	}
}
