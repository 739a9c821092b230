package sync

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"syncd/internal/object"
	"syncd/internal/object/fields"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// Mutation returns what an object is to become, or nil to delete it. Live is nil if the object doesn't exist.
type Mutation func(live *state.Entry) (object.Typed, error)

// Write is a change made around syncd, as by kubectl. It becomes drift.
type Write struct {
	Key    object.Key
	Mutate Mutation
	Actor  string
	Reason string
	Orphan bool
	DryRun bool
}

// Write makes a change, and returns the object as the controllers left it. For
// one that is gone by then, it returns what was deleted or written.
func (e *Engine) Write(ctx context.Context, write Write) (result *object.Object, err error) {
	err = e.write(ctx, func(w *writer) error {
		change, err := w.planByHand(write.Key, write.Mutate, write.Orphan)
		if err != nil {
			return err
		}
		changes := []reconcile.Change{change}
		if err := w.apply(changes, reconcile.Cause{Actor: write.Actor, Reason: write.Reason}); err != nil {
			return asInvalid(err)
		}
		after := w.view.Store.Get(write.Key)
		switch {
		case change.After == nil:
			result = &change.Before.Object
		case after == nil:
			result = change.After
		case write.DryRun:
			result = beforeControllers(change.Before, after)
		default:
			result = &after.Object
		}
		if write.DryRun || after != nil && after == change.Before {
			return state.ErrDrop
		}
		w.journal(state.JournalEntry{
			Type: state.ActionEntry, Actor: write.Actor, Reason: write.Reason, Object: write.Key, Summary: string(change.Action) + " " + write.Key.String(),
		}, detailsOf(changes))
		return nil
	})
	return result, err
}

// beforeControllers takes out of a dry run's result what Kubernetes would not have done yet, and `kubectl diff` would show.
func beforeControllers(before, after *state.Entry) *object.Object {
	schema, tree, was := fields.Untyped(), after.Tree(), object.Tree{}
	if before != nil {
		was = before.Tree()
	}
	for _, path := range []fields.Path{
		fields.Members("status"), fields.Members("metadata", "resourceVersion"), fields.Members("metadata", "annotations", object.RevisionAnnotation),
	} {
		tree = schema.Set(tree, path, schema.Get(was, path), nil)
	}
	typed, _ := object.AnyRelease.FromTree(tree) // its parts have been decoded before
	return object.Encode(typed)
}

// planByHand plans a change to one object, with the defaults and checks that a manifest gets.
func (w *writer) planByHand(key object.Key, mutate Mutation, orphan bool) (reconcile.Change, error) {
	change := reconcile.Change{Key: key, Action: state.Created, Before: w.view.Store.Get(key), Orphan: orphan}
	next, err := mutate(change.Before)
	if err != nil {
		return change, err
	}
	if next == nil {
		if change.Action = state.Deleted; key == object.Namespace.Key("", object.DefaultNamespace) {
			return change, invalid("metadata.name", "the default namespace can't be deleted")
		}
		return change, nil
	}
	if other := object.KeyOf(next); other != key {
		return change, invalid("metadata", fmt.Sprintf("this describes %s, not %s; kind, namespace and name can't be changed", other, key))
	}
	var old object.Typed
	if problems := object.NewPlaceholders(object.TreeOf(next), reconcile.Editable(change.Before)); problems != nil {
		return change, &Invalid{problems}
	}
	if change.Before != nil {
		change.Action, old = state.Configured, change.Before.Decode()
		if err := checkCopy(change.Before, next.GetResourceVersion(), string(next.GetUID())); err != nil {
			return change, err
		}
	}
	release := w.view.Store.Release()
	wrong, immutable := release.Admit(next, old)
	if immutable, _ = release.Enforced(key, immutable); len(wrong)+len(immutable) > 0 {
		problems, hidden := slices.Concat(wrong, immutable), w.view.Store.Hidden(key)
		for i := range problems {
			problems[i].Message = hidden.Text(problems[i].Message)
		}
		return change, &Invalid{problems}
	}
	change.After = object.Encode(next)
	return change, nil
}

// checkCopy refuses a change that was made on a stale copy. Either of version and uid may be empty.
func checkCopy(live *state.Entry, version, uid string) error {
	if version != "" && version != strconv.FormatUint(live.ResourceVersion, 10) || uid != "" && uid != string(live.UID) {
		return fmt.Errorf("%w: %s has changed since this copy was made; load it again and repeat the edit", ErrConflict, live.Key)
	}
	return nil
}

// existing is a mutation of an object that must exist.
func existing(key object.Key, mutate Mutation) Mutation {
	return func(live *state.Entry) (object.Typed, error) {
		if live == nil {
			return nil, fmt.Errorf("%s %w", key, ErrNotFound)
		}
		return mutate(live)
	}
}
