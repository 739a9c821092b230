package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"syncd/internal/object"
)

// document is a file's text and the faults found in it so far.
type document struct {
	name     string
	dir      string // what its paths are relative to
	source   string
	keys     []toml.Key // in the order of the file
	problems object.Problems
}

// section is one table of a document, which says where a fault lies.
type section struct {
	*document
	path    toml.Key
	element int  // which of several [[path]] this is
	offline bool // credentials need not be at hand
}

// in returns the section at a dotted name. The element counts among several [[name]].
func (t section) in(name string, element int) section {
	t.path, t.element = strings.Split(name, "."), element
	return t
}

// decode drops a text file's byte-order mark, and converts the text if that mark says UTF-16.
func decode(content []byte) ([]byte, error) {
	content, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	return content, err
}

var credentialKey = regexp.MustCompile(`token|url|secret|password`)

// parse checks a file's syntax.
func parse(name, dir string, content []byte) (*document, error) {
	content, err := decode(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; save it as UTF-8", name, err)
	}
	// With CRLF the parser puts an unclosed string on the line above.
	d := &document{name: name, dir: dir, source: strings.ReplaceAll(string(content), "\r\n", "\n")}
	meta, err := toml.Decode(d.source, new(map[string]any))
	if syntax, ok := errors.AsType[toml.ParseError](err); ok {
		// The parser quotes the text at fault, which here may be a credential.
		if credentialKey.MatchString(syntax.LastKey) {
			syntax.Message = `not valid TOML; write each key once, as key = "value"`
		}
		switch rest := d.source[max(0, min(syntax.Position.Start, len(d.source))):]; {
		case strings.Contains(syntax.Message, `'\u00a0'`):
			syntax.Message = "this line has a no-break space (U+00A0) where a plain one belongs; retype its spaces"
		case strings.Contains(syntax.Message, "'0x0d'"):
			syntax.Message = "a line ends in CR alone, which TOML does not allow; save the file with LF or CRLF line ends"
		case strings.HasPrefix(rest, "```"):
			syntax.Message = "this line is a Markdown code fence; remove it"
		}
		return nil, object.Problems{{File: name, Line: max(1, syntax.Position.Line), Message: syntax.Message}}
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	d.keys = meta.Keys()
	return d, nil
}

// refuse records a fault of a dotted key, or with an empty key, of the section.
func (t section) refuse(key, format string, args ...any) {
	t.refuseKey(slices.Concat(t.path, strings.FieldsFunc(key, func(r rune) bool { return r == '.' })), format, args...)
}

// refuseKey puts a fault at a full key, or at the section's header if the file lacks that key.
func (t section) refuseKey(key toml.Key, format string, args ...any) {
	position, element := -1, -1
	for i, k := range t.keys {
		if slices.Equal(k, t.path) {
			if element++; element <= t.element {
				position = i
			}
		}
		if max(element, 0) == t.element && hasPrefix(k, key) {
			position = i
			break
		}
	}
	t.record(t.lineOfKey(position), key.String(), fmt.Sprintf(format, args...))
}

// record keeps only a key's first fault, since later ones follow from it.
func (d *document) record(line int, field, message string) {
	if !slices.ContainsFunc(d.problems, func(p object.Problem) bool { return p.Line == line && p.Field == field }) {
		d.problems = append(d.problems, object.Problem{File: d.name, Line: line, Field: field, Message: message})
	}
}

func hasPrefix(key, prefix toml.Key) bool {
	return len(key) >= len(prefix) && slices.Equal(key[:len(prefix)], prefix)
}

func (d *document) lineOfKey(position int) int {
	return d.firstLine(func(_ string, keys int) bool { return keys > position })
}

// firstLine finds a statement, since the library tells only the line of a key's last use. It parses ever longer
// heads of the file, and returns the line where the last statement starts in the first head that has what is sought.
func (d *document) firstLine(has func(head string, keys int) bool) int {
	line, number, end := 1, 1, 0
	for text := range strings.Lines(d.source) {
		number, end = number+1, end+len(text)
		if meta, err := toml.Decode(d.source[:end], new(map[string]any)); err == nil {
			if has(d.source[:end], len(meta.Keys())) {
				break
			}
			line = number
		}
	}
	return line
}

// err returns all faults, or nil.
func (d *document) err() error {
	if len(d.problems) == 0 {
		return nil
	}
	d.problems.Sort()
	return d.problems
}
