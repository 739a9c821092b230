package source

import (
	"cmp"
	"errors"
	"net/url"
	"path"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/transport"

	"syncd/internal/config"
	"syncd/internal/sync/input"
)

// This file decides where a repository's URL leads, and with which login.

// named returns the options of a repository or LFS server whose URL is in a source's content.
func (o Options) named(location string) Options {
	return Options{URL: location, Timeout: o.Timeout, Fetcher: o.Fetcher, namedBy: cmp.Or(o.namedBy, &o)}
}

// routed returns the options with the URL and the login that mirrors and credentials give.
func (o Options) routed() (Options, error) {
	if o.namedBy != nil {
		return o.routedContent()
	}
	if o.Fetcher == nil || !isRemote(o.URL) {
		return o, nil
	}
	route, err := o.Fetcher.Route(o.URL)
	switch {
	case err != nil: // git has forms of URL that no prefix can match, and the exchange reports a bad one
		return o, nil //nolint:nilerr
	case !sameRepository(o.URL, route.URL):
		o.URL, o.Remote, o.loginPrefix = withLogin(route.URL, route.Login), route.Remote, route.Prefix
	case o.Remote == config.Remote{} && httpUser(o.URL) == nil:
		o.URL, o.Remote, o.loginPrefix = withLogin(o.URL, route.Login), route.Remote, route.Prefix
	}
	return o, nil
}

// routedContent lends the source's own login only to the source's own server.
func (o Options) routedContent() (Options, error) {
	source := o.namedBy
	if !isRemote(o.URL) && !isRemote(source.URL) && areSiblings(localPath(source.URL), localPath(o.URL)) {
		return o, nil
	}
	route, err := o.Fetcher.Route(o.URL)
	if err != nil {
		return o, err
	}
	isOwnServer := sameServer(source.URL, route.URL)
	if strings.HasPrefix(route.URL, "git://") && !isOwnServer { // go-git can't be given a dialer for it
		return o, errors.New("git:// is not fetched; use https or ssh, or add a [[mirror]] that does")
	}
	if isOwnServer && route.Remote == (config.Remote{}) {
		route.Remote, route.Login = source.Remote, cmp.Or(route.Login, httpUser(source.URL))
	}
	o.URL, o.Remote, o.loginPrefix = withLogin(route.URL, route.Login), route.Remote, route.Prefix
	if isOwnServer && route.Remote == source.Remote && route.Login.String() == httpUser(source.URL).String() {
		o.loginPrefix = ""
	}
	return o, nil
}

func areSiblings(a, b string) bool {
	return filepath.IsAbs(b) && filepath.Dir(filepath.Clean(a)) == filepath.Dir(filepath.Clean(b))
}

var usualPorts = map[string]int{"https": 443, "http": 80, "ssh": 22, "git": 9418}

// server is what a login is given for.
type server struct {
	protocol, host string
	port           int
}

func serverOf(e *transport.Endpoint) server {
	return server{e.Protocol, strings.ToLower(e.Host), cmp.Or(e.Port, usualPorts[e.Protocol])}
}

func sameServer(a, b string) bool {
	first, errFirst := parseEndpoint(a)
	second, errSecond := parseEndpoint(b)
	return errFirst == nil && errSecond == nil && first.Host != "" && serverOf(first) == serverOf(second)
}

func sameRepository(a, b string) bool {
	first, errFirst := parseEndpoint(input.Redact(a))
	second, errSecond := parseEndpoint(input.Redact(b))
	return errFirst == nil && errSecond == nil && serverOf(first) == serverOf(second) && first.Path == second.Path
}

func isHTTP(location string) bool {
	return strings.HasPrefix(location, "https://") || strings.HasPrefix(location, "http://")
}

// httpUser returns the login in an HTTP URL, or nil.
func httpUser(location string) *url.Userinfo {
	parsed, err := url.Parse(location)
	if err != nil || !isHTTP(location) {
		return nil
	}
	return parsed.User
}

func withLogin(location string, login *url.Userinfo) string {
	parsed, err := url.Parse(location)
	if err != nil || login == nil || !isHTTP(location) {
		return location
	}
	parsed.User = login
	return parsed.String()
}

// relativeTo resolves a submodule's URL as git does: ../lib.git is beside the repository. It never leaves the base's host.
func relativeTo(base, location string) string {
	if !strings.HasPrefix(location, "./") && !strings.HasPrefix(location, "../") {
		return location
	}
	if !isRemote(base) {
		return filepath.Join(localPath(base), location)
	}
	parsed, err := url.Parse(base)
	if err == nil && schemeURL.MatchString(base) {
		parsed.Path, parsed.RawPath = path.Join("/", parsed.Path, location), ""
		return parsed.String()
	}
	afterAddress := strings.Index(base, "]") + 1 // an IPv6 address has colons of its own
	host, folder, _ := strings.Cut(base[afterAddress:], ":")
	return base[:afterAddress] + host + ":" + path.Join(folder, location)
}
