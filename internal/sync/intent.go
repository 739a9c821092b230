package sync

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/json"

	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// This file stores what is about to be written to a cluster, and recovers from a write that landed without its record.

// intentLifetime is how long after it was sent a write may still land.
const intentLifetime = 5 * time.Minute

func (t *Txn) storeIntents(step Step) {
	for _, change := range step.Changes {
		subject := change.After
		if change.Prunes() {
			subject = &change.Before.Object
		}
		switch {
		case subject == nil, change.Unsent, change.Hook: // the app's run says which hooks are being created
		case step.App == "":
			state.HandIntents.Put(t.WriteTxn, change.Key.ID(), t.handIntent(step, change, subject.Version))
		case change.After == nil || change.Record != nil: // a pointer's namespace is no app's to prune
			state.Intents.Put(t.WriteTxn, change.Key.ID(), state.Intent{App: step.App, Version: subject.Version})
		}
	}
}

func (t *Txn) handIntent(step Step, change reconcile.Change, version string) state.HandIntent {
	intent := state.HandIntent{
		Time: t.Now, Version: version, Entry: step.Entry,
		Restores: step.Cause.Origin == reconcile.FromSource, Restored: step.Cause.Restored[change.Key],
	}
	if override := step.Cause.Override; override != nil && override.Object == change.Key {
		intent.Override = override
	}
	if change.Before != nil {
		intent.Before = state.JSON(change.Before.Tree())
	}
	if change.After != nil {
		intent.After = state.JSON(change.After.Tree())
	}
	return intent
}

// dropIntents keeps the intents of writes that failed: a write may land though its answer is lost.
func (t *Txn) dropIntents(step Step, result reconcile.Result) {
	if !result.Irreversible {
		return
	}
	for _, change := range result.Changes {
		if step.App == "" {
			state.HandIntents.Delete(t.WriteTxn, change.Key.ID())
		} else {
			state.Intents.Delete(t.WriteTxn, change.Key.ID())
		}
	}
}

// recoverIntents records each change by hand that has landed without a record, and returns their objects.
// A step that is still under way is not among them, since the mirror doesn't show its writes yet.
func (t *Txn) recoverIntents(relisted []object.GroupKind) (recovered []object.Key) {
	for _, id := range slices.Collect(state.HandIntents.Keys(t.View.Store, "")) {
		key, _ := object.ParseID(id)
		if t.Get(key) == t.Before.Get(key) && !slices.Contains(relisted, key.GroupKind()) {
			continue // there is no news of it
		}
		intent, _ := state.HandIntents.Get(t.View.Store, id)
		before, after := entryOf(intent.Before), entryOf(intent.After)
		// After a restart the first news is a listing, which may come any time later.
		current := t.Now.Sub(intent.Time) < intentLifetime
		landed := (current || t.Before.Get(key) == nil) && reconcile.HasLanded(before, after, t.Get(key))
		if landed {
			t.recordIntent(key, intent, before, after)
			recovered = append(recovered, key)
		}
		if landed || !current {
			state.HandIntents.Delete(t.WriteTxn, id)
		}
	}
	return recovered
}

func (t *Txn) recordIntent(key object.Key, intent state.HandIntent, before, after *state.Entry) {
	cause := reconcile.Cause{Actor: intent.Entry.Actor, Reason: intent.Entry.Reason, Override: intent.Override}
	if intent.Restores {
		cause.Origin, cause.Restored = reconcile.FromSource, map[object.Key][]state.OverrideField{key: intent.Restored}
	}
	change := reconcile.Change{Key: key, Action: state.Deleted, Before: before}
	if after != nil {
		change.Action, change.After = state.Configured, &after.Object
		if before == nil {
			change.Action = state.Created
		}
	}
	t.track([]reconcile.Change{change}, cause)
	if entry := intent.Entry; entry.Type != "" {
		entry.Object, entry.Summary = key, entry.Summary+" (its answer was lost, and the cluster shows that it landed)"
		t.Journal(entry, reconcile.Details([]reconcile.Change{change}))
	}
}

// entryOf reads an object of an intent, which may be absent.
func entryOf(stored []byte) *state.Entry {
	var tree object.Tree
	if json.Unmarshal(stored, &tree) != nil {
		return nil
	}
	typed, _ := object.AnyRelease.FromTree(tree) // it has been decoded before
	return state.NewEntry(typed)
}
