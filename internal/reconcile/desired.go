package reconcile

import (
	"reflect"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"syncd/internal/object"
	"syncd/internal/object/fields"
	"syncd/internal/state"
)

// desired is a manifest in the forms that merges and comparisons need.
type desired struct {
	schema    *fields.Schema
	declared  object.Tree // the manifest's own fields, in their canonical spelling
	defaulted object.Tree // what creating the manifest gives
}

// desire reads a manifest's JSON. One that no longer decodes declares nothing.
func desire(manifest []byte) (d desired) {
	var tree object.Tree
	if json.Unmarshal(manifest, &tree) != nil {
		return d
	}
	typed, problems := object.AnyRelease.FromTree(tree)
	if problems != nil {
		return d
	}
	object.Default(typed)
	d.schema, d.defaulted = fields.SchemaOf(typed.GetObjectKind().GroupVersionKind()), content(object.TreeOf(typed))
	d.declared = d.schema.Declared(tree, d.defaulted)
	if d.aggregatesRules() {
		delete(d.declared, "rules")
		delete(d.defaulted, "rules")
	}
	return d
}

// aggregatesRules reports whether the manifest is of a ClusterRole whose rules
// the control plane gathers from other roles, in place of any that it declares.
func (d desired) aggregatesRules() bool {
	return d.declared["aggregationRule"] != nil && d.declared["kind"] == "ClusterRole" && d.declared["apiVersion"] == rbacv1.SchemeGroupVersion.String()
}

// content returns an object's tree without what no manifest and no person sets.
func content(tree object.Tree) object.Tree {
	tree = object.Content(tree)
	metadata, _ := tree["metadata"].(object.Tree)
	annotations, _ := metadata["annotations"].(object.Tree)
	delete(annotations, object.LastAppliedAnnotation)
	delete(annotations, object.SourceAnnotation)
	delete(annotations, InstanceAnnotation)
	return tree
}

// contentOf is content, which it spares the converting of the managed fields.
func contentOf(o *object.Object) object.Tree {
	typed := o.Decode()
	typed.SetManagedFields(nil)
	return content(object.TreeOf(typed))
}

// Differences lists the fields in which two states of an object differ, with Secret values hidden.
func Differences(before, after *object.Object) []fields.Difference {
	schema := fields.SchemaOf(after.GroupVersionKind())
	return masked(after.Key, schema.Diff(contentOf(before), contentOf(after)))
}

func masked(key object.Key, differences []fields.Difference) []fields.Difference {
	for i, d := range differences {
		differences[i].Before, differences[i].After = maskValue(key, d.Path, d.Before), maskValue(key, d.Path, d.After)
	}
	return differences
}

// maskValue hides one field's value if it would be hidden within its object.
func maskValue(key object.Key, path fields.Path, value any) any {
	if value == nil || !key.Is(object.Secret) {
		return value
	}
	schema := fields.Untyped()
	return schema.Get(object.Mask(key, schema.Set(nil, path, value, nil)), path)
}

// Details describes changes for the journal.
func Details(changes []Change) []state.ObjectChange {
	details := make([]state.ObjectChange, len(changes))
	for i, change := range changes {
		details[i] = state.ObjectChange{Key: change.Key, Action: change.Action}
		if change.Record != change.Previous {
			details[i].Previous = change.Previous
		}
		if change.Before == nil || change.After == nil {
			continue
		}
		for _, d := range Differences(&change.Before.Object, change.After) {
			details[i].Fields = append(details[i].Fields, state.FieldChange{Field: d.Path.String(), Before: state.JSON(d.Before), After: state.JSON(d.After)})
		}
	}
	return details
}

// HasLanded reports whether a live object shows the change from before to after. Each is nil for an object that is absent.
func HasLanded(before, after, live *state.Entry) bool {
	switch {
	case after == nil:
		return live == nil || live.UID != before.UID
	case live == nil:
		return false
	case before == nil || live.UID != before.UID:
		return true
	}
	schema, now := fields.SchemaOf(after.GroupVersionKind()), Editable(live)
	// The cluster may have filled in defaults, so a field need not equal what was sent.
	return slices.ContainsFunc(schema.Diff(Editable(before), Editable(after)), func(d fields.Difference) bool {
		value := schema.Get(now, d.Path)
		return d.After == nil && value == nil || d.After != nil && covers(value, d.After) && !reflect.DeepEqual(value, d.Before)
	})
}
