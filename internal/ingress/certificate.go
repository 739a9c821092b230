package ingress

import (
	"crypto/tls"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"syncd/internal/object"
	"syncd/internal/state"
)

// certificate is what one host is served with over TLS.
type certificate struct {
	host       string // empty for any
	ingress    object.Key
	chain, key string // in PEM; empty if the certificate is obtained by ACME, or is at fault
	acme       bool
}

func (t *Table) addCertificates(live *state.ReadTxn, ingress *networkingv1.Ingress, acme bool) {
	for i, entry := range ingress.Spec.TLS {
		hosts := entry.Hosts
		if len(hosts) == 0 {
			hosts = hostsOf(ingress)
		}
		found := certificate{ingress: object.KeyOf(ingress)}
		fault := Fault{
			Refusal: object.Refusal{Key: found.ingress, Field: fmt.Sprintf("spec.tls[%d].secretName", i)},
			Other:   object.Secret.Key(ingress.Namespace, entry.SecretName),
		}
		absent := fault.Other.String() + " doesn't exist"
		if entry.SecretName == "" {
			absent = "it names no Secret"
		}
		secret, exists := live.Secret(ingress.Namespace, entry.SecretName)
		switch {
		case exists && isKeyPair(secret):
			found.chain, found.key = string(secret.Data[corev1.TLSCertKey]), string(secret.Data[corev1.TLSPrivateKeyKey])
		case exists:
			fault.Message, fault.Unreadable = fault.Other.String()+" must hold a certificate in tls.crt and its key in tls.key, both as PEM", true
		case !acme:
			fault.Message = absent + "; declare one with tls.crt and tls.key, or set acme_email in [podman] to have a certificate issued"
		case slices.ContainsFunc(hosts, func(host string) bool { return match{host: host}.rank() > 0 }):
			fault.Message = absent + ", and ACME gives no certificate for a wildcard or for any host; declare one with tls.crt and tls.key, or list the hosts"
		default:
			found.acme = true
		}
		if fault.Message != "" {
			t.Faults = append(t.Faults, fault)
		}
		for _, found.host = range hosts {
			t.certificates = append(t.certificates, found)
		}
	}
}

func isKeyPair(secret *corev1.Secret) bool {
	_, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	return err == nil
}

// hasTLS reports whether an Ingress asks for TLS for a host of a rule.
func (t *Table) hasTLS(host string) bool {
	_, parent, _ := strings.Cut(host, ".")
	return slices.ContainsFunc(t.certificates, func(c certificate) bool { return c.host == host || c.host == "*."+parent })
}

// ACMEHosts returns the hosts of an Ingress whose certificates are obtained by ACME.
func (t *Table) ACMEHosts(ingress object.Key) (hosts []string) {
	for _, c := range t.certificates {
		if c.acme && c.ingress == ingress {
			hosts = append(hosts, c.host)
		}
	}
	return hosts
}

// ServesTLS reports whether the HTTPS port is needed.
func (t *Table) ServesTLS() bool {
	return slices.ContainsFunc(t.certificates, func(c certificate) bool { return c.acme || c.chain != "" })
}
