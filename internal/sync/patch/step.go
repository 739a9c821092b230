package patch

import (
	"slices"

	yaml "go.yaml.in/yaml/v3"

	"syncd/internal/object"
	"syncd/internal/sync/manifest"
)

// address leads to a value by member names (strings) and list indexes (ints).
type address []any

func (a address) with(part any) address { return append(slices.Clip(a), part) }

// in returns the value at an address that the tree is known to have.
func (a address) in(value any) any {
	for _, part := range a {
		if i, ok := part.(int); ok {
			value = value.([]any)[i]
		} else {
			value = value.(object.Tree)[part.(string)]
		}
	}
	return value
}

type verb int

const (
	put     verb = iota // replace a value, or add a member
	insert              // add a list element
	drop                // remove a member or an element
	reorder             // the value is the indexes of the elements to move, in their new order
)

// step is a change that takes one splice of the text.
type step struct {
	verb  verb
	at    address
	value any
}

// editor changes one document. Its nodes are stale after one step.
type editor struct {
	*text
	style    style
	document *document
}

func (e editor) take(n *node, s step) error {
	for depth, part := range s.at {
		last := depth == len(s.at)-1
		if n.Kind == yaml.AliasNode || e.document.aliased[n.Node] {
			return errShared
		}
		if n.Kind == yaml.ScalarNode {
			return errLayout
		}
		if last && s.verb == insert {
			e.insert(n, part.(int), nil, s.value)
			return nil
		}
		child := n.child(part)
		name, isMember := part.(string)
		switch {
		case isMember && (child == nil || last && s.verb == drop) && manifest.Merges(n.Node, name):
			return errShared
		case child != nil:
			n = child
			continue
		case !last || !isMember:
			return errLayout
		case s.verb == put:
			e.insert(n, len(n.children), &name, s.value)
		}
		return nil
	}
	switch {
	case n.Kind == yaml.AliasNode || e.document.shares(n):
		return errShared
	case s.verb == reorder:
		e.reorder(n, s.value.([]int))
	case n.parent == nil:
		return errLayout
	case s.verb == drop:
		e.remove(n.parent, n.index)
	default:
		e.replace(n, s.value)
	}
	return nil
}
