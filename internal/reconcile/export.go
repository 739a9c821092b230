package reconcile

import (
	"slices"

	"syncd/internal/object"
	"syncd/internal/object/fields"
	"syncd/internal/state"
)

// LiveValue returns a field's live value as a person would write it, without
// the defaults within it. For a list element it also names the one before it.
func LiveValue(live *state.Entry, path fields.Path) (value any, after string) {
	if live == nil {
		return nil, ""
	}
	d, tree := desired{schema: fields.SchemaOf(live.GroupVersionKind())}, Editable(live)
	if lastStep(path) == fields.Element {
		order, _ := d.schema.Get(tree, append(slices.Clone(path[:len(path)-1]), fields.Step{Kind: fields.Order})).([]any)
		if i := slices.Index(order, any(path[len(path)-1].Name)); i > 0 {
			after, _ = order[i-1].(string)
		}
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
