package reconcile

import (
	"slices"
	"strings"

	"syncd/internal/object"
	"syncd/internal/object/fields"
	"syncd/internal/state"
)

// This file decides which fields each override owns after a write. When an override ends, it undoes the fields that it owns.

// takes reports whether the new override takes a field from an earlier one. It does if it changes that field
// or a part of it, with one exception. If the earlier override added a whole container and the new one
// changes only its image, the earlier one must still remove the container when it ends. An env entry counts as one value.
func (t *tracker) takes(field state.OverrideField) bool {
	whole := field.Declared || field.Before != nil || len(field.Path) > 1 && field.Path[len(field.Path)-2].Name == "env"
	return t.Override != nil && (t.changed.Contains(field.Path) || whole && t.changed.Within(field.Path))
}

// stillOwned returns the fields that an earlier override keeps.
func (t *tracker) stillOwned(owned []state.OverrideField) (kept []state.OverrideField) {
	for _, field := range owned {
		declared := t.declares(field.Path)
		replaced := t.changed.Contains(field.Path) || t.Origin.fromSource() && declared && t.changed.Within(field.Path)
		if agreed := (declared || field.Declared) && !t.deviates(field.Path); !replaced && !agreed && !t.takes(field) {
			field.Declared = declared
			kept = append(kept, field)
		}
	}
	return kept
}

// narrowedSummary describes an override that has lost fields, since its first summary may name them.
func narrowedSummary(key object.Key, kept []state.OverrideField) string {
	const named = 3
	var paths []string
	for _, field := range kept[:min(len(kept), named)] {
		paths = append(paths, field.Path.String())
	}
	if len(kept) > named {
		paths = append(paths, Count(len(kept)-named, "more field"))
	}
	return "changed " + strings.Join(paths, ", ") + " of " + key.String()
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
		return []state.OverrideField{declaredField(nil, t.addedIn(base))}
	}
	addedBefore := t.addedIn(base)
	for _, d := range schema.Diff(base, t.live) {
		switch declared := t.declares(d.Path); {
		case declared && t.deviates(d.Path):
			taken = append(taken, declaredField(d.Path, addedBefore))
		case !declared && !bookkeeping(t.key, d.Path):
			taken = append(taken, state.OverrideField{Path: d.Path, Before: state.JSON(d.Before)})
		}
	}
	return taken
}

// addedIn returns the undeclared fields of the object as it was without the override.
func (t *tracker) addedIn(was object.Tree) (added []state.OverrideField) {
	if t.source == nil {
		return nil
	}
	for _, d := range t.source.deviations(t.key, was) {
		if !d.declared {
			added = append(added, state.OverrideField{Path: d.Path, Before: state.JSON(d.After)})
		}
	}
	return added
}

// declaredField describes a field of the source, with what had been added within it.
func declaredField(path fields.Path, added []state.OverrideField) state.OverrideField {
	field := state.OverrideField{Path: path, Declared: true}
	for _, f := range added {
		if path.Contains(f.Path) {
			field.Added = append(field.Added, f)
		}
	}
	return field
}
