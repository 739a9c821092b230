package config

import (
	"net/netip"
	"strings"
)

// Podman holds the settings of the Podman runtime.
type Podman struct {
	Address             string `toml:"address"` // where NodePort and LoadBalancer Services listen
	Owner               string `toml:"owner"`   // if set, it replaces the stored one
	AllowPrivileged     bool   `toml:"allow_privileged"`
	AllowHostPaths      bool   `toml:"allow_host_paths"`
	AllowHostNamespaces bool   `toml:"allow_host_namespaces"`
}

func (p *Podman) check(t section, hasOwner bool) {
	if _, err := netip.ParseAddr(p.Address); err != nil {
		t.refuse("address", "%q is not an IP address; write \"0.0.0.0\" for every interface, and no port", p.Address)
	}
	if hasOwner && (len(p.Owner) != 8 || strings.Trim(p.Owner, "0123456789abcdef") != "") {
		t.refuse("owner", "%q is not an owner; write eight of the characters 0-9 and a-f, as in syncd's log", p.Owner)
	}
}
