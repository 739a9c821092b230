package cluster

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"syncd/internal/object"
	"syncd/internal/state"
)

// Observe brings into the transaction what the watches have seen. It returns
// the kinds that were listed afresh, of which anything may have changed unseen.
func (t *Target) Observe(txn *state.WriteTxn) (listed []object.GroupKind) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.identity != "" {
		txn.Bind(t.identity)
	}
	for gvk, list := range t.inbox.lists {
		listed = append(listed, kindOf(gvk))
		t.removeUnlisted(txn, gvk, list)
		if _, builtin := object.Lookup(kindOf(gvk)); !builtin {
			state.ClusterScoped.PutIf(txn, t.watches[gvk].clusterScoped, state.KindKey(kindOf(gvk)), true)
		}
		txn.OnCommit(func() {
			t.mu.Lock()
			defer t.mu.Unlock()
			if t.inbox.lists[gvk] == list {
				delete(t.inbox.lists, gvk)
			}
		})
	}
	t.endDeletions(txn)
	taken := make([]sighting, 0, len(t.inbox.objects))
	for _, seen := range t.inbox.objects {
		t.take(txn, seen)
		taken = append(taken, seen)
	}
	txn.OnCommit(func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		for _, seen := range taken {
			if t.inbox.objects[seen.Key] == seen {
				delete(t.inbox.objects, seen.Key)
			}
		}
	})
	return listed
}

// take brings a sighting into the mirror, unless that has something newer.
func (t *Target) take(txn *state.WriteTxn, seen sighting) {
	have := txn.Get(seen.Key)
	switch {
	case have == nil:
	case !seen.gone && have.ResourceVersion == seen.ResourceVersion && have.Same(seen.Object):
		return
	case have.Version == seen.Version && t.inbox.lists[seen.GroupVersionKind()].overrules(seen.Key):
	case have.ResourceVersion > seen.ResourceVersion:
		return
	case have.ResourceVersion == seen.ResourceVersion && have.Version != seen.Version && !seen.gone:
		return // it is the same object, in another API version
	}
	if seen.gone {
		txn.DeleteMirrored(state.Departure{Key: seen.Key, Last: seen.Object, Terminating: seen.terminating})
	} else {
		txn.PutMirrored(seen.Decode())
	}
	t.envDirty[seen.Key] = true
}

// removeUnlisted takes out of the mirror what went before a listing was made.
func (t *Target) removeUnlisted(txn *state.WriteTxn, gvk schema.GroupVersionKind, list *listing) {
	for _, entry := range slices.Collect(txn.List(kindOf(gvk), "")) {
		_, seen := t.inbox.objects[entry.Key]
		// One in another API version came through another watch, which may be ahead of the listing.
		older := entry.ResourceVersion <= list.version || entry.Version == gvk.Version && list.overrules(entry.Key)
		if older && !seen && !list.keys[entry.Key] {
			txn.DeleteMirrored(state.Departure{Key: entry.Key})
			t.envDirty[entry.Key] = true
		}
	}
}

// endDeletions reports the terminating objects whose end no watch saw: a listing no longer has them as terminating, or their kind has gone.
func (t *Target) endDeletions(txn *state.WriteTxn) {
	for _, id := range slices.Collect(state.Deletions.Keys(&txn.ReadTxn, "")) {
		key, _ := object.ParseID(id)
		var listed, served bool
		watches := t.watchesOf(key.GroupKind())
		for gvk, w := range watches {
			listed, served = listed || t.inbox.lists[gvk].overrules(key), served || !isUnserved(w.err)
		}
		if listed && !t.inbox.objects[key].gone || len(watches) > 0 && !served {
			txn.DeleteMirrored(state.Departure{Key: key})
		}
	}
}
