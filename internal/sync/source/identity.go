package source

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/config"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"
)

// Identity is the names by which a repository's own content may refer to it.
type Identity struct {
	URLs []string
	// Head is the branch that its HEAD names, and Upstream those that its remotes' do. Either may be unknown.
	Head     string
	Upstream []string
	Remotes  []string // their names
}

// Identify reads the identity of a repository or a work tree on this machine. Any other has only its URL.
func Identify(location string) Identity {
	found := Identity{URLs: []string{location}}
	if isRemote(location) {
		return found
	}
	own, shared, err := findGitDirs(localPath(location))
	if err != nil {
		return found
	}
	refs := dotgit.New(dotgit.NewRepositoryFilesystem(osfs.New(own), osfs.New(shared)))
	branchOf := func(name plumbing.ReferenceName, prefix string) string {
		ref, err := refs.Ref(name)
		if err != nil {
			return ""
		}
		return strings.TrimPrefix(ref.Target().String(), prefix)
	}
	found.Head = branchOf(plumbing.HEAD, "refs/heads/")
	for _, remote := range readGitConfig(shared).Section("remote").Subsections {
		found.URLs, found.Remotes = append(found.URLs, remote.OptionAll("url")...), append(found.Remotes, remote.Name)
		if branch := branchOf(plumbing.NewRemoteHEADReferenceName(remote.Name), "refs/remotes/"+remote.Name+"/"); branch != "" {
			found.Upstream = append(found.Upstream, branch)
		}
	}
	return found
}

// Identity is Identify, with the default branch that the server named at the last Snapshot.
func (g *Git) Identity() Identity {
	g.mu.Lock()
	defer g.mu.Unlock()
	found := Identify(g.options.URL)
	if r, ok := g.repository.(*remote); ok {
		found.Head = r.defaultBranch
	} else if found.Head == "" { // a mirror may have led here
		found.Head = Identify(g.routed.URL).Head
	}
	return found
}

// defaultBranch is empty if the server doesn't say.
func (s *session) defaultBranch() string {
	for _, link := range s.refs.Capabilities.Get(capability.SymRef) {
		if branch, ok := strings.CutPrefix(link, "HEAD:refs/heads/"); ok {
			return branch
		}
	}
	return ""
}

// readGitConfig returns what could be decoded. Git reads a repository that has no configuration, and syntax that go-git does not know.
func readGitConfig(gitDir string) *config.Config {
	text, _ := os.ReadFile(filepath.Join(gitDir, "config"))
	settings, _ := parseSettings(text)
	return settings
}

// RootAbove returns the work tree that a folder is in, if it is not that work tree's root.
func RootAbove(folder string) string {
	for at := folder; at != filepath.Dir(at) && !exists(filepath.Join(folder, ".git")); at = filepath.Dir(at) {
		if exists(filepath.Join(at, ".git")) {
			return at
		}
	}
	return ""
}
