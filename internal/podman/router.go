package podman

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/netip"
	"sync"

	"syncd/internal/object"
	"syncd/internal/state"
)

// failures says why objects are not served.
type failures map[object.Key]object.Problems

func (f failures) add(key object.Key, format string, args ...any) {
	f[key] = append(f[key], object.Problem{Message: fmt.Sprintf(format, args...)})
}

// router keeps the kernel's rules and Podman's DNS equal to the Services and their ready Pods. It carries
// no connection, and undoes nothing when syncd ends. It never waits for the podman program, which can be slow.
type router struct {
	store     *state.Store
	addresses *addresses
	owner     string
	listen    netip.Addr // where NodePort and LoadBalancer Services take connections

	mu        sync.Mutex
	network   *network           // nil until Podman has been listed; until then the last run's rules stay
	sandboxes map[string]sandbox // by name
	stopping  map[string]bool    // the sandboxes of Pods that are being stopped
	reserved  map[int32]io.Closer
	inherited map[int32]bool // the ports that have led to a Service since before syncd started
	// What was last applied, so that only changes cost a command.
	inSandbox map[int]string // by the sandbox's process
	onHost    string
	names     map[string][]string
}

func newRouter(store *state.Store, addresses *addresses, owner string, listen netip.Addr) *router {
	return &router{store: store, addresses: addresses, owner: owner, listen: listen, stopping: map[string]bool{}, reserved: map[int32]io.Closer{}}
}

// run follows the store and the Pods' addresses. The runtime's own loop reports and retries what fails.
func (t *router) run(ctx context.Context) {
	for ctx.Err() == nil {
		committed := t.store.NextCommit()
		t.sync(ctx)
		select {
		case <-ctx.Done():
		case <-committed:
		case <-t.addresses.changed:
		}
	}
}

// place takes the Services' sandboxes. After a listing, what other programs can undo is applied again.
func (t *router) place(n *network, sandboxes map[string]sandbox, listed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.network, t.sandboxes = n, maps.Clone(sandboxes)
	if listed {
		t.onHost, t.names = "", nil
	}
}

// withdraw returns once a Pod gets no new connections. That lasts until restore is called.
func (t *router) withdraw(ctx context.Context, name string) (restore func()) {
	set := func(change func()) {
		t.mu.Lock()
		defer t.mu.Unlock()
		change()
	}
	set(func() { t.stopping[name] = true })
	t.sync(ctx)
	return func() { set(func() { delete(t.stopping, name) }) }
}

func (t *router) sync(ctx context.Context) failures {
	t.mu.Lock()
	defer t.mu.Unlock()
	failed := failures{}
	if t.network == nil {
		return failed
	}
	snapshot := t.store.Read()
	var routes []route
	for _, service := range servicesOf(snapshot) {
		s := t.sandboxes[nameUnder(t.owner, object.KeyOf(service))]
		if s.pid != 0 {
			routes = append(routes, route{service: service, sandbox: s, backends: t.backendsOf(snapshot, service)})
		}
	}
	t.syncSandboxes(ctx, routes, failed)
	t.syncHost(ctx, routes, failed)
	t.syncNames(ctx, routes, failed)
	return failed
}

func (t *router) syncSandboxes(ctx context.Context, routes []route, failed failures) {
	applied := map[int]string{}
	for _, r := range routes {
		rules := serviceRules(t.owner, r)
		if rules != t.inSandbox[r.sandbox.pid] {
			err := applyInSandbox(ctx, r, rules)
			if err != nil {
				failed.add(object.KeyOf(r.service), "it is not served: %v", err)
				continue
			}
		}
		applied[r.sandbox.pid] = rules
	}
	t.inSandbox = applied
}

func (t *router) syncHost(ctx context.Context, routes []route, failed failures) {
	if t.inherited == nil {
		t.inherited = portsInRules(ctx, t.owner, t.listen)
	}
	owners := t.reservePorts(routes, failed)
	maps.DeleteFunc(t.inherited, func(number int32, _ bool) bool { return owners[number] == "" })
	rules := noHostRules(t.owner)
	if len(routes) > 0 {
		rules = hostRules(t.owner, t.network, t.listen, routes, owners)
	}
	if rules == t.onHost {
		return
	}
	// Loopback addresses are routed to the bridge only while the rules that guard them are there.
	setting := "conf/" + t.network.Bridge + "/route_localnet"
	servesLoopback := len(owners) > 0 && (t.listen.IsLoopback() || t.listen.IsUnspecified())
	if !servesLoopback {
		_ = setIPv4(setting, "0") // without sandboxes there is no bridge
	}
	err := applyRules(ctx, rules)
	if err == nil && servesLoopback {
		err = setIPv4(setting, "1")
	}
	if err == nil || len(routes) == 0 {
		t.onHost = rules
		return
	}
	for _, r := range routes {
		failed.add(object.KeyOf(r.service), "it is not served: %v", err)
	}
}

// reservePorts binds the host's ports that Services ask for, since a rule would take
// the connections of any program that listens there. It returns each port's sandbox.
func (t *router) reservePorts(routes []route, failed failures) map[int32]string {
	owners := map[int32]string{}
	for _, r := range routes {
		for _, port := range tcpPorts(r.service) {
			for _, number := range hostPorts(r.service, port) {
				err := t.reserve(number, owners[number] != "")
				if err != nil {
					failed.add(object.KeyOf(r.service), "port %d is not served on %s: %v", port.Port, netip.AddrPortFrom(t.listen, uint16(number)), err)
					continue
				}
				owners[number] = r.sandbox.Name
			}
		}
	}
	t.releasePorts(owners)
	return owners
}

func (t *router) reserve(number int32, taken bool) error {
	switch {
	case taken:
		return errors.New("an older Service has that port")
	case !t.listen.Is4() && !t.listen.IsUnspecified():
		return errors.New("only IPv4 is; set another address in [podman]")
	case t.reserved[number] != nil:
		return nil
	}
	socket, err := bindPort(t.listen, int(number))
	if err == nil {
		t.reserved[number] = socket
	}
	if t.inherited[number] { // nothing kept it while syncd was down, when any connection may have taken it as its own port
		return nil
	}
	return err
}

func (t *router) releasePorts(kept map[int32]string) {
	for number, socket := range t.reserved {
		if kept[number] == "" {
			_ = socket.Close() // nothing was written to it
			delete(t.reserved, number)
		}
	}
}
