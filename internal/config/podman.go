package config

import (
	"fmt"
	"net/netip"
)

// Podman holds the settings of the Podman runtime.
type Podman struct {
	Address             string // where NodePort and LoadBalancer Services listen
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
	t.flag("allow_privileged", &p.AllowPrivileged)
	t.flag("allow_host_paths", &p.AllowHostPaths)
	t.flag("allow_host_namespaces", &p.AllowHostNamespaces)
}
