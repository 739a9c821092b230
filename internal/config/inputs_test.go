package config

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestMirrorsAndCredentials(t *testing.T) {
	dir := enter(t, map[string]string{"token": "one", "config.toml": `
mirror = [{from = "oci://", to = "oci://127.0.0.1:5000/"}, {from = "git@example.com:", to = "mirrors"}]
credential = [{url = "oci://example.com/ops/", username = "deploy", token_file = "token"}, {url = "file:///srv/git/"}]
` + oneSource, "plan.toml": `credential = [{url = "https://example.com", token_file = "absent", ca_file = "absent"}]`})
	c := mustLoad(t, Flags{})
	mirrors := []Mirror{{"oci://", "oci://127.0.0.1:5000/"}, {"git@example.com:", filepath.Join(dir, "mirrors")}}
	credentials := []Credential{{"oci://example.com/ops/", Remote{Username: "deploy", Token: Secret{File: filepath.Join(dir, "token")}}}, {URL: "file:///srv/git/"}}
	if !slices.Equal(c.Mirrors, mirrors) || !slices.Equal(c.Credentials, credentials) {
		t.Errorf("got %+v and %+v", c.Mirrors, c.Credentials)
	}
	c, _, _, err := LoadPlan(PlanFlags{Flags: Flags{Source: ".", Config: "plan.toml"}})
	if err != nil || !slices.Equal(c.Credentials, []Credential{{URL: "https://example.com"}}) {
		t.Errorf("a plan without its secrets: got %+v, %v", c, err)
	}
}

func TestBadMirrorsAndCredentials(t *testing.T) {
	for content, want := range map[string]string{
		`mirror = [{from = "ghcr.io", to = "https://a"}]`:                             "from: must be the start of a URL",
		`mirror = [{from = "https://a"}]`:                                             "to: is required",
		`mirror = [{from = "oci://a", to = "https://b"}]`:                             "a registry's mirror is a registry",
		`mirror = [{from = "https://a", to = "https://me:s3cr3t@b"}]`:                 "can't hold a login",
		`mirror = [{from = "https://a", to = "https://b?s3cr3t"}]`:                    "can't hold a query",
		`mirror = [{from = "https://a", to = "b"}, {from = "https://a", to = "c"}]`:   "two mirrors",
		`credential = [{url = "https://"}]`:                                           "needs a host",
		`credential = [{url = "https://a"}, {url = "https://a"}]`:                     "two credentials",
		`credential = [{url = "https://a", username = "me"}]`:                         "without a token",
		`credential = [{url = "https://a", token_file = "absent"}]`:                   "can't be read",
		`credential = [{url = "https://a", ssh_key_file = "config.toml"}]`:            "is not for SSH",
		`credential = [{url = "git@example.com:ops/", token_file = "config.toml"}]`:   "is for SSH",
		`credential = [{url = "https://a", token_file = "config.toml", tokn = "me"}]`: "unknown key",
	} {
		enter(t, map[string]string{"config.toml": content + "\n" + oneSource})
		_, err := Load(Flags{})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cr3t") {
			t.Errorf("%s: got %v, want %q", content, err, want)
		}
	}
}
