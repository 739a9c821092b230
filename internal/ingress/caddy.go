package ingress

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"syncd/internal/config"
	"syncd/internal/object"
)

// Caddy is where one Caddy keeps its files, and how it serves.
type Caddy struct {
	Settings config.Podman
	Socket   string // of its admin endpoint
	Folder   string // for its log, and what ACME gives
}

// node is an object of Caddy's JSON configuration. Caddy expands {placeholders} in most
// strings, so a manifest's text appears only as a checked host, or quoted in a pattern.
type node = map[string]any

// Idle returns a configuration that serves nothing, and holds no key.
func (c Caddy) Idle() []byte { return encode(c.base()) }

func (c Caddy) base() node {
	return node{
		"admin":   node{"listen": "unix/" + c.Socket, "origins": []string{"localhost"}, "config": node{"persist": false}},
		"storage": node{"module": "file_system", "root": c.Folder},
		"logging": node{"logs": node{"default": node{"writer": node{"output": "file", "filename": filepath.Join(c.Folder, "caddy.log"), "roll_size_mb": 10, "roll_keep": 2}}}},
	}
}

func encode(configuration node) []byte {
	text, _ := json.Marshal(configuration) // it has only strings and numbers
	return text
}

// Configuration returns the same bytes for the same table. It names Services' addresses and no Pod's,
// so a rollout doesn't change it: Caddy closes its WebSockets when it takes a new configuration.
func (c Caddy) Configuration(t *Table, addressOf func(service object.Key) string) []byte {
	server := func(port int, secure bool) node {
		var routes []node
		for _, r := range t.routes {
			routes = append(routes, c.route(r, addressOf(r.service), !secure && !r.options.keepsHTTP && t.hasTLS(r.host)))
		}
		return node{
			"listen":              []string{net.JoinHostPort(c.Settings.Address, strconv.Itoa(port))},
			"routes":              append(routes, node{"handle": answer(http.StatusNotFound)}),
			"automatic_https":     node{"disable": true}, // or Caddy would ask a certificate authority for every host
			"protocols":           []string{"h1", "h2"},
			"read_header_timeout": "1m",
		}
	}
	servers := node{"http": server(c.Settings.HTTPPort, false)}
	apps := node{"http": node{"http_port": c.Settings.HTTPPort, "https_port": c.Settings.HTTPSPort, "servers": servers}}
	if t.ServesTLS() {
		secure := server(c.Settings.HTTPSPort, true)
		apps["tls"], secure["tls_connection_policies"] = c.tls(t)
		servers["https"] = secure
	}
	configuration := c.base()
	configuration["apps"] = apps
	return encode(configuration)
}

func answer(status int) []node {
	return []node{{"handler": "static_response", "status_code": status, "body": http.StatusText(status) + "\n"}}
}

func (c Caddy) route(r route, address string, redirects bool) node {
	matcher := node{}
	if r.host != "" {
		matcher["host"] = []string{r.host}
	}
	// Caddy's plain matcher of paths ignores case, and reads * as a wildcard.
	if r.exact {
		matcher["path_regexp"] = node{"pattern": "^" + regexp.QuoteMeta(r.path) + "$"}
	} else if len(r.path) > 1 {
		matcher["path_regexp"] = node{"pattern": "^" + regexp.QuoteMeta(r.path) + "(/|$)"}
	}
	if r.closed {
		return node{"match": []node{matcher}, "handle": answer(http.StatusForbidden), "terminal": true}
	}
	var steps []node
	for _, ranges := range r.options.allowed {
		steps = append(steps, node{"match": []node{{"not": []node{{"remote_ip": node{"ranges": ranges}}}}}, "handle": answer(http.StatusForbidden)})
	}
	for _, ranges := range r.options.denied {
		steps = append(steps, node{"match": []node{{"remote_ip": node{"ranges": ranges}}}, "handle": answer(http.StatusForbidden)})
	}
	handle := answer(http.StatusServiceUnavailable)
	if redirects {
		handle = c.redirect()
	} else if address != "" {
		handle = []node{{
			"handler":   "reverse_proxy",
			"upstreams": []node{{"dial": net.JoinHostPort(address, fmt.Sprint(r.port))}},
			// A Service picks a Pod for each connection, so one that was kept would go on to a Pod that is stopping.
			"transport": node{"protocol": "http", "keep_alive": node{"enabled": false}, "compression": false},
		}}
	}
	steps = append(steps, node{"handle": handle})
	return node{"match": []node{matcher}, "handle": []node{{"handler": "subroute", "routes": steps}}, "terminal": true}
}

func (c Caddy) redirect() []node {
	port := ""
	if c.Settings.HTTPSPort != 443 {
		port = fmt.Sprint(":", c.Settings.HTTPSPort)
	}
	return []node{{
		"handler": "static_response", "status_code": http.StatusPermanentRedirect,
		"headers": node{"Location": []string{"https://{http.request.host}" + port + "{http.request.uri}"}},
	}}
}

// tls returns Caddy's app of that name, and the policies that choose a connection's certificate.
func (c Caddy) tls(t *Table) (app node, policies []node) {
	var loaded []node
	var tags, automated []string
	certificates := slices.Clone(t.certificates)
	slices.SortStableFunc(certificates, func(a, b certificate) int { return match{host: a.host}.rank() - match{host: b.host}.rank() })
	for _, found := range certificates {
		policy := node{}
		if found.host != "" {
			policy["match"] = node{"sni": []string{found.host}}
		}
		tag := fmt.Sprintf("%.8x", sha256.Sum256([]byte(found.chain)))
		switch {
		case found.acme:
			automated = append(automated, found.host)
		case found.chain == "":
			continue
		default:
			policy["certificate_selection"] = node{"any_tag": []string{tag}}
			if !slices.Contains(tags, tag) {
				tags = append(tags, tag)
				loaded = append(loaded, node{"certificate": found.chain, "key": found.key, "tags": []string{tag}})
			}
		}
		policies = append(policies, policy)
	}
	sources := node{}
	// Stapling would have Caddy call the issuer of a Secret's certificate.
	app = node{"certificates": sources, "disable_ocsp_stapling": true}
	if loaded != nil {
		sources["load_pem"] = loaded
	}
	if automated != nil {
		automated = slices.Compact(slices.Sorted(slices.Values(automated)))
		sources["automate"] = automated
		app["automation"] = node{"policies": []node{{"subjects": automated, "issuers": []node{c.issuer()}}}}
	}
	return app, policies
}

func (c Caddy) issuer() node {
	issuer := node{"module": "acme", "email": c.Settings.ACMEEmail, "challenges": node{
		"bind_host": c.Settings.Address,
		"http":      node{"alternate_port": c.Settings.HTTPPort},
		"tls-alpn":  node{"alternate_port": c.Settings.HTTPSPort},
	}}
	if c.Settings.ACMEDirectory != "" {
		issuer["ca"] = c.Settings.ACMEDirectory
	}
	return issuer
}
