package fields

import (
	"reflect"
	"slices"

	"syncd/internal/object"
)

// KeepUnknown returns next with the fields that full has and known lacks, wherever what holds them is still there.
// known is what a Go struct kept of full, and next is known after an edit. The arguments are not modified.
func (s *Schema) KeepUnknown(known, full, next object.Tree) object.Tree {
	return s.keepUnknown(known, full, next).(object.Tree)
}

func (s *Schema) keepUnknown(known, full, next any) any {
	if full != nil && reflect.DeepEqual(known, next) {
		return full
	}
	if known == nil || full == nil || next == nil || s.rivals(known, next) {
		return next
	}
	if !s.divides(full, next) {
		return keepUnchangedElements(known, full, next)
	}
	was, whole, merged := s.split(known), s.split(full), s.split(next)
	// A struct that has none of its known alternatives has an unknown one, which the edit replaces.
	if s.choice(known) == "" && s.choice(next) != "" {
		return next
	}
	for _, name := range whole.names {
		merged.set(name, s.child(name).keepUnknown(was.values[name], whole.values[name], merged.values[name]), nil)
	}
	return s.join(merged)
}

// keepUnchangedElements is keepUnknown for a list that is replaced whole. Its elements have no identity but their value.
func keepUnchangedElements(known, full, next any) any {
	was, _ := known.([]any)
	whole, _ := full.([]any)
	elements, isList := next.([]any)
	if !isList || len(was) != len(whole) {
		return next
	}
	elements = slices.Clone(elements)
	for i, element := range elements {
		if at := slices.IndexFunc(was, func(old any) bool { return reflect.DeepEqual(old, element) }); at >= 0 {
			elements[i] = whole[at]
		}
	}
	return elements
}
