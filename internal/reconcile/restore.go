package reconcile

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/json"

	"syncd/internal/object"
	"syncd/internal/object/fields"
	"syncd/internal/state"
)

// Restore plans putting fields of an object back. It plans nothing for an object that is gone for good.
func Restore(view View, key object.Key, owned []state.OverrideField) ([]Change, object.Problems) {
	record, live := view.Record(key), view.Store.Get(key)
	_, takenOver := view.takenOver(live, record)
	takesBack := takenOver && slices.ContainsFunc(owned, func(f state.OverrideField) bool { return f.Path.Overlaps(ownerPath) })
	if _, expired := ExpiredJob(view.Store, key); expired || takenOver && !takesBack || record != nil && !record.IsTracked() {
		record = nil // the source has no say in it
	}
	change := Change{Key: key, Action: state.Configured, Before: live, Previous: record, Record: record}
	var source *desired
	if record != nil {
		source = new(desire(record.Manifest))
	}
	var result object.Typed
	var invalid, immutable object.Problems
	switch {
	case len(owned) == 0 || live == nil && source == nil:
		return nil, nil
	case live == nil:
		change.Action, change.Body = state.Created, state.JSON(undo(source.schema, source, object.Manifest{JSON: record.Manifest}.Tree(), added(owned)))
		result, invalid, _ = admit(view.Store.Release(), undo(source.schema, source, source.defaulted, added(owned)), nil)
	case takesBack:
		result, invalid, immutable = admit(view.Store.Release(), source.schema.Merge(desire(annotatedManifest(live)).declared, source.declared, Editable(live)), live.Decode())
	default:
		schema := fields.SchemaOf(live.GroupVersionKind())
		restored := undo(schema, source, Editable(live), owned)
		if source != nil && len(view.Ledger(key).Overrides) == 0 { // an override is undone even in an ignored field
			restored = ignoreRulesFor(view.RulesOf(record.App).Ignore, key, source.declared).keepLive(schema, restored, live)
		}
		result, invalid, immutable = admit(view.Store.Release(), restored, live.Decode())
	}
	immutable, _ = view.Store.Release().Enforced(key, immutable)
	if problems := slices.Concat(invalid, immutable); len(problems) > 0 {
		return nil, problems
	}
	change.After = object.Encode(result)
	return []Change{change}, nil
}

// added returns what had been added by hand to an object that an override deleted.
func added(owned []state.OverrideField) (all []state.OverrideField) {
	for _, field := range owned {
		all = append(all, field.Added...)
	}
	return all
}

// backToSource names drifted fields so that undo gives each the source's value.
func backToSource(drift []state.Drift) []state.OverrideField {
	owned := make([]state.OverrideField, len(drift))
	for i, d := range drift {
		owned[i] = state.OverrideField{Path: d.Path, Declared: true}
	}
	return owned
}

// undo returns tree with each field put back: a declared one to the source's value, any other to what it was before. The source may be nil.
func undo(schema *fields.Schema, source *desired, tree object.Tree, owned []state.OverrideField) object.Tree {
	var model object.Tree
	if source != nil {
		model = source.defaulted
	}
	// An order is restored last, once the elements are back.
	owned = slices.SortedStableFunc(slices.Values(owned), func(a, b state.OverrideField) int { return cmp.Compare(lastStep(a.Path), lastStep(b.Path)) })
	var removed fields.PathSet // what an earlier override added; whatever lies in it goes with it
	for _, field := range owned {
		if !field.Declared && field.Before == nil {
			removed.Add(field.Path)
		}
	}
	editor := schema.Edit(tree)
	for _, field := range owned {
		switch {
		case len(field.Path) == 0 || field.Declared && source == nil || removed.Contains(field.Path[:len(field.Path)-1]):
			continue
		case field.Declared:
			editor.Set(field.Path, schema.Get(model, field.Path), model)
		default:
			var value any
			_ = json.Unmarshal(field.Before, &value) // it was stored as JSON, or is absent
			editor.Set(field.Path, value, model)
		}
		editor.Tree = undo(schema, source, editor.Tree, slices.DeleteFunc(slices.Clone(field.Added), func(f state.OverrideField) bool {
			return schema.Get(source.declared, f.Path) != nil // a commit has taken it since
		}))
	}
	return editor.Tree
}

func lastStep(path fields.Path) fields.StepKind {
	if len(path) == 0 {
		return fields.Member
	}
	return path[len(path)-1].Kind
}

// undoChoices lists, from least to most, what to undo when changes made by hand
// would make a revision invalid: each override alone, all of them, all drift.
func (l Ledger) undoChoices() (options [][]state.OverrideField) {
	var all []state.OverrideField
	for _, override := range l.Overrides {
		options, all = append(options, override.Fields), append(all, override.Fields...)
	}
	return append(options, all, slices.Concat(all, backToSource(l.Drift)))
}
