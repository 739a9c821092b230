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
	index    int // among the parent's children, when it was parsed
	name     string
	children []*node
	members  map[string]*node // a mapping's children by name

	// A splice changes the text only at the end of the round. Until then these say which nodes no longer describe it.
	stale         bool // it was added, replaced or rearranged
	grown, shrunk bool // it has gained or lost a child
	edited        bool // something within it was changed

	entry      int // where its key or dash starts; in a flow list, the value itself
	lead       int // just after its colon or dash
	start, end int // the value, without any anchor or tag

	trailingComma bool // in flow style, a comma follows its last child
}

func (n *node) isFlow() bool { return n.Style&yaml.FlowStyle != 0 }

func (n *node) isBlockScalar() bool { return n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 }

func (n *node) isBlockCollection() bool { return len(n.children) > 0 && !n.isFlow() }

// child finds a member by name or an element by index. It takes a nil node as empty.
func (n *node) child(part any) *node {
	if n == nil {
		return nil
	}
	if name, ok := part.(string); ok {
		return n.members[name]
	}
	if i := part.(int); n.Kind == yaml.SequenceNode && i < len(n.children) {
		return n.children[i]
	}
	return nil
}

// markEdited notes a change within n.
func (n *node) markEdited() {
	for ; n != nil; n = n.parent {
		n.edited = true
	}
}

func (n *node) kind() string {
	if kind := n.child("kind"); kind != nil {
		return kind.Value
	}
	return ""
}

// measurer finds the extents of one document's nodes.
type measurer struct {
	*text
	document *document
	// The parser counts in characters, and knows more line ends than LF.
	characters []int // the position of each
	lines      []int // the first character of each
}

func newMeasurer(t *text, d *document) measurer {
	s := measurer{text: t, document: d, lines: []int{0}}
	for i, r := range t.s[d.start:d.end] {
		s.characters = append(s.characters, d.start+i)
		if strings.ContainsRune("\n\u0085\u2028\u2029", r) || r == '\r' && !t.is(d.start+i+1, "\n") {
			s.lines = append(s.lines, len(s.characters))
		}
	}
	s.characters = append(s.characters, d.end)
	return s
}

func (s measurer) position(n *yaml.Node) int {
	return s.characters[min(s.lines[min(n.Line, len(s.lines))-1]+n.Column-1, len(s.characters)-1)]
}

func (s measurer) measure(n *node) {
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

func (s measurer) measureChildren(n *node) {
	n.end = n.start
	if n.Kind == yaml.MappingNode {
		n.members = make(map[string]*node, len(n.Content)/2)
	}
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
			if n.members[child.name] == nil {
				n.members[child.name] = child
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
		n.trailingComma = s.is(s.token(n.end), ",")
		closing := s.token(s.skip(s.token(max(n.end, n.start+1)), ","))
		n.end = min(closing+1, len(s.s))
	}
}

func (s measurer) quotedEnd(start int) int {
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

func (s measurer) blockScalarEnd(n *node) int {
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
