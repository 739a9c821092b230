package config

import (
	"net/mail"
	"net/netip"
	"strings"
)

// Podman holds the settings of the Podman runtime.
type Podman struct {
	Address             string `toml:"address"` // where NodePort and LoadBalancer Services, and Ingresses, listen
	Owner               string `toml:"owner"`   // if set, it replaces the stored one
	HTTPPort            int    `toml:"http_port"`
	HTTPSPort           int    `toml:"https_port"`
	ACMEEmail           string `toml:"acme_email"`     // without it no certificate authority is asked
	ACMEDirectory       string `toml:"acme_directory"` // empty for Let's Encrypt's
	AllowPrivileged     bool   `toml:"allow_privileged"`
	AllowHostPaths      bool   `toml:"allow_host_paths"`
	AllowHostNamespaces bool   `toml:"allow_host_namespaces"`
}

func (p *Podman) check(t section, hasOwner bool) {
	if _, err := netip.ParseAddr(p.Address); err != nil {
		t.refuse("address", "%q is not an IP address; write \"0.0.0.0\" for every interface, and no port", p.Address)
	}
	for key, port := range map[string]int{"http_port": p.HTTPPort, "https_port": p.HTTPSPort} {
		if port < 1 || port > 65535 {
			t.refuse(key, "%d is not a port; write a number from 1 to 65535", port)
		}
	}
	if p.HTTPPort == p.HTTPSPort {
		t.refuse("https_port", "is the same as http_port; give each its own")
	}
	email, err := mail.ParseAddress(p.ACMEEmail)
	if p.ACMEEmail != "" && (err != nil || email.Address != p.ACMEEmail) {
		t.refuse("acme_email", "%q is not an email address; write one like ops@example.com", p.ACMEEmail)
	}
	if p.ACMEDirectory != "" && !strings.HasPrefix(p.ACMEDirectory, "https://") {
		t.refuse("acme_directory", "must be the https:// URL of a certificate authority's ACME directory")
	} else if p.ACMEDirectory != "" && p.ACMEEmail == "" {
		t.refuse("acme_directory", "has no effect without acme_email; set that too, or remove this key")
	}
	if hasOwner && (len(p.Owner) != 8 || strings.Trim(p.Owner, "0123456789abcdef") != "") {
		t.refuse("owner", "%q is not an owner; write eight of the characters 0-9 and a-f, as in syncd's log", p.Owner)
	}
}
