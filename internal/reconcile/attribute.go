package reconcile

import (
	"bytes"
	"cmp"
	"reflect"
	"slices"

	"syncd/internal/object"
	"syncd/internal/object/fields"
	"syncd/internal/state"
)

// attribute says who is behind a deviation. An undeclared value that nobody
// set is a default of some earlier revision, and no drift.
func (t *tracker) attribute(d deviation, old Ledger, overrides []state.Override, owned []fields.PathSet) (state.Drift, bool) {
	known := old.Drift
	drift := state.Drift{
		Path: d.Path, Change: d.change(), Actor: t.Actor, Reason: t.Reason, Since: t.Time,
		Source: state.JSON(maskValue(t.key, d.Path, d.Before)), Live: state.JSON(maskValue(t.key, d.Path, d.After)),
	}
	for i, o := range overrides {
		if owned[i].Overlaps(d.Path) {
			drift.Actor, drift.Reason, drift.Since, drift.Override = o.Actor, o.Reason, o.Since, o.ID
			return drift, true
		}
	}
	restored, isRestored := bringsBack(t.Restored[t.key], d.Path)
	if !d.declared && isRestored {
		drift.Actor, drift.Reason, drift.Since = cmp.Or(restored.Actor, Unknown), restored.Reason, cmp.Or(restored.Since, t.Time)
		return drift, true
	}
	i := slices.IndexFunc(known, func(old state.Drift) bool { return old.Path.Overlaps(d.Path) })
	fresh := !t.Origin.fromSource() && t.touches(d.Path)
	if t.shared && (fresh && t.Origin.external() || !fresh && i < 0) {
		actor, isDrift := t.attributeByManager(d)
		drift.Actor, drift.Reason = actor, ""
		return drift, isDrift
	}
	if fresh {
		if t.Override != nil && drift.Change == state.Missing {
			drift.Override, drift.Added = t.Override.ID, old.withAuthors(t.taken(old.Overrides))[0].Added // it went with what the override deleted
		}
		return drift, true
	}
	if i >= 0 {
		drift.Actor, drift.Reason, drift.Since, drift.Stuck = known[i].Actor, known[i].Reason, known[i].Since, known[i].Stuck
		drift.StuckAt = known[i].StuckAt
		if drift.Change == state.Missing {
			drift.Override, drift.Added = known[i].Override, known[i].Added
		}
		return drift, true
	}
	drift.Actor, drift.Reason = "controller", ""
	found := t.Origin == Takeover || t.putsBack(d)
	if found {
		drift.Actor = Unknown
	}
	return drift, d.declared || found
}

// putsBack reports whether a write from the source sets a value that the source doesn't declare.
// That happens in one case: someone added the value, an override removed it, and the override has now ended.
func (t *tracker) putsBack(d deviation) bool {
	return !d.declared && !reflect.DeepEqual(t.source.schema.Get(t.before, d.Path), d.After)
}

// bringsBack finds the field whose restoring sets an undeclared value at a path.
// In a cluster syncd then owns that value, so the managed fields no longer show that it is drift.
func bringsBack(restored []state.OverrideField, path fields.Path) (state.OverrideField, bool) {
	for _, field := range restored {
		if field.Before != nil && field.Path.Overlaps(path) {
			return field, true
		}
		within, found := bringsBack(field.Added, path)
		if found {
			return within, true
		}
	}
	return state.OverrideField{}, false
}

// withAuthors notes in a new override's fields who had set the values that its end brings back.
func (l Ledger) withAuthors(taken []state.OverrideField) []state.OverrideField {
	var earlier []state.OverrideField
	for _, override := range l.Overrides {
		earlier = append(earlier, override.Fields...)
	}
	for i := range taken {
		field := &taken[i]
		field.Added = l.withAuthors(field.Added)
		if field.Before == nil {
			continue
		}
		inherited, isInherited := bringsBack(earlier, field.Path)
		at := slices.IndexFunc(l.Drift, func(d state.Drift) bool { return d.Path.Overlaps(field.Path) })
		if isInherited {
			field.Actor, field.Reason, field.Since = inherited.Actor, inherited.Reason, inherited.Since
		} else if at >= 0 {
			field.Actor, field.Reason, field.Since = l.Drift[at].Actor, l.Drift[at].Reason, l.Drift[at].Since
		}
	}
	return taken
}

// attributeByManager says who is behind a deviation in a cluster, going by the object's
// managed fields, and whether it is drift at all.
func (t *tracker) attributeByManager(d deviation) (actor string, isDrift bool) {
	witnessed := t.Origin.external() && t.touches(d.Path)
	writer := Unknown
	if witnessed {
		writer = cmp.Or(t.writer, Unknown)
	}
	if d.After == nil {
		return writer, witnessed || len(d.Path) == 0 || t.Origin == Relisted || t.ReadOnly || t.otherManifest() != nil
	}
	switch owner := t.managers.ownerOf(d.Path).Manager; {
	case t.untracked && !d.declared && (t.Origin == Takeover || witnessed):
		return Unknown, !isAssigned(t.key, d.Path) && !t.isServerDefault(d)
	case owner == "" || owner == object.FieldManager:
		// Admission changed what was applied, unless the change was seen, or another manifest was applied.
		if other := t.otherManifest(); other != nil {
			return writer, (d.declared || other.schema.Get(other.declared, d.Path) != nil) && !t.isServerDefault(d)
		}
		return writer, d.declared && (witnessed || t.ReadOnly) && !t.isServerDefault(d)
	case t.filledIn(d, owner):
		return "", false
	default:
		return owner, !t.isServerDefault(d)
	}
}

// filledIn reports whether a field manager has only supplied what the manifest leaves to others.
func (t *tracker) filledIn(d deviation, manager string) bool {
	if t.ReadOnly && slices.Contains(deliveryTools, manager) && ownershipMarks.MatchString(d.Path.String()) {
		return true // the tool in charge sets it, whatever the manifest says
	}
	if d.declared { // as an empty placeholder, such as volumeName: ""
		list, isList := d.Before.([]any)
		return (d.Before == "" || isList && len(list) == 0) && t.managers.isController(manager)
	}
	return t.managers.isController(manager) || isAssigned(t.key, d.Path) || isTracking(manager, d.Path, t.ReadOnly)
}

// otherManifestIn returns the manifest that a cluster's object was last applied from, if that is
// not its record's. That is so after the cluster was restored from a backup.
func otherManifestIn(live *state.Entry, record *state.Record) *desired {
	manifest := annotatedManifest(live)
	if manifest == nil || record.Observed || bytes.Equal(manifest, record.Manifest) {
		return nil
	}
	return new(desire(manifest))
}
