package cluster

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// This file decides which kinds the store needs watched, and ends the watches that nothing needs.

// keepUnneeded is how long a watch outlives its last use. A pending revision has no
// rows in the store; it keeps its kinds by asking for them at each try.
const keepUnneeded = time.Minute

// storedKinds yields the kind of each record, intent, hook and unfinished deletion whose ID has a prefix.
func storedKinds(snapshot *state.ReadTxn, prefix string) iter.Seq[schema.GroupVersionKind] {
	return func(yield func(schema.GroupVersionKind) bool) {
		_ = yieldKinds(yield, state.Records.All(snapshot, prefix), declaredVersion) &&
			yieldKinds(yield, state.Intents.All(snapshot, prefix), func(i state.Intent) string { return i.Version }) &&
			yieldKinds(yield, state.HandIntents.All(snapshot, prefix), func(i state.HandIntent) string { return i.Version }) &&
			yieldKinds(yield, state.HookObjects.All(snapshot, prefix), func(h state.HookObject) string { return h.Version }) &&
			yieldKinds(yield, state.Deletions.All(snapshot, prefix), func(d state.Deletion) string { return d.Version })
	}
}

func yieldKinds[Row any](yield func(schema.GroupVersionKind) bool, rows iter.Seq2[string, Row], version func(Row) string) bool {
	for id, row := range rows {
		key, _ := object.ParseID(id)
		gvk := schema.GroupVersionKind{Group: key.Group, Version: version(row), Kind: key.Kind}
		if gvk.Version != "" && !yield(gvk) {
			return false
		}
	}
	return true
}

// declaredVersion is empty for a manifest that the cluster is not told of.
func declaredVersion(record state.Record) string {
	if record.Handling == state.Unsent {
		return ""
	}
	var declared metav1.TypeMeta
	_ = json.Unmarshal(record.Manifest, &declared) // it was stored as JSON
	return declared.GroupVersionKind().Version
}

// checkedKinds returns the kinds of the objects that health checks name, which no app need declare.
func checkedKinds(snapshot *state.ReadTxn) (kinds []schema.GroupVersionKind) {
	for _, rules := range state.HealthRules.All(snapshot, "") {
		for _, check := range rules.Objects {
			gvk := schema.GroupVersionKind{Group: check.Key.Group, Version: check.Version, Kind: check.Key.Kind}
			if gvk.Version == "" {
				gvk.Version = cmp.Or(reconcile.KindOf(snapshot, kindOf(gvk)).Versions...)
			}
			if gvk.Version != "" && !app.IsDelivery(kindOf(gvk)) && !slices.Contains(kinds, gvk) {
				kinds = append(kinds, gvk)
			}
		}
	}
	return kinds
}

// followNewChecks watches what health checks name, if they have changed since a snapshot.
func (t *Target) followNewChecks(before *state.ReadTxn) {
	now := t.Read()
	if state.HealthRules.Changed(before, now) {
		t.follow(checkedKinds(now))
	}
}

// kindsAtStart returns the kinds that earlier runs left rows of.
func (t *Target) kindsAtStart() []schema.GroupVersionKind {
	kinds := map[schema.GroupVersionKind]bool{}
	for gvk := range storedKinds(t.Read(), "") {
		kinds[gvk] = true
	}
	found := slices.AppendSeq(checkedKinds(t.Read()), maps.Keys(kinds))
	t.follow(found)
	return append(found, t.followOverridden()...)
}

// followOverridden watches the kinds of the objects that have an override and no record. An override
// names no API version, so a custom kind has to wait until the mirror has its CRD.
func (t *Target) followOverridden() (added []schema.GroupVersionKind) {
	snapshot := t.Read()
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, override := range state.Overrides.All(snapshot, "") {
		if kind := override.Object.GroupKind(); len(t.watchesOf(kind)) == 0 {
			if versions := reconcile.KindOf(snapshot, kind).Versions; len(versions) > 0 {
				gvk := schema.GroupVersionKind{Group: kind.Group, Version: versions[0], Kind: kind.Kind}
				t.start(gvk)
				added = append(added, gvk)
			}
		}
	}
	return added
}

// isNeeded reports whether a kind must be watched though nobody asks for it. The caller holds the target's mutex.
func (t *Target) isNeeded(snapshot *state.ReadTxn, gvk schema.GroupVersionKind) bool {
	kind := kindOf(gvk)
	prefix := state.KindKey(kind) + "/"
	if slices.Contains(background, gvk) || t.writesKind(kind) || slices.Contains(checkedKinds(snapshot), gvk) {
		return true
	}
	for stored := range storedKinds(snapshot, prefix) {
		if stored == gvk {
			return true
		}
	}
	// Overrides, drift and owners of claims need the kind in any one version.
	for other, w := range t.watchesOf(kind) {
		if other != gvk && w.listed && w.err == nil {
			return false
		}
	}
	for range state.Overrides.Keys(snapshot, prefix) {
		return true
	}
	for range state.Drifts.Keys(snapshot, prefix) {
		return true
	}
	return slices.ContainsFunc(t.claimOwners(), func(owner schema.GroupVersionKind) bool { return kindOf(owner) == kind })
}

// endUnneededWatches takes their objects out of the mirror too. No row is about those, so nothing records them as deleted.
func (in *intake) endUnneededWatches() {
	if in.awaiting > 0 || len(in.locked) > 0 { // a step may be about to use the kinds of its later waves
		return
	}
	for gvk, w := range in.watches {
		if time.Since(w.used) < keepUnneeded {
			continue
		} else if in.isNeeded(&in.txn.ReadTxn, gvk) {
			in.start(gvk)
			continue
		}
		w.pause()
		delete(in.watches, gvk)
		delete(in.inbox.lists, gvk)
		if kind := kindOf(gvk); len(in.watchesOf(kind)) == 0 {
			maps.DeleteFunc(in.inbox.objects, func(key object.Key, _ sighting) bool { return key.Is(kind) })
			for _, entry := range slices.Collect(in.txn.List(kind, "")) {
				in.txn.Delete(entry.Key)
			}
		}
	}
}

// keepWatches lets no watch end until its result is called, which counts as a use of the kinds.
func (t *Target) keepWatches(kinds []schema.GroupVersionKind) (release func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.awaiting++
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.awaiting--
		for _, gvk := range kinds {
			if w := t.watches[gvk]; w != nil {
				w.used = time.Now()
			}
		}
	}
}
