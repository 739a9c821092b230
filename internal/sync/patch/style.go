package patch

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	yaml "go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"

	"syncd/internal/object"
)

// style is how a document is laid out, and so how new text is written.
type style struct {
	indent     int  // of a map within a map
	listIndent int  // of a dash, from its key
	literals   bool // strings of several lines may be | blocks
	json       bool
	margin     string // one level of indentation in JSON; empty keeps a value on one line
	gap        string // after a comma or a colon in flow style
}

// styleOf takes each habit from its first example in the document.
func styleOf(t *text, d *document, literals bool) style {
	s := style{literals: literals, json: d.json, gap: " "}
	if d.json && len(d.root.children) > 0 {
		first := d.root.children[0]
		if t.startsLine(first.entry) {
			s.margin = t.margin(first.entry)
		}
		if first.lead == first.start {
			s.gap = ""
		}
	}
	sawList := false
	for queue := []*node{d.root}; len(queue) > 0; queue = append(queue[1:], queue[0].children...) {
		n := queue[0]
		if n.parent == nil || n.parent.Kind != yaml.MappingNode || !n.isBlockCollection() {
			continue
		}
		depth := max(t.column(n.children[0].entry)-t.column(n.entry), 0)
		if n.Kind == yaml.MappingNode {
			s.indent = cmp.Or(s.indent, depth)
		} else if !sawList {
			s.listIndent, sawList = depth, true
		}
	}
	s.indent = cmp.Or(s.indent, 2)
	return s
}

func newLine(column int) string { return "\n" + strings.Repeat(" ", column) }

// entry writes a member, or an element if there is no name, that starts at a column.
func (s style) entry(name *string, value any, column int) string {
	head, body := s.block(value, 0, column, name == nil)
	if name == nil {
		return "-" + head + body
	}
	return s.scalar(*name, 0, false) + ":" + head + body
}

// block writes what follows the key or dash at a column: the rest of its line, and further lines.
func (s style) block(value any, like yaml.Style, column int, afterDash bool) (head, body string) {
	var entries []string
	inner := column + 2
	switch value := value.(type) {
	case object.Tree:
		if !afterDash {
			inner = column + s.indent
		}
		for _, name := range memberOrder(value) {
			entries = append(entries, s.entry(&name, value[name], inner))
		}
	case []any:
		if !afterDash {
			inner = column + s.listIndent
		}
		for _, element := range value {
			entries = append(entries, s.entry(nil, element, inner))
		}
	case string:
		if s.literals && fitsLiteral(value) && (strings.Contains(value, "\n") || like&yaml.LiteralStyle != 0) {
			return literal(value, column+s.indent)
		}
	}
	switch lines := strings.Join(entries, newLine(inner)); {
	case isEmpty(value):
		return " " + s.flow(value, 0, ""), ""
	case entries == nil:
		return " " + s.scalar(value, like, false), ""
	case afterDash:
		first, _, _ := strings.Cut(lines, "\n")
		return " " + first, lines[len(first):]
	default:
		return "", newLine(inner) + lines
	}
}

// fitsLiteral leaves to quotes the strings that would need an indentation or keep indicator.
func fitsLiteral(s string) bool {
	content := strings.TrimLeft(s, "\n")
	return content != "" && content[0] != ' ' && content[0] != '\t' && !strings.HasSuffix(s, "\n\n") &&
		!strings.ContainsFunc(s, func(r rune) bool { return r != '\n' && r != '\t' && !strconv.IsPrint(r) })
}

func literal(s string, column int) (head, body string) {
	s, terminated := strings.CutSuffix(s, "\n")
	var lines strings.Builder
	for line := range strings.SplitSeq(s, "\n") {
		if line == "" {
			lines.WriteString("\n")
		} else {
			lines.WriteString(newLine(column) + line)
		}
	}
	if terminated {
		return " |", lines.String()
	}
	return " |-", lines.String()
}

// flow writes a value in flow style or as JSON, on a line that starts with margin.
func (s style) flow(value any, like yaml.Style, margin string) string {
	var entries []string
	opening, closing, inner := "[", "]", margin+s.margin
	switch value := value.(type) {
	case object.Tree:
		opening, closing = "{", "}"
		for _, name := range memberOrder(value) {
			entries = append(entries, s.flowEntry(&name, value[name], 0, inner))
		}
	case []any:
		for _, element := range value {
			entries = append(entries, s.flow(element, 0, inner))
		}
	default:
		return s.scalar(value, like, true)
	}
	if s.margin == "" || entries == nil {
		return opening + strings.Join(entries, ","+s.gap) + closing
	}
	return opening + "\n" + inner + strings.Join(entries, ",\n"+inner) + "\n" + margin + closing
}

func (s style) flowEntry(name *string, value any, like yaml.Style, margin string) string {
	if name == nil {
		return s.flow(value, like, margin)
	}
	return s.scalar(*name, 0, true) + ":" + s.gap + s.flow(value, like, margin)
}

// scalar writes a value on one line, in the given quotes if they can hold it.
func (s style) scalar(value any, like yaml.Style, inFlow bool) string {
	word, isString := value.(string)
	switch printable := !strings.ContainsFunc(word, func(r rune) bool { return !strconv.IsPrint(r) }); {
	case s.json || !isString:
		var out strings.Builder
		encoder := json.NewEncoder(&out)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(value) // the value was read from JSON
		return strings.TrimSuffix(out.String(), "\n")
	case printable && like&yaml.SingleQuotedStyle != 0:
		return "'" + strings.ReplaceAll(word, "'", "''") + "'"
	case printable && like&yaml.DoubleQuotedStyle == 0 && fitsPlain(word, inFlow):
		return word
	default:
		return strconv.Quote(word) // YAML has all of Go's escapes
	}
}

// fitsPlain asks both a YAML 1.2 writer and kubectl's YAML 1.1 reader.
func fitsPlain(word string, inFlow bool) bool {
	if word == "<<" || word == "=" || inFlow && (strings.ContainsAny(word, ",[]{}?") || strings.HasPrefix(word, ":")) {
		return false
	}
	if written, err := yaml.Marshal(word); err != nil || string(written) != word+"\n" {
		return false
	}
	var list []any
	return kubeyaml.Unmarshal([]byte("- "+word), &list) == nil && len(list) == 1 && list[0] == word
}

// memberOrder is alphabetical, but for the name, which people put first.
func memberOrder(members object.Tree) []string {
	names := slices.Sorted(maps.Keys(members))
	if i := slices.Index(names, "name"); i > 0 {
		return slices.Concat([]string{"name"}, names[:i], names[i+1:])
	}
	return names
}

// isEmpty reports whether a value is a map or a list with nothing in it.
func isEmpty(value any) bool {
	members, isMap := value.(object.Tree)
	elements, isList := value.([]any)
	return (isMap || isList) && len(members)+len(elements) == 0
}
