package fields

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"syncd/internal/object"
)

// Location is a place in one tree, as names (string) and indexes (int). Unlike a Path, it can lead into a list that is one field.
type Location = []any

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// AtPointer returns the location of an RFC 6901 JSON pointer in a tree.
func AtPointer(tree object.Tree, pointer string) Location {
	location := Location{}
	for _, name := range strings.Split(pointer, "/")[1:] {
		index, err := strconv.Atoi(name)
		if _, inList := valueAt(tree, location).([]any); inList && err == nil {
			location = append(location, index)
		} else {
			location = append(location, pointerEscapes.Replace(name))
		}
	}
	return location
}

func valueAt(node any, location Location) any {
	for _, step := range location {
		members, _ := node.(map[string]any)
		elements, _ := node.([]any)
		name, isName := step.(string)
		index, isIndex := step.(int)
		switch {
		case isName:
			node = members[name]
		case isIndex && index >= 0 && index < len(elements):
			node = elements[index]
		default:
			return nil
		}
	}
	return node
}

// Differing returns where each of two trees has the values that the set owns, and on which they disagree.
func (m Managed) Differing(a, b object.Tree) (inA, inB []Location) {
	for path := range m.set.Leaves().All() {
		first, second := locationOf(a, path), locationOf(b, path)
		x, y := valueAt(a, first), valueAt(b, second)
		if x != nil && y != nil && !reflect.DeepEqual(x, y) {
			inA, inB = append(inA, first), append(inB, second)
		}
	}
	return inA, inB
}

func locationOf(tree object.Tree, path fieldpath.Path) (location Location) {
	for _, step := range path {
		if step.FieldName != nil {
			location = append(location, *step.FieldName)
			continue
		}
		elements, _ := valueAt(tree, location).([]any)
		location = append(location, slices.IndexFunc(elements, func(element any) bool {
			return step.Key != nil && !slices.ContainsFunc(*step.Key, func(key value.Field) bool {
				return !value.Equals(key.Value, value.NewValueInterface(valueAt(element, Location{key.Name})))
			})
		}))
	}
	return location
}

// place is a location, as the path of its field and the rest of the way within that field.
type place struct {
	path   Path
	within Location
	value  any
}

// placesOf returns the locations that hold something, once each and in the order of their indexes. One within another is left out.
func (s *Schema) placesOf(tree object.Tree, locations []Location) (places []place) {
	locations = slices.DeleteFunc(slices.Clone(locations), func(l Location) bool { return valueAt(tree, l) == nil })
	slices.SortFunc(locations, func(a, b Location) int { return slices.CompareFunc(a, b, compareSteps) })
	var last Location
	for i, location := range locations {
		if i == 0 || len(last) > len(location) || !slices.Equal(last, location[:len(last)]) {
			last, places = location, append(places, s.placeOf(tree, location))
		}
	}
	return places
}

// compareSteps takes two steps into the same value, which are of one type.
func compareSteps(a, b any) int {
	if index, isIndex := a.(int); isIndex {
		return index - b.(int)
	}
	return strings.Compare(a.(string), b.(string))
}

func (s *Schema) placeOf(tree object.Tree, location Location) place {
	found := place{value: valueAt(tree, location)}
	for i, step := range location {
		name, isName := step.(string)
		switch {
		case isName:
			found.path = found.path.with(Step{Member, name})
		case s.shape == keyedList:
			found.path = found.path.with(Step{Element, s.split(valueAt(tree, location[:i])).names[step.(int)]})
		default:
			found.within = location[i:]
			return found
		}
		s = s.child(name)
	}
	return found
}

// Overlay returns a tree without what it has at some locations, and with what another tree has at its own. Neither is modified.
func (s *Schema) Overlay(tree object.Tree, dropped []Location, other object.Tree, taken []Location) object.Tree {
	if slices.ContainsFunc(taken, func(l Location) bool { return len(l) == 0 }) {
		return other
	}
	set := func(p place, content any) {
		if p.within != nil {
			content = edited(runtime.DeepCopyJSONValue(s.Get(tree, p.path)), p.within, content)
		}
		tree = s.Set(tree, p.path, content, other)
	}
	drops := s.placesOf(tree, dropped)
	for _, p := range slices.Backward(drops) {
		set(p, nil)
	}
	for _, p := range s.placesOf(other, taken) {
		// A missing map is made for the value, such as the annotations. A whole block that is gone doesn't return for it.
		if s.Get(tree, p.path[:max(0, len(p.path)-2)]) != nil {
			set(p, p.value)
		}
	}
	for _, p := range drops { // so that a map which held nothing else goes too
		for path := p.path[:len(p.path)-1]; len(path) > 0 && reflect.DeepEqual(s.Get(tree, path), object.Tree{}) && s.Get(other, path) == nil; path = path[:len(path)-1] {
			tree = s.Set(tree, path, nil, nil)
		}
	}
	return tree
}

// edited changes a node in place: it inserts content at a location, or removes what is there if content is nil.
func edited(node any, at Location, content any) any {
	members, _ := node.(map[string]any)
	elements, isList := node.([]any)
	name, isName := at[0].(string)
	index, isIndex := at[0].(int)
	switch last := len(at) == 1; {
	case isName && members != nil && last && content == nil:
		delete(members, name)
	case isName && members != nil && last:
		members[name] = content
	case isName && members[name] != nil:
		members[name] = edited(members[name], at[1:], content)
	case isIndex && isList && last && content != nil:
		return slices.Insert(elements, min(index, len(elements)), content)
	case isIndex && index < len(elements) && last:
		return slices.Delete(elements, index, index+1)
	case isIndex && index < len(elements):
		elements[index] = edited(elements[index], at[1:], content)
	}
	return node
}
