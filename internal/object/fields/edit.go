package fields

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"unsafe"

	"syncd/internal/object"
)

// Editor sets many fields of a tree, and leaves the original as it is. It copies
// each map once, where a call of Schema.Set for each field would copy it every time.
type Editor struct {
	// Tree is the result so far. A later Set may change it in place.
	Tree   object.Tree
	schema *Schema
	copies map[unsafe.Pointer]bool // the maps that are the editor's own
}

// Edit starts from a tree, which is not modified.
func (s *Schema) Edit(tree object.Tree) *Editor {
	return &Editor{Tree: tree, schema: s, copies: map[unsafe.Pointer]bool{}}
}

// Set is as Schema.Set.
func (e *Editor) Set(path Path, value any, model object.Tree) {
	e.Tree = e.set(e.schema, e.Tree, path, value, model).(object.Tree)
}

func (e *Editor) set(s *Schema, current any, path Path, value, model any) any {
	if len(path) == 0 {
		return value
	}
	step := path[0]
	if step.Kind == Order {
		return s.setOrder(current, value, model)
	}
	child := s.part(current, step.Name)
	if child == nil && (value == nil || step.Kind == Element && len(path) > 1) {
		return current
	}
	next := e.set(s.child(step.Name), child, path[1:], value, s.part(model, step.Name))
	if s.shape == keyedList {
		return s.setElement(current, step.Name, next, model)
	}
	members, _ := current.(map[string]any)
	if !e.copies[reflect.ValueOf(members).UnsafePointer()] {
		original := members
		members = make(map[string]any, len(original)+1)
		maps.Copy(members, original)
		e.copies[reflect.ValueOf(members).UnsafePointer()] = true
	}
	if members[step.Name] = next; next == nil {
		delete(members, step.Name)
	}
	return members
}

// setElement returns a copy of a keyed list with one element replaced, added or, if it is nil, removed.
func (s *Schema) setElement(list any, name string, element, model any) any {
	elements, _ := list.([]any)
	switch i := s.index(elements, name); {
	case i < 0:
		p := s.split(list)
		p.set(name, element, s.split(model).names)
		return s.join(p)
	case element != nil:
		elements = slices.Clone(elements)
		elements[i] = element
		return elements
	default:
		// Its later repeats go too. They would take its name, and escape the removals that name them.
		identity, kept := s.identity(elements[i]), append([]any{}, elements[:i]...)
		var text []byte
		for _, later := range elements[i+1:] {
			if text = s.appendIdentity(text[:0], later); string(text) != identity {
				kept = append(kept, later)
			}
		}
		return kept
	}
}

// setOrder returns a copy of a keyed list in the order of a list of identities.
func (s *Schema) setOrder(list, identities, model any) any {
	p, modelled := s.split(list), s.split(model)
	var order []string
	names, _ := identities.([]any)
	for _, name := range names {
		order = append(order, fmt.Sprint(name))
	}
	p.arrange(order)
	// An element that was added beside these follows its neighbour to the new place.
	for _, name := range s.orderOf(modelled) {
		if element := p.values[name]; element != nil && !slices.Contains(order, name) {
			p.set(name, nil, nil)
			p.set(name, element, modelled.names)
		}
	}
	return s.join(p)
}
