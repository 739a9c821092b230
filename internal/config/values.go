package config

import (
	"fmt"
	"net"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// absolute resolves a local path against a folder, and ~/ against the home folder.
func absolute(dir, name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}

// remoteURL is git's rule for a URL or a user@host:path: a colon before any slash.
var remoteURL = regexp.MustCompile(`^[^/\\]{2,}:`)

// location makes a source's path absolute and leaves its URL alone.
func location(dir, url string) string {
	if remoteURL.MatchString(url) {
		return url
	}
	return absolute(dir, url)
}

// subPath normalizes a folder within a source. The store remembers the path, and
// would take another spelling of it for a move.
func subPath(name string) (string, error) {
	clean := path.Clean(filepath.ToSlash(name))
	if clean == "." || clean == "/" {
		return "", nil
	}
	if !filepath.IsLocal(clean) {
		return "", fmt.Errorf("%q is outside the source; write a folder within it, such as \"apps/prod\"", name)
	}
	return clean, nil
}

var hostName = regexp.MustCompile(`^[\w.:%-]*$`)

func address(text string) (string, error) {
	host, port, err := net.SplitHostPort(text)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil || !hostName.MatchString(host) {
		return "", fmt.Errorf("%q is not an address; write a host and a port, such as \"127.0.0.1:7070\"", text)
	}
	return text, nil
}
