package podman

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"sync"
	"time"
)

// addresses decides which Pods may be connected to. A stored address may be from before a reboot, when
// there is no bridge yet and the default route would carry the connection off the host.
// So an address is used only while Podman's latest listing shows its sandbox running.
type addresses struct {
	// connect opens a connection, from a local address unless that is the zero one.
	connect func(ctx context.Context, from netip.Addr, to string) (net.Conn, error)
	changed chan struct{} // signals a new listing

	mu          sync.Mutex
	gateway     netip.Addr
	listedAllAt time.Time          // when the last listing of all sandboxes began
	listed      map[string]listing // by the sandbox's name
}

// listing is what Podman said of one sandbox. Its address is empty unless the sandbox ran.
type listing struct {
	uid, address string
	infraID      string
	began        time.Time // two listings may overlap, and the one that began later counts
}

func newAddresses() *addresses {
	return &addresses{connect: connectTCP, changed: make(chan struct{}, 1), listed: map[string]listing{}}
}

func connectTCP(ctx context.Context, from netip.Addr, to string) (net.Conn, error) {
	var dialer net.Dialer
	if from.IsValid() {
		dialer.LocalAddr = net.TCPAddrFromAddrPort(netip.AddrPortFrom(from, 0))
	}
	return dialer.DialContext(ctx, "tcp", to)
}

func listingOf(s sandbox, began time.Time) listing {
	if !s.up() {
		return listing{began: began}
	}
	return listing{uid: s.Labels[uidLabel], address: s.Labels[addressLabel], infraID: s.InfraID, began: began}
}

// setAll records a listing of every sandbox.
func (a *addresses) setAll(all map[string]sandbox, gateway netip.Addr, began time.Time) {
	listed := map[string]listing{}
	for name, s := range all {
		listed[name] = listingOf(s, began)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for name, newer := range a.listed {
		if newer.began.After(began) {
			listed[name] = newer
		}
	}
	a.listed, a.gateway, a.listedAllAt = listed, gateway, began
	signal(a.changed)
}

// set records a listing of one sandbox, which is zero if there is none.
func (a *addresses) set(name string, s sandbox, began time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if began.After(a.listedAllAt) {
		a.listed[name] = listingOf(s, began)
		signal(a.changed)
	}
}

// of returns the listing of the sandbox of a name, if it runs the Pod of that UID.
func (a *addresses) of(name, uid string) (found listing, ok bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	found = a.listed[name]
	return found, found.address != "" && found.uid == uid
}

var errNotRunning = errors.New("the Pod's network is not running")

// dial connects to a port of a Pod. It does so from the bridge's own address, which
// fails at once if the bridge has gone with its last Pod since Podman was asked.
func (a *addresses) dial(ctx context.Context, name, uid, port string) (net.Conn, error) {
	found, ok := a.of(name, uid)
	if !ok {
		return nil, errNotRunning
	}
	a.mu.Lock()
	from := a.gateway
	a.mu.Unlock()
	if found.address == loopback { // hostNetwork
		from = netip.Addr{}
	}
	return a.connect(ctx, from, net.JoinHostPort(found.address, port))
}
