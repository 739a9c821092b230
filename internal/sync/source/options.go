package source

import (
	"path"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"syncd/internal/config"
	"syncd/internal/sync/input"
)

// Options describe one source, with Path and Exclude as package config has checked them.
type Options struct {
	URL      string        // a path or a git URL
	Ref      string        // a branch, tag or commit; empty follows HEAD
	Path     string        // the folder to read, as a clean path; empty is the root
	Exclude  []string      // globs, relative to Path
	Apps     []string      // globs of folders, relative to Path. With any, a snapshot lists only what those folders hold
	CacheDir string        // this source's own disposable folder; empty takes a temporary one
	Skip     []string      // absolute folders that a directory source never reads or watches
	Timeout  time.Duration // for one exchange with a remote; zero is defaultTimeout
	Remote   config.Remote
	SignedBy []string // files of the public keys that may sign a commit; none asks for no signature
	// Fetcher has the mirrors, the credentials and the rules for addresses. Only a source
	// that is a directory, or has no submodule and no LFS file, does without one.
	Fetcher *input.Fetcher

	Chart    string        // the name of a chart in the repository at URL
	Values   []string      // its values files, as absolute paths
	Interval time.Duration // how often a range or a tag is resolved again

	// namedBy is the source whose content gave the URL, and nil if the configuration gave it.
	namedBy *Options
	// loginPrefix is the URL of the credential that gave the login. It is empty for the source's own, which is for its whole server.
	loginPrefix string
}

const defaultTimeout = 2 * time.Minute

// selection decides which files of a revision a snapshot lists.
type selection struct {
	path    string // clean, with no slash at either end
	exclude []string
	apps    [][]string // each glob's parts
}

func newSelection(o Options) selection {
	s := selection{path: o.Path}
	for _, given := range o.Exclude {
		pattern := strings.TrimRight(given, "/")
		if !strings.Contains(pattern, "/") {
			pattern = "**/" + pattern
		}
		pattern = strings.TrimPrefix(strings.TrimPrefix(pattern, "./"), "/")
		s.exclude = append(s.exclude, pattern)
	}
	for _, glob := range o.Apps {
		s.apps = append(s.apps, strings.Split(glob, "/"))
	}
	return s
}

// relative takes a path from the root of the source, below s.path.
func (s selection) relative(file string) string { return strings.TrimPrefix(file[len(s.path):], "/") }

func (s selection) excludes(file string) bool {
	for _, pattern := range s.exclude {
		if doublestar.MatchUnvalidated(pattern, s.relative(file)) {
			return true
		}
	}
	return false
}

func isManifest(name string) bool {
	ext := strings.ToLower(path.Ext(name))
	return ext == ".yaml" || ext == ".yml" || ext == ".json" || path.Base(name) == "Kustomization"
}
