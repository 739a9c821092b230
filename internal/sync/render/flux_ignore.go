package render

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/sourceignore/gitignore"

	"syncd/internal/app"
)

// unignoredFiles is an artifact less what Flux leaves out of it.
type unignoredFiles struct {
	artifact
	daemon *daemon
	// generated says that no .sourceignore counts.
	generated bool
	own       []gitignore.Pattern            // of the source's ignore
	ignored   map[string]bool                // by path, once it is known
	byFolder  map[string][]gitignore.Pattern // of the .sourceignore files in a folder and above it
}

var (
	alwaysIgnored    = sourceignore.VCSPatterns(nil)
	ignoredByDefault = sourceignore.DefaultPatterns(nil)
)

func newUnignoredFiles(d *daemon, files artifact, described app.FluxArtifact) *unignoredFiles {
	return &unignoredFiles{
		artifact: files, daemon: d, generated: described.Generated,
		own: sourceignore.ReadPatterns(strings.NewReader(described.Ignore), nil), byFolder: map[string][]gitignore.Pattern{}, ignored: map[string]bool{},
	}
}

func (u *unignoredFiles) patternsIn(folder string) []gitignore.Pattern {
	patterns, known := u.byFolder[folder]
	if known || u.generated {
		return patterns
	}
	var domain []string
	if folder != "" {
		patterns, domain = u.patternsIn(parentOf(folder)), strings.Split(folder, "/")
	}
	if entry := u.artifact.find(path.Join(folder, sourceignore.IgnoreFile)); entry.files != nil {
		text, _ := u.daemon.readEntry(entry) // the daemon refuses the rendering for a file that it can't read
		patterns = slices.Concat(patterns, sourceignore.ReadPatterns(bytes.NewReader(text), domain))
	}
	u.byFolder[folder] = patterns
	return patterns
}

// ignores uses Flux's default list only where no other pattern is in force.
func (u *unignoredFiles) ignores(name string, isFolder bool) bool {
	if ignored, known := u.ignored[name]; known {
		return ignored
	}
	patterns := slices.Concat(u.patternsIn(parentOf(name)), u.own)
	if len(patterns) == 0 {
		patterns = ignoredByDefault
	}
	u.ignored[name] = gitignore.NewMatcher(slices.Concat(alwaysIgnored, patterns)).Match(strings.Split(name, "/"), isFolder)
	return u.ignored[name]
}

func (u *unignoredFiles) find(name string) artifactEntry {
	entry := u.artifact.find(name)
	if name == "" || !entry.exists() || !u.ignores(name, entry.folder) {
		return entry
	}
	// Unlike git, Flux lets a pattern bring back a file from an ignored folder.
	if entry.folder && !entry.isLink && len(u.daemon.membersOf(u, name)) > 0 {
		return entry
	}
	return artifactEntry{}
}

func (u *unignoredFiles) needs(name string, read bool) []fileQuery {
	queries := u.artifact.needs(name, read)
	for folder := name; folder != "" && !u.generated; {
		folder = parentOf(folder)
		if _, known := u.byFolder[folder]; known {
			break
		}
		queries = append(queries, u.artifact.needs(path.Join(folder, sourceignore.IgnoreFile), false)...)
	}
	return queries
}
