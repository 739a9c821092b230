package patch

import (
	"errors"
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

// errStale is a step that must wait for the next round, since it touches what another step of this one has changed.
var errStale = errors.New("the text must be parsed again")

// editor changes one document.
type editor struct {
	*text
	style    style
	document *document
}

// take makes one step in the object n.
func (e editor) take(n *node, s step) error {
	for depth, part := range s.at {
		last := depth == len(s.at)-1
		switch {
		case n.stale:
			return errStale
		case n.Kind == yaml.AliasNode || e.document.aliased[n.Node]:
			return errShared
		case n.Kind == yaml.ScalarNode:
			return errLayout
		case last && s.verb == insert:
			return e.add(n, part.(int), nil, s.value)
		}
		child := n.child(part)
		name, isMember := part.(string)
		switch {
		case isMember && (child == nil || last && s.verb == drop) && n.child("<<") != nil && manifest.Merges(n.Node, name):
			return errShared
		case child != nil:
			n = child
			continue
		case !last || !isMember:
			return errLayout
		case s.verb == put:
			return e.add(n, len(n.children), &name, s.value)
		}
		return nil
	}
	switch {
	case n.stale || n.edited:
		return errStale
	case n.Kind == yaml.AliasNode || e.document.shares(n):
		return errShared
	case s.verb == reorder:
		e.reorder(n, s.value.([]int))
	case n.parent == nil:
		return errLayout
	case s.verb == drop:
		return e.drop(n)
	default:
		e.replace(n, s.value)
	}
	n.stale = true
	n.markEdited()
	return nil
}

// add inserts a child into the text, and into n a stale stand-in for it, so that a run of insertions takes one round.
func (e editor) add(n *node, index int, name *string, value any) error {
	switch {
	case index > len(n.children):
		return errLayout
	case n.shrunk, index == 0 && n.edited, index > 0 && n.children[index-1].edited && !n.children[index-1].stale, index < len(n.children) && n.children[index].stale:
		return errStale
	}
	end := e.insert(n, index, name, value)
	n.markEdited()
	n.stale = index == 0
	if n.stale {
		return nil
	}
	beside := n.children[index-1]
	added := &node{Node: beside.Node, parent: n, entry: beside.entry, end: end, stale: true}
	n.children, n.grown = slices.Insert(n.children, index, added), true
	if name != nil {
		n.members[*name] = added
	}
	return nil
}

// drop removes a node from the text and from its parent.
func (e editor) drop(child *node) error {
	n := child.parent
	if n.stale || n.grown {
		return errStale
	}
	index, _ := slices.BinarySearchFunc(n.children, child, func(a, b *node) int { return a.index - b.index })
	if len(n.children) == 1 || !n.isFlow() && !e.startsLine(child.entry) { // it rewrites n, or moves a sibling up
		if n.edited {
			return errStale
		}
		n.stale = true
	}
	e.remove(n, index)
	n.children, n.shrunk = slices.Delete(n.children, index, index+1), true
	delete(n.members, child.name)
	n.markEdited()
	return nil
}
