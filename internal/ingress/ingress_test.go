package ingress

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/yaml"

	"syncd/internal/config"
	"syncd/internal/object"
	"syncd/internal/state"
)

func ingressOf(t *testing.T, metadata, spec string) *networkingv1.Ingress {
	ingress := &networkingv1.Ingress{}
	err := yaml.UnmarshalStrict([]byte("{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {namespace: default, name: "+metadata+"}, spec: {"+spec+"}}"), ingress)
	if err != nil {
		t.Fatal(err)
	}
	return ingress
}

func snapshotOf(t *testing.T, ingresses ...*networkingv1.Ingress) *state.ReadTxn {
	store := state.InMemory()
	for _, ingress := range ingresses {
		err := store.Write(func(txn *state.WriteTxn) error { txn.Put(ingress); return nil })
		if err != nil {
			t.Fatal(err)
		}
	}
	return store.Read()
}

const backend = "{service: {name: web, port: {number: 80}}}"

func rules(kind, path string) string {
	return fmt.Sprintf("rules: [{host: shop.example.com, http: {paths: [{pathType: %s, path: %s, backend: %s}]}}]", kind, path, backend)
}

func configurationOf(table *Table, settings config.Podman) string {
	return string(Caddy{Settings: settings, Socket: "/socket", Folder: "/folder"}.Configuration(table, func(object.Key) string { return "192.0.2.9" }))
}

func TestAnAnnotationThatRestrictsIsEnforcedOrRefused(t *testing.T) {
	for annotation, want := range map[string]string{
		nginx + "whitelist-source-range: '10.0.0.0/8, 192.0.2.1'":     "",
		nginx + "denylist-source-range: '2001:db8::/32'":              "",
		nginx + "ssl-redirect: 'false'":                               "",
		"kubernetes.io/ingress.class: nginx":                          "",
		"example.com/author: ops":                                     "",
		"traefik.ingress.kubernetes.io/router.entrypoints: web":       "",
		nginx + "rewrite-target: /":                                   "ignored",
		nginx + "cors-allow-origin: '*'":                              "ignored",
		"cert-manager.io/private-key-algorithm: ECDSA":                "ignored",
		nginx + "allowlist-source-range: office":                      "refused",
		nginx + "allowlist-source-range: ''":                          "refused",
		nginx + "auth-type: basic":                                    "refused",
		nginx + "server-snippet: deny all;":                           "refused",
		nginx + "limit-rps: '5'":                                      "refused",
		nginx + "force-ssl-redirect: 'true'":                          "refused", // without TLS
		"ingress.kubernetes.io/whitelist-source-range: 10.0.0.0/8":    "refused",
		"traefik.ingress.kubernetes.io/router.middlewares: login":     "refused",
		"traefik.ingress.kubernetes.io/router.entrypoints: backstage": "refused",
		"konghq.com/plugins: key":                                     "refused",
		"haproxy.org/allow-list: 10.0.0.0/8":                          "refused",
		"alb.ingress.kubernetes.io/scheme: internal":                  "refused",
		"kubernetes.io/ingress.class: nginx-internal":                 "refused",
	} {
		ingress := ingressOf(t, "a, annotations: {"+annotation+"}", rules("Prefix", "/"))
		refused, ignored := Problems(ingress)
		got := strings.Repeat("refused", len(refused)) + strings.Repeat("ignored", len(ignored))
		if got != want {
			t.Errorf("%s: got %q, want %q", annotation, got, want)
		}
		// One that was stored before it could be refused is closed.
		served := strings.Contains(configurationOf(Read(snapshotOf(t, ingress), false), config.Podman{}), "reverse_proxy")
		if served != (refused == nil) {
			t.Errorf("%s: served is %v", annotation, served)
		}
	}
}

func TestTheChangedIngressIsBlamedForAConflict(t *testing.T) {
	older, newer := ingressOf(t, "z", rules("Prefix", "/api")), ingressOf(t, "a", rules("ImplementationSpecific", "/api/"))
	exact := ingressOf(t, "exact", rules("Exact", "/api"))
	live := snapshotOf(t, older, newer, exact)
	for changed, want := range map[*networkingv1.Ingress]string{
		newer: `^\[Ingress a: spec.rules\[0\].http.paths\[0\]: Ingress z already serves the path "/api" of shop.example.com; remove`,
		older: `^\[Ingress z: spec: Ingress a already serves`,
		exact: `^\[\]$`,
	} {
		got := fmt.Sprint(Refusals(live, map[object.Key]bool{object.KeyOf(changed): true}, false, false))
		if !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("%s: got %s", changed.Name, got)
		}
	}
}

func TestACertificateAuthorityIsAskedOnlyIfTheConfigurationSaysSo(t *testing.T) {
	live := snapshotOf(t,
		ingressOf(t, "a", "tls: [{hosts: [shop.example.com], secretName: absent}], "+rules("Prefix", "/")),
		ingressOf(t, "plain", "rules: [{host: plain.example.com}], defaultBackend: "+backend),
		ingressOf(t, "wild", "tls: [{hosts: ['*.example.org']}], rules: [{host: '*.example.org'}]"))
	settings := config.Podman{Address: "127.0.0.1", HTTPPort: 80, HTTPSPort: 443}
	table := Read(live, false)
	text := configurationOf(table, settings)
	if len(table.Faults) != 2 || strings.Contains(text, "acme") || strings.Contains(text, `"automate"`) || !strings.Contains(text, `"automatic_https":{"disable":true}`) {
		t.Errorf("without ACME: %v\n%s", table.Faults, text)
	}

	settings.ACMEEmail, settings.ACMEDirectory = "ops@example.com", "https://ca.example.com/directory"
	table = Read(live, true)
	if len(table.Faults) != 1 || !strings.Contains(table.Faults[0].Error(), "Ingress wild: spec.tls[0].secretName: it names no Secret, and ACME gives no certificate for a wildcard") {
		t.Errorf("with ACME: %v", table.Faults)
	}
	text = configurationOf(table, settings)
	for _, want := range []string{`"automate":["shop.example.com"]`, `"ca":"https://ca.example.com/directory"`, `"email":"ops@example.com","module":"acme"`} {
		if !strings.Contains(text, want) {
			t.Errorf("no %s in %s", want, text)
		}
	}
	if strings.Count(text, `"automatic_https":{"disable":true}`) != 2 {
		t.Errorf("Caddy would choose hosts itself: %s", text)
	}
}
