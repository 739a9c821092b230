package flux

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"syncd/internal/app"
	"syncd/internal/object"
)

// remoteSpec has the fields that the kinds of repository share.
type remoteSpec struct {
	URL                string          `json:"url"`
	SecretRef          *localReference `json:"secretRef"`
	CertSecretRef      *localReference `json:"certSecretRef"`
	ProxySecretRef     present         `json:"proxySecretRef"`
	Provider           string          `json:"provider"`
	ServiceAccountName string          `json:"serviceAccountName"`
	Verify             present         `json:"verify"`
	Suspend            bool            `json:"suspend"`
	Interval           tuning          `json:"interval"`
	Timeout            tuning          `json:"timeout"`
	AccessFrom         tuning          `json:"accessFrom"` // Flux itself does not enforce it
	Insecure           tuning          `json:"insecure"`   // it only permits plain HTTP, and a fetch that needs that says so
}

const unverified = "syncd does not check this signature, and applies nothing unchecked; verify it in CI, pin the digest or commit, and remove this field"

// restrict acts on the fields that count even if the repository is the source itself.
func (r *resolver) restrict(spec remoteSpec, at place) {
	r.Rules.Suspended = r.Rules.Suspended || spec.Suspend
	if spec.Verify {
		r.refuse(at.at("verify"), unverified)
	}
}

// login returns what a repository's Secrets give.
func (r *resolver) login(spec remoteSpec, at place) (login app.Login) {
	if spec.URL == "" {
		r.refuse(at.at("url"), "is required")
	}
	if spec.Provider != "" && spec.Provider != "generic" {
		r.refuse(at.at("provider"), "syncd can't log in through %s; remove this, and give a secretRef or a [[credential]]", spec.Provider)
	}
	if spec.ProxySecretRef {
		r.refuse(at.at("proxySecretRef"), "syncd takes no proxy from a Secret; remove this, and set HTTPS_PROXY for syncd")
	}
	if spec.ServiceAccountName != "" {
		r.notActedOn(at.at("serviceAccountName"), "syncd does not log in with a ServiceAccount's pull secrets; name the Secret in secretRef")
	}
	secret, certificates := r.loginData(spec.SecretRef, at.at("secretRef")), r.loginData(spec.CertSecretRef, at.at("certSecretRef"))
	login = app.Login{
		Username: secret["username"], Password: secret["password"], BearerToken: secret["bearerToken"],
		SSHKey: secret["identity"], KnownHosts: secret["known_hosts"],
		CA: cmp.Or(certificates["ca.crt"], certificates["caFile"], secret["ca.crt"], secret["caFile"]),
	}
	if config := secret[".dockerconfigjson"]; config != "" {
		login.Username, login.Password = registryLogin(config, spec.URL)
	}
	return login
}

// loginData leaves out what a plan can't read, which then fetches as anyone may.
func (r *resolver) loginData(ref *localReference, at place) map[string]string {
	if ref == nil {
		return nil
	}
	secret, _ := r.find(dataReference{Kind: object.Secret.Kind, Name: ref.Name}, at.of.Namespace, at)
	entries := dataOf(secret)
	if cmp.Or(entries["tls.crt"], entries["certFile"]) != "" {
		r.notActedOn(at, "syncd does not present the client certificate in this Secret")
	}
	for _, value := range entries {
		if secret.Concealed && app.Placeholder.MatchString(value) {
			r.warn(at, "%s is encrypted, so its login is unknown to a plan", secret.Key)
			return nil
		}
	}
	return entries
}

// registryLogin returns the entry of a Docker configuration for a URL's registry.
func registryLogin(config, url string) (username, password string) {
	var docker struct {
		Auths map[string]struct{ Username, Password, Auth string }
	}
	_ = json.Unmarshal([]byte(config), &docker) // without a login, the registry's refusal says what is missing
	for _, registry := range slices.Sorted(maps.Keys(docker.Auths)) {
		if registryOf(registry) != registryOf(url) {
			continue
		}
		entry := docker.Auths[registry]
		if entry.Username != "" {
			return entry.Username, entry.Password
		}
		pair, _ := base64.StdEncoding.DecodeString(entry.Auth) // likewise
		username, password, _ = strings.Cut(string(pair), ":")
	}
	return username, password
}

func registryOf(url string) string {
	if _, rest, hasScheme := strings.Cut(url, "://"); hasScheme {
		url = rest
	}
	host, _, _ := strings.Cut(url, "/")
	if host == "index.docker.io" || host == "registry-1.docker.io" {
		return "docker.io"
	}
	return host
}
