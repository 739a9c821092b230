package reconcile

import (
	"slices"
	"sync"
	"time"

	"syncd/internal/object"
	"syncd/internal/object/fields"
	"syncd/internal/state"
)

// Ledger is what was done by hand to one object.
type Ledger struct {
	Drift     []state.Drift
	Overrides []state.Override
}

// Ledger returns an object's drift and overrides.
func (v View) Ledger(key object.Key) (ledger Ledger) {
	ledger.Drift, _ = state.Drifts.Get(v.Store, key.ID())
	for _, override := range state.Overrides.All(v.Store, state.OverridesOf(key)) {
		ledger.Overrides = append(ledger.Overrides, override)
	}
	return ledger
}

// Empty reports whether nothing is on the ledger.
func (l Ledger) Empty() bool { return len(l.Drift)+len(l.Overrides) == 0 }

// Cause is who or what made a write.
type Cause struct {
	Time   time.Time
	Actor  string
	Reason string
	// Source marks a write that brings the source's own values, and so adds no drift.
	Source bool
	// Takeover marks the first apply to an object that was already there.
	Takeover bool
	// Observed marks someone else's write to a cluster, and Unseen an object that
	// may have had any number of them. Observing says that syncd itself never writes.
	Observed, Unseen, Observing bool
	// Override is the override that the write makes, still without its fields.
	Override *state.Override
	// Restored is the fields that the write puts back.
	Restored []state.OverrideField
}

// Unknown is the actor of what was there before syncd managed an object.
const Unknown = "unknown"

type tracker struct {
	Cause
	key          object.Key
	schema       *fields.Schema
	source       *desired // nil if the object is unmanaged
	before, live object.Tree
	changed      []fields.Path
	deviations   []deviation
	mirrored     bool
	managers     managedFields
	untracked    bool   // its managed fields were cleared, and the cluster keeps them no longer
	writer       string // of an observed change, if it can be told
	// These two are costly, and seldom needed.
	defaults      func() []serverDefault
	otherManifest func() *desired
}

// Track returns an object's ledger after a write, given a view that has the
// write and the entry from before it. The newest intent wins: a write takes each
// field that it changes from whoever held it. An override that is left with no
// field is over, and is returned with none.
func Track(view View, key object.Key, before *state.Entry, cause Cause) Ledger {
	old, now := view.Ledger(key), view.Store.Get(key)
	t := tracker{Cause: cause, key: key, before: Editable(before), live: Editable(now), changed: []fields.Path{nil}}
	if before != nil && now != nil && before.UID == now.UID {
		t.schema, t.changed = fields.SchemaOf(now.GroupVersionKind()), nil
		for _, difference := range t.schema.Diff(t.before, t.live) {
			t.changed = append(t.changed, difference.Path)
		}
	} else if before == nil && now == nil {
		t.changed = nil
	}
	if t.mirrored = view.Store.Mirrors(); t.mirrored && now != nil {
		t.managers = now.Decode().GetManagedFields()
		t.untracked = len(t.managers) == 0 && now.Controller == nil // the mirror leaves out those of a controller's objects
		if before != nil {
			t.writer = t.managers.writerSince(before.Decode().GetManagedFields())
		}
	}
	var next Ledger
	record := view.Record(key)
	if by, taken := view.takenOver(now, record); taken {
		next.Drift = []state.Drift{takeoverDrift(by, record, old, cause)}
	} else if _, expired := ExpiredJob(view.Store, key); record != nil && !expired {
		t.source = new(desire(record.Manifest))
		t.deviations = t.source.deviations(key, t.live)
		t.defaults = sync.OnceValue(func() []serverDefault { return serverDefaults(view.Store, now) })
		t.otherManifest = sync.OnceValue(func() *desired { return otherManifestIn(now, record) })
	}

	for _, override := range old.Overrides {
		override.Fields = t.stillHeld(override.Fields)
		next.Overrides = append(next.Overrides, override)
	}
	if t.Override != nil && t.Override.Object == key {
		override := *t.Override
		override.Fields = t.taken(old.Overrides)
		next.Overrides = append(next.Overrides, override)
	}
	for _, d := range t.deviations {
		if drift, ok := t.attribute(d, old, next.Overrides); ok {
			next.Drift = append(next.Drift, drift)
		}
	}
	return next
}

func (t *tracker) touches(path fields.Path) bool {
	return slices.ContainsFunc(t.changed, path.Overlaps)
}

func (t *tracker) deviates(path fields.Path) bool {
	return slices.ContainsFunc(t.deviations, func(d deviation) bool { return d.Path.Overlaps(path) })
}

func (t *tracker) declares(path fields.Path) bool {
	return t.source != nil && t.source.schema.Get(t.source.declared, path) != nil
}
