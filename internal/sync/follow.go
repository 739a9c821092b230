package sync

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"k8s.io/utils/ptr"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/state"
)

// This file makes an app of each pointer that a source declares, and keeps what it asks for up to date.

// maxDepth is how many pointers may lead to an app, one through the other.
const maxDepth = 16

// following is a pointer as it was last resolved. It never changes.
type following struct {
	pointer *declaration
	// spec has its problems at their files and lines. It keeps its address while it stays the same.
	spec *app.Spec
	// own says that the app declares its pointer itself, as the root of a bootstrap does.
	own bool
	// landsFirst has the pointer, and those of the objects that it reads which must land before the app starts.
	landsFirst []*declaration
	// place has the pointer's file and line, if a hold or a warning may need them.
	place object.Problem
	// lacksData says that it has asked for a Secret or a ConfigMap in vain. An app that has yet to be read may bring it.
	lacksData bool
}

// follows reports whether the source's pointers become apps. On a cluster, Flux or Argo CD may be there to act on them.
func (s *sourceSyncer) follows() bool {
	return ptr.Deref(s.settings.Follow, s.engine.remote == nil || s.engine.config.Target.Observe)
}

// sendsNoPointers reports whether the target is a cluster to which the source's pointers are not sent.
func (s *sourceSyncer) sendsNoPointers() bool { return s.engine.remote != nil && s.follows() }

// follow brings the apps of pointers up to date with the index, and returns those that have changed. It costs next
// to nothing unless something that a pointer reads has changed. The caller holds the reading lock.
func (s *sourceSyncer) follow(ctx context.Context) (changed []*appSyncer, err error) {
	index, snapshot := s.declarations, s.engine.target.Read()
	if s.snapshot == nil {
		return nil, nil
	}
	for id := range index.unlanded {
		if s.engine.PauseOf(snapshot, id) != nil {
			index.setUnlanded(id, nil)
		}
	}
	rebuilt := index.outdated.Swap(false)
	if rebuilt && s.follows() {
		index.rebuild(s, snapshot)
	}
	if !s.answers.check(rebuilt) && !rebuilt {
		return nil, nil
	}
	resolved, err := s.resolveAll(ctx)
	if err != nil {
		index.outdated.Store(true)
		return nil, err
	}
	refuseCycles(resolved)
	s.addChildren(resolved)
	apps := s.allApps()
	for _, a := range apps {
		if a.setFollowing(resolved[a.id], snapshot) {
			changed = append(changed, a)
		}
	}
	s.answers.keepOnly(apps)
	s.linkApps(apps)
	return changed, nil
}

func (s *sourceSyncer) addChildren(resolved map[app.ID]*resolution) {
	var added []*appSyncer
	for id := range resolved {
		if s.appWithID(id) == nil {
			added = append(added, newAppSyncer(s, id, true))
		}
	}
	s.adopt(added)
	s.newApps.Store(0)
}

// setFollowing gives an app its pointer's resolution, or nil if it has no pointer. It reports whether that changes the app.
func (a *appSyncer) setFollowing(r *resolution, snapshot *state.ReadTxn) (changed bool) {
	last := a.status().following
	var next *following
	a.asked = nil
	if r != nil {
		next, a.asked = new(r.following), r.asked
		if r.circular != nil {
			next.spec = new(*r.spec)
			next.spec.Problems = append(slices.Clip(r.spec.Problems), a.source.place(*r.circular, r.pointer))
		}
		if last != nil && next.spec != last.spec && reflect.DeepEqual(next.spec, last.spec) {
			next.spec = last.spec
		}
	}
	removed := a.ofPointer && r == nil
	changed = last.specOrNil() != next.specOrNil() || a.ofPointer && (a.folder.files == nil || removed != a.folder.removed)
	if changed {
		a.markChanged(snapshot)
	}
	if changed || last != nil && last.pointer.by != next.pointer.by {
		a.source.unstored[a] = true
	}
	a.updateStatus(func(status *appStatus) { status.following = next })
	if a.ofPointer {
		a.folder.files, a.folder.removed = a.source.noFiles, removed
	}
	if changed || !a.ofPointer {
		a.renderer.SetRecipe(a.recipe(next))
	}
	return changed
}

func (f *following) specOrNil() *app.Spec {
	if f == nil {
		return nil
	}
	return f.spec
}

// recipe returns how the app is rendered, or nil if its folder says.
func (a *appSyncer) recipe(f *following) *app.Recipe {
	switch {
	case f != nil && !f.own:
		return &f.spec.Recipe
	case f != nil && f.ownRecipe() != nil:
		return f.ownRecipe()
	case a.isFluxFolder:
		return &app.Recipe{Kustomization: &app.KustomizationRecipe{Path: a.path()}}
	}
	return nil
}

// linkApps tells each app which of the others it declares, and what it declares that syncd doesn't act on.
func (s *sourceSyncer) linkApps(apps []*appSyncer) {
	children, notActedOn := map[app.ID][]*appSyncer{}, map[app.ID]object.Problems{}
	byPointer := map[object.Key]*appSyncer{}
	for _, a := range apps {
		if f := a.status().following; f != nil {
			byPointer[f.pointer.Key] = a
			if !f.own {
				children[f.pointer.by] = append(children[f.pointer.by], a)
			}
		}
	}
	s.byPointer.Store(&byPointer)
	for key, d := range s.declarations.byKey {
		if app.IsPointer(key.GroupKind()) {
			continue
		}
		if why := toolOf(key).notActedOn(d.Declaration); why != "" {
			notActedOn[d.by] = append(notActedOn[d.by], s.place(object.Problem{Message: why}, d))
		}
	}
	for _, a := range apps {
		notActedOn[a.id].Sort()
		a.updateStatus(func(status *appStatus) { status.children, status.notActedOn = children[a.id], notActedOn[a.id] })
	}
}

// lineage returns an app with the apps that lead to it, the nearest first. It stops past maxDepth.
func (s *sourceSyncer) lineage(id app.ID) (line []*appSyncer) {
	for a := s.appWithID(id); a != nil && len(line) <= maxDepth; {
		line = append(line, a)
		f := a.status().following
		if f == nil || f.own {
			break
		}
		a = s.appWithID(f.pointer.by)
	}
	return line
}

func (s *sourceSyncer) nearerRoot(a, b app.ID) int {
	return cmp.Or(len(s.lineage(a))-len(s.lineage(b)), cmp.Compare(a, b))
}

// countNotFollowed returns how many pointers the source applies as they are.
func (s *sourceSyncer) countNotFollowed(snapshot *state.ReadTxn) (n int) {
	if s.follows() {
		return 0
	}
	for _, kind := range app.PointerKinds {
		for _, record := range state.Records.All(snapshot, state.KindKey(kind)+"/") {
			if record.App.Source() == s.settings.Name {
				n++
			}
		}
	}
	return n
}
