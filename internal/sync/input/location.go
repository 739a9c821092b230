package input

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"syncd/internal/app"
)

// location is a URL, a git address of the form user@host:path, or a path, in a form that can be compared.
type location struct {
	scheme string // "ssh" for user@host:path, and "file" for a path
	user   *url.Userinfo
	host   string // in lower case; empty in a prefix such as "oci://"
	port   string // empty for the scheme's usual one
	path   string // as it is written, with its escapes
	query  string
	scp    bool
}

var (
	scpForm      = regexp.MustCompile(`^(?:([^@/:]+)@)?(\[[0-9a-fA-F:.]+\]|[^@/:\[\]]+):([^@/]*(?:/.*)?)$`)
	gitEndpoint  = regexp.MustCompile(`^(/?$|/info/(refs$|lfs/)|/git-upload-pack$)`) // what follows a repository's path
	defaultPorts = map[string]string{"https": "443", "http": "80", "oci": "443", "ssh": "22", "git": "9418"}
	errBadURL    = errors.New("this is not a valid URL; check its scheme, host and port, and percent-encode any login")
)

func parseLocation(text string) (location, error) {
	if !strings.Contains(text, "://") {
		match := scpForm.FindStringSubmatch(text)
		switch {
		case filepath.IsAbs(text):
			return location{scheme: "file", path: (&url.URL{Path: text}).EscapedPath()}, nil
		case match == nil:
			return location{}, errBadURL
		}
		l := location{scheme: "ssh", host: strings.ToLower(strings.Trim(match[2], "[]")), path: match[3], scp: true}
		if match[1] != "" {
			l.user = url.User(match[1])
		}
		return l, nil
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "file" && defaultPorts[u.Scheme] == "" {
		return location{}, errBadURL
	}
	l := location{scheme: u.Scheme, user: u.User, host: strings.ToLower(u.Hostname()), port: u.Port(), path: u.EscapedPath(), query: u.RawQuery}
	if l.port == defaultPorts[l.scheme] {
		l.port = ""
	}
	return l, nil
}

func (l location) hostPort() string {
	return strings.TrimSuffix(net.JoinHostPort(l.host, l.port), ":")
}

// address returns what is dialled.
func (l location) address() string {
	return net.JoinHostPort(l.host, cmp.Or(l.port, defaultPorts[l.scheme]))
}

// String returns the URL, or for a file its path. Only SSH keeps its user, who is no secret.
func (l location) String() string {
	var user string
	if l.scheme == "ssh" && l.user != nil {
		user = l.user.Username() + "@"
	}
	switch {
	case l.scheme == "file":
		return l.decodedPath()
	case l.scp:
		return user + l.hostPort() + ":" + l.path
	case l.query != "":
		return l.scheme + "://" + user + l.hostPort() + l.path + "?" + l.query
	}
	return l.scheme + "://" + user + l.hostPort() + l.path
}

func (l location) decodedPath() string {
	decoded, err := url.PathUnescape(l.path)
	if err != nil {
		return l.path
	}
	return decoded
}

// climbs reports whether the path has a "..", in any spelling by which a server might leave a prefix.
func (l location) climbs() bool {
	return slices.Contains(strings.FieldsFunc(l.decodedPath(), func(r rune) bool { return r == '/' || r == '\\' || r == ';' }), "..")
}

// cut returns what follows a prefix, without a leading slash, and whether the location is under it.
// A prefix ends at a whole host and a whole folder: /ops covers /ops/web and the repository /ops.git, and not /ops-old.
func (l location) cut(prefix location) (rest string, ok bool) {
	path := strings.TrimPrefix(l.path, "/")
	switch {
	case l.scheme != prefix.scheme:
		return "", false
	case prefix.host == "" && prefix.scheme != "file":
		return l.hostPort() + "/" + path, true
	case l.host != prefix.host || l.port != prefix.port:
		return "", false
	}
	folder := strings.Trim(prefix.path, "/")
	if folder == "" {
		return path, true
	}
	if !strings.HasSuffix(prefix.path, "/") { // it may name a repository, which git finds with or without .git
		bare := strings.TrimSuffix(folder, ".git")
		for _, spelling := range []string{bare, bare + ".git"} {
			rest, ok = strings.CutPrefix(path, spelling)
			if ok && gitEndpoint.MatchString(rest) {
				folder = spelling
			}
		}
	}
	rest, ok = strings.CutPrefix(path, folder)
	if l.scheme == "oci" && startsWithVersion(rest) {
		return rest, ok
	}
	return strings.TrimPrefix(rest, "/"), ok && (rest == "" || rest[0] == '/')
}

// startsWithVersion reports whether the rest of an oci:// URL is a tag or a digest.
func startsWithVersion(rest string) bool {
	return strings.IndexAny(rest, ":@") == 0 && !strings.Contains(rest, "/")
}

// length orders the prefixes that cover one location.
func (l location) length() int { return len(l.host) + len(strings.Trim(l.path, "/")) }

// Redact returns a URL without its login and its query, either of which may be a token.
func Redact(text string) string {
	l, err := parseLocation(text)
	if err != nil { // a password with a slash in it does not parse, and must go all the same
		text, _, _ = strings.Cut(text[strings.LastIndex(text, "@")+1:], "?")
		return text
	}
	if l.user == nil && l.query == "" {
		return text
	}
	l.query = ""
	return l.String()
}

func (r Ref) public() Ref {
	r.URL, r.Login = Redact(r.URL), app.Login{}
	return r
}

// address returns the URL that mirrors and credentials are matched against. In a registry, each chart has its own.
func (r Ref) address() string {
	if isOCI(r.URL) && r.Name != "" {
		return strings.TrimSuffix(r.URL, "/") + "/" + r.Name
	}
	return r.URL
}

func isOCI(url string) bool { return strings.HasPrefix(url, "oci://") }
