package source

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/transport"
)

var (
	// sshAlias matches the other two names that git has for the ssh scheme.
	sshAlias = regexp.MustCompile(`^(git\+ssh|ssh\+git)://`)
	// bracketedSCP matches git@[::1]:apps.git and [git@example.com:2222]:apps.git.
	bracketedSCP = regexp.MustCompile(`^(?:([^@/\[:]+)@)?\[(?:([^@/\]]+)@)?([^/\]]+)\]:(.+)$`)
)

// parseEndpoint reads a remote's URL as git does, where go-git would read it otherwise.
func parseEndpoint(location string) (*transport.Endpoint, error) {
	if match := bracketedSCP.FindStringSubmatch(location); match != nil {
		endpoint := &transport.Endpoint{Protocol: "ssh", User: match[1] + match[2], Host: match[3], Path: match[4]}
		host, digits, _ := strings.Cut(endpoint.Host, ":")
		if port, err := strconv.Atoi(digits); err == nil { // an IPv6 address has at least two colons
			endpoint.Host, endpoint.Port = host, port
		}
		return endpoint, nil
	}
	endpoint, err := transport.NewEndpoint(sshAlias.ReplaceAllString(location, "ssh://"))
	if err != nil {
		return nil, err
	}
	switch endpoint.Protocol {
	case "http", "https": // go-git appends /info/refs as it is
		endpoint.Path = strings.TrimRight(endpoint.Path, "/")
	case "ssh", "git": // go-git would put the address in a second pair of brackets
		endpoint.Host = strings.Trim(endpoint.Host, "[]")
		if strings.HasPrefix(endpoint.Path, "/~") && schemeURL.MatchString(location) { // from a home folder
			endpoint.Path = endpoint.Path[1:]
		}
	}
	return endpoint, nil
}
