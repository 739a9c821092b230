package config

import (
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
)

// Mirror replaces the start of the URLs that sources name.
type Mirror struct {
	From string `toml:"from"`
	To   string `toml:"to"` // the start of a URL, or an absolute path
}

// Credential is the login for the URLs under a prefix, and what verifies their server.
// With nothing but a URL, it lets sources reach that address.
type Credential struct {
	URL string `toml:"url"`
	Remote
}

type credentialSection struct {
	Credential
	TokenFile string `toml:"token_file"`
	TokenEnv  string `toml:"token_env"`
}

// urlStart matches a scheme that syncd fetches from, or git's user@host:path.
var urlStart = regexp.MustCompile(`^((https?|oci|ssh|git)://|file:///|[^/:]+:($|[^/]|/[^/]))`)

func (c *Config) addMirror(t section, m Mirror) {
	t.urlPrefix("from", m.From)
	if slices.ContainsFunc(c.Mirrors, func(other Mirror) bool { return other.From == m.From }) {
		t.refuse("from", "two mirrors have this prefix; keep one")
	}
	switch {
	case m.To == "":
		t.refuse("to", "is required: the start of a URL, or a folder")
	case !remoteURL.MatchString(m.To):
		m.To = absolute(t.dir, m.To)
	default:
		t.urlPrefix("to", m.To)
	}
	if strings.HasPrefix(m.From, "oci://") != strings.HasPrefix(m.To, "oci://") {
		t.refuse("to", "a registry's mirror is a registry; start both from and to with oci://, or neither")
	}
	c.Mirrors = append(c.Mirrors, m)
}

func (c *Config) addCredential(t section, given credentialSection) {
	login := given.Credential
	t.urlPrefix("url", login.URL)
	if strings.HasSuffix(login.URL, "://") {
		t.refuse("url", "needs a host, or the login would go to every server that a source names")
	}
	if slices.ContainsFunc(c.Credentials, func(other Credential) bool { return other.URL == login.URL }) {
		t.refuse("url", "two credentials have this prefix; keep one")
	}
	login.check(t, given.TokenFile, given.TokenEnv)
	isSSH := strings.HasPrefix(login.URL, "ssh://") || !strings.Contains(login.URL, "://")
	switch {
	case isSSH && (login.Token.IsSet() || login.CAFile != ""):
		t.refuse("url", "is for SSH, which takes no token and no ca_file; use ssh_key_file and known_hosts_file")
	case !isSSH && login.SSHKeyFile+login.KnownHostsFile != "":
		t.refuse("url", "is not for SSH, so it takes no ssh_key_file and no known_hosts_file; use token_file or token_env")
	case !isSSH && login.Username != "" && !login.Token.IsSet():
		t.refuse("username", "is set without a token; set token_file or token_env")
	}
	if t.offline {
		login.dropMissing()
	}
	c.Credentials = append(c.Credentials, login)
}

// dropMissing lets a plan, which may run where the secrets are absent, still fetch what is public.
func (c *Credential) dropMissing() {
	_, err := c.Token.Read()
	if err != nil {
		c.Token = Secret{}
	}
	for _, file := range []*string{&c.CAFile, &c.SSHKeyFile, &c.KnownHostsFile} {
		_, err = os.Stat(*file)
		if err != nil {
			*file = ""
		}
	}
}

// urlPrefix refuses what can't be the start of a URL. The value is not repeated, in case it holds a password.
func (t section) urlPrefix(key, prefix string) {
	parsed, err := url.Parse(prefix)
	switch {
	case !urlStart.MatchString(prefix) || err != nil && strings.Contains(prefix, "://"):
		t.refuse(key, `must be the start of a URL, such as "https://example.com/charts/", "oci://ghcr.io/" or "git@example.com:ops/"`)
	case err == nil && parsed.User != nil && (parsed.Scheme != "ssh" || strings.Contains(parsed.User.String(), ":")):
		t.refuse(key, "can't hold a login; give that in a [[credential]], with username and token_file or token_env")
	case strings.ContainsAny(prefix, "?#"):
		t.refuse(key, "can't hold a query; end it at a host or a folder")
	}
}
