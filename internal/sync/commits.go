package sync

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"syncd/internal/api"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
	"syncd/internal/sync/source"
)

// maxCommits bounds the commits that one history entry lists.
const maxCommits = 50

// push is the commits between a git source's last revision and a new one.
type push struct {
	source.Span
	// targets has the file behind each changed path that is reached through a link.
	targets map[string]string
	// imports reports, for each Jsonnet file, whether it reads another file.
	imports map[string]func(file string) bool
	// rendered reports whether a file goes into the rendering. It is nil for plain YAML.
	rendered func(file string) bool
}

// followed is the last revision that the source itself gave, which a rollback doesn't change.
func followed(stored state.App) state.Revision { return cmp.Or(stored.BeforeRollback, stored.Revision) }

// span compares two commits, once for all the apps that ask.
func (s *sourceSyncer) span(earlier, newer string) source.Span {
	compare, _ := s.spans.LoadOrStore([2]string{earlier, newer}, sync.OnceValue(func() source.Span { return s.git.Between(earlier, newer) }))
	return compare.(func() source.Span)()
}

// readPush returns nil for a directory and for a source's first revision.
func (l loader) readPush(d *delta) *push {
	s := l.app.source
	last := cmp.Or(l.app.status().current, followed(l.stored), followed(*s.engine.stored(l.view.Store, s.root.id))).ID
	if s.git == nil || last == "" || last == d.revision.ID {
		return nil
	}
	p := &push{Span: s.span(last, d.revision.ID), targets: map[string]string{}}
	if len(p.Commits) < 2 {
		return p
	}
	p.imports = map[string]func(string) bool{}
	for file, inputs := range l.app.renderer.JsonnetInputs() {
		p.imports[file] = inputs.Covers()
	}
	if inputs := l.app.renderer.Inputs(); inputs != nil {
		p.rendered = inputs.Covers()
	} else if tree, err := s.git.Tree(d.snapshot); err == nil { // otherwise links are taken for files
		for _, file := range d.files {
			p.targets[file.Path] = tree.Resolve(file.Path)
		}
	}
	return p
}

// credit gives a history entry the authors and the message of the commits that changed some
// files, since the last commit of a push may have changed none. The push may be nil.
func (p *push) credit(entry state.JournalEntry, files map[string]bool) state.JournalEntry {
	if p == nil || len(files) == 0 || p.Complete && len(p.Commits) < 2 {
		return entry
	}
	readers := []func(string) bool{p.rendered}
	for file := range maps.Clone(files) {
		files[cmp.Or(p.targets[file], file)] = true
		for folder := path.Dir(file); len(folder) > 1; folder = path.Dir(folder) {
			files[folder] = true // a commit names a submodule, and not the files in it
		}
		if p.imports[file] != nil {
			readers = append(readers, p.imports[file])
		}
	}
	matters := func(path string) bool {
		return files[path] || slices.ContainsFunc(readers, func(reads func(string) bool) bool { return reads != nil && reads(path) })
	}
	var authors []string
	for _, commit := range p.Commits {
		if slices.ContainsFunc(slices.Collect(maps.Keys(commit.Paths)), matters) {
			entry.Commits = append(entry.Commits, state.Revision(commit.Revision))
			if !slices.Contains(authors, commit.Author) {
				authors = append(authors, commit.Author)
			}
		}
	}
	if !p.Complete {
		authors = append(authors, reconcile.Unknown)
	}
	if len(authors) > 0 {
		entry.Revision.Author = strings.Join(authors, ", ")
	}
	if len(entry.Commits) > 0 {
		entry.Revision.Message, entry.Commits = entry.Commits[0].Message, entry.Commits[:min(len(entry.Commits), maxCommits)]
	}
	return entry
}

// filesOfChanges returns the files that declare or declared the changed objects.
func filesOfChanges(changes []reconcile.Change) map[string]bool {
	files := map[string]bool{}
	for _, change := range changes {
		for _, record := range []*state.Record{change.Previous, change.Record} {
			if record != nil && change.Action != state.Unchanged {
				files[record.File] = true
			}
		}
	}
	return files
}

func filesOfProblems(problems object.Problems) map[string]bool {
	files := map[string]bool{}
	for _, problem := range problems {
		if problem.File != "" {
			files[problem.File] = true
		}
	}
	return files
}

// replayHolds holds a signed revision that is older than the source's last one. Whoever can move
// the branch can move it to any commit that was ever signed. The dates count too, since they
// are signed, and since the history that links two commits may not be at hand.
func (l loader) replayHolds(d *delta) object.Problems {
	s := l.app.source
	last := followed(*s.engine.stored(l.view.Store, s.root.id))
	if len(s.settings.SignedBy) == 0 || last.ID == "" || last.ID == d.revision.ID {
		return nil
	}
	if span := s.span(last.ID, d.revision.ID); span.Descends || !span.Precedes && d.revision.Time.After(last.Time) {
		return nil
	}
	return object.Problems{{Message: fmt.Sprintf("the commit is signed, but it is older than the applied %s and not built on it (%s against %s); confirm it only if you meant to move the branch back",
		api.Short(last.ID), d.revision.Time.UTC().Format(time.DateTime), last.Time.UTC().Format(time.DateTime))}}
}
