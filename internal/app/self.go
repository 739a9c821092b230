package app

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Self is the URLs and the refs by which a pointer means the source that declares it.
type Self struct{ URLs, Refs []string }

// Is reports whether a URL and a branch, tag or commit mean the source. An empty ref is HEAD, and the URL "." is always the source's.
func (s Self) Is(location, ref string) bool {
	if ref != "" && ref != "HEAD" && !slices.Contains(s.Refs, ShortRef(ref)) {
		return false
	}
	wanted := spell(location)
	return location == "." || slices.ContainsFunc(s.URLs, func(own string) bool {
		have := spell(own)
		// One server has different ports for SSH and HTTP, but two ports of one protocol are two servers.
		return have.host == wanted.host && have.path == wanted.path && (have.ssh != wanted.ssh || have.port == wanted.port)
	})
}

// ShortRef returns the name of a branch or a tag without refs/heads/ or refs/tags/.
func ShortRef(ref string) string {
	return strings.TrimPrefix(strings.TrimPrefix(ref, "refs/heads/"), "refs/tags/")
}

// spelling is what the URLs of one repository have in common.
type spelling struct {
	ssh              bool
	host, port, path string
}

var (
	scpForm = regexp.MustCompile(`^[^/:]+:($|[^/]|/[^/])`)
	// protocolParts matches what Bitbucket and Azure DevOps put in a repository's path for only one of their protocols.
	protocolParts = regexp.MustCompile(`^(scm|v3)/|_git/`)
)

func spell(location string) spelling {
	if scpForm.MatchString(location) {
		location = "ssh://" + strings.Replace(location, ":", "/", 1)
	}
	u, err := url.Parse(location)
	if err != nil {
		return spelling{host: location}
	}
	s := spelling{ssh: strings.Contains(u.Scheme, "ssh"), port: u.Port(), path: strings.Trim(strings.TrimSuffix(path.Clean("/"+u.Path), ".git"), "/")}
	s.host = strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(u.Hostname()), "ssh."), "www.")
	if s.host != "" {
		s.path = protocolParts.ReplaceAllString(strings.ToLower(s.path), "")
	}
	if slices.Contains([]string{"22", "80", "443"}, s.port) {
		s.port = ""
	}
	return s
}
