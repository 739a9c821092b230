package podman

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"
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
	t       *testing.T
	service *corev1.Service
	pod     *corev1.Pod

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
	s.router.network = &network{Gateway: netip.MustParseAddr(gateway), Bridge: "podman9"}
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

func (s *served) route() route {
	own := sandbox{Name: "web", InfraID: "web", Labels: map[string]string{addressLabel: "192.0.2.8"}}
	return route{service: s.service, sandbox: own, backends: s.router.backendsOf(s.store.Read(), s.service)}
}

func TestOnlyAConfirmedAddressIsDialled(t *testing.T) {
	s := newServed(t)
	name, port := s.nameOf(object.KeyOf(s.pod)), intstr.FromInt(80)
	i := instance{address: podAddress, addresses: s.addresses, sandbox: name, uid: "uid"}
	get := &corev1.HTTPGetAction{Scheme: "HTTP", Port: port}
	expect := func(when string, dials bool) {
		t.Helper()
		if rules := serviceRules(s.owner, s.route()); strings.Contains(rules, podAddress) != dials {
			t.Errorf("%s: the rules are\n%s", when, rules)
		}
		for _, handler := range []corev1.ProbeHandler{{HTTPGet: get}, {TCPSocket: &corev1.TCPSocketAction{Port: port}}, {GRPC: &corev1.GRPCAction{Port: 80}}} {
			_ = i.check(t.Context(), &corev1.Probe{TimeoutSeconds: 30, ProbeHandler: handler}) // the dialer refuses
		}
		_ = i.hook(t.Context(), &corev1.LifecycleHandler{HTTPGet: get})
		s.expectDials(when, map[bool]int{true: 4}[dials])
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
	s.service.Spec.Ports[0].NodePort = 30080
	for _, test := range []struct {
		field                []string
		annotation, admitted string
		unreadable           int
	}{
		{nil, "", "0.0.0.0/0", 0},
		{[]string{"10.0.0.1/8", " 127.0.0.0/8 "}, "", "10.0.0.0/8 127.0.0.0/8", 0},
		{[]string{"10.0.0.0/8"}, "127.0.0.0/8", "10.0.0.0/8", 0},
		{nil, "10.0.0.0/8, 127.0.0.1/32", "10.0.0.0/8 127.0.0.1/32", 0},
		{[]string{"2001:db8::/32"}, "", "", 0},
		{nil, "office", "", 1},
		{[]string{"127.0.0.1"}, "", "", 1},
	} {
		s.service.Spec.LoadBalancerSourceRanges = test.field
		s.service.Annotations = map[string]string{corev1.AnnotationLoadBalancerSourceRangesKey: test.annotation}
		rules := hostRules(s.owner, s.router.network, netip.IPv4Unspecified(), []route{s.route()}, map[int32]string{30080: "web"})
		for _, chain := range []string{"local", "outside"} {
			var admitted []string
			for _, match := range regexp.MustCompile(chain+` .*ip saddr (\S+) .*dport 30080 dnat`).FindAllStringSubmatch(rules, -1) {
				admitted = append(admitted, match[1])
			}
			if strings.Join(admitted, " ") != test.admitted {
				t.Errorf("%+v: the rules are\n%s", test, rules)
			}
		}
		if got := Refusals(config.Podman{}, s.service); len(got) != test.unreadable {
			t.Errorf("%+v: refusals are %v", test, got)
		}
	}
}

func TestTheNamesOfAHeadlessService(t *testing.T) {
	s := newServed(t)
	s.list(sandboxOf("uid", "running"), time.Now())
	s.service.Spec.ClusterIP, s.pod.Spec.Hostname, s.pod.Spec.Subdomain = corev1.ClusterIPNone, "p", "web"
	const (
		name     = ",web.default.svc.cluster.local"
		unrouted = "new 192.0.2.9  service_new_default_0,new.default.svc.cluster.local,id\n"
	)
	file := func(ofService, ofPod string) string {
		return gateway + "\nweb 192.0.2.8  service_web_default_0" + ofService + "\ninfra 192.0.2.7  p_default_0" + ofPod + " 192.0.2.53\n" + unrouted
	}
	text := file(name, "")
	expect := func(when, ofPod string) {
		t.Helper()
		store(t, s.Runtime, s.pod)
		text = withNames(text, namesOf([]route{s.route()}))
		if text != file("", ofPod) {
			t.Errorf("%s:\n%s", when, text)
		}
	}
	expect("ready", name+",p.web.default.svc.cluster.local")
	s.pod.Status.Conditions = nil
	expect("not ready", "")
	s.service.Spec.PublishNotReadyAddresses, s.pod.Spec.Subdomain = true, "other"
	expect("published, in another subdomain", name)
}

func TestOnlyAcceptedConnectionsAreDrained(t *testing.T) {
	const listener = "  sl  local_address rem_address   st\n 0: 00000000:1F90 00000000:0000 0A\n"
	for socket, want := range map[string]bool{
		" 1: 0300590A:1F90 0200590A:C001 01": true,
		" 1: 0300590A:1F90 0200590A:C001 06": false, // it has ended
		" 1: 0300590A:C001 0200590A:1538 01": false, // the Pod made it
		" 1: 0100007F:1F90 0100007F:C001 01": false, // it is between the Pod's containers
	} {
		if hasAccepted(listener+socket) != want {
			t.Errorf("%s: want %v", socket, want)
		}
	}
}
