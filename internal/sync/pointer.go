package sync

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"syncd/internal/api"
	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
	"syncd/internal/sync/manifest"
)

// This file is what a pointer means for its own app: whether it is read and applied at all, and by which rules.

// isIdle reports whether an app's pointer keeps every revision out.
func (a *appSyncer) isIdle(f *following) bool {
	// A plan starts from an empty store, where it must put what a suspended app has most likely applied earlier.
	return f != nil && (f.spec.Rules.Skipped != "" && !f.own || f.spec.Rules.Suspended && !a.source.isFirstOfPlan)
}

// isReadable reports whether an app has files to read, and may. One that declares its own pointer is always read, or no commit could change that.
func (a *appSyncer) isReadable() bool {
	f := a.status().following
	return (a.folder.files != nil || a.folder.fault != nil) && (!a.isIdle(f) || f.own)
}

// refusals returns why the pointer, which may be nil, can't be followed now. Waits says that it only lacks something.
func (l loader) refusals() (problems object.Problems, waits bool) {
	f := l.following
	if f == nil {
		return nil, false
	} else if len(f.spec.Problems) > 0 {
		return slices.Clone(f.spec.Problems), false
	}
	for _, key := range f.spec.Missing {
		problems = append(problems, l.app.source.place(object.Problem{Message: "waits for " + key.String() + "; declare it, or create it on the target"}, f.pointer))
	}
	return problems, len(problems) > 0
}

// refusedByPointer returns the revision of an app that can't be rendered for its pointer, or nil if it can.
func (l loader) refusedByPointer() *delta {
	problems, waits := l.refusals()
	if problems == nil || l.following.own {
		return nil
	}
	content := reconcile.Fingerprint(fmt.Append(nil, string(l.following.pointer.JSON), problems))
	d := &delta{revision: state.Revision(l.app.folder.files.Revision), content: func() string { return content }, problems: problems, lacks: waits}
	if l.app.source.isDirectory() {
		d.revision.ID = content
	}
	return d
}

// needsFluxReading reports whether a plain folder is the root of a Flux repository, and has what only Flux
// understands there: a kustomization in a subfolder, or a .sourceignore.
func (l loader) needsFluxReading(d *delta) bool {
	a := l.app
	if a.ofPointer || a.isFluxFolder || a.renderer.Tool() != "" || !a.source.follows() {
		return false
	}
	hasFluxChild := slices.ContainsFunc(a.status().children, func(child *appSyncer) bool { return app.IsFlux(child.status().following.pointer.Key.GroupKind()) })
	if !hasFluxChild && !slices.ContainsFunc(d.manifests, func(m object.Manifest) bool { return app.IsFlux(m.Key.GroupKind()) }) {
		return false
	}
	if slices.ContainsFunc(d.problems, func(p object.Problem) bool { return manifest.IsKustomization(p.File) }) {
		return true
	}
	tree, err := a.source.files.Tree(a.source.snapshot)
	for folder := path.Clean(a.path()); err == nil; folder = path.Dir(folder) {
		if exists, _ := tree.Stat(path.Join(folder, ".sourceignore")); exists || folder == "." {
			return exists
		}
	}
	return false
}

// noteDeclarations puts what a revision declares into the index. The caller holds the reading lock.
func (s *sourceSyncer) noteDeclarations(ctx context.Context, d *delta) {
	index, own := s.declarations, d.following != nil && d.following.own
	d.app.pointerMayBeAtFault = false
	switch {
	case !s.follows():
	case d.pin != nil && !d.pinVerdict.Ends:
		index.setUnlanded(d.app.id, nil)
	case d.isReadable && d.app.isIdle(d.following): // of a suspended root, only its own pointer counts
		newest := unlandedOf(d)
		if newest != nil {
			maps.DeleteFunc(newest.objects, func(key object.Key, _ *object.Manifest) bool { return key != d.following.pointer.Key })
		}
		index.setUnlanded(d.app.id, newest)
	case d.isReadable:
		index.setUnlanded(d.app.id, unlandedOf(d))
	case own: // its newest pointer may be the cause, and is kept until its files change
		d.app.pointerMayBeAtFault = true
	case s.engine.options.Preview && d.touched == nil: // the pointers that can be read are still planned
		index.setUnlanded(d.app.id, unlandedOf(d))
	default:
		index.setUnlanded(d.app.id, s.pointersToOwnFolder(ctx, d))
	}
}

// rules returns what the app's pointer allows of the revision.
func (t *try) rules(view reconcile.View, stored *state.App) app.Rules {
	if f := t.delta.following; f != nil {
		return f.spec.Rules
	} else if !t.app.ofPointer {
		return app.Rules{}
	}
	return t.app.rulesOnRemoval(view, stored)
}

// rulesOnRemoval returns the rules of an app whose pointer has left the source. Its objects go only with a pointer that is deleted.
func (a *appSyncer) rulesOnRemoval(view reconcile.View, stored *state.App) app.Rules {
	rules := stored.Rules()
	deleted := stored.Pointer != nil && a.source.follows() && (stored.Pointer.Deleted || view.Managed(stored.Pointer.Key))
	rules.KeepOnRemoval = rules.KeepOnRemoval || rules.Suspended || rules.Skipped != "" || !deleted
	rules.Manual, rules.DependsOn, rules.Namespace, rules.RollBackAfter = false, nil, nil, 0
	return rules
}

// deletes reports whether what leaves a revision's app is deleted, as far as its pointer says.
func (d *delta) deletes(view reconcile.View) bool {
	if d.following != nil {
		return !d.following.spec.Rules.NoPrune
	}
	return !d.app.ofPointer || !d.app.rulesOnRemoval(view, d.app.source.engine.stored(view.Store, d.app.id)).KeepOnRemoval
}

// manualHold holds a revision that changes an Application without automated sync.
func (t *try) manualHold(rules app.Rules, plan *reconcile.Plan, stored state.App) object.Problems {
	if !rules.Manual || t.app.source.engine.config.Target.Observe {
		return nil
	}
	outcomes := outcomesOf(t.app.id, plan.Changes)
	if len(outcomes) == 0 && (!t.delta.whole || t.delta.hooksFingerprint() == stored.Hooks) {
		return nil
	}
	hold, effect := t.delta.following.place, "its hooks have changed"
	if len(outcomes) > 0 {
		const named = 5
		var changes []string
		for _, outcome := range outcomes[:min(len(outcomes), named)] {
			changes = append(changes, outcome.Object+" "+string(outcome.Action))
		}
		if len(outcomes) > named {
			changes = append(changes, fmt.Sprintf("and %d more", len(outcomes)-named))
		}
		effect = "once confirmed, " + strings.Join(changes, ", ")
	}
	hold.Message = "doesn't sync by itself, so this revision waits for confirmation; " + effect
	return object.Problems{hold}
}

// noteDeletedPointers lets the apps of the pointers that a step deletes go too.
func (t *Txn) noteDeletedPointers(source string, changes []reconcile.Change) {
	for _, change := range changes {
		if change.Action != state.Deleted || !app.IsPointer(change.Key.GroupKind()) {
			continue
		}
		id := app.OfPointer(source, change.Key)
		if child := t.App(id); child.Pointer != nil {
			child.Pointer.Deleted = true
			state.Apps.Put(t.WriteTxn, string(id), child)
		}
	}
}

// storePointers stores the rules of the apps whose pointers have changed, once those have landed. It makes one transaction of them all.
func (s *sourceSyncer) storePointers() error {
	s.reading.Lock()
	defer s.reading.Unlock()
	view, next := s.engine.View(), map[app.ID]*state.Pointer{}
	for a := range s.unstored {
		f, last := a.status().following, s.engine.stored(view.Store, a.id).Pointer
		var pointer *state.Pointer
		switch {
		case f == nil: // the last stays until the app has gone, or has landed without one
			pointer = last
		case last != nil && !f.hasLanded(view) && !s.engine.options.Preview:
			continue
		default:
			pointer = &state.Pointer{Key: f.pointer.Key, Parent: f.pointer.by, Rules: f.spec.Rules}
		}
		if !bytes.Equal(state.JSON(pointer), state.JSON(last)) {
			next[a.id] = pointer
		} else {
			delete(s.unstored, a)
		}
	}
	if len(next) == 0 {
		return nil
	}
	return s.engine.Update(func(txn *Txn) error {
		for id, pointer := range next {
			txn.UpdateApp(id, func(stored *state.App) {
				was := state.JSON(stored.Rules())
				stored.Pointer = pointer
				stored.Reload = stored.Reload || stored.Revision.ID != "" && !bytes.Equal(was, state.JSON(stored.Rules()))
			})
		}
		return nil
	})
}

// firstUnlanded returns the pointer, or something that it reads, if that has yet to be applied. Otherwise it is nil.
func (f *following) firstUnlanded(view reconcile.View) *declaration {
	for _, d := range f.landsFirst {
		if record := view.Record(d.Key); !f.own && (record == nil || !bytes.Equal(record.Manifest, d.JSON)) {
			return d
		}
	}
	return nil
}

func (f *following) hasLanded(view reconcile.View) bool { return f.firstUnlanded(view) == nil }

// describePointer adds to an app's state what its pointer, if it has one, says.
func (a *appSyncer) describePointer(s *AppState, status appStatus) {
	s.NotActedOn = status.notActedOn
	if pointer := s.Stored.Pointer; pointer != nil {
		s.Pointer, s.Parent = pointer.Key, pointer.Parent
	}
	if f := status.following; f != nil {
		s.Pointer, s.Parent = f.pointer.Key, f.pointer.by
		s.NotActedOn = slices.Concat(f.spec.NotActedOn, status.notActedOn)
		s.Warnings = slices.Concat(s.Warnings, f.spec.Warnings, a.undeclaredDependencies(f))
		if !f.own {
			s.Path = f.spec.Recipe.Folder
		}
		switch rules := f.spec.Rules; {
		case s.State == api.Paused:
		case rules.Skipped != "" && (!f.own || s.State == api.Synced):
			s.State, s.WaitingFor, s.Errors = api.Skipped, rules.Skipped, nil
		case rules.Suspended && (a.isIdle(f) && !f.own || len(s.Errors) == 0):
			s.State, s.WaitingFor, s.Errors = api.Suspended, f.pointer.Key.String()+" is suspended", nil
		}
	}
	if s.Parent == a.id {
		s.Parent = ""
	}
	if s.State == api.Synced && len(s.NotActedOn) > 0 {
		s.State = api.Incomplete
	}
}

// isSkipped reports whether an app is now for another cluster. What it has left on this one is any app's to take.
func (e *Engine) isSkipped(id app.ID) bool {
	a, err := e.appByID(id)
	if err != nil {
		return false
	}
	f := a.status().following
	return f != nil && f.spec.Rules.Skipped != ""
}
