package patch

import (
	"encoding/json"
	"strings"
	"unicode/utf8"

	yaml "go.yaml.in/yaml/v3"
)

// node is a value with its extent in the text, of which the parser gives only the start.
type node struct {
	*yaml.Node
	parent   *node
	index    int // among the parent's children
	name     string
	children []*node

	entry      int // where its key or dash starts; in a flow list, the value itself
	lead       int // just after its colon or dash
	start, end int // the value, without any anchor or tag
}

func (n *node) isFlow() bool { return n.Style&yaml.FlowStyle != 0 }

func (n *node) isBlockScalar() bool { return n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 }

func (n *node) isBlockCollection() bool { return len(n.children) > 0 && !n.isFlow() }

// child finds a member by name or an element by index. It takes a nil node as empty.
func (n *node) child(part any) *node {
	if n == nil {
		return nil
	}
	for i, child := range n.children {
		if n.Kind == yaml.SequenceNode && part == i || n.Kind == yaml.MappingNode && part == child.name {
			return child
		}
	}
	return nil
}

func (n *node) kind() string {
	if kind := n.child("kind"); kind != nil {
		return kind.Value
	}
	return ""
}

// surveyor finds the extents of one document's nodes.
type surveyor struct {
	*text
	document *document
	// The parser counts in characters, and knows more line ends than LF.
	characters []int // the position of each
	lines      []int // the first character of each
}

func newSurveyor(t *text, d *document) surveyor {
	s := surveyor{text: t, document: d, lines: []int{0}}
	for i, r := range t.s[d.start:d.end] {
		s.characters = append(s.characters, d.start+i)
		if strings.ContainsRune("\n\u0085\u2028\u2029", r) || r == '\r' && !t.is(d.start+i+1, "\n") {
			s.lines = append(s.lines, len(s.characters))
		}
	}
	s.characters = append(s.characters, d.end)
	return s
}

func (s surveyor) position(n *yaml.Node) int {
	return s.characters[min(s.lines[min(n.Line, len(s.lines))-1]+n.Column-1, len(s.characters)-1)]
}

func (s surveyor) measure(n *node) {
	n.start = s.position(n.Node)
	isAbsent := n.Kind == yaml.ScalarNode && n.Value == "" && n.Style&^yaml.TaggedStyle == 0
	if isAbsent {
		n.start = n.lead
	}
	for n.Anchor != "" || n.Style&yaml.TaggedStyle != 0 {
		at := s.token(n.start)
		if !s.is(at, "&!") {
			break
		}
		n.start = at + strings.IndexAny(s.s[at:], space)
	}
	if !isAbsent {
		n.start = s.token(n.start)
	}
	switch {
	case n.Kind == yaml.AliasNode:
		s.document.aliased[n.Alias] = true
		n.end = n.start + 1 + len(n.Value)
	case n.Kind != yaml.ScalarNode:
		s.measureChildren(n)
	case n.isBlockScalar():
		n.end = s.blockScalarEnd(n)
	case n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		n.end = s.quotedEnd(n.start)
	default: // folding changes only the white space of a plain scalar
		n.end = n.start
		for word := range strings.FieldsFuncSeq(n.Value, func(r rune) bool { return r < utf8.RuneSelf && strings.ContainsRune(space, r) }) {
			n.end = min(s.skip(n.end, space)+len(word), s.document.end)
		}
	}
}

func (s surveyor) measureChildren(n *node) {
	n.end = n.start
	for i := 0; i < len(n.Content); i++ {
		child := &node{parent: n, index: len(n.children)}
		switch {
		case n.Kind == yaml.MappingNode:
			key := &node{Node: n.Content[i], lead: n.end}
			s.measure(key)
			child.name, child.entry, child.lead = key.Value, s.position(key.Node), key.end
			if s.document.json {
				_ = json.Unmarshal([]byte(s.s[key.start:key.end]), &child.name) // the parser saw its escapes masked
			}
			if colon := s.token(key.end); s.is(colon, ":") {
				child.lead = colon + 1
			}
			i++
		case n.isFlow():
			child.entry = s.position(n.Content[i])
			child.lead = child.entry
		default:
			child.entry = s.token(n.end)
			child.lead = min(child.entry+1, len(s.s))
		}
		child.Node = n.Content[i]
		s.measure(child)
		n.children, n.end = append(n.children, child), child.end
	}
	if n.isFlow() && s.is(n.start, "[{") {
		closing := s.token(s.skip(s.token(max(n.end, n.start+1)), ","))
		n.end = min(closing+1, len(s.s))
	}
}

func (s surveyor) quotedEnd(start int) int {
	quote := s.s[start]
	for at := start + 1; at < len(s.s); at++ {
		switch c := s.s[at]; {
		case quote == '"' && c == '\\', quote == '\'' && c == quote && s.is(at+1, "'"):
			at++
		case c == quote:
			return at + 1
		}
	}
	return len(s.s)
}

// blockHeader returns the | or > that starts at a position, with its indicators.
func (t *text) blockHeader(at int) string { return t.s[at:t.skip(at, "|>+-123456789")] }

func (s surveyor) blockScalarEnd(n *node) int {
	header, end := s.blockHeader(n.start), s.lineEnd(n.start)
	outer, indent := s.column(n.entry), 0
	if i := strings.IndexAny(header, "123456789"); i >= 0 {
		indent = outer + int(header[i]-'0')
	}
	for line := s.nextLine(end); line < s.document.end; line = s.nextLine(line) {
		depth := s.skip(line, " ") - line
		if line+depth == s.lineEnd(line) {
			if strings.Contains(header, "+") || indent > 0 && depth > indent {
				end = s.lineEnd(line)
			}
			continue
		}
		if indent == 0 {
			indent = max(depth, outer+1)
		}
		if depth < indent {
			break
		}
		end = s.lineEnd(line)
	}
	return end
}
