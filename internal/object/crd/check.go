package crd

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/common"

	"syncd/internal/object"
)

// Options says what is special about the object to check.
type Options struct {
	// Hidden keeps its values out of the messages, since some were decrypted.
	Hidden bool
	// IsPlaceholder, if set, tells a value that may stand for an encrypted one.
	IsPlaceholder func(value any) bool
}

// Result is what a check found. Its problems name a field, and no object or file.
type Result struct {
	// Malformed is what an API server refuses before any webhook sees the object: its version, or an unknown field.
	Malformed object.Problems
	// Invalid is what it refuses unless a mutating webhook puts it right.
	Invalid object.Problems
	// Unchecked has the warnings of what could not be judged.
	Unchecked object.Problems
}

// Check judges next as an update of old, which is nil for a new object. What is unchanged from old is accepted.
func (d *Definition) Check(next, old *object.Object, options Options) (result Result) {
	compiled, served := d.schemas[next.Version]
	if !served {
		message := fmt.Sprintf("its CRD doesn't serve %s; it serves: %s", next.Version, strings.Join(d.served, ", "))
		if len(d.served) == 0 {
			message = "its CRD serves no version; set served: true on one"
		}
		return Result{Malformed: object.Problems{{Field: "apiVersion", Message: message}}}
	}
	s, err := compiled()
	if err != nil {
		return Result{Unchecked: object.Problems{{Message: "was not checked, since its CRD has a schema that Kubernetes would refuse: " + err.Error()}}}
	}
	if s == nil {
		return result
	}
	declared, before := contentOf(next), object.Tree(nil)
	if old != nil {
		before = contentOf(old)
		before["apiVersion"] = declared["apiVersion"]
	}
	tree, unknown := s.decode(declared)
	for _, path := range unknown {
		value, _ := valueAt(declared, path)
		was, existed := valueAt(before, path)
		if !existed || !reflect.DeepEqual(value, was) {
			result.Malformed = append(result.Malformed, object.Problem{Field: path, Message: "unknown field" + s.suggest(path)})
		}
	}
	if before != nil {
		before, _ = s.decode(before)
	}
	values, rules := s.validate(tree, before)
	result.Invalid, result.Unchecked = s.describe(declared, values, rules, options)
	return result
}

// contentOf returns what a schema can judge of an object. Of the metadata that is only the name.
func contentOf(o *object.Object) object.Tree {
	tree := o.Tree()
	metadata, _ := tree["metadata"].(object.Tree)
	for name := range metadata {
		if name != "name" && name != "generateName" {
			delete(metadata, name)
		}
	}
	return tree
}

// decode returns a copy of an object as the API server validates it: with its defaults, and without the unknown fields, which it lists.
func (s *schema) decode(declared object.Tree) (tree object.Tree, unknown []string) {
	tree = runtime.DeepCopyJSON(declared)
	unknown = pruning.PruneWithOptions(tree, s.structure, true, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
	defaulting.PruneNonNullableNullsWithoutDefaults(tree, s.structure)
	// Malformed metadata of an embedded object is reported by validate.
	_, inMetadata := objectmeta.CoerceWithOptions(nil, tree, s.structure, false, objectmeta.CoerceOptions{ReturnUnknownFieldPaths: true})
	defaulting.Default(tree, s.structure)
	if s.hasStatus {
		delete(tree, "status")
	}
	return tree, append(unknown, inMetadata...)
}

// validate returns the errors of the OpenAPI schema, and those of x-kubernetes-validations.
func (s *schema) validate(tree, old object.Tree) (values, rules field.ErrorList) {
	ctx := context.Background() // the cost budget bounds the rules
	var oldSelf any
	var options []cel.Option
	if old == nil {
		values = validation.ValidateCustomResource(nil, tree, s.values)
	} else {
		pair := common.NewCorrelatedObject(tree, old, &model.Structural{Structural: s.structure})
		values = validation.ValidateCustomResourceUpdate(nil, tree, old, s.values, validation.WithRatcheting(pair))
		oldSelf, options = old, []cel.Option{cel.WithRatcheting(pair)}
	}
	// A source can't declare a status, so it can't be blamed for lacking one.
	values = slices.DeleteFunc(values, func(err *field.Error) bool { return err.Field == "status" && err.Type == field.ErrorTypeRequired })
	if old == nil || len(objectmeta.Validate(ctx, nil, old, s.structure, false)) == 0 {
		values = append(values, objectmeta.Validate(ctx, nil, tree, s.structure, false)...)
	}
	if old == nil || len(listtype.ValidateListSetsAndMaps(nil, s.structure, old)) == 0 {
		values = append(values, listtype.ValidateListSetsAndMaps(nil, s.structure, tree)...)
	}
	if s.rules != nil && !slices.ContainsFunc(values, blocksRules) {
		rules, _ = s.rules.Validate(ctx, nil, s.structure, tree, oldSelf, celconfig.RuntimeCELCostBudget, options...)
	}
	return values, rules
}

// blocksRules reports whether an error breaks what rules take for granted: types, required fields and sizes.
func blocksRules(err *field.Error) bool {
	return slices.Contains([]field.ErrorType{
		field.ErrorTypeNotSupported, field.ErrorTypeRequired, field.ErrorTypeTooLong, field.ErrorTypeTooMany, field.ErrorTypeTypeInvalid,
	}, err.Type)
}
