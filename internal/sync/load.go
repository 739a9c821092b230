package sync

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"syncd/internal/api"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/sequence"
	"syncd/internal/state"
	"syncd/internal/sync/manifest"
	"syncd/internal/sync/source"
)

// loadOptions says how to load a revision. The zero value reads what changed.
type loadOptions struct {
	progress *reconcile.Progress
	whole    bool             // read every file
	skip     *source.Snapshot // one that needs no try
}

// loader reads one app's snapshot against the store as it stood.
type loader struct {
	app       *appSyncer
	view      reconcile.View
	stored    state.App
	snapshot  *source.Snapshot
	options   loadOptions
	following *following // nil unless the app has a pointer
}

// load renders the app if need be, and parses the files that changed. It returns nil
// for the snapshot that it was told to skip. The caller holds the source's reading lock.
func (a *appSyncer) load(ctx context.Context, options loadOptions) (d *delta, err error) {
	view, version := a.source.engine.View(), a.version.Load()
	l := loader{app: a, view: view, stored: view.Store.App(a.id), options: options, following: a.status().following}
	if d = l.refusedByPointer(); d != nil {
		d.app, d.version, d.pin, d.following = a, version, l.stored.Pin, l.following
		return d, nil
	}
	l.snapshot, err = a.renderer.Snapshot(ctx)
	a.updateStatus(func(status *appStatus) {
		status.kind = appKinds[a.renderer.Tool()]
		if err == nil {
			status.kind = cmp.Or(status.kind, api.PlainApp)
		}
	})
	if err == nil && l.snapshot == options.skip && l.following.specOrNil() == a.lastTry.spec {
		a.handled.Store(version)
		return nil, nil
	} else if err == nil {
		d, err = l.read(ctx)
	}
	if bad, ok := errors.AsType[*source.ContentError](err); ok {
		d = &delta{revision: state.Revision(bad.Revision), inputs: a.allInputs(), problems: object.Problems{{File: bad.Path, Line: bad.Line, Message: bad.Reason}}}
		if bad.PointerField != "" {
			d.problems[0] = l.atPointer(bad)
		}
		content := a.contentDespite(bad)
		d.content, d.provisional = func() string { return content }, bad.Provisional || a.renderer.Provisional()
	} else if err != nil {
		return nil, err
	}
	if l.needsFluxReading(d) {
		a.isFluxFolder = true
		a.renderer.SetRecipe(a.recipe(l.following))
		return a.load(ctx, options)
	}
	if problem, found := l.checkPointers(d); found {
		d.pastLimit(problem).provisional = true // the rest of the tree is the cause
	}
	d.isReadable, d.following = len(d.problems) == 0, l.following
	if d.isReadable {
		d.problems, d.lacks = l.refusals()
	}
	if len(d.problems) == 0 {
		if inherited, err := a.generated.settle(view, d.withHooks()); err != nil {
			return nil, err
		} else if inherited {
			a.renderer.Forget()
			return a.load(ctx, options)
		}
	}
	a.noteUnresolved()
	if isOfFirstRelease(&l.stored) { // that named a directory's revision after its files alone
		d.filesAreApplied = l.stored.Revision.ID == d.revision.ID || l.stored.Revision.ID == a.renderer.Inputs().Sum()
	}
	d.app, d.version, d.pin, d.appRemoved = a, version, l.stored.Pin, a.folder.removed
	return d, nil
}

var appKinds = map[source.Tool]api.AppKind{"": api.PlainApp, source.Kustomize: api.KustomizeApp, source.Helm: api.HelmApp}

// contentDespite identifies the files of an app that could not be listed or rendered.
func (a *appSyncer) contentDespite(bad *source.ContentError) string {
	content := bad.Error() + a.renderer.Inputs().Sum()
	if a.folder.files != nil {
		content += a.folder.files.Content()
	}
	return reconcile.Fingerprint([]byte(content))
}

func (l loader) read(ctx context.Context) (*delta, error) {
	changed, removed := l.changes()
	var d *delta
	var err error
	whole := l.options.whole || l.filesTableIsOutdated()
	if !whole {
		d, err = l.parse(ctx, changed, removed)
		// After a rollback the records are not those of the files, so a revision that ends it is planned whole.
		whole = err == nil && (l.comparePin(d).Ends || l.stored.Pin == nil && (l.changesScope(d.manifests) || hasHooks(l.stored, d) && len(changed)+len(removed) > 0))
	}
	if whole {
		d, err = l.parseAll(ctx, removed)
	}
	if err != nil {
		return nil, err
	}
	if l.following.isHub() {
		d.touched = slices.DeleteFunc(d.touched, isOrdinary)
	}
	d.pinVerdict, d.push, d.directory = l.comparePin(d), l.readPush(d), l.inspectDirectory(d)
	d.holds = append(l.replayHolds(d), l.regenerationHolds()...)
	d.emptied, err = l.emptiedFiles(d)
	return d, err
}

// filesTableIsOutdated reports whether an unchanged file may no longer mean an unchanged object.
func (l loader) filesTableIsOutdated() bool {
	readByOlderRelease := l.stored.Revision.ID != "" && l.stored.Reader < state.ReaderVersion
	leavesObserveMode := l.stored.Observed && !l.app.source.engine.config.Target.Observe
	interrupted := len(l.view.Store.IntendedBy(l.app.id)) > 0
	otherRules := l.following != nil && !bytes.Equal(state.JSON(l.following.spec.Rules), state.JSON(l.stored.Rules()))
	sendsOthers := l.stored.Revision.ID != "" && l.stored.Follows != l.app.source.sendsNoPointers()
	return l.stored.Reload || otherRules || sendsOthers || readByOlderRelease || leavesObserveMode || interrupted
}

// changes compares the snapshot with the applied one or, after a start, with the hashes in the store.
func (l loader) changes() (changed []source.File, removed []string) {
	changed, removed = l.snapshot.Changes(l.app.applied)
	if l.app.applied != nil {
		return changed, removed
	}
	prefix, hashes := l.app.id.Row(""), map[string]string{}
	for key, file := range state.Files.All(l.view.Store, prefix) {
		hashes[strings.TrimPrefix(key, prefix)] = file.Hash
	}
	changed = slices.DeleteFunc(changed, func(file source.File) bool {
		defer delete(hashes, file.Path)
		return hashes[file.Path] == file.Hash
	})
	return changed, slices.Collect(maps.Keys(hashes))
}

func (l loader) parse(ctx context.Context, changed []source.File, removed []string) (*delta, error) {
	l.options.progress.Begin("Reading", len(changed), "file")
	d := &delta{revision: state.Revision(l.snapshot.Revision), inputs: l.app.allInputs(), content: sync.OnceValue(l.snapshot.Content), snapshot: l.snapshot, removed: removed, bytes: l.stored.Bytes}
	files, err := l.parseFiles(ctx, changed)
	if excess, ok := errors.AsType[object.Problem](err); ok {
		return d.pastLimit(excess), nil
	} else if err != nil {
		return nil, err
	}
	replaced := map[string]bool{} // a path is both removed and changed when a folder starts or stops being rendered
	replace := func(path string) []object.Key {
		if replaced[path] {
			return nil
		}
		replaced[path] = true
		was, _ := state.Files.Get(l.view.Store, l.app.id.Row(path))
		d.bytes -= was.Bytes
		return was.Objects
	}
	for _, path := range removed {
		d.touched = append(d.touched, replace(path)...)
	}
	for i := range files {
		l.adapt(&files[i])
		file := files[i]
		if declared := replace(file.Path); !file.Opaque {
			d.touched = append(d.touched, declared...)
		} else { // what can't be read of it must not be pruned
			for _, m := range file.Manifests {
				d.touched = append(d.touched, m.Key)
			}
		}
		d.manifests, d.bytes = append(d.manifests, file.Manifests...), d.bytes+file.Bytes
		d.hooks = append(d.hooks, file.Hooks...)
		d.problems, d.provisional = append(d.problems, file.Problems...), d.provisional || file.Locked
	}
	d.files, d.problems = files, manifest.WithoutEchoes(d.problems)
	if excess, past := exceeds(l.stored.Objects+d.growth(), d.bytes); past {
		return d.pastLimit(excess), nil
	}
	d.scope(l.view.Store)
	d.problems = append(d.problems, sequence.Twins(d.hooks)...)
	return d, nil
}

// adapt makes of a file what the app's pointer lets it declare.
func (l loader) adapt(file *manifest.File) {
	file.Manifests = l.withoutOwnPointer(file.Manifests)
	if l.following.isHub() {
		file.Manifests, file.Hooks = slices.DeleteFunc(file.Manifests, func(m object.Manifest) bool { return isOrdinary(m.Key) }), nil
	}
	for i := range file.Manifests {
		m := &file.Manifests[i]
		m.Decrypted = append(m.Decrypted, addressesWithLogin(m)...)
	}
}

// release returns the Kubernetes by whose rules the app is read. A pointer's app is most likely for a cluster, whose version a plan may not know.
func (l loader) release() object.Release {
	if l.following != nil && l.app.source.engine.options.Preview {
		return cmp.Or(l.view.Store.Release(), object.MaybeLater)
	}
	return l.view.Store.Release()
}

// exceeds says which limit of a source so many objects and bytes are past, if any.
func exceeds(objects, bytes int) (excess object.Problem, past bool) {
	if objects > manifest.MaxObjects {
		return manifest.ErrTooManyObjects, true
	}
	return manifest.ErrTooManyBytes, bytes > manifest.MaxBytes
}

// parseAll is parse as if every file had changed, and any record might be out of date.
func (l loader) parseAll(ctx context.Context, removed []string) (*delta, error) {
	files, _ := l.snapshot.Changes(nil)
	d, err := l.parse(ctx, files, removed)
	if err != nil || d.files == nil && len(d.problems) > 0 { // past a limit, nothing is taken to be gone
		return d, err
	}
	d.whole, d.touched = true, l.view.Store.KeysOf(l.app.id)
	if len(d.manifests)+len(d.hooks) == 0 {
		d.keptHooks = keptHooks(l.view.Store, l.app.id)
	}
	return d, nil
}

// changesScope reports whether a CRD says that a kind has no namespace, where unchanged files were read as if it had.
func (l loader) changesScope(manifests []object.Manifest) bool {
	return slices.ContainsFunc(manifests, func(m object.Manifest) bool {
		return mayDefineClusterScoped(m) && misscoped(l.view.Store, m.Tree()) != nil
	})
}
