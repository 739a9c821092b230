package render

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"syncd/internal/app"
)

// This file has the rules by which an ArtifactGenerator, or a GitRepository's include, copies files.

// copiedFiles is an artifact of copies, of which a later one wins.
type copiedFiles struct {
	daemon *daemon
	copies []copied
}

// copied is one file or folder of another artifact, at its new path.
type copied struct {
	source   artifact
	from, to string
	merge    bool
	// exclude has patterns for paths from the source's root, or from base.
	exclude []string
	base    string
}

// sourceOf returns the path that a name was copied from.
func (c copied) sourceOf(name string) (from string, ok bool) {
	rest, ok := below(c.to, name)
	from = path.Join(c.from, rest)
	for at := from; ok && c.exclude != nil && at != c.from; at = parentOf(at) {
		ok = !c.excludes(at)
	}
	return from, ok
}

func (c copied) excludes(from string) bool {
	fromBase, _ := below(c.base, from)
	return slices.ContainsFunc(c.exclude, func(pattern string) bool {
		return doublestar.MatchUnvalidated(pattern, from) || doublestar.MatchUnvalidated(pattern, fromBase) ||
			!strings.Contains(pattern, "/") && doublestar.MatchUnvalidated(pattern, path.Base(from))
	})
}

func (f *copiedFiles) find(name string) (entry artifactEntry) {
	entry.folder = name == ""
	for _, c := range f.copies {
		if rest, isAbove := below(name, c.to); isAbove && rest != "" {
			entry = artifactEntry{folder: true}
		}
		from, ok := c.sourceOf(name)
		if !ok {
			continue
		}
		found := c.source.find(from)
		if c.merge && name == c.to && found.files != nil { // the files in a folder are never merged
			found.files = slices.Concat(entry.files, found.files)
		}
		if found.exists() {
			entry = found
		}
	}
	return entry
}

func (f *copiedFiles) list(folder string) (names []string) {
	for _, c := range f.copies {
		if rest, isAbove := below(folder, c.to); isAbove && rest != "" {
			first, _, _ := strings.Cut(rest, "/")
			names = append(names, first)
		} else if from, ok := c.sourceOf(folder); ok && c.source.find(from).folder {
			names = append(names, c.source.list(from)...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (f *copiedFiles) needs(name string, read bool) (queries []fileQuery) {
	for _, c := range f.copies {
		if from, ok := c.sourceOf(name); ok {
			queries = append(queries, c.source.needs(from, read)...)
		}
	}
	return queries
}

// copyFiles lays an artifact's copies over a base, which may be nil.
func (b *build) copyFiles(base artifact, described app.FluxArtifact) (artifact, error) {
	files := &copiedFiles{daemon: b.daemon}
	if base != nil {
		files.copies = []copied{{source: base}}
	}
	captures, err := b.discover(described.Discovery)
	if err != nil {
		return nil, err
	}
	for _, operation := range described.Copies {
		from, err := b.openArtifact(operation.Source)
		if err != nil {
			return nil, err
		}
		operation.From, operation.To = captures.Replace(operation.From), captures.Replace(operation.To)
		if reason := files.add(from, operation); reason != "" {
			return nil, b.refusePointer(b.sourceField(), fmt.Sprintf("%s copies %s, %s", operation.Place, operation.From, reason))
		}
	}
	return files, nil
}

// sourceField is the field with which the pointer names its source.
func (b *build) sourceField() string {
	if b.task.Recipe.Release != nil {
		return b.task.Recipe.Release.Chart.Field
	}
	return "spec.sourceRef"
}

func isPattern(name string) bool { return strings.ContainsAny(name, "*?[]") }

// add does what cp -r would, or says why it can't.
func (f *copiedFiles) add(source artifact, operation app.FluxCopy) (reason string) {
	if slices.ContainsFunc(operation.Exclude, func(pattern string) bool { return !doublestar.ValidatePattern(pattern) }) {
		return "and has a malformed pattern under exclude"
	}
	c := copied{source: source, from: app.FluxPath(operation.From), to: app.FluxPath(operation.To), merge: operation.Merge, exclude: operation.Exclude}
	if isPattern(c.from) && !operation.Include {
		return f.addMatches(c)
	}
	switch entry := source.find(c.from); {
	case !entry.exists():
		return "which does not exist or is ignored; restore it, or correct the path"
	case operation.Include:
	case entry.folder:
		c.base, c.to = c.from, path.Join(c.to, path.Base(c.from))
	case c.excludes(c.from):
		return ""
	case strings.HasSuffix(operation.To, "/") || f.find(c.to).folder:
		c.to = path.Join(c.to, path.Base(c.from))
	}
	c.to = app.FluxPath(c.to)
	f.copies = append(f.copies, c)
	return ""
}

// addMatches copies what a pattern matches. A match keeps its whole path, except that "folder/**" stands for what is in the folder.
func (f *copiedFiles) addMatches(c copied) (reason string) {
	const nothing = "which matches nothing that is not ignored or excluded; correct the pattern"
	folder, isContents := strings.CutSuffix("/"+c.from, "/**")
	folder = strings.TrimPrefix(folder, "/")
	c.base = c.from
	for isPattern(c.base) {
		c.base = parentOf(c.base)
	}
	isContents = isContents && folder == c.base
	if isContents && !c.merge { // with no listing, a new folder in it renders nothing else again
		c.from = folder
		f.copies = append(f.copies, c)
		if !c.source.find(folder).folder {
			return nothing
		}
		return ""
	}
	matches := slices.DeleteFunc(f.daemon.glob(c.source, c.from), c.excludes)
	for _, match := range matches {
		one, rest := c, match
		if isContents {
			rest, _ = below(folder, match)
		}
		one.from, one.to = match, path.Join(c.to, rest)
		f.copies = append(f.copies, one)
	}
	if len(matches) == 0 {
		return nothing
	}
	return ""
}

// glob matches a pattern as fs.Glob does, so that ** is no more than *.
func (d *daemon) glob(a artifact, pattern string) []string {
	matches := []string{""}
	for part := range strings.SplitSeq(pattern, "/") {
		var next []string
		for _, folder := range matches {
			names := []string{part}
			if isPattern(part) && a.find(folder).folder {
				names = d.membersOf(a, folder)
			}
			for _, name := range names {
				fits, _ := path.Match(part, name) // a malformed pattern matches nothing
				if fits && a.find(path.Join(folder, name)).exists() {
					next = append(next, path.Join(folder, name))
				}
			}
		}
		matches = next
	}
	return matches
}

// discover finds the folder that a pathPattern makes an artifact for, and returns what fills in its captures.
func (b *build) discover(wanted *app.FluxDiscovery) (*strings.Replacer, error) {
	if wanted == nil {
		return strings.NewReplacer(), nil
	}
	files, err := b.openArtifact(wanted.Source)
	if err != nil {
		return nil, err
	}
	names := app.FluxCapture.FindAllString(wanted.Pattern, -1)
	matcher := app.MatcherOfCaptures(wanted.Pattern)
	var found []*strings.Replacer
	for _, folder := range b.daemon.glob(files, app.FluxCapture.ReplaceAllString(wanted.Pattern, "*")) {
		values := matcher.FindStringSubmatch(folder)
		if values == nil || !files.find(folder).folder {
			continue
		}
		var pairs []string
		for i, name := range names {
			pairs = append(pairs, name, values[i+1])
		}
		if captures := strings.NewReplacer(pairs...); strings.ToLower(captures.Replace(wanted.Template)) == wanted.Name {
			found = append(found, captures)
		}
	}
	if len(found) != 1 {
		return nil, b.refusePointer(b.sourceField(), fmt.Sprintf("%d folders that match the pathPattern %s give an artifact the name %s, and exactly one must", len(found), wanted.Pattern, wanted.Name))
	}
	return found[0], nil
}
