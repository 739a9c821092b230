package patch

import (
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"syncd/internal/object"
)

// replace gives a node another value, and keeps the comment on its line.
func (e editor) replace(n *node, value any) {
	if n.parent.isFlow() || n.isFlow() && len(n.children) > 0 {
		written := e.style.flow(value, n.Style, e.margin(n.start))
		if n.start == n.end {
			written = " " + written
		}
		e.splice(n.start, n.end, written)
		return
	}
	style, comment := e.style, e.comment(n.end)
	switch {
	case n.isBlockScalar():
		comment = e.comment(n.start + len(e.blockHeader(n.start)))
		if first := e.skip(e.lineEnd(n.start), space); first < n.end {
			style.indent = max(e.column(first)-e.column(n.entry), 1)
		}
	case n.isBlockCollection():
		comment = e.comment(n.lead)
	}
	head, body := style.block(value, n.Style, e.column(n.entry), n.parent.Kind == yaml.SequenceNode)
	if body == "" && head != "" && n.start < n.end && !n.isBlockScalar() && !n.isBlockCollection() && n.Style&yaml.TaggedStyle == 0 {
		e.splice(n.start, n.end, head[1:])
		return
	}
	e.splice(n.lead, e.lineEnd(n.end), head+comment+body)
}

// insert adds an element, or a member if it has a name, as a collection's child at an index.
// For an index above zero it returns the position that stands for the new child's end.
func (e editor) insert(n *node, index int, name *string, value any) (end int) {
	switch {
	case len(n.children) == 0 && name != nil:
		e.replace(n, object.Tree{*name: value})
	case len(n.children) == 0:
		e.replace(n, []any{value})
	case n.isFlow():
		return e.insertInFlow(n, index, name, value)
	default:
		first := n.children[0]
		column := e.column(first.entry)
		entry := e.style.entry(name, value, column)
		if index == 0 {
			at := e.commentsAbove(first.entry, n.lead)
			e.splice(at, at, entry+newLine(column))
		} else {
			end = e.lineEnd(n.children[index-1].end)
			e.splice(end, end, newLine(column)+entry)
		}
	}
	return end
}

func (e editor) insertInFlow(n *node, index int, name *string, value any) (end int) {
	beside := n.children[max(index-1, 0)]
	style, margin, gap := e.style, e.margin(beside.entry), "\n"+e.margin(beside.entry)
	ownLine := e.startsLine(beside.entry)
	if !ownLine {
		style.margin, gap = "", style.gap
	}
	var like yaml.Style
	if name == nil {
		like = beside.Style
	}
	entry := style.flowEntry(name, value, like, margin)
	switch {
	case index == 0:
		e.splice(beside.entry, beside.entry, entry+","+gap)
	case !ownLine || !e.endsLine(beside.end):
		e.splice(beside.end, beside.end, ","+gap+entry)
	case e.is(e.token(beside.end), ","):
		at := e.lineEnd(beside.end)
		e.splice(at, at, gap+entry+",")
	default:
		at := e.lineEnd(beside.end)
		e.splice(beside.end, beside.end, ",")
		e.splice(at, at, gap+entry)
		return at
	}
	return beside.end
}

// remove takes a child out of a collection. Comments on other lines stay.
func (e editor) remove(n *node, index int) {
	child, last := n.children[index], index == len(n.children)-1
	switch {
	case len(n.children) == 1 && n.parent != nil && n.Kind == yaml.MappingNode:
		e.replace(n, object.Tree{})
	case len(n.children) == 1 && n.parent != nil:
		e.replace(n, []any{})
	case e.startsLine(child.entry) && e.endsLine(child.end):
		strandsComma := n.isFlow() && last && index > 0 && !n.trailingComma
		e.splice(e.lineStart(child.entry), e.nextLine(child.end), "")
		if strandsComma {
			comma := e.token(n.children[index-1].end)
			e.splice(comma, comma+1, "")
		}
	case !n.isFlow(): // it shares its line with a dash, which the next line moves up to
		e.splice(child.entry, e.skip(e.lineEnd(child.end), space), "")
	case index > 0 && (last || !e.startsLine(child.entry)) && !strings.Contains(e.s[n.children[index-1].end:child.entry], "#"):
		e.splice(n.children[index-1].end, child.end, "")
	default:
		e.splice(child.entry, e.skip(child.end, " \t,"), "")
	}
}

// reorder moves elements among their own places. In block style their comments go with them.
func (e editor) reorder(n *node, from []int) {
	type extent struct{ start, end int }
	extents, limit := make([]extent, len(n.children)), n.lead
	for i, child := range n.children {
		extents[i] = extent{child.entry, child.end}
		if !n.isFlow() {
			extents[i] = extent{e.commentsAbove(child.entry, limit), e.lineEnd(child.end)}
		}
		limit = child.end
	}
	for i, place := range slices.Sorted(slices.Values(from)) {
		moved := extents[from[i]]
		e.splice(extents[place].start, extents[place].end, e.s[moved.start:moved.end])
	}
}
