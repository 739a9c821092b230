package reconcile

import (
	"reflect"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
	managers     []metav1.ManagedFieldsEntry
	writer       string // of an observed change, if it can be told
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
		if before != nil {
			t.writer = writerBetween(before.Decode().GetManagedFields(), t.managers)
		}
	}
	if record := view.Record(key); record != nil {
		t.source = new(desire(record.Manifest))
		t.deviations = t.source.deviations(key, t.live)
	}

	var next Ledger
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
		if drift, ok := t.attribute(d, old.Drift, next.Overrides); ok {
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

// takes reports whether the new override takes a field from an earlier one. What
// that one added, such as a container, stays its to remove after a part of it
// is changed. An env entry has no parts to speak of.
func (t *tracker) takes(field state.OverrideField) bool {
	whole := field.Declared || field.Before != nil || len(field.Path) > 1 && field.Path[len(field.Path)-2].Name == "env"
	return t.Override != nil && slices.ContainsFunc(t.changed, func(path fields.Path) bool {
		return path.Contains(field.Path) || whole && field.Path.Contains(path)
	})
}

// stillHeld returns the fields that an earlier override keeps.
func (t *tracker) stillHeld(held []state.OverrideField) (kept []state.OverrideField) {
	for _, field := range held {
		declared := t.declares(field.Path)
		replaced := slices.ContainsFunc(t.changed, func(path fields.Path) bool {
			return path.Contains(field.Path) || t.Source && declared && field.Path.Contains(path)
		})
		if agreed := (declared || field.Declared) && !t.deviates(field.Path); !replaced && !agreed && !t.takes(field) {
			field.Declared = declared
			kept = append(kept, field)
		}
	}
	return kept
}

// taken returns the fields of the new override. Undoing it must also undo what it took over from earlier ones.
func (t *tracker) taken(earlier []state.Override) (taken []state.OverrideField) {
	schema, deletes := t.schema, t.live == nil && t.source != nil
	if deletes {
		schema = t.source.schema
	} else if schema == nil {
		return nil
	}
	base := t.before
	for _, override := range earlier {
		base = undo(schema, t.source, base, slices.DeleteFunc(slices.Clone(override.Fields), func(f state.OverrideField) bool { return !t.takes(f) }))
	}
	if deletes {
		return []state.OverrideField{t.declaredField(nil, base)}
	}
	for _, d := range schema.Diff(base, t.live) {
		switch declared := t.declares(d.Path); {
		case declared && t.deviates(d.Path):
			taken = append(taken, t.declaredField(d.Path, base))
		case !declared && !bookkeeping(t.key, d.Path):
			taken = append(taken, state.OverrideField{Path: d.Path, Before: state.JSON(d.Before)})
		}
	}
	return taken
}

// declaredField holds a field of the source, given the object as it was without the override.
func (t *tracker) declaredField(path fields.Path, was object.Tree) state.OverrideField {
	field := state.OverrideField{Path: path, Declared: true}
	for _, d := range t.source.deviations(t.key, was) {
		if !d.declared && path.Contains(d.Path) {
			field.Added = append(field.Added, state.OverrideField{Path: d.Path, Before: state.JSON(d.After)})
		}
	}
	return field
}

// attribute says who is behind a deviation. An undeclared value that nobody
// set is a default of some earlier revision, and no drift.
func (t *tracker) attribute(d deviation, known []state.Drift, overrides []state.Override) (state.Drift, bool) {
	drift := state.Drift{
		Path: d.Path, Change: d.change(), Actor: t.Actor, Reason: t.Reason, Since: t.Time,
		Source: state.JSON(maskValue(t.key, d.Path, d.Before)), Live: state.JSON(maskValue(t.key, d.Path, d.After)),
	}
	for _, o := range overrides {
		if slices.ContainsFunc(o.Fields, func(f state.OverrideField) bool { return f.Path.Overlaps(d.Path) }) {
			drift.Actor, drift.Reason, drift.Since, drift.Override = o.Actor, o.Reason, o.Since, o.ID
			return drift, true
		}
	}
	i := slices.IndexFunc(known, func(old state.Drift) bool { return old.Path.Overlaps(d.Path) })
	fresh := !t.Source && t.touches(d.Path)
	if t.mirrored && (fresh && t.Observed || !fresh && i < 0) {
		actor, isDrift := t.blame(d, t.managers)
		drift.Actor, drift.Reason = actor, ""
		return drift, isDrift
	}
	if fresh {
		if t.Override != nil && drift.Change == state.Missing {
			drift.Override = t.Override.ID // it went with what the override deleted
		}
		return drift, true
	}
	if i >= 0 {
		drift.Actor, drift.Reason, drift.Since, drift.Stuck = known[i].Actor, known[i].Reason, known[i].Since, known[i].Stuck
		drift.StuckAt = known[i].StuckAt
		if drift.Change == state.Missing {
			drift.Override = known[i].Override
		}
		return drift, true
	}
	drift.Actor, drift.Reason = "controller", ""
	found := t.Takeover || t.putsBack(d)
	if found {
		drift.Actor = Unknown
	}
	return drift, d.declared || found
}

// putsBack reports whether the write brings an undeclared value. No revision
// does: it is the end of an override that had removed what someone added.
func (t *tracker) putsBack(d deviation) bool {
	return !d.declared && !reflect.DeepEqual(t.source.schema.Get(t.before, d.Path), d.After)
}
