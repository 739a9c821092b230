package manifest

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"syncd/internal/app"
	"syncd/internal/object"
)

// dropEncryptedFields keeps a plan from refusing an object for the placeholders of its encrypted or unknown values. If they
// make it invalid, it removes those fields. It returns false if the object is invalid without them too, and is left out.
func (p *parser) dropEncryptedFields(tree object.Tree) (keep bool) {
	_, _, with := p.release.NewManifest(runtime.DeepCopyJSON(tree))
	if with == nil {
		return true
	}
	unchecked, needs := "is unknown to a plan, so it was not checked", "values that are unknown to a plan"
	if app.EncryptedValue.MatchString(fmt.Sprint(tree)) {
		unchecked, needs = "is encrypted, so it was not checked", "its encrypted values"
	}
	DropPlaceholders(tree)
	_, _, without := p.release.NewManifest(runtime.DeepCopyJSON(tree))
	for _, problem := range with {
		if !slices.Contains(without, problem) {
			p.Warnings = append(p.Warnings, object.Problem{File: p.Path, Object: problem.Object, Field: problem.Field, Message: unchecked})
		}
	}
	if without == nil || slices.ContainsFunc(with, func(problem object.Problem) bool { return slices.Contains(without, problem) }) {
		return true
	}
	p.Opaque = true
	p.Warnings = append(p.Warnings, object.Problem{File: p.Path, Message: fmt.Sprintf("a %v is left out of the plan, since it can't do without %s", tree["kind"], needs)})
	return false
}

// holdsPlaceholder reports whether DropPlaceholders would remove anything.
func holdsPlaceholder(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		for _, member := range value {
			if text, _ := member.(string); app.HasPlaceholder(text) || holdsPlaceholder(member) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(value, holdsPlaceholder)
	}
	return false
}

// DropPlaceholders removes the members of maps that hold a placeholder, and reports whether there were any.
func DropPlaceholders(value any) (dropped bool) {
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			if text, _ := member.(string); app.HasPlaceholder(text) {
				delete(value, name)
				dropped = true
			}
			dropped = DropPlaceholders(member) || dropped
		}
	case []any:
		for _, item := range value {
			dropped = DropPlaceholders(item) || dropped
		}
	}
	return dropped
}
