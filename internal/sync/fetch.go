package sync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"golang.org/x/sync/errgroup"

	"syncd/internal/app"
	"syncd/internal/state"
	"syncd/internal/sync/source"
)

// This file fetches a source once for all its apps, and finds out which of them the new revision changes.

// appFolder is an app's part of the source's newest snapshot. It is the app's render.Files.
type appFolder struct {
	files *source.Snapshot     // nil until the source has been fetched
	fault *source.ContentError // why the folder can't be listed
	// removed says that the folder is no longer among the source's apps, and files is then empty.
	removed bool
	tree    func(*source.Snapshot) (*source.Tree, error)
}

// Snapshot returns the folder as it was last fetched.
func (f *appFolder) Snapshot(context.Context) (*source.Snapshot, error) {
	if f.fault != nil {
		return nil, f.fault
	}
	return f.files, nil
}

// Tree returns the whole of the revision, since an app may read bases outside its folder.
func (f *appFolder) Tree(snapshot *source.Snapshot) (*source.Tree, error) { return f.tree(snapshot) }

// fetch gives each app its folder of the newest revision. The caller holds the reading lock.
func (s *sourceSyncer) fetch(ctx context.Context) error {
	err := s.fetchFiles(ctx)
	if err == nil {
		err = s.answers.keepWatching(ctx)
	}
	if err == nil {
		_, err = s.follow(ctx)
	}
	return err
}

func (s *sourceSyncer) fetchFiles(ctx context.Context) error {
	snapshot, err := s.files.Snapshot(ctx)
	bad, refused := errors.AsType[*source.ContentError](err)
	if err != nil && !refused {
		return err
	}
	root := &s.root.folder
	if refused || root.fault != nil {
		s.root.version.Add(1)
	}
	root.fault = bad
	if refused {
		return nil
	}
	root.fault = snapshot.FaultOutsideApps()
	s.checkOutside(ctx)
	if snapshot == s.snapshot && !s.isDirectory() {
		return nil
	}
	var folders []source.AppFolder
	if len(s.settings.Apps) > 0 {
		folders = snapshot.Apps()
		if len(folders) > maxApps {
			root.fault = &source.ContentError{Revision: snapshot.Revision, Path: cmp.Or(s.settings.Path, "."), Reason: fmt.Sprintf("apps matches more than %d folders; split the source", maxApps)}
			s.root.version.Add(1)
			return nil
		}
	}
	if snapshot != s.snapshot {
		s.spans.Clear()
		root.files, s.noFiles = snapshot, source.Memory(snapshot.Revision, nil, nil)
		s.reconsiderPointers()
		if len(s.settings.Apps) > 0 {
			root.files = s.noFiles
		}
	}
	if snapshot != s.snapshot || s.root.renderer.MayChange(nil) {
		s.root.version.Add(1)
	}
	s.updateChildren(snapshot, folders)
	s.snapshot = snapshot
	return nil
}

// reconsiderPointers forgets, when the files have changed, what it can't tell to be still true.
func (s *sourceSyncer) reconsiderPointers() {
	if s.self != nil && !reflect.DeepEqual(*s.self, s.findSelf()) {
		s.self, s.resolutions = nil, nil
		s.declarations.outdated.Store(true)
	}
	if s.answers.known[question{verb: askRevision}].answer != nil {
		s.declarations.outdated.Store(true)
	}
	for id := range s.declarations.unlanded {
		if a := s.appWithID(id); a == nil || a.pointerMayBeAtFault {
			s.declarations.setUnlanded(id, nil)
		}
	}
}

// checkOutside finds the apps for which something other than a file has changed, such as a chart's newest version or an object that it looks up.
func (s *sourceSyncer) checkOutside(ctx context.Context) {
	stored := s.engine.target.Read()
	var group errgroup.Group
	group.SetLimit(appsAtOnce)
	for _, a := range s.allApps() {
		if a.renderer.ReadsOutside() {
			group.Go(func() error {
				if a.renderer.OutsideChanged(ctx) {
					a.markChanged(stored)
				}
				return nil
			})
		}
	}
	_ = group.Wait() // no call returns an error
}

// maxApps is the most apps of one source.
const maxApps = 10_000

func (s *sourceSyncer) updateChildren(snapshot *source.Snapshot, folders []source.AppFolder) {
	children := *s.children.Load()
	if len(children)+len(folders) == 0 {
		return
	}
	var diff *source.Diff // nil means that anything may have changed
	if s.git != nil && s.snapshot != nil {
		diff = s.git.Diff(s.snapshot, snapshot)
	}
	absent, stored := make(map[app.ID]*appSyncer, len(children)), s.engine.target.Read()
	for _, a := range children {
		if !a.ofPointer {
			absent[a.id] = a
		} else if a.folder.files != nil {
			if a.renderer.MayChange(diff) {
				a.markChanged(stored)
			}
			a.folder.files = s.noFiles
		}
	}
	var added []*appSyncer
	for _, folder := range folders {
		id := app.Child(s.settings.Name, folder.Name)
		a := absent[id]
		delete(absent, id)
		if a == nil && s.appWithID(id) != nil { // a pointer has that name, and is refused for it when it is next read
			continue
		} else if a == nil {
			a = newAppSyncer(s, id, false)
			added = append(added, a)
		}
		same := folder.Files.SameFiles(a.folder.files) && !a.folder.removed
		if !same || a.renderer.MayChange(diff) {
			a.markChanged(stored)
		}
		if !same || !s.isDirectory() { // a directory's app has a revision of its own, which is the same then
			a.folder.files, a.folder.fault, a.folder.removed = folder.Files, folder.Fault, false
		}
	}
	for _, a := range absent {
		fault := snapshot.FaultAbove(a.id.ChildName())
		if fault != nil {
			if a.folder.fault == nil || a.folder.fault.Error() != fault.Error() {
				a.markChanged(stored)
			}
			a.folder.files, a.folder.fault, a.folder.removed = source.Memory(snapshot.Revision, nil, nil), fault, false
			continue
		}
		if !a.folder.removed {
			a.markChanged(stored)
		}
		if !a.folder.removed || snapshot != s.snapshot {
			a.folder.files, a.folder.fault, a.folder.removed = source.Memory(snapshot.Revision, nil, nil), nil, true
		}
	}
	s.adopt(added)
}

// markChanged has the app read again. Until a newer revision lands, it runs the one that it runs now.
func (a *appSyncer) markChanged(stored *state.ReadTxn) {
	revision, inSync := a.revision(stored), !a.hasChanged() && a.isInSync(a.source.engine.stored(stored, a.id))
	a.updateStatus(func(status *appStatus) {
		status.current = revision
		if inSync {
			status.inSyncUntil = stored.LastEntry()
		}
	})
	a.version.Add(1)
}

// dropRemoved forgets the apps that have left the source and have nothing left in the store.
func (s *sourceSyncer) dropRemoved() {
	s.reading.Lock()
	defer s.reading.Unlock()
	stored := s.engine.target.Read()
	isGone := func(a *appSyncer) bool { return a.folder.removed && !state.Apps.Has(stored, string(a.id)) }
	if children := *s.children.Load(); slices.ContainsFunc(children, isGone) {
		s.children.Store(new(slices.DeleteFunc(slices.Clone(children), isGone)))
	}
}
