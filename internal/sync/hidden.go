package sync

import (
	"maps"
	"slices"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// This file hides what SOPS decrypted outside Secrets.

// hideDecrypted stores the values to hide of a revision's manifests, and what their fields held before.
func (e *Engine) hideDecrypted(d *delta) error {
	manifests := d.withHooks()
	if !slices.ContainsFunc(manifests, func(m object.Manifest) bool { return len(m.Decrypted) > 0 }) {
		return nil
	}
	return e.Update(func(txn *Txn) error {
		txn.hide(d.app.id, manifests)
		return nil
	})
}

// secretFields has the fields of an object that hold a decrypted value, each with its other values, which stay in sight.
type secretFields map[string][]string

func secretFieldsOf(m object.Manifest) secretFields {
	found := secretFields{}
	for field, values := range object.ValuesByField(m.Tree()) {
		if shown := slices.DeleteFunc(slices.Clone(values), func(value string) bool { return slices.Contains(m.Decrypted, value) }); len(shown) < len(values) {
			found[field] = shown
		}
	}
	return found
}

// in returns what the fields hold in another version of their object, or in one that it controls.
func (s secretFields) in(tree object.Tree) (found []string) {
	values := object.ValuesByField(tree)
	for field, shown := range s {
		found = append(found, slices.DeleteFunc(values[field], func(value string) bool { return slices.Contains(shown, value) })...)
	}
	return found
}

// hide also covers earlier values, which an older release decrypted without noting them, or which were committed in the clear.
func (t *Txn) hide(id app.ID, manifests []object.Manifest) {
	byStem, histories := map[object.Key]secretFields{}, map[app.ID]bool{}
	for _, m := range manifests {
		known := t.Hidden(m.Key)
		isNew := func(value string) bool { return !slices.Contains(known, value) }
		if !slices.ContainsFunc(m.Decrypted, isNew) {
			continue
		}
		t.Hide(m.Key, m.Decrypted)
		secret := secretFieldsOf(m)
		if record := t.View.Record(m.Key); record != nil {
			applied := secret.in(object.Manifest{JSON: record.Manifest}.Tree())
			if len(applied) >= len(secret) && !slices.ContainsFunc(applied, isNew) {
				continue // only the values have changed, and the fields' past is hidden already
			}
			t.Hide(m.Key, applied)
			histories[record.App] = true
		}
		byStem[reconcile.Stem(m.Key)], histories[id] = secret, true
		for _, entry := range withOwned(t.View.Store, m.Key) {
			t.Hide(m.Key, secret.in(entry.Tree()))
		}
	}
	for _, owner := range slices.Sorted(maps.Keys(histories)) {
		t.hideInHistory(owner, byStem)
	}
}

// hideInHistory hides what secret fields held in the revisions that an app's history keeps.
func (t *Txn) hideInHistory(id app.ID, byStem map[object.Key]secretFields) {
	for entry := range t.Before.JournalOf(id, 0) {
		details, _ := state.Details.Get(t.Before, state.JournalKey(entry.ID)) // not every entry has them
		for _, change := range details {
			if secret := byStem[reconcile.Stem(change.Key)]; secret != nil && change.Previous != nil {
				t.Hide(change.Key, secret.in(object.Manifest{JSON: change.Previous.Manifest}.Tree()))
			}
			// The last version of a generated object is replaced by this revision, so the history has yet to get it.
			if secret, record := byStem[reconcile.Stem(change.Key)], t.View.Record(change.Key); secret != nil && record != nil && reconcile.IsGenerated(change.Key) {
				t.Hide(change.Key, secret.in(object.Manifest{JSON: record.Manifest}.Tree()))
			}
		}
	}
}

// withOwned returns a live object with what it owns and what that owns, as a Deployment with its ReplicaSets and Pods.
func withOwned(live *state.ReadTxn, key object.Key) (entries []*state.Entry) {
	top := live.Get(key)
	if top == nil {
		return nil
	}
	for _, owned := range live.Owned(top.UID) {
		entries = append(append(entries, owned), live.Owned(owned.UID)...)
	}
	return append(entries, top)
}

// hideInProblems takes each manifest's decrypted values out of what is said about it.
func hideInProblems(problems object.Problems, manifests []object.Manifest) {
	hidden := map[string]object.HiddenValues{}
	for _, m := range manifests {
		if len(m.Decrypted) > 0 {
			hidden[m.Key.String()] = m.Decrypted
		}
	}
	for i, problem := range problems {
		problems[i].Message = hidden[problem.Object].Text(problem.Message)
	}
}

// hideInRefusals takes decrypted values out of what the target said. The failure may be nil.
func hideInRefusals(snapshot *state.ReadTxn, failure *reconcile.Failure) {
	if failure == nil {
		return
	}
	for _, refusal := range failure.Refusals {
		refusal.Message = snapshot.Hidden(refusal.Key).Text(refusal.Message)
	}
}
