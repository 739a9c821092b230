package crd

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"syncd/internal/object"
)

// noField is the field of an error about a whole object, and of one from oneOf, anyOf, allOf or not.
var noField = (*field.Path)(nil).String()

// describe words the validators' errors, and sets apart those that a placeholder may have caused.
func (s *schema) describe(declared object.Tree, values, rules field.ErrorList, options Options) (invalid, unchecked object.Problems) {
	hasChoice := slices.ContainsFunc(values, func(err *field.Error) bool { return err.Field == noField })
	for i, err := range slices.Concat(values, rules) {
		isRule := i >= len(values)
		problem := object.Problem{Field: strings.TrimPrefix(err.Field, noField)}
		var judged any = declared // a rule may read any field, and any may decide which choice applies
		if !isRule && !hasChoice {
			judged, _ = valueAt(declared, causeOf(err))
		}
		switch {
		case options.IsPlaceholder != nil && holds(judged, options.IsPlaceholder):
			problem.Message = "may depend on an encrypted value, so it was not checked"
			unchecked = append(unchecked, problem)
			continue
		case isRule && options.Hidden && !isFixedMessage(s.structure, err.Detail):
			problem.Message = "fails a rule of its CRD, whose message is left out since it may quote a decrypted value"
		case isRule && err.Detail != "":
			problem.Message = err.Detail
		default:
			problem.Message = messageOf(*err, options.Hidden)
		}
		invalid = append(invalid, problem)
	}
	// The validators walk maps, and a refusal must read the same at each try.
	byText := func(a, b object.Problem) int { return strings.Compare(a.Error(), b.Error()) }
	return slices.Compact(slices.SortedFunc(slices.Values(invalid), byText)), slices.Compact(slices.SortedFunc(slices.Values(unchecked), byText))
}

// messageOf is Kubernetes' message, less the field's name, which it repeats.
func messageOf(err field.Error, hidden bool) string {
	err.Detail = strings.TrimPrefix(err.Detail, err.Field+" in body ")
	if err.Type == field.ErrorTypeTypeInvalid {
		expected, found, _ := strings.Cut(err.Detail, ": ")
		if hidden || found == "" {
			return expected
		}
		if slices.Contains([]string{`"string"`, `"integer"`, `"number"`, `"boolean"`, `"array"`, `"object"`, `"null"`}, found) {
			found = strings.Trim(found, `"`)
		}
		return expected + ", not " + found
	}
	if hidden || err.BadValue == "" && err.Field == noField {
		err.BadValue = field.OmitValueType{}
	}
	return err.ErrorBody()
}

// isFixedMessage reports whether a rule's message is one that the CRD spells out, as opposed to one computed from the object.
func isFixedMessage(s *structural.Structural, message string) (found bool) {
	visitor := structural.Visitor{Structural: func(node *structural.Structural) bool {
		for _, rule := range node.XValidations {
			found = found || message == strings.TrimSpace(rule.Message) || message == "failed rule: "+strings.TrimSpace(rule.Rule)
		}
		return false
	}}
	visitor.Visit(s.DeepCopy()) // a visitor writes to what it walks
	return found
}

// suggest returns a clause that offers the known field closest to an unknown one, or nothing.
func (s *schema) suggest(path string) string {
	node, steps := s.structure, strings.Split(strings.ReplaceAll(path, "[", ".["), ".")
	for _, step := range steps[:len(steps)-1] {
		property, declared := node.Properties[step]
		switch {
		case declared:
			node = &property
		case node.Items != nil:
			node = node.Items
		case node.AdditionalProperties != nil && node.AdditionalProperties.Structural != nil:
			node = node.AdditionalProperties.Structural
		default:
			return ""
		}
	}
	return object.DidYouMean(steps[len(steps)-1], slices.Collect(maps.Keys(node.Properties)))
}

// causeOf returns the field whose value caused an error. For a duplicate that is the whole list.
func causeOf(err *field.Error) string {
	if err.Type == field.ErrorTypeDuplicate {
		return err.Field[:max(0, strings.LastIndexByte(err.Field, '['))]
	}
	return err.Field
}

// valueAt follows a path as the validators write it, such as spec.ports[0].name. A map's keys may hold dots.
func valueAt(value any, path string) (any, bool) {
	if path == "" {
		return value, true
	}
	path = strings.TrimPrefix(path, ".")
	switch value := value.(type) {
	case []any:
		index, rest, _ := strings.Cut(strings.TrimPrefix(path, "["), "]")
		i, err := strconv.Atoi(index)
		if err == nil && i >= 0 && i < len(value) {
			return valueAt(value[i], rest)
		}
	case object.Tree:
		for name, member := range value {
			rest, matches := strings.CutPrefix(path, name)
			if !matches {
				rest, matches = strings.CutPrefix(path, "["+name+"]")
			}
			if matches && (rest == "" || rest[0] == '.' || rest[0] == '[') {
				found, ok := valueAt(member, rest)
				if ok {
					return found, true
				}
			}
		}
	}
	return nil, false
}

// holds reports whether a value, or one within it, matches.
func holds(value any, matches func(any) bool) bool {
	within := func(inner any) bool { return holds(inner, matches) }
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, within)
	case object.Tree:
		return slices.ContainsFunc(slices.Collect(maps.Values(value)), within)
	}
	return matches(value)
}
