package render

import (
	"cmp"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"syncd/internal/sync/input"
)

// remoteFolder is a folder of a git repository.
type remoteFolder struct {
	repository input.Ref
	path       string
}

var (
	// gitHost matches a URL up to the repository's path. Without a scheme it needs a user, as scp has it, or to be GitHub's.
	gitHost = regexp.MustCompile(`(?i)^(?:file://|(?:https?|ssh)://[^/]+/|[a-z][a-z0-9-]*@[^/:]+[/:]|github\.com[/:])`)
	// gitHubOverSSH and gitHubOverHTTPS match the spellings of a host that Kustomize takes for the same.
	gitHubOverSSH   = regexp.MustCompile(`(?i)^(?:(?:ssh://|https?://)?([a-z][a-z0-9-]*@)|ssh://)github\.com[/:]$`)
	gitHubOverHTTPS = regexp.MustCompile(`(?i)^(?:https?://)?github\.com[/:]$`)
	// gitHubWithColon matches a URL whose colon is scp's, and starts no port.
	gitHubWithColon = regexp.MustCompile(`(?i)^((?:https?|ssh)://(?:[a-z][a-z0-9-]*@)?github\.com):`)
	forcedGit       = regexp.MustCompile(`(?i)^git::`)
)

// parseRemoteFolder reads a base's URL by the rules of Kustomize, whose parser is internal to it.
func parseRemoteFolder(entry string) (folder remoteFolder, ok bool) {
	address, query, _ := strings.Cut(forcedGit.ReplaceAllString(entry, ""), "?")
	address = gitHubWithColon.ReplaceAllString(address, "$1/")
	host := gitHost.FindString(address)
	repository, inside := splitRepository(address[len(host):], strings.EqualFold(host, "file://"))
	inside = path.Clean(strings.TrimLeft(inside, "/"))
	if host == "" || repository == "" || !filepath.IsLocal(inside) {
		return folder, false
	}
	switch user := gitHubOverSSH.FindStringSubmatch(host); {
	case user != nil:
		host = cmp.Or(user[1], "git@") + "github.com:"
	case gitHubOverHTTPS.MatchString(host):
		host = "https://github.com/"
	case !strings.Contains(host, "://"):
		host = host[:len(host)-1] + ":"
	}
	options, _ := url.ParseQuery(query) // what can't be read is left out
	return remoteFolder{input.Ref{Kind: input.Git, URL: host + repository, Version: cmp.Or(options.Get("ref"), options.Get("version"))}, inside}, true
}

// splitRepository finds where a repository's path ends and a folder's starts: after _git/NAME, at //,
// after .git, or else after two segments. The whole of a path on disk is the repository's.
func splitRepository(whole string, onDisk bool) (repository, folder string) {
	if project, rest, ok := strings.Cut(whole, "_git/"); ok {
		name, folder, _ := strings.Cut(rest, "/")
		return project + "_git/" + name, folder
	}
	if repository, folder, ok := strings.Cut(whole, "//"); ok {
		return repository, folder
	}
	if name, folder, ok := strings.Cut(whole, ".git"); ok {
		return name + ".git", folder
	}
	if onDisk {
		return whole, ""
	}
	segments := append(strings.SplitN(whole, "/", 3), "")
	if len(segments) < 3 {
		return "", ""
	}
	return segments[0] + "/" + segments[1], segments[2]
}

// isManifestURL reports whether a URL is plainly that of a file.
func isManifestURL(entry string) bool {
	address, _, _ := strings.Cut(entry, "?")
	extension := strings.ToLower(path.Ext(address))
	return isDownload(entry) && (extension == ".yaml" || extension == ".yml" || extension == ".json")
}
