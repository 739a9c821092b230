package config

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"syncd/internal/object"
)

// document is a parsed file and the faults found in it so far.
type document struct {
	name     string
	source   string
	keys     []toml.Key // in the order of the file
	all      []*table
	problems object.Problems
	offline  bool // credentials need not be at hand
}

// decode takes a text file's byte-order mark into account.
func decode(content []byte) ([]byte, error) {
	content, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	return content, err
}

var credentialKey = regexp.MustCompile(`token|url|secret|password`)

// parse returns a file's top-level table.
func parse(name string, content []byte) (*table, error) {
	content, err := decode(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; save it as UTF-8", name, err)
	}
	// With CRLF the parser puts an unclosed string on the line above.
	root := &table{document: &document{name: name, source: strings.ReplaceAll(string(content), "\r\n", "\n")}}
	meta, err := toml.Decode(root.source, &root.values)
	if syntax, ok := errors.AsType[toml.ParseError](err); ok {
		// The parser quotes what it stumbled on, which here may be a credential.
		if credentialKey.MatchString(syntax.LastKey) {
			syntax.Message = `not valid TOML; write each key once, as key = "value"`
		}
		switch stumbled := root.source[max(0, min(syntax.Position.Start, len(root.source))):]; {
		case strings.Contains(syntax.Message, `'\u00a0'`):
			syntax.Message = "this line has a no-break space (U+00A0) where a plain one belongs; retype its spaces"
		case strings.Contains(syntax.Message, "'0x0d'"):
			syntax.Message = "a line ends in CR alone, which TOML does not allow; save the file with LF or CRLF line ends"
		case strings.HasPrefix(stumbled, "```"):
			syntax.Message = "this line is a Markdown code fence; remove it"
		}
		return nil, object.Problems{{File: name, Line: max(1, syntax.Position.Line), Message: syntax.Message}}
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	root.keys, root.all = meta.Keys(), []*table{root}
	return root, nil
}

// refuse records a fault of a key, or with an empty key, of the table. Only a
// key's first fault is kept, since later ones follow from it.
func (t *table) refuse(key, format string, args ...any) {
	field := t.key(key)
	if key == "" {
		field = t.path
	}
	p := object.Problem{File: t.name, Line: t.line(key), Field: field.String(), Message: fmt.Sprintf(format, args...)}
	if !slices.ContainsFunc(t.problems, func(q object.Problem) bool { return q.Line == p.Line && q.Field == p.Field }) {
		t.problems = append(t.problems, p)
	}
}

// line finds a key, or else the table's header. The parser tells only the order
// of keys, so a key's line is the one after the longest head of the file that
// parses without reaching it.
func (t *table) line(key string) int {
	position, element, want := -1, -1, t.key(key)
	for i, k := range t.keys {
		if slices.Equal(k, t.path) {
			if element++; element == t.element {
				position = i
			}
		}
		if max(element, 0) == t.element && len(k) >= len(want) && slices.Equal(k[:len(want)], want) {
			position = i
			break
		}
	}
	if position < 0 {
		return 0
	}
	line, number, end := 1, 1, 0
	for text := range strings.Lines(t.source) {
		number, end = number+1, end+len(text)
		if meta, err := toml.Decode(t.source[:end], new(map[string]any)); err == nil {
			if len(meta.Keys()) > position {
				break
			}
			line = number
		}
	}
	return line
}

// finish refuses every key that nothing asked for, and returns all faults.
func (d *document) finish() error {
	for _, t := range d.all {
		for _, key := range slices.Sorted(maps.Keys(t.values)) {
			if !slices.Contains(t.known, key) {
				t.refuse(key, "unknown key; %s", t.advise(key))
			}
		}
	}
	if len(d.problems) == 0 {
		return nil
	}
	d.problems.Sort()
	return d.problems
}
