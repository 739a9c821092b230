package app

import (
	"net/url"
	"strings"
)

// ArgoURL spells a repository's URL as Argo CD does before it compares two.
func ArgoURL(url string) string {
	url = strings.TrimSuffix(strings.ToLower(strings.TrimSpace(url)), ".git")
	if strings.Contains(url, "@") && !strings.Contains(url, "://") { // git@host:path
		return strings.Replace(url, ":", "/", 1)
	}
	return strings.TrimPrefix(url, "ssh://")
}

// RepositoryLogin is what one of Argo CD's repository Secrets gives.
type RepositoryLogin struct {
	Login
	URL string // as ArgoURL spells it
	// IsPrefix says that it is for every repository whose URL starts so.
	IsPrefix bool
	Project  string // empty for all
}

// LoginFor picks a repository's own login, that of the project first, or else the one with the longest prefix.
func LoginFor(logins []RepositoryLogin, url, project string) Login {
	url = ArgoURL(url)
	var own, shared RepositoryLogin
	for _, l := range logins {
		switch {
		case l.IsPrefix && strings.HasPrefix(url, l.URL) && len(l.URL) > len(shared.URL) && HostName(url) == HostName(l.URL): // not example.com.example.net
			shared = l
		case !l.IsPrefix && l.URL == url && own.Project == "" && (l.Project == "" || l.Project == project):
			own = l
		}
	}
	if own.Login != (Login{}) {
		return own.Login
	}
	return shared.Login
}

// HostName returns the host of a repository's URL, which may lack a scheme, without a login or a port.
func HostName(location string) string {
	if !strings.Contains(location, "://") {
		location = "//" + ArgoURL(location)
	}
	parsed, err := url.Parse(location)
	if err != nil {
		return location
	}
	return parsed.Hostname()
}
