package fields

import (
	"slices"
	"strings"

	"syncd/internal/object"
)

// StepKind says what a step of a path selects.
type StepKind int

// The numbers are stored.
const (
	Member  StepKind = iota // a member of a struct or an entry of a map
	Element                 // an element of a keyed list, such as name=web
	Order                   // the order of a list's elements
)

// Step is one part of a path.
type Step struct {
	Kind StepKind `json:"kind,omitempty"`
	Name string   `json:"name,omitempty"`
}

// Path leads to one field of an object. The empty path is the whole object.
type Path []Step

// Members returns the path through the named members.
func Members(names ...string) Path {
	path := make(Path, len(names))
	for i, name := range names {
		path[i].Name = name
	}
	return path
}

func (p Path) with(step Step) Path { return append(slices.Clip(p), step) }

// String reads spec.containers[name=web].image, or data[log.level].
func (p Path) String() string {
	var text strings.Builder
	for i, step := range p {
		switch {
		case step.Kind == Order:
			text.WriteString("[order]")
		case step.Kind == Element || strings.ContainsAny(step.Name, "./[] "):
			text.WriteString("[" + step.Name + "]")
		case i == 0:
			text.WriteString(step.Name)
		default:
			text.WriteString("." + step.Name)
		}
	}
	return text.String()
}

// Contains reports whether other is p or lies within it.
func (p Path) Contains(other Path) bool {
	return len(p) <= len(other) && slices.Equal(p, other[:len(p)])
}

// Overlaps reports whether either path contains the other.
func (p Path) Overlaps(other Path) bool { return p.Contains(other) || other.Contains(p) }

// Get returns the value at a path, or nil.
func (s *Schema) Get(tree object.Tree, path Path) any {
	_, value := s.walk(tree, path)
	return value
}

// Index returns the place of the element with an identity in the keyed list at a path, or -1.
func (s *Schema) Index(tree object.Tree, list Path, identity string) int {
	s, value := s.walk(tree, list)
	elements, _ := value.([]any)
	return s.index(elements, identity)
}

// Previous returns the identity of the list element before the one at a path, or nothing if there is none.
func (s *Schema) Previous(tree object.Tree, element Path) string {
	last := len(element) - 1
	s, value := s.walk(tree, element[:last])
	elements, _ := value.([]any)
	i := s.index(elements, element[last].Name)
	if i <= 0 {
		return ""
	}
	if name := s.identity(elements[i-1]); s.index(elements, name) == i-1 {
		return name
	}
	return s.split(value).names[i-1] // a repeat, which needs its number
}

// walk returns the value at a path, or nil, with its schema.
func (s *Schema) walk(value any, path Path) (*Schema, any) {
	for _, step := range path {
		switch {
		case value == nil:
			return s, nil
		case step.Kind == Order:
			return anything, asList(s.split(value).names)
		}
		s, value = s.child(step.Name), s.part(value, step.Name)
	}
	return s, value
}

// Set returns tree with the value at a path replaced, or removed if the value
// is nil. A new list element takes the place that it has in model. Nothing is
// set within a list element that is gone. The arguments are not modified.
func (s *Schema) Set(tree object.Tree, path Path, value any, model object.Tree) object.Tree {
	e := s.Edit(tree)
	e.Set(path, value, model)
	return e.Tree
}

// defaultedMaps names the maps to which object.Default may add an entry.
var defaultedMaps = []string{"labels", "selector", "requests", "limits"}

// MayBeDefault reports whether defaulting or encoding could have filled in the field at a path.
// It is false for what an object may have thousands of: list elements, variables, and the entries of most maps.
func (s *Schema) MayBeDefault(path Path) bool {
	if len(path) < 2 {
		return true
	}
	parent := path[:len(path)-1]
	if len(parent) > 1 && parent[len(parent)-1].Kind == Element && parent[len(parent)-2].Name == "env" {
		return false
	}
	for _, step := range parent {
		s = s.child(step.Name)
	}
	return s.shape == record || s.shape == entries && slices.Contains(defaultedMaps, parent[len(parent)-1].Name)
}
