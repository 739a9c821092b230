package fields

import (
	"fmt"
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
	var value any = tree
	for _, step := range path {
		if step.Kind == Order {
			if value == nil {
				return nil
			}
			return asList(s.split(value).names)
		}
		value, s = s.split(value).values[step.Name], s.child(step.Name)
	}
	return value
}

// Set returns tree with the value at a path replaced, or removed if the value
// is nil. A new list element takes the place that it has in model. Nothing is
// set within a list element that is gone. The arguments are not modified.
func (s *Schema) Set(tree object.Tree, path Path, value any, model object.Tree) object.Tree {
	return s.set(tree, path, value, model).(object.Tree)
}

func (s *Schema) set(current any, path Path, value, model any) any {
	if len(path) == 0 {
		return value
	}
	step, p, modelled := path[0], s.split(current), s.split(model)
	child := p.values[step.Name]
	switch {
	case step.Kind == Order:
		var order []string
		names, _ := value.([]any)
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
	case child == nil && (value == nil || step.Kind == Element && len(path) > 1):
		return current
	case step.Kind == Element && len(path) == 1 && value == nil:
		// Its later repeats go too. They would take its name, and escape the removals that name them.
		for _, name := range slices.Clone(p.names[slices.Index(p.names, step.Name):]) {
			if s.identity(p.values[name]) == s.identity(child) {
				p.set(name, nil, nil)
			}
		}
	default:
		p.set(step.Name, s.child(step.Name).set(child, path[1:], value, modelled.values[step.Name]), s.orderOf(modelled))
	}
	return s.join(p)
}
