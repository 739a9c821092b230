package sops

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestOnlyOurVaultIsAsked(t *testing.T) {
	ours, other := httptest.NewServer(http.NotFoundHandler()), httptest.NewServer(http.NotFoundHandler())
	defer ours.Close()
	defer other.Close()
	t.Setenv("VAULT_ADDR", ours.URL+"/")
	t.Setenv("PATH", t.TempDir())
	const passed, refused, unreadable = "not on syncd's PATH", "a Vault other than VAULT_ADDR", "can't be read"
	const flat = "key_groups__list_0__map_hc_vault__list_0__map_vault_address"
	open := func(name, content, address, want string) {
		t.Helper()
		content = strings.NewReplacer("SERVER", address, "OURS", ours.URL, "SEALED", sealed).Replace(content)
		if _, err := (Program{}).Open(t.Context(), name, []byte(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s:\n%s\ngot %v, want %q", name, content, err, want)
		}
	}
	for name, content := range map[string]string{
		"plain.yaml":   "vault_address: SEALED\nsops:\n  hc_vault:\n  - vault_address: SERVER\n",
		"quoted.yaml":  "sops:\n  hc_vault:\n  - 'vault_address': SERVER\n",
		"escaped.yaml": "sops:\n  key_groups:\n  - hc_vault: [{\"vault\\x5faddress\": 'SERVER'}]\n",
		"merged.yaml":  "a: &a {vault_address: 'SERVER'}\nsops:\n  hc_vault: [{<<: *a, 1: b}]\n",
		"second.yaml":  "sops: {}\n---\nsops:\n  hc_vault: [{vault_address: 'SERVER'}]\n---\n",
		"plain.json":   `{"vault_address": "SEALED", "sops": {"encrypted_regex": "vault_address", "hc_vault": [{"vault_address": "SERVER"}]}}`,
		"twice.json":   `{"sops": {}, "SOPS": {"hc_vault": [{"Vault\u005fAddress": "SERVER"}], "hc_vault": [{}]}}`,
		"binary":       `{"data": "SEALED", "sops": {"key_groups": [{"hc_vault": [{"vault_address": "SERVER"}]}]}}`,
		"plain.env":    "vault_address=SEALED\nsops_" + flat + "=SERVER\nsops_encrypted_regex=vault_address\nsops_mac=SEALED\n",
		"upper.env":    "sops_" + strings.ToUpper(flat) + "=SERVER\nsops_mac=SEALED\n",
		"plain.ini":    "[app]\nvault_address = SEALED\n\n[sops]\n" + flat + "  = SERVER\n",
	} {
		open(name, content, ours.URL, passed)
		open(name, content, other.URL, refused)
	}
	open("comma.env", "sops_"+flat+"=OURS,SERVER\nsops_mac=SEALED\n", other.URL, refused)
	open("quoted.ini", "[sops]\n`"+flat+"` = SERVER\n", other.URL, unreadable)
	open("colon.ini", "[sops]\n"+flat+":SERVER/?a=OURS\n", other.URL, unreadable)
	open("broken.yaml", "sops:\n  hc_vault: [\n", other.URL, unreadable)
	open("broken.json", `{"sops": {"hc_vault": [`, other.URL, unreadable)
}
