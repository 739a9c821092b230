package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sort"
	"strings"

	yamlnode "go.yaml.in/yaml/v3"
)

// document is one YAML document or JSON value, from its first line of content.
//
// Two parsers read it. Values come from sigs.k8s.io/yaml, as they do in kubectl.
// Lines and structure come from yaml/v3's nodes, and only when they are needed.
type document struct {
	text []byte
	line int // of the start of text, in the file
	json bool

	parsed bool
	node   *yamlnode.Node
	err    error
}

var (
	errTrailing = errors.New("this line is outside the object above it; check the indentation, or start a new document with ---")
	// jsonEscape matches the escapes that YAML may reject, and \\ so as not to be misled by it.
	jsonEscape = regexp.MustCompile(`\\[\\/]|\\u[dD]`)
	errorPlace = regexp.MustCompile(`^yaml: (line \d+: )?`)
)

// root returns the document's top node, with the lines of the file. It is nil,
// and err is set, if the text is not YAML.
func (d *document) root() *yamlnode.Node {
	if !d.parsed {
		text := d.text
		if d.json {
			text = jsonEscape.ReplaceAllFunc(text, func(escape []byte) []byte {
				if escape[1] == '\\' {
					return escape
				}
				return escape[1:]
			})
		}
		d.parsed = true
		if d.node, d.err = parseNodes(text); d.err == nil {
			shift(d.node, d.line-2)
		}
	}
	return d.node
}

// parseNodes numbers lines from 2. It adds a line because the parser words an
// error differently when it concerns the first.
func parseNodes(text []byte) (*yamlnode.Node, error) {
	decoder := yamlnode.NewDecoder(io.MultiReader(bytes.NewReader(newline), bytes.NewReader(text)))
	var top yamlnode.Node
	if err := decoder.Decode(&top); err != nil {
		return nil, err
	}
	if err := decoder.Decode(new(yamlnode.Node)); !errors.Is(err, io.EOF) {
		return nil, errTrailing
	}
	return top.Content[0], nil
}

func shift(node *yamlnode.Node, lines int) {
	node.Line += lines
	for _, child := range node.Content {
		shift(child, lines)
	}
}

// syntaxError places and words d.err. The parser often names the line where the
// enclosing block began, so the place is the first line by which the same error shows.
func (d *document) syntaxError() (line int, message string) {
	lines := slices.Collect(bytes.Lines(d.text))
	if len(d.text) > large { // too large to parse twenty times
		_, _ = fmt.Sscanf(d.err.Error(), "yaml: line %d:", &line) // without one, it is the first
		line = d.line + min(max(line-2, 0), len(lines)-1)
	} else {
		line = d.line + sort.Search(len(lines)-1, func(i int) bool {
			_, err := parseNodes(bytes.Join(lines[:i+1], nil))
			return err != nil && err.Error() == d.err.Error()
		})
	}
	text, above := lines[line-d.line], lines[max(line-d.line-1, 0)]
	switch message = errorPlace.ReplaceAllString(d.err.Error(), ""); {
	case templateAction.Match(text):
		return line, unrendered
	case strings.HasPrefix(message, "unknown anchor"): // the parser quotes what may be a password
		message = "an alias names an unknown anchor; quote a value that starts with *"
	case bytes.HasPrefix(bytes.TrimLeft(text, " "), []byte("\t")):
		message = "a tab indents this line; use spaces"
	case pasteMistake(text) != "":
		message = pasteMistake(text)
	case pasteMistake(above) != "": // after "key:" and such a space, the parser stumbles only on the next key
		line, message = line-1, pasteMistake(above)
	case strings.HasPrefix(message, "mapping values are not allowed"):
		message += "; check the indentation, and quote a value that holds \": \""
	case strings.HasPrefix(message, "did not find expected key"):
		message += "; check the indentation and the quotes"
	}
	if at := templateAction.FindIndex(d.text); at != nil && helmValue.Match(d.text) {
		return d.line - 1 + lineAt(d.text, at[0]), unrendered
	}
	return line, "not valid YAML: " + message
}

var hardSpace = regexp.MustCompile(`^[ -]*\x{A0}|^[ \t-]*"?[\w./-]+"?:\x{A0}`)

// pasteMistake names what copying from a web page or a chat has left in a line, if anything.
func pasteMistake(line []byte) string {
	switch {
	case bytes.HasPrefix(line, []byte("```")):
		return "this line is a Markdown code fence; remove it"
	case hardSpace.Match(line):
		return "this line has a no-break space (U+00A0) where a plain one belongs; retype its spaces"
	}
	return ""
}
