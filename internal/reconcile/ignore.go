package reconcile

import (
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/object/fields"
	"syncd/internal/state"
)

// ignoreRules are those of a pointer's ignore rules that select one object.
type ignoreRules []app.IgnoreRule

// ignoreRulesFor selects by a manifest's tree.
func ignoreRulesFor(rules []app.IgnoreRule, key object.Key, manifest object.Tree) (selected ignoreRules) {
	if len(rules) == 0 {
		return nil
	}
	matches := func(pattern, text string) bool {
		matched, _ := regexp.MatchString("^(?:"+pattern+")$", text) // a bad one refuses its pointer
		return pattern == "" || matched
	}
	selects := func(text string, set labels.Set) bool {
		selector, err := labels.Parse(text)
		return err == nil && selector.Matches(set)
	}
	declared := unstructured.Unstructured{Object: manifest}
	for _, rule := range rules {
		if matches(rule.Kind, key.Kind) && matches(rule.Group, key.Group) && matches(rule.Version, declared.GroupVersionKind().Version) &&
			matches(rule.Namespace, key.Namespace) && matches(rule.Name, key.Name) &&
			selects(rule.LabelSelector, declared.GetLabels()) && selects(rule.AnnotationSelector, declared.GetAnnotations()) {
			selected = append(selected, rule)
		}
	}
	return selected
}

// overlay returns a tree with another's values in the ignored fields.
func (rules ignoreRules) overlay(schema *fields.Schema, tree, other object.Tree, managers managedFields) object.Tree {
	var dropped, taken []fields.Location
	for _, rule := range rules {
		for _, pointer := range rule.Pointers {
			if pointer == "" || pointer[0] == '/' {
				dropped, taken = append(dropped, fields.AtPointer(tree, pointer)), append(taken, fields.AtPointer(other, pointer))
			}
		}
		for _, expression := range rule.JQPaths {
			dropped, taken = append(dropped, app.JQPaths(expression, tree)...), append(taken, app.JQPaths(expression, other)...)
		}
		for _, entry := range managers {
			if slices.Contains(rule.Managers, entry.Manager) {
				inTree, inOther := fields.ParseManaged(entry.FieldsV1).Differing(tree, other)
				dropped, taken = append(dropped, inTree...), append(taken, inOther...)
			}
		}
	}
	return schema.Overlay(tree, dropped, other, taken)
}

// deviations is desired.deviations without the ignored fields.
func (rules ignoreRules) deviations(d *desired, key object.Key, live object.Tree, managers managedFields) []deviation {
	if live != nil {
		live = rules.overlay(d.schema, live, d.defaulted, managers)
	} else if slices.ContainsFunc(rules, func(rule app.IgnoreRule) bool { return slices.Contains(rule.Pointers, "") }) {
		return nil
	}
	return slices.DeleteFunc(d.deviations(key, live), func(found deviation) bool {
		return !found.declared && slices.ContainsFunc(rules, func(rule app.IgnoreRule) bool {
			return slices.Contains(rule.Managers, managers.ownerOf(found.Path).Manager)
		})
	})
}

// keepLive returns what is about to be written, with the live values of the fields that writes are to leave too.
func (rules ignoreRules) keepLive(schema *fields.Schema, next object.Tree, live *state.Entry) object.Tree {
	rules = slices.DeleteFunc(slices.Clone(rules), func(rule app.IgnoreRule) bool { return !rule.KeepLive })
	if len(rules) == 0 {
		return next
	}
	return rules.overlay(schema, next, Editable(live), live.Decode().GetManagedFields())
}
