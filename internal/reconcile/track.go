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

// Origin is where a write comes from.
type Origin int

// The origins.
const (
	ByHand     Origin = iota // through syncd: an override, or kubectl on the embedded store
	FromSource               // it brings the source's own values, and so adds no drift
	Takeover                 // from the source, to an object that was there before syncd managed it
	External                 // someone else's write to a cluster
	Relisted                 // any number of those, made while syncd wasn't watching
)

func (o Origin) fromSource() bool { return o == FromSource || o == Takeover }
func (o Origin) external() bool   { return o == External || o == Relisted }

// Cause is who or what made a write.
type Cause struct {
	Origin Origin
	// ReadOnly says that syncd is in observe mode, and never writes.
	ReadOnly bool
	Time     time.Time
	Actor    string
	Reason   string
	// Override is the override that the write makes, still without its fields.
	Override *state.Override
	// Restored is the fields that the write puts back, by object.
	Restored map[object.Key][]state.OverrideField
}

// Unknown is the actor of what was there before syncd managed an object.
const Unknown = "unknown"

// tracker works out one object's ledger after one write.
type tracker struct {
	Cause
	key                object.Key
	schema             *fields.Schema
	source             *desired // nil if the object is unmanaged
	before, live       object.Tree
	changed, deviating *fields.PathSet
	deviations         []deviation
	shared             bool // others write the object too
	managers           managedFields
	untracked          bool   // its managed fields were cleared, and the cluster keeps them no longer
	writer             string // of an observed change, if it can be told
	// These two are costly, and seldom needed.
	defaults      func() []serverDefault
	otherManifest func() *desired
}

// Track returns an object's ledger after a write, given a view that has the
// write and the entry from before it. The newest intent wins: a write takes each
// field that it changes from the override that owned it. An override that is left with no
// field is over, and is returned with none.
func Track(view View, key object.Key, before *state.Entry, cause Cause) Ledger {
	old, now := view.Ledger(key), view.Store.Get(key)
	t := tracker{Cause: cause, key: key, before: Editable(before), live: Editable(now), changed: &fields.PathSet{}, deviating: &fields.PathSet{}}
	if before != nil && now != nil && before.UID == now.UID {
		t.schema = fields.SchemaOf(now.GroupVersionKind())
		for _, difference := range t.schema.Diff(t.before, t.live) {
			t.changed.Add(difference.Path)
		}
	} else if before != nil || now != nil {
		t.changed.Add(nil) // the whole object
	}
	t.shared = view.Store.Shared
	if t.shared && now != nil {
		t.managers = now.Decode().GetManagedFields()
		t.untracked = len(t.managers) == 0 && now.Controller == nil // the mirror leaves out those of a controller's objects
		if before != nil {
			t.writer = t.managers.writerSince(before.Decode().GetManagedFields())
		}
	}
	var next Ledger
	record := view.Record(key)
	if record != nil && (!record.IsTracked() || view.IsExcluded(record.App, now) || record.Handling == state.CreateOnly && now != nil) {
		record = nil // its manifest has no say in it
	}
	if by, taken := view.takenOver(now, record); taken {
		next.Drift = []state.Drift{takeoverDrift(by, record, old, cause)}
	} else if _, expired := ExpiredJob(view.Store, key); record != nil && !expired {
		t.source = new(desire(record.Manifest))
		t.deviations = t.source.deviations(key, t.live)
		for _, d := range t.deviations {
			t.deviating.Add(d.Path)
		}
		t.defaults = sync.OnceValue(func() []serverDefault { return serverDefaults(view.Store, now) })
		t.otherManifest = sync.OnceValue(func() *desired { return otherManifestIn(now, record) })
	}

	for _, override := range old.Overrides {
		kept := t.stillOwned(override.Fields)
		if len(kept) > 0 && len(kept) < len(override.Fields) {
			override.Summary = narrowedSummary(key, kept)
		}
		override.Fields = kept
		next.Overrides = append(next.Overrides, override)
	}
	if t.Override != nil && t.Override.Object == key {
		override := *t.Override
		override.Fields = old.withAuthors(t.taken(old.Overrides))
		next.Overrides = append(next.Overrides, override)
	}
	owned := make([]fields.PathSet, len(next.Overrides))
	for i, override := range next.Overrides {
		for _, field := range override.Fields {
			owned[i].Add(field.Path)
		}
	}
	if t.source != nil {
		t.dropIgnored(view, record, owned)
	}
	for _, d := range t.deviations {
		if drift, ok := t.attribute(d, old, next.Overrides, owned); ok {
			next.Drift = append(next.Drift, drift)
		}
	}
	return next
}

// dropIgnored takes out the deviations that the app's pointer or the manifest gives away. Those that an override owns are still listed.
func (t *tracker) dropIgnored(view View, record *state.Record, owned []fields.PathSet) {
	if len(t.deviations) == 0 {
		return
	}
	overridden := func(d deviation) bool {
		return slices.ContainsFunc(owned, func(set fields.PathSet) bool { return set.Overlaps(d.Path) })
	}
	stored, _ := state.IgnoreRules.Get(view.Store, string(record.App))
	rules := ignoreRulesFor(stored, t.key, t.source.declared)
	if rules != nil {
		rest := slices.DeleteFunc(rules.deviations(t.source, t.key, t.live, t.managers), overridden)
		t.deviations = append(slices.DeleteFunc(t.deviations, func(d deviation) bool { return !overridden(d) }), rest...)
	}
	if record.Handling == state.Merged {
		t.deviations = slices.DeleteFunc(t.deviations, func(d deviation) bool { return !d.declared && !overridden(d) })
	}
}

func (t *tracker) touches(path fields.Path) bool {
	return t.changed.Overlaps(path)
}

func (t *tracker) deviates(path fields.Path) bool {
	return t.deviating.Overlaps(path)
}

func (t *tracker) declares(path fields.Path) bool {
	return t.source != nil && t.source.schema.Get(t.source.declared, path) != nil
}
