package override

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"syncd/internal/api"
	"syncd/internal/object"
	"syncd/internal/object/fields"
	"syncd/internal/reconcile"
	"syncd/internal/state"
	"syncd/internal/sync"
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
func (s *Service) Write(ctx context.Context, write Write) (written *object.Object, err error) {
	var change reconcile.Change
	err = s.engine.Apply(ctx, sync.Write{
		DryRun: write.DryRun,
		Plan: func(view reconcile.View) (_ sync.Step, err error) {
			change, err = planByHand(view, write.Key, write.Mutate, write.Orphan)
			return sync.Step{Changes: []reconcile.Change{change}, Cause: reconcile.Cause{Actor: write.Actor, Reason: write.Reason}}, err
		},
		Record: func(txn *sync.Txn, result reconcile.Result) error {
			after := txn.Get(write.Key)
			switch {
			case change.After == nil:
				written = &change.Before.Object
			case after == nil:
				written = change.After
			case write.DryRun:
				written = beforeControllers(change.Before, after)
			default:
				written = &after.Object
			}
			if after != nil && after == change.Before {
				return state.ErrDrop
			}
			txn.Journal(state.JournalEntry{
				Type: state.ActionEntry, Actor: write.Actor, Reason: write.Reason, Object: write.Key, Summary: string(change.Action) + " " + txn.Before.Label(write.Key),
			}, reconcile.Details(result.Changes))
			return nil
		},
	})
	return written, asInvalid(err)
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
func planByHand(view reconcile.View, key object.Key, mutate Mutation, orphan bool) (reconcile.Change, error) {
	change := reconcile.Change{Key: key, Action: state.Created, Before: view.Store.Get(key), Orphan: orphan}
	next, err := mutate(change.Before)
	if err != nil {
		return change, err
	}
	if next == nil {
		change.Action = state.Deleted
		if key == object.Namespace.Key("", object.DefaultNamespace) {
			return change, api.InvalidField("metadata.name", "the default namespace can't be deleted")
		}
		return change, nil
	}
	if other := object.KeyOf(next); other != key {
		return change, api.InvalidField("metadata", fmt.Sprintf("this describes %s, not %s; kind, namespace and name can't be changed", other, key))
	}
	var old object.Typed
	if problems := object.NewPlaceholders(object.TreeOf(next), reconcile.Editable(change.Before)); problems != nil {
		return change, &api.Invalid{Problems: problems}
	}
	if change.Before != nil {
		change.Action, old = state.Configured, change.Before.Decode()
		if err := checkCopy(change.Before, next.GetResourceVersion(), string(next.GetUID())); err != nil {
			return change, err
		}
	}
	release := view.Store.Release()
	wrong, immutable := release.Admit(next, old)
	immutable, _ = release.Enforced(key, immutable)
	if len(wrong) == 0 {
		change.After = object.Encode(next)
		wrong = reconcile.CheckCustom(view.Store, change.After, change.Before)
	}
	if len(wrong)+len(immutable) > 0 {
		problems, hidden := slices.Concat(wrong, immutable), view.Store.Hidden(key)
		for i := range problems {
			problems[i].Message = hidden.Text(problems[i].Message)
		}
		return change, &api.Invalid{Problems: problems}
	}
	return change, nil
}

// checkCopy refuses a change that was made on a stale copy. Either of version and uid may be empty.
func checkCopy(live *state.Entry, version, uid string) error {
	if version != "" && version != strconv.FormatUint(live.ResourceVersion, 10) || uid != "" && uid != string(live.UID) {
		return fmt.Errorf("%w: %s has changed since this copy was made; load it again and repeat the edit", api.ErrConflict, live.Key)
	}
	return nil
}

// existing is a mutation of an object that must exist.
func existing(key object.Key, mutate Mutation) Mutation {
	return func(live *state.Entry) (object.Typed, error) {
		if live == nil {
			return nil, fmt.Errorf("%s %w", key, api.ErrNotFound)
		}
		return mutate(live)
	}
}
