package podman

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"syncd/internal/object"
	"syncd/internal/state"
)

const dialTimeout = 2 * time.Second

// servicePort is an address at which the proxy listens for one port of a Service.
type servicePort struct {
	service    object.Key
	port       int32
	address    string
	networkPID int // the process in whose network the address is; zero is the host
}

func onHost(d servicePort) bool    { return d.networkPID == 0 }
func inSandbox(d servicePort) bool { return d.networkPID != 0 }

// proxy spreads TCP connections over ready Pods. It picks from the store at each
// connection, so a Pod gets none from the moment that it is deleted.
type proxy struct {
	store     *state.Store
	addresses *addresses
	owner     string
	listeners map[servicePort]net.Listener
	ctx       context.Context // ends with the proxy
	stop      context.CancelFunc
	running   sync.WaitGroup

	mu   sync.Mutex
	open map[string]int // connections, by Pod address
}

func newProxy(store *state.Store, addresses *addresses, owner string) *proxy {
	p := &proxy{store: store, addresses: addresses, owner: owner, listeners: map[servicePort]net.Listener{}, open: map[string]int{}}
	p.ctx, p.stop = context.WithCancel(context.Background())
	return p
}

// listen opens the given ports, closes the others that match the filter, and returns why any could not be opened.
func (p *proxy) listen(filter func(servicePort) bool, servicePorts []servicePort) map[object.Key]object.Problems {
	for d, listener := range p.listeners {
		if filter(d) && !slices.Contains(servicePorts, d) {
			_ = listener.Close() // its open connections are unaffected
			delete(p.listeners, d)
		}
	}
	failures := map[object.Key]object.Problems{}
	for _, d := range servicePorts {
		if p.listeners[d] != nil {
			continue
		}
		listener, err := d.open()
		if err != nil {
			failures[d.service] = append(failures[d.service], object.Problem{Message: fmt.Sprintf("port %d is not served: %v", d.port, err)})
			continue
		}
		p.listeners[d] = listener
		p.running.Go(func() { p.accept(listener, d) })
	}
	return failures
}

func (d servicePort) open() (net.Listener, error) {
	if onHost(d) {
		return net.Listen("tcp", d.address)
	}
	return listenInNetworkOf(d.networkPID, d.address)
}

func (p *proxy) close() {
	p.stop()
	p.listen(func(servicePort) bool { return true }, nil)
	p.running.Wait()
}

func (p *proxy) accept(listener net.Listener, d servicePort) {
	for turn := 0; ; turn++ {
		client, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil { // out of descriptors, most likely
			sleep(p.ctx, 100*time.Millisecond)
			continue
		}
		p.running.Go(func() { p.forward(client.(*net.TCPConn), d, turn) })
	}
}

// forward tries each ready Pod once, starting with the one whose turn it is.
func (p *proxy) forward(client *net.TCPConn, d servicePort, turn int) {
	defer client.Close()
	pods, target := backends(p.store.Read(), d, client.RemoteAddr().(*net.TCPAddr).AddrPort().Addr())
	for i := range pods {
		pod := pods[(turn+i)%len(pods)].Decode().(*corev1.Pod)
		if port := portNumber(target, pod.Spec.Containers...); port != "" && p.relay(client, pod, port) {
			return
		}
	}
	_ = client.SetLinger(0) // a reset is the nearest thing to a refusal
}

func (p *proxy) relay(client *net.TCPConn, pod *corev1.Pod, port string) (connected bool) {
	p.count(pod.Status.PodIP, 1)
	defer p.count(pod.Status.PodIP, -1)
	ctx, cancel := context.WithTimeout(p.ctx, dialTimeout)
	defer cancel()
	conn, err := p.addresses.dial(ctx, nameUnder(p.owner, object.KeyOf(pod)), string(pod.UID), port)
	if err != nil {
		return false
	}
	server := conn.(*net.TCPConn)
	abort := func() { _, _ = client.Close(), server.Close() }
	defer abort()
	defer context.AfterFunc(p.ctx, abort)()
	pipe := func(to, from *net.TCPConn) {
		if _, err := io.Copy(to, from); err != nil || to.CloseWrite() != nil {
			abort()
		}
	}
	var upstream sync.WaitGroup
	upstream.Go(func() { pipe(server, client) })
	pipe(client, server)
	upstream.Wait()
	return true
}

// count changes the number of open connections to a Pod, and returns it.
func (p *proxy) count(host string, by int) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.open[host] += by; p.open[host] == 0 {
		delete(p.open, host)
	}
	return p.open[host]
}

// backends returns the Pods that may take a client's connection. Source ranges guard
// the node port too, since here it is on the same address as the load balancer's.
func backends(snapshot *state.ReadTxn, d servicePort, client netip.Addr) (pods []*state.Entry, target intstr.IntOrString) {
	entry := snapshot.Get(d.service)
	if entry == nil {
		return nil, target
	}
	service := entry.Decode().(*corev1.Service)
	if onHost(d) && !admits(service, client) {
		return nil, target
	}
	for _, port := range tcpPorts(service) {
		if port.Port == d.port {
			target = port.TargetPort
		}
	}
	selector := labels.SelectorFromValidatedSet(service.Spec.Selector)
	for pod := range snapshot.List(object.Pod, service.Namespace) {
		if (pod.Ready || service.Spec.PublishNotReadyAddresses) && selector.Matches(pod.Labels) {
			pods = append(pods, pod)
		}
	}
	return pods, target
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
