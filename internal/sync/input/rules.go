package input

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"syncd/internal/config"
)

// rules are what one configuration says about URLs.
type rules struct {
	mirrors     []mirror     // the longest prefix first
	credentials []credential // likewise
	addresses   map[string]bool
	folders     []location // of this machine, with every repository below them
	sources     []location // of this machine. What is below one is its own content, and could point anywhere

	transports sync.Map // by transportKey
}

type mirror struct{ from, to location }

type credential struct {
	prefix location // its user is set if a source's URL holds the login
	config.Remote
}

// newRules passes over a URL that does not parse: whoever fetches it reports that.
func newRules(settings *config.Config) *rules {
	r := &rules{addresses: map[string]bool{}}
	for _, m := range settings.Mirrors {
		from, fromErr := parseLocation(m.From)
		to, toErr := parseLocation(m.To)
		if fromErr == nil && toErr == nil {
			r.mirrors = append(r.mirrors, mirror{from, to})
			r.allow(to)
		}
	}
	for _, c := range settings.Credentials {
		prefix, err := parseLocation(c.URL)
		if err == nil {
			r.credentials = append(r.credentials, credential{prefix, c.Remote})
			r.allow(prefix)
		}
	}
	for _, s := range settings.Sources {
		prefix, err := parseLocation(s.URL)
		switch {
		case err != nil:
			continue
		case prefix.scheme == "file":
			r.sources = append(r.sources, prefix)
			continue
		case prefix.scheme == "oci":
			prefix.path, _ = splitReference(prefix.path)
		}
		r.allow(prefix)
		if prefix.host != "" && (s.Remote != config.Remote{} || prefix.user != nil && prefix.scheme != "ssh") {
			r.credentials = append(r.credentials, credential{prefix, s.Remote})
		}
	}
	slices.SortStableFunc(r.mirrors, func(a, b mirror) int { return b.from.length() - a.from.length() })
	slices.SortStableFunc(r.credentials, func(a, b credential) int { return b.prefix.length() - a.prefix.length() })
	return r
}

func (r *rules) allow(l location) {
	switch {
	case l.scheme == "file":
		r.folders = append(r.folders, l)
	case l.scheme == "oci" && l.port == "":
		r.addresses[net.JoinHostPort(l.host, "80")] = true
		fallthrough
	default:
		r.addresses[l.address()] = true
	}
}

// Route is where a URL leads, and with what login.
type Route struct {
	// URL is what is contacted, after any mirror. It has no login. If Local, it is an absolute path.
	URL   string
	Local bool
	// Remote is the credential whose prefix covers URL. One for the URL before the mirror does not count.
	Remote config.Remote
	// Login is set if that URL was written with a user in it.
	Login *url.Userinfo
	// Prefix is the credential's URL, if the login is that credential's. A redirect that leaves it must go without.
	Prefix string

	at location
}

// Route applies the mirrors and credentials to a URL. It refuses a path of this machine that the configuration
// does not name. Addresses are checked when they are dialled: see Client and Dial.
func (f *Fetcher) Route(url string) (Route, error) { return f.routing().route(url) }

// Direct returns the credential of a URL that is contacted as it stands. One that does not parse has none.
func (f *Fetcher) Direct(url string) Route {
	l, err := parseLocation(url)
	if err != nil {
		return Route{}
	}
	return f.routing().direct(l)
}

func (r *rules) route(url string) (Route, error) {
	l, err := parseLocation(url)
	switch {
	case err != nil:
		return Route{}, err
	case l.climbs():
		return Route{}, errors.New(`the URL has ".." in its path; write it without`)
	case l.scheme != "file" && l.host == "":
		return Route{}, errBadURL
	}
	to, err := r.mirrored(l)
	if err != nil {
		return Route{}, err
	}
	if to == l && l.scheme == "file" && !r.namesPath(l) {
		return Route{}, errors.New(`a source can't read this machine's files; if it should, name the folder in a [[credential]], as url = "file:///FOLDER/"`)
	}
	return r.direct(to), nil
}

func (r *rules) namesPath(l location) bool {
	return slices.ContainsFunc(r.folders, func(folder location) bool { return covers(folder, l) }) ||
		slices.ContainsFunc(r.sources, func(source location) bool { return filepath.Clean(source.String()) == filepath.Clean(l.String()) })
}

// direct returns the route to a location that no mirror applies to.
func (r *rules) direct(l location) Route {
	route := Route{URL: l.String(), Local: l.scheme == "file", Login: l.user, at: l}
	for _, c := range r.credentials {
		if covers(c.prefix, l) && !l.climbs() {
			route.Remote, route.Login = c.Remote, cmp.Or(l.user, c.prefix.user)
			if c.Token.IsSet() || route.Login != l.user {
				route.Prefix = c.prefix.String()
			}
			break
		}
	}
	return route
}

func (r *rules) mirrored(l location) (location, error) {
	for _, m := range r.mirrors {
		rest, ok := l.cut(m.from)
		if !ok {
			continue
		}
		// A mirror of "https://" lies under its own prefix, and its index and redirects name it.
		if covers(m.to, l) && m.to.length() > m.from.length() {
			break
		}
		to := m.to
		switch {
		case to.host == "" && to.scheme != "file":
			return parseLocation(to.scheme + "://" + rest)
		case rest == "" || to.scp && to.path == "" || to.scheme == "oci" && startsWithVersion(rest):
			to.path += rest
		default:
			to.path = strings.TrimSuffix(to.path, "/") + "/" + rest
		}
		if to.climbs() { // as with the host ".."
			return l, errBadURL
		}
		if to.scheme == "ssh" && l.scheme == "ssh" {
			to.user = cmp.Or(to.user, l.user)
		}
		to.query = l.query
		return to, nil
	}
	return l, nil
}

func covers(prefix, l location) bool {
	_, ok := l.cut(prefix)
	return ok
}
