package reconcile

import (
	"slices"

	"syncd/internal/object"
	"syncd/internal/object/fields"
	"syncd/internal/state"
)

// This file decides which fields each override holds after a write.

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
