package reconcile

import (
	"slices"

	"syncd/internal/object"
	"syncd/internal/object/fields"
	"syncd/internal/state"
)

// LiveValues reads the fields of one live object.
type LiveValues struct {
	schema *fields.Schema
	tree   object.Tree // nil if the object doesn't exist
}

// ValuesOf takes an object, which may be nil.
func ValuesOf(live *state.Entry) *LiveValues {
	if live == nil {
		return &LiveValues{}
	}
	return &LiveValues{fields.SchemaOf(live.GroupVersionKind()), Editable(live)}
}

// At returns a field's value as a person would write it, without the defaults
// within it. For a list element it also names the one before it.
func (v *LiveValues) At(path fields.Path) (value any, after string) {
	if v.tree == nil {
		return nil, ""
	}
	d, tree := desired{schema: v.schema}, v.tree
	if lastStep(path) == fields.Element {
		after = d.schema.Previous(tree, path)
	}
	var trim func(fields.Path)
	trim = func(path fields.Path) {
		members, _ := d.schema.Get(tree, path).(object.Tree)
		for name, member := range members {
			inner := slices.Concat(path, fields.Members(name))
			if d.isDefault(tree, fields.Difference{Path: inner, After: member}) {
				tree = d.schema.Set(tree, inner, nil, nil)
			} else {
				trim(inner)
			}
		}
	}
	trim(path)
	return d.schema.Get(tree, path), after
}
