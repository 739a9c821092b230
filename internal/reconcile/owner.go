package reconcile

import (
	"fmt"

	"syncd/internal/object"
	"syncd/internal/object/fields"
	"syncd/internal/state"
)

// InstanceAnnotation names, in a cluster, the state folder of the syncd that wrote an object.
const InstanceAnnotation = "syncd/instance"

// Owner is who last applied an object in a cluster, by its annotations. An object has no
// Instance until it is next written, if an earlier release wrote it.
type Owner struct{ Source, Instance string }

// OwnerOf reads an object's owner.
func OwnerOf(t object.Typed) Owner {
	annotations := t.GetAnnotations()
	return Owner{Source: annotations[object.SourceAnnotation], Instance: annotations[InstanceAnnotation]}
}

// Mark writes the owner's annotations on an object.
func (o Owner) Mark(t object.Typed) {
	for name, value := range map[string]string{object.SourceAnnotation: o.Source, InstanceAnnotation: o.Instance} {
		if value != "" {
			object.Annotate(t, name, value)
		}
	}
}

func (o Owner) String() string { return fmt.Sprintf("the source %q of another syncd", o.Source) }

// TakenOver reports whether another syncd has applied an object, which may be nil, after a source of this one did.
func TakenOver(live *state.ReadTxn, entry *state.Entry, source string) (by Owner, taken bool) {
	if entry == nil || !live.Shared {
		return by, false
	}
	by = OwnerOf(entry.Decode())
	otherInstance := by.Instance != "" && by.Instance != live.Instance()
	// Earlier releases left the old name on an object that moved unchanged between two sources.
	otherSource := by.Source != "" && by.Source != source && !state.Apps.Has(live, by.Source)
	return by, otherInstance || otherSource
}

// takenOver is TakenOver for an object with a record, which may be nil. What was only observed was never this syncd's.
func (v View) takenOver(entry *state.Entry, record *state.Record) (by Owner, taken bool) {
	if record == nil || record.Observed {
		return by, false
	}
	return TakenOver(v.Store, entry, record.App.Source())
}

// ownerPath is the field under which a takeover is listed as drift.
var ownerPath = fields.Members("metadata", "annotations", object.SourceAnnotation)

const takeoverRemedy = "remove it from this source, or take it back with `syncd override revert`"

// takeoverDrift is the only drift of an object that another syncd has taken over. It
// counts as added, so it stays listed and never heals: two daemons must not undo each other.
func takeoverDrift(by Owner, record *state.Record, old Ledger, cause Cause) state.Drift {
	drift := state.Drift{
		Path: ownerPath, Change: state.Added, Source: state.JSON(record.App.Source()), Live: state.JSON(by.Source),
		Actor: "another syncd", Reason: fmt.Sprintf("%s has taken it over; %s", by, takeoverRemedy), Since: cause.Time,
	}
	if len(old.Drift) == 1 && old.Drift[0].Path.Contains(ownerPath) {
		drift.Since = old.Drift[0].Since
	}
	return drift
}
