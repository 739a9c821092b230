package ingress

import (
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"syncd/internal/object"
)

// options are the annotations of ingress-nginx that are honoured.
type options struct {
	allowed, denied [][]string // a client must be within each list of allowed ranges, and within none of the denied
	keepsHTTP       bool       // a host with TLS is served without it too
}

const (
	nginx           = "nginx.ingress.kubernetes.io/"
	classAnnotation = "kubernetes.io/ingress.class"
)

var (
	// ofController matches the annotations that ingress controllers, and what works beside them, read.
	ofController = regexp.MustCompile(`ingress|nginx|traefik|haproxy|kong|contour|apisix|skipper|zalando|caddy|cilium|pomerium|ambassador|` +
		`higress|istio|gke\.io|gcp\.kubernetes|azure|citrix|f5\.com|tailscale|ngrok|openshift|cert-manager|tls-acme`)
	// restricts matches the names of those that keep someone out, or that can hold any configuration.
	restricts = regexp.MustCompile(`auth|allow|deny|white-?list|black-?list|block|source-range|cidr|limit|snippet|middleware|plugin|filter|predicate|` +
		`polic(y|ies)|secur|waf|protect|shield|jwt|oidc|oauth|csrf|client-(ca|cert|crl)|verify|satisfy|internal|private|entrypoints|tls\.options|` +
		`ssl-(ciphers|passthrough)|tls-minimum|conditions|methods|protocols|https-only`)
	// internal matches the classes and schemes that mean "not for the public".
	internal = regexp.MustCompile(`(?i)internal|private|intranet|tailscale|vpn|pomerium`)
)

// Problems returns what an Ingress by itself is refused for, and what of it is not honoured.
func Problems(ingress *networkingv1.Ingress) (refused, ignored object.Problems) {
	_, refused, ignored = readOptions(ingress)
	return refused, ignored
}

func readOptions(ingress *networkingv1.Ingress) (o options, refused, ignored object.Problems) {
	refuse := func(field, format string, args ...any) {
		refused = append(refused, object.Problem{Field: field, Message: fmt.Sprintf(format, args...)})
	}
	const public = "keeps the Ingress from the public, and here all are served on one address; remove it, and limit clients with " + nginx + "allowlist-source-range"
	if internal.MatchString(ptr.Deref(ingress.Spec.IngressClassName, "")) {
		refuse("spec.ingressClassName", public)
	}
	for i, entry := range ingress.Spec.TLS {
		for j, host := range entry.Hosts {
			if validation.IsDNS1123Subdomain(strings.TrimPrefix(host, "*.")) != nil {
				refuse(fmt.Sprintf("spec.tls[%d].hosts[%d]", i, j), "%q is not a host's name; write one like shop.example.com", host)
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(ingress.Annotations)) {
		value, field := ingress.Annotations[key], "metadata.annotations["+key+"]"
		ranges := func() (list []string) {
			for text := range strings.SplitSeq(value, ",") {
				prefix, err := parseRange(strings.TrimSpace(text))
				if err != nil {
					refuse(field, "%q is not a range of addresses; write one like 192.0.2.0/24", text)
				}
				list = append(list, prefix.String())
			}
			return list
		}
		_, name, _ := strings.Cut(strings.ToLower(key), "/")
		switch {
		case key == nginx+"allowlist-source-range", key == nginx+"whitelist-source-range":
			o.allowed = append(o.allowed, ranges())
		case key == nginx+"denylist-source-range":
			o.denied = append(o.denied, ranges())
		case key == nginx+"ssl-redirect":
			o.keepsHTTP = value == "false" && ingress.Annotations[nginx+"force-ssl-redirect"] != "true"
		case key == nginx+"force-ssl-redirect" && (value != "true" || len(ingress.Spec.TLS) > 0):
		case name == "router.entrypoints" && namesPublicPorts(value, len(ingress.Spec.TLS) > 0):
		case (key == classAnnotation || name == "scheme") && internal.MatchString(value):
			refuse(field, public)
		case key == classAnnotation, !ofController.MatchString(key):
		case key == nginx+"force-ssl-redirect", restricts.MatchString(name) && !strings.Contains(name, "cors") && !strings.Contains(key, "cert-manager"):
			refuse(field, "limits who may connect, or how, and can't be enforced here; remove it, and have the application or a proxy in its Pod do that")
		default:
			ignored = append(ignored, object.Problem{Field: field, Message: "is not honoured: Caddy serves this Ingress"})
		}
	}
	return o, refused, ignored
}

// namesPublicPorts reports whether Traefik's entry points are its usual two, or just the one for TLS where there is TLS.
func namesPublicPorts(entryPoints string, hasTLS bool) bool {
	names := strings.Split(strings.ReplaceAll(entryPoints, " ", ""), ",")
	return slices.Contains(names, "web") || hasTLS && slices.Contains(names, "websecure")
}

// parseRange takes a single address too.
func parseRange(text string) (netip.Prefix, error) {
	address, err := netip.ParseAddr(text)
	if err == nil {
		return address.Prefix(address.BitLen())
	}
	return netip.ParsePrefix(text)
}
