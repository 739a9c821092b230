package sync

import (
	"context"
	"errors"
	"slices"
	"strings"

	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
	"syncd/internal/sync/manifest"
	"syncd/internal/sync/source"
)

// delta is how a source's newest revision differs from the applied one.
type delta struct {
	revision  state.Revision
	snapshot  *source.Snapshot
	files     []manifest.File   // new or changed
	removed   []string          // paths
	manifests []object.Manifest // of files, in the same order
	touched   []object.Key      // what the changed and removed files declared before
	bytes     int               // of the source's files afterwards
	emptied   map[string]bool   // files that hold neither manifests nor comments
	directory *directoryState   // nil unless deletions may have to wait
	problems  object.Problems
	locked    bool  // a file could not be decrypted, and may be next time
	whole     bool  // every file was read
	push      *push // nil unless it follows an earlier git revision
	// pin is the source's from before the revision was read, and pinVerdict what the revision means for it.
	pin        *state.Pin
	pinVerdict reconcile.PinVerdict
}

// loader reads one snapshot against the books as they stood.
type loader struct {
	*loop
	view     reconcile.View
	snapshot *source.Snapshot
	options  loadOptions
}

// loadOptions says how to load a revision. The zero value reads what changed.
type loadOptions struct {
	progress *reconcile.Progress
	whole    bool // read every file
	// skip, if set, says that a snapshot needs no look.
	skip func(*source.Snapshot) bool
}

// load looks at the source and parses the files that changed. It returns nil if there is nothing to do.
func (l *loop) load(ctx context.Context, options loadOptions) (*delta, error) {
	if err := l.learnRelease(ctx); err != nil {
		return nil, err
	}
	l.reading.Lock()
	defer l.reading.Unlock()
	if release := l.store.Read().Release(); options.skip != nil && l.readFor != release {
		l.readFor, options.skip = release, nil // an upgraded cluster may take what was refused
	}
	for tries := 1; ; tries++ {
		before, _ := state.Sources.Get(l.store.Read(), l.settings.Name)
		snapshot, err := l.source.Snapshot(ctx)
		var d *delta
		if err == nil {
			d, err = loader{l, l.View(), snapshot, options}.read(ctx, before.Pin)
		}
		if bad, ok := errors.AsType[*source.ContentError](err); ok {
			d, err = &delta{revision: state.Revision(bad.Revision), problems: object.Problems{{File: bad.Path, Line: bad.Line, Message: bad.Reason}}}, nil
		}
		if d != nil {
			d.pin = before.Pin
		}
		if !errors.Is(err, source.ErrChanged) || tries == 3 {
			return d, err
		}
	}
}

func (l loader) read(ctx context.Context, pin *state.Pin) (*delta, error) {
	known, _ := state.Sources.Get(l.view.Store, l.settings.Name)
	upgraded, takesOver := known.Revision.ID != "" && known.Reader < state.ReaderVersion, known.Observed && !l.config.Target.Observe
	whole := l.options.whole || known.Reload || upgraded || takesOver || len(intended(l.view.Store, l.settings.Name)) > 0
	settled := known.Rejected == nil && !whole && (pin == nil || pin.Waiting == "" && !awaitsHead(pin))
	if l.snapshot == l.applied && settled || l.options.skip != nil && l.options.skip(l.snapshot) {
		return nil, nil
	}
	changed, removed := l.changes(l.view.Store, l.snapshot)
	if whole {
		changed = nil // parseAll is about to read them with the rest
	}
	d, err := l.parse(ctx, changed, removed)
	// After a rollback the records are not those of the files, so a revision that ends it is planned whole.
	if err == nil && (whole || l.comparePin(d, pin).Ends || pin == nil && rescopes(l.view.Store, d.manifests)) {
		d, err = l.parseAll(ctx, removed)
	}
	if err != nil {
		return nil, err
	}
	d.pinVerdict, d.push, d.directory = l.comparePin(d, pin), l.readPush(d, known), l.inspectDirectory(d)
	d.emptied, err = l.emptiedFiles(d)
	return d, err
}

// changes compares a snapshot with the applied one or, after a start, with the hashes in the store.
func (l *loop) changes(books *state.ReadTxn, snapshot *source.Snapshot) (changed []source.File, removed []string) {
	changed, removed = snapshot.Changes(l.applied)
	if l.applied != nil {
		return changed, removed
	}
	prefix, hashes := state.FileKey(l.settings.Name, ""), map[string]string{}
	for key, file := range state.Files.All(books, prefix) {
		hashes[strings.TrimPrefix(key, prefix)] = file.Hash
	}
	changed = slices.DeleteFunc(changed, func(file source.File) bool {
		defer delete(hashes, file.Path)
		return hashes[file.Path] == file.Hash
	})
	for path := range hashes {
		removed = append(removed, path)
	}
	return changed, removed
}

func (l loader) parse(ctx context.Context, changed []source.File, removed []string) (*delta, error) {
	view, snapshot := l.view, l.snapshot
	l.options.progress.Begin("Reading", len(changed), "file")
	files, err := manifest.LoadFor(ctx, view.Store.Release(), snapshot, changed, l.open, l.options.progress.Step)
	if excess, ok := errors.AsType[object.Problem](err); ok {
		return pastLimit(snapshot, excess), nil
	} else if err != nil {
		return nil, err
	}
	d := &delta{revision: state.Revision(snapshot.Revision), snapshot: snapshot, files: files, removed: removed}
	known, _ := state.Sources.Get(view.Store, l.settings.Name)
	d.bytes = known.Bytes
	replace := func(path string) []object.Key {
		was, _ := state.Files.Get(view.Store, state.FileKey(l.settings.Name, path))
		d.bytes -= was.Bytes
		return was.Objects
	}
	for _, path := range removed {
		d.touched = append(d.touched, replace(path)...)
	}
	for _, file := range files {
		if declared := replace(file.Path); !file.Opaque {
			d.touched = append(d.touched, declared...)
		} else { // what can't be read of it must not be pruned
			for _, m := range file.Manifests {
				d.touched = append(d.touched, m.Key)
			}
		}
		d.manifests, d.bytes = append(d.manifests, file.Manifests...), d.bytes+file.Bytes
		d.problems, d.locked = append(d.problems, file.Problems...), d.locked || file.Locked
	}
	d.problems = manifest.WithoutEchoes(d.problems)
	switch {
	case known.Objects-len(d.touched)+len(d.manifests) > manifest.MaxObjects:
		return pastLimit(snapshot, manifest.ErrTooManyObjects), nil
	case d.bytes > manifest.MaxBytes:
		return pastLimit(snapshot, manifest.ErrTooManyBytes), nil
	}
	reconcile.Scope(view.Store, d.manifests)
	return d, nil
}

// pastLimit is a revision that is too large. It holds no objects, so that none is planned.
func pastLimit(snapshot *source.Snapshot, excess object.Problem) *delta {
	return &delta{revision: state.Revision(snapshot.Revision), snapshot: snapshot, problems: object.Problems{excess}}
}

// parseAll is parse as if every file had changed, and any record might be out of date.
func (l loader) parseAll(ctx context.Context, removed []string) (*delta, error) {
	files, _ := l.snapshot.Changes(nil)
	d, err := l.parse(ctx, files, removed)
	if err != nil || d.files == nil && len(d.problems) > 0 { // past a limit, nothing is taken to be gone
		return d, err
	}
	d.whole, d.touched = true, nil
	for id, record := range state.Records.All(l.view.Store, "") {
		if key, _ := object.ParseID(id); record.Source == l.settings.Name {
			d.touched = append(d.touched, key)
		}
	}
	return d, nil
}

// rescopes reports whether a CRD says that a kind has no namespace, where
// unchanged files were read as if it had. They must then be read again.
func rescopes(books *state.ReadTxn, manifests []object.Manifest) bool {
	return slices.ContainsFunc(manifests, func(m object.Manifest) bool {
		if !m.Key.Is(object.CRD) {
			return false
		}
		kind := object.Defines(m.Tree())
		for id := range state.Records.Keys(books, kind.Kind+"/"+kind.Group+"/") {
			if key, _ := object.ParseID(id); key.Namespace != "" {
				return !kind.Namespaced
			}
		}
		return false
	})
}

// locate moves each problem from its object's line to its field's, for as many as are kept.
func (l *loop) locate(d *delta, problems object.Problems) {
	l.reading.Lock()
	defer l.reading.Unlock()
	byFile := map[string][]*object.Problem{}
	for i, problem := range problems[:min(len(problems), maxProblems)] {
		if problem.Field != "" {
			byFile[problem.File] = append(byFile[problem.File], &problems[i])
		}
	}
	for _, file := range d.files {
		if byFile[file.Path] == nil {
			continue
		}
		if content, err := d.snapshot.Read(file.File); err == nil {
			locate := manifest.Locator(content)
			for _, problem := range byFile[file.Path] {
				problem.Line = locate(problem.Line, problem.Field)
			}
		}
	}
}
