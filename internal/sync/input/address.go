package input

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
)

const dialTimeout = 15 * time.Second

var (
	thisNetwork = netip.MustParsePrefix("0.0.0.0/8")
	nat64       = netip.MustParsePrefix("64:ff9b::/96")
	// Most clouds serve a machine's credentials at a link-local address. AWS over IPv6, and Alibaba, use these.
	metadataServices = []netip.Addr{netip.MustParseAddr("fd00:ec2::254"), netip.MustParseAddr("100.100.100.200")}
	// numericHost matches such spellings of an address as 2130706433 and 0x7f.1, which a proxy may understand.
	numericHost = regexp.MustCompile(`(^|\.)(\d+|0x[0-9a-f]*)\.?$`)
)

// restriction says what an address is if only the configuration may name it, and otherwise returns nothing.
func restriction(ip netip.Addr) string {
	ip = ip.WithZone("").Unmap()
	if nat64.Contains(ip) {
		ip = netip.AddrFrom4([4]byte(ip.AsSlice()[12:]))
	}
	switch {
	case ip.IsLoopback():
		return "a loopback address"
	case ip.IsLinkLocalUnicast() || ip.IsMulticast():
		return "a link-local or multicast address"
	case ip.IsUnspecified() || thisNetwork.Contains(ip):
		return "an unspecified address"
	case slices.Contains(metadataServices, ip):
		return "a cloud's metadata service"
	}
	return ""
}

// addressError refuses an address that the configuration does not name.
type addressError struct{ address, restriction string }

func (e *addressError) Error() string {
	return fmt.Sprintf("%s is %s, which a source can't make syncd reach; if it should, name it in a [[mirror]] or a [[credential]]", e.address, e.restriction)
}

func checkIP(address string, ip netip.Addr) error {
	what := restriction(ip)
	if what != "" {
		return &addressError{address, what}
	}
	return nil
}

// Dial connects to host:port. Unless the configuration names those, it refuses a loopback, link-local or
// unspecified address. It checks the address that the name resolves to, as the connection is made.
// The connection fails once the server stalls.
func (f *Fetcher) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := f.rules.Load().dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return watch(conn), nil
}

func (r *rules) dial(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: dialTimeout}
	if !r.addresses[strings.ToLower(address)] {
		dialer.Control = func(_, resolved string, _ syscall.RawConn) error {
			to, err := netip.ParseAddrPort(resolved)
			if err != nil {
				return err
			}
			return checkIP(address, to.Addr())
		}
	}
	return dialer.DialContext(ctx, network, address)
}

// lookUp resolves a host's name.
type lookUp func(ctx context.Context, network, host string) ([]netip.Addr, error)

// CheckAddress applies Dial's rule to a host:port that something else will dial, such as a proxy.
// A name that this machine can't resolve is left to that.
func (f *Fetcher) CheckAddress(ctx context.Context, address string) error {
	return f.rules.Load().checkAddress(ctx, address, f.lookUp)
}

func (r *rules) checkAddress(ctx context.Context, address string, lookUp lookUp) error {
	address = strings.ToLower(address)
	host, _, err := net.SplitHostPort(address)
	if err != nil || r.addresses[address] {
		return err
	}
	ip, err := netip.ParseAddr(host)
	switch {
	case err == nil:
		return checkIP(address, ip)
	case numericHost.MatchString(host):
		return &addressError{address, "an address in an unusual spelling"}
	case strings.HasSuffix("."+strings.TrimSuffix(host, "."), ".localhost"):
		return checkIP(address, netip.IPv6Loopback())
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	ips, _ := lookUp(ctx, "ip", host)
	for _, ip := range ips {
		err := checkIP(address, ip)
		if err != nil {
			return err
		}
	}
	return nil
}

// IsLoopback reports whether a URL's host is this machine, to which a login may go over plain HTTP.
func IsLoopback(host string) bool {
	return host == "localhost" || net.ParseIP(strings.Trim(host, "[]")).IsLoopback()
}
