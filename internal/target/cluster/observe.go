package cluster

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// Observe brings into the mirror what the watches have seen, and has the observer record it. What a step is
// writing stays in the inbox until that step has been recorded, so that its writes are never taken for someone else's.
func (t *Target) Observe(observer reconcile.Observer) error {
	t.observing.Lock()
	defer t.observing.Unlock()
	var taken inbox
	err := t.Update(func(txn *state.WriteTxn) error {
		var seen reconcile.Observation
		taken, seen = t.takeInbox(txn)
		observer(txn, seen)
		return nil
	})
	if err != nil {
		return err
	}
	if taken.lists[definitions] != nil {
		t.followOverridden()
		t.follow(checkedKinds(t.Read()))
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.inbox.lists, func(gvk schema.GroupVersionKind, list *listing) bool { return taken.lists[gvk] == list })
	maps.DeleteFunc(t.inbox.objects, func(key object.Key, seen sighting) bool { return taken.objects[key] == seen })
	return nil
}

// intake is one transaction's reading of the inbox. The target's mutex is held throughout.
type intake struct {
	*Target
	txn        *state.WriteTxn
	taken      inbox
	departures []reconcile.Departure
}

func (t *Target) takeInbox(txn *state.WriteTxn) (inbox, reconcile.Observation) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.identity != "" {
		txn.Bind(t.identity)
	}
	in, observation := &intake{Target: t, txn: txn, taken: newInbox()}, reconcile.Observation{External: true}
	for gvk, list := range t.inbox.lists {
		if t.writesKind(kindOf(gvk)) {
			continue
		}
		in.taken.lists[gvk], observation.Relisted = list, append(observation.Relisted, kindOf(gvk))
		in.removeUnlisted(gvk, list)
		if _, builtin := object.Lookup(kindOf(gvk)); !builtin {
			state.ClusterScoped.PutIf(txn, list.clusterScoped, state.KindKey(kindOf(gvk)), true)
		}
	}
	in.endDeletions()
	in.endUnneededWatches()
	for key, seen := range t.inbox.objects {
		if t.locked[key] == nil {
			in.take(seen)
			in.taken.objects[key] = seen
		}
	}
	observation.Departures = in.departures
	return in.taken, observation
}

func (t *Target) writesKind(kind object.GroupKind) bool {
	for key := range t.locked {
		if key.Is(kind) {
			return true
		}
	}
	return false
}

func (in *intake) remove(departure reconcile.Departure) {
	in.txn.Delete(departure.Key)
	in.departures = append(in.departures, departure)
}

// take brings a sighting into the mirror, unless that has something newer.
func (in *intake) take(seen sighting) {
	have := in.txn.Get(seen.Key)
	switch {
	case have == nil:
	case !seen.gone && have.ResourceVersion == seen.ResourceVersion && have.Same(seen.Object):
		return
	case have.Version == seen.Version && in.inbox.lists[seen.GroupVersionKind()].overrules(seen.Key):
	case have.ResourceVersion > seen.ResourceVersion:
		return
	case have.ResourceVersion == seen.ResourceVersion && have.Version != seen.Version && !seen.gone:
		return // it is the same object, in another API version
	}
	if seen.gone {
		in.remove(reconcile.Departure{Key: seen.Key, Last: seen.Object, Terminating: seen.terminating})
	} else {
		in.txn.PutAsIs(seen.Decode())
	}
	in.envDirty[seen.Key] = true
}

// removeUnlisted takes out of the mirror what went before a listing was made.
func (in *intake) removeUnlisted(gvk schema.GroupVersionKind, list *listing) {
	for _, entry := range slices.Collect(in.txn.List(kindOf(gvk), "")) {
		_, seen := in.inbox.objects[entry.Key]
		// One in another API version came through another watch, which may be ahead of the listing.
		older := entry.ResourceVersion <= list.version || entry.Version == gvk.Version && list.overrules(entry.Key)
		if older && !seen && !list.keys[entry.Key] {
			in.remove(reconcile.Departure{Key: entry.Key})
			in.envDirty[entry.Key] = true
		}
	}
}

// endDeletions reports the terminating objects whose end no watch saw: a listing no longer has them as terminating, or their kind has gone.
func (in *intake) endDeletions() {
	for _, id := range slices.Collect(state.Deletions.Keys(&in.txn.ReadTxn, "")) {
		key, _ := object.ParseID(id)
		var listed, served bool
		watches := in.watchesOf(key.GroupKind())
		for gvk, w := range watches {
			listed, served = listed || in.taken.lists[gvk].overrules(key), served || !isUnserved(w.err)
		}
		if listed && !in.inbox.objects[key].gone || len(watches) > 0 && !served {
			in.remove(reconcile.Departure{Key: key})
		}
	}
}
