package podman

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// This file writes the nftables rules that carry a Service's connections. The kernel
// keeps them while syncd is down, and keeps each connection on its Pod when they change.
//
//	client → the host's rules → the Service's address → the rules in its sandbox → a Pod
//
// No text of a manifest reaches a rule, only numbers and parsed addresses.

// ruleset is the text for `nft -f` that replaces all rules of one table in one transaction.
type ruleset struct {
	strings.Builder
	table string
}

func newRuleset(owner string) *ruleset {
	r := &ruleset{table: "ip syncd-" + owner}
	fmt.Fprintf(r, "add table %s\nflush table %[1]s\n", r.table)
	return r
}

func (r *ruleset) chain(name, hook string, rules ...string) {
	fmt.Fprintf(r, "add chain %s %s { type %s; }\n", r.table, name, hook)
	for _, rule := range rules {
		fmt.Fprintf(r, "add rule %s %s %s\n", r.table, name, rule)
	}
}

// serviceRules are for a Service's own sandbox. A port without Pods refuses connections, since nothing listens there.
func serviceRules(owner string, r route) string {
	var choices []string
	for _, port := range tcpPorts(r.service) {
		targets := r.targets(port)
		for i, target := range targets {
			// Each rule takes every nth of the connections that reach it, so the Pods take turns.
			choices = append(choices, fmt.Sprintf("ip daddr %s tcp dport %d numgen inc mod %d == 0 dnat to %s", r.address(), port.Port, len(targets)-i, target))
		}
	}
	rules := newRuleset(owner)
	rules.chain("pods", "nat hook prerouting priority -100", choices...)
	// A Pod must answer through the sandbox, and not straight to a client on the same bridge.
	rules.chain("source", "nat hook postrouting priority 100", "ct status dnat masquerade fully-random")
	rules.chain("forward", "filter hook forward priority 0", "ct status dnat accept", "drop")
	// The sandbox would answer a late packet with a reset, which ends that packet's connection.
	rules.chain("input", "filter hook input priority 0", "ct state invalid drop")
	return rules.String()
}

// sandboxSettings have a sandbox pass connections on, through the interface that they came from.
var sandboxSettings = map[string]string{"ip_forward": "1", "conf/all/send_redirects": "0", "conf/eth0/send_redirects": "0"}

// hostRules lead the host's ports to Services. Owners says which Service has each port.
func hostRules(owner string, n *network, listen netip.Addr, routes []route, owners map[int32]string) string {
	var local, outside, sources, guards []string
	for _, r := range routes {
		// Without the bridge, the default route would take what is sent to a Service off the host.
		guards = append(guards, fmt.Sprintf(`ip daddr %s oifname != %q oifname != "podman*" drop`, r.address(), n.Bridge))
		sources = append(sources, fmt.Sprintf("ip daddr %s oifname %q ct status dnat masquerade fully-random", r.address(), n.Bridge))
		for _, port := range tcpPorts(r.service) {
			for _, number := range hostPorts(r.service, port) {
				if owners[number] != r.sandbox.Name {
					continue
				}
				for _, source := range admitted(r.service) {
					rule := fmt.Sprintf("ip saddr %s %s tcp dport %d dnat to %s:%d", source, destination(listen), number, r.address(), port.Port)
					local = append(local, rule)
					outside = append(outside, "ip daddr != 127.0.0.0/8 "+rule)
				}
			}
		}
	}
	rules := newRuleset(owner)
	// route_localnet, which serving 127.0.0.1 needs, would otherwise open the host's loopback addresses to Pods.
	rules.chain("loopback", "filter hook prerouting priority -300",
		fmt.Sprintf("iifname %q ip daddr 127.0.0.0/8 drop", n.Bridge), fmt.Sprintf("iifname %q ip saddr 127.0.0.0/8 drop", n.Bridge))
	rules.chain("outside", "nat hook prerouting priority -100", outside...)
	rules.chain("local", "nat hook output priority -100", local...)
	rules.chain("source", "nat hook postrouting priority 100", sources...)
	rules.chain("guard", "filter hook postrouting priority 0", guards...)
	return rules.String()
}

func destination(listen netip.Addr) string {
	if listen.IsUnspecified() {
		return "fib daddr type local"
	}
	return "ip daddr " + listen.String()
}

// portsInRules returns the ports of an address that the host's rules lead to a Service now.
func portsInRules(ctx context.Context, owner string, listen netip.Addr) map[int32]bool {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	text, _ := exec.CommandContext(ctx, "nft", "-n", "list", "table", "ip", "syncd-"+owner).Output() // after a reboot there is none
	at := regexp.QuoteMeta(destination(listen))
	if listen.IsUnspecified() {
		at = `fib daddr type \w+` // -n prints the type as a number
	}
	ports := map[int32]bool{}
	for _, match := range regexp.MustCompile(at+` tcp dport (\d+) dnat`).FindAllSubmatch(text, -1) {
		number, _ := strconv.ParseUint(string(match[1]), 10, 16) // nft prints no other port
		ports[int32(number)] = true
	}
	return ports
}

// noHostRules removes the table, whether it exists or not.
func noHostRules(owner string) string {
	rules := newRuleset(owner)
	return rules.String() + "delete table " + rules.table + "\n"
}

var errNoNft = errors.New("the nft program is not on syncd's PATH; run `apt-get install nftables`")

// applyRules works in the network of the calling thread.
func applyRules(ctx context.Context, rules string) error {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, "nft", "-f", "-")
	detach(command)
	command.Stdin = strings.NewReader(rules)
	said, err := command.CombinedOutput()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return errNoNft
	case err != nil:
		first, _, _ := strings.Cut(string(said), "\n")
		return fmt.Errorf("nft did not take its rules (%w): %s", err, first)
	}
	return nil
}

// setIPv4 changes a kernel setting in the network of the calling thread.
func setIPv4(name, value string) error {
	return os.WriteFile(filepath.Join("/proc/sys/net/ipv4", name), []byte(value), 0o600)
}

// applyInSandbox gives a Service's sandbox its rules.
func applyInSandbox(ctx context.Context, r route, rules string) error {
	return inNetworkOf(r.sandbox.pid, func() error {
		own, err := net.InterfaceAddrs()
		if err != nil {
			return err
		}
		// The sandbox may have ended since Podman was asked, and another process may have its number.
		if !slices.ContainsFunc(own, func(a net.Addr) bool { return strings.HasPrefix(a.String(), r.address()+"/") }) {
			return errors.New("its sandbox has stopped")
		}
		for name, value := range sandboxSettings {
			err = errors.Join(err, setIPv4(name, value))
		}
		return errors.Join(err, applyRules(ctx, rules))
	})
}
