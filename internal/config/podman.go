package config

import (
	"fmt"
	"net/netip"
	"strings"
)

// Podman holds the settings of the Podman runtime.
type Podman struct {
	Address             string // where NodePort and LoadBalancer Services listen
	Owner               string // if set, it replaces the stored one
	AllowPrivileged     bool
	AllowHostPaths      bool
	AllowHostNamespaces bool
}

func (p *Podman) read(t *table) {
	t.checked("address", &p.Address, func(text string) (string, error) {
		if _, err := netip.ParseAddr(text); err != nil {
			return "", fmt.Errorf("%q is not an IP address; write \"0.0.0.0\" for every interface, and no port", text)
		}
		return text, nil
	})
	t.checked("owner", &p.Owner, func(text string) (string, error) {
		if len(text) != 8 || strings.Trim(text, "0123456789abcdef") != "" {
			return "", fmt.Errorf("%q is not an owner; write eight of the characters 0-9 and a-f, as in syncd's log", text)
		}
		return text, nil
	})
	t.flag("allow_privileged", &p.AllowPrivileged)
	t.flag("allow_host_paths", &p.AllowHostPaths)
	t.flag("allow_host_namespaces", &p.AllowHostNamespaces)
}
