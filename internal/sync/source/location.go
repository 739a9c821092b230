package source

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"syncd/internal/sync/input"
)

var (
	schemeURL = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*://`)
	scpURL    = regexp.MustCompile(`^[^/:]+:`) // git's rule: a colon before any slash
)

// IsGit reports whether a source is read through git. A plain path is a
// directory, even a work tree; a bare repository, a URL or a ref means git.
func IsGit(url, ref string) bool {
	return ref != "" || strings.HasPrefix(url, "file://") || isRemote(url) || isGitDir(url)
}

func isRemote(location string) bool {
	if schemeURL.MatchString(location) {
		return !strings.HasPrefix(location, "file://")
	}
	return scpURL.MatchString(location) && !exists(location)
}

func isGitDir(dir string) bool {
	return exists(filepath.Join(dir, "HEAD")) && exists(filepath.Join(dir, "objects")) && exists(filepath.Join(dir, "refs"))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// localPath turns a file:// URL into a path, and leaves a path alone.
func localPath(location string) string {
	path, ok := strings.CutPrefix(Redact(location), "file://")
	if !ok {
		return location
	}
	if strings.HasPrefix(path, "localhost/") {
		path = strings.TrimPrefix(path, "localhost")
	}
	if decoded, err := url.PathUnescape(path); err == nil && !exists(path) {
		return decoded
	}
	return path
}

// Redact returns a source's URL without credentials. Over HTTP the user name
// and the query go too, since either may be a token.
func Redact(location string) string {
	if strings.HasPrefix(location, "oci://") { // its @ may start a digest
		return input.Redact(location)
	}
	scheme := schemeURL.FindString(location)
	rest := location[len(scheme):]
	if scheme == "" || scheme == "file://" {
		// user:password@host:path is not valid, but is an easy mistake.
		if login, host, ok := strings.Cut(rest, "@"); ok && scpURL.MatchString(login) {
			return scheme + host
		}
		return location
	}
	// A password with an unescaped slash does not parse, and must go all the same.
	parsed, err := url.Parse(location)
	if end := strings.LastIndex(rest, "@"); end >= 0 && (err != nil || parsed.User != nil || loginPassesForHost(location)) {
		user, _, _ := strings.Cut(rest[:end], ":")
		if rest = rest[end+1:]; scheme == "ssh://" || sshAlias.MatchString(scheme) {
			rest = user + "@" + rest
		}
	}
	rest, _, _ = strings.Cut(rest, "?")
	return scheme + rest
}

// loginPassesForHost reports whether a URL parses, but likely as https://user:123/abc@host does: with the
// start of a password for its port. After a plain host name, an @ may open a folder's name or be in the query.
func loginPassesForHost(location string) bool {
	u, err := url.Parse(location)
	if err != nil || u.User != nil || !strings.Contains(location, "@") || !strings.Contains(u.Host, ":") || strings.HasPrefix(u.Host, "[") {
		return false
	}
	named := strings.Contains(u.Hostname(), ".") || u.Hostname() == "localhost"
	return !named || strings.Count(location, "@") > strings.Count(u.EscapedPath(), "/@")+strings.Count(u.RawQuery, "@")
}
