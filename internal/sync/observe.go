package sync

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// prepare has the target follow the kinds of some manifests and of all records, and takes in
// what it has seen. It takes the namespace off the manifests of a kind that turns out to have none.
func (e *Engine) prepare(ctx context.Context, manifests []object.Manifest) error {
	books := e.store.Read()
	if !books.Mirrors() {
		return nil
	}
	kinds := map[schema.GroupVersionKind]bool{}
	for _, m := range manifests {
		kinds[m.Object.GroupVersionKind()] = true
	}
	for _, gvk := range e.recordedKinds() {
		kinds[gvk] = true
	}
	if err := e.target.Prepare(ctx, slices.Collect(maps.Keys(kinds))); err != nil {
		return fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	if err := e.catchUp(ctx); err != nil {
		return err
	}
	reconcile.Scope(e.store.Read(), manifests) // the cluster may only now have said that a kind has no namespace
	return nil
}

// catchUp observes in a transaction of its own, which no refusal or dry run can drop.
func (e *Engine) catchUp(ctx context.Context) error {
	return e.write(ctx, func(w *writer) error { w.observe(); return nil })
}

// kindsAtStart returns the kinds that earlier runs applied, set out to, or have yet to see deleted.
func (e *Engine) kindsAtStart() []schema.GroupVersionKind {
	books, kinds := e.store.Read(), map[schema.GroupVersionKind]bool{}
	for id, record := range state.Records.All(books, "") {
		var declared struct {
			APIVersion string `json:"apiVersion"`
		}
		_ = json.Unmarshal(record.Manifest, &declared) // it was stored as JSON
		key, _ := object.ParseID(id)
		kinds[schema.FromAPIVersionAndKind(declared.APIVersion, key.Kind)] = true
	}
	for id, intent := range state.Intents.All(books, "") {
		key, _ := object.ParseID(id)
		kinds[schema.GroupVersionKind{Group: key.Group, Version: intent.Version, Kind: key.Kind}] = true
	}
	for id, deletion := range state.Deletions.All(books, "") {
		key, _ := object.ParseID(id)
		kinds[schema.GroupVersionKind{Group: key.Group, Version: deletion.Version, Kind: key.Kind}] = true
	}
	return slices.Collect(maps.Keys(kinds))
}

// observe takes in what others did to the target, and works out the drift and the health of what they touched.
func (w *writer) observe() {
	listed := w.target.Observe(w.txn)
	departed := w.takeDepartures()
	defer w.updateDeparted(departed)
	written := map[object.Key]*state.Entry{}
	for _, event := range w.txn.TakeWritten() {
		written[event.Key()] = event.Old
	}
	cause := reconcile.Cause{Time: w.now, Observed: true, Observing: w.config.Target.Observe}
	for _, kind := range listed {
		for _, id := range slices.Collect(state.Records.Keys(w.view.Store, kind.Kind+"/"+kind.Group+"/")) {
			// It was not in the mirror, so there is nothing to compare it with but its manifest.
			if key, _ := object.ParseID(id); w.txn.Before.Get(key) == nil {
				w.endUnlistedJobRun(key)
				unseen := cause
				unseen.Unseen = true
				w.trackOne(key, w.view.Store.Get(key), unseen)
				delete(written, key)
			}
		}
	}
	for key, before := range written {
		record, after := w.view.Record(key), w.view.Store.Get(key)
		switch {
		case record == nil && (before == nil || w.view.Ledger(key).Empty()):
		case before == nil || after == nil || before.UID != after.UID || len(reconcile.Differences(&before.Object, &after.Object)) > 0:
			w.trackOne(key, before, cause)
		case record != nil:
			w.updateHealth(record.Source, key)
		}
	}
}

// intend stores what a revision is about to write to a cluster, before it does. If syncd
// is killed midway, the next sync reads every file, and undoes what landed and is no longer wanted.
// It returns what withdraws the new intents, for a try that turns out to write nothing.
func (l *loop) intend(ctx context.Context, d *delta) (withdraw func() error, err error) {
	var ids []string
	withdraw = func() error {
		return l.store.Write(func(txn *state.WriteTxn) error {
			for _, id := range ids {
				state.Intents.Delete(txn, id)
			}
			return nil
		})
	}
	if !l.store.Read().Mirrors() || l.config.Target.Observe {
		return withdraw, nil
	}
	return withdraw, l.write(ctx, func(w *writer) error {
		for _, m := range d.manifests {
			// An object that is only being taken over was there before, and must not be mistaken for a stray.
			record, id := w.view.Record(m.Key), m.Key.ID()
			writes := record == nil && w.view.Store.Get(m.Key) == nil || record != nil && !bytes.Equal(record.Manifest, m.JSON)
			if writes && !state.Intents.Has(w.view.Store, id) {
				state.Intents.Put(w.txn, id, state.Intent{Source: l.settings.Name, Version: m.Object.Version})
				ids = append(ids, id)
			}
		}
		return nil
	})
}

// intended returns what a source set out to write, and may have.
func intended(books *state.ReadTxn, source string) (keys []object.Key) {
	for id, intent := range state.Intents.All(books, "") {
		if key, _ := object.ParseID(id); intent.Source == source {
			keys = append(keys, key)
		}
	}
	return keys
}

// writable refuses a change in observe mode.
func (e *Engine) writable() error {
	if e.config.Target.Observe {
		return fmt.Errorf("%w: syncd is in observe mode, and writes nothing", ErrConflict)
	}
	return nil
}
