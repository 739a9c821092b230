package fields

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"syncd/internal/object"
)

// Difference is one field that two objects disagree on. Nil is absent.
type Difference struct {
	Path   Path
	Before any
	After  any
}

// Diff lists the fields that differ between two defaulted objects.
func (s *Schema) Diff(before, after object.Tree) (found []Difference) {
	s.diff(nil, before, after, &found)
	return found
}

func (s *Schema) diff(path Path, before, after any, found *[]Difference) {
	if s.equal(before, after) {
		return
	}
	isElement := len(path) > 0 && path[len(path)-1].Kind == Element
	if !s.divides(before, after) || s.differInChoice(before, after) || isElement && (before == nil || after == nil) {
		*found = append(*found, Difference{Path: path, Before: before, After: after})
		return
	}
	a, b := s.split(before), s.split(after)
	kind := Member
	if s.shape == keyedList {
		kind = Element
	}
	for _, name := range a.names {
		s.child(name).diff(path.with(Step{kind, name}), a.values[name], b.values[name], found)
	}
	for _, name := range b.names {
		if _, seen := a.values[name]; !seen {
			s.child(name).diff(path.with(Step{kind, name}), nil, b.values[name], found)
		}
	}
	if s.ordered && !slices.Equal(a.shared(b), b.shared(a)) {
		*found = append(*found, Difference{path.with(Step{Kind: Order}), asList(a.shared(b)), asList(b.shared(a))})
	}
}

func (s *Schema) equal(a, b any) bool {
	if s.shape == quantity {
		first, _ := a.(string)
		second, _ := b.(string)
		x, errX := resource.ParseQuantity(first)
		y, errY := resource.ParseQuantity(second)
		if errX == nil && errY == nil {
			return x.Cmp(y) == 0
		}
	}
	return reflect.DeepEqual(a, b)
}

func asList(names []string) []any {
	list := make([]any, len(names))
	for i, name := range names {
		list[i] = name
	}
	return list
}
