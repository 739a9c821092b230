package sync

import (
	"bytes"
	"context"
	"maps"
	"path"
	"slices"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// This file is about an app that declares a pointer to its own folder, as the root of a bootstrap does.

// ownRecipe returns how such an app is rendered, or nil if its pointer doesn't say for now.
func (f *following) ownRecipe() *app.Recipe {
	recipe := f.spec.Recipe
	if recipe.Application != nil {
		recipe.OwnFile = f.pointer.file
	} else if len(f.spec.Problems)+len(f.spec.Missing) > 0 {
		return nil
	}
	return &recipe
}

// isHub reports whether the app's own pointer is for another cluster. Its other pointers may be for this one, so only they count.
func (f *following) isHub() bool { return f != nil && f.own && f.spec.Rules.Skipped != "" }

func isOrdinary(key object.Key) bool { return !app.IsDelivery(key.GroupKind()) }

// lostPointerHold holds the revision in which an app loses its own pointer, and with it the limits that this set.
func (t *try) lostPointerHold(plan *reconcile.Plan, stored state.App) object.Problems {
	if stored.Pointer == nil || t.delta.following != nil || t.app.ofPointer || t.delta.appRemoved || !t.app.source.follows() || len(outcomesOf(t.app.id, plan.Changes)) == 0 {
		return nil
	}
	return object.Problems{{Object: stored.Pointer.Key.String(), Message: "no longer points at this folder, so all of it would be applied and pruned as a plain one"}}
}

// withoutOwnPointer allows a second copy of a pointer in the folder that it leads to, if the source's own folder has the first.
// That is a root which manages itself: bootstrap/root.yaml points at apps/, which has a root.yaml too. The first counts.
func (l loader) withoutOwnPointer(manifests []object.Manifest) []object.Manifest {
	f := l.following
	if f == nil || f.own {
		return manifests
	}
	isOwn := func(m object.Manifest) bool { return m.Key == f.pointer.Key }
	if parent := l.app.source.appWithID(f.pointer.by); parent == nil || parent.ofPointer || !slices.ContainsFunc(manifests, isOwn) {
		return manifests
	}
	return slices.DeleteFunc(manifests, isOwn)
}

// chooseOwn returns the app's own among the pointers to its folder: the one that it has had, or else one that doesn't pick files by name.
func (a *appSyncer) chooseOwn(candidates []*resolution) *resolution {
	stored := a.source.engine.stored(a.source.engine.target.Read(), a.id).Pointer
	rank := func(r *resolution) int {
		switch recipe := r.spec.Recipe.Application; {
		case stored != nil && stored.Key == r.pointer.Key:
			return 0
		case recipe == nil || !bytes.Contains(r.pointer.JSON, []byte(`"include":`)):
			return 1
		}
		return 2
	}
	return slices.MinFunc(candidates, func(a, b *resolution) int { return rank(a) - rank(b) })
}

// isFolderOf reports whether a recipe builds the folder of an app that the source's settings make.
func (a *appSyncer) isFolderOf(recipe app.Recipe) bool {
	return !a.ofPointer && recipe.InSource && path.Clean(recipe.Folder) == path.Clean(a.path())
}

// pointersToOwnFolder returns those that a revision has, or nil. One of them may leave out the files that make the revision unreadable.
func (s *sourceSyncer) pointersToOwnFolder(ctx context.Context, d *delta) *unlanded {
	found := unlandedOf(d)
	if found == nil || d.app.ofPointer {
		return nil
	}
	maps.DeleteFunc(found.objects, func(key object.Key, m *object.Manifest) bool {
		if m == nil || !app.IsPointer(key.GroupKind()) {
			return true
		}
		r, err := s.resolve(ctx, &declaration{Declaration: s.engine.declarationOf(s.engine.target.Read(), m), by: d.app.id, file: m.File, line: m.Line})
		return err != nil || !d.app.isFolderOf(r.spec.Recipe)
	})
	if len(found.objects) == 0 {
		return nil
	}
	return found
}
