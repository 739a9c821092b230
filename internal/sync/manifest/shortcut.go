package manifest

import (
	"bytes"
	"math"
	"regexp"
	"strings"

	yamlvalue "go.yaml.in/yaml/v2"
	"sigs.k8s.io/json"

	"syncd/internal/object"
)

// This file is a shortcut past readChecked, which parses a document three times. It takes only
// documents in which those checks could find nothing, so removing it would change no result.
// FuzzParse compares the two, and BenchmarkRead shows what the shortcut saves.

// readPlain reads a document with one parse. It returns nil for anything that needs readChecked, errors included.
func readPlain(doc *document) object.Tree {
	var value any
	if doc.json {
		if repeats, err := json.UnmarshalStrict(doc.text, &value, json.DisallowDuplicateFields); err != nil || repeats != nil {
			return nil
		}
	} else {
		var members yamlvalue.MapSlice // cheaper than a map, which would be thrown away
		if !isPlain(doc.text) || yamlvalue.UnmarshalStrict(doc.text, &members) != nil {
			return nil
		}
		value = members
	}
	value, _ = asJSON(value, maxDepth)
	tree, _ := value.(object.Tree)
	if !doc.json && mayHaveTag(doc.text, tree) {
		return nil
	}
	return tree
}

// mayHaveTag is false if each exclamation mark of a document is in one of its values, as in the rules of a CRD.
func mayHaveTag(text []byte, tree object.Tree) bool {
	marks := bytes.Count(text, []byte("!"))
	if marks == 0 {
		return false
	}
	return countMarks(tree) != marks || bytes.Contains(text, []byte("x21")) || bytes.Contains(text, []byte("0021")) // the mark's escapes
}

func countMarks(value any) (marks int) {
	switch value := value.(type) {
	case string:
		return strings.Count(value, "!")
	case []any:
		for _, item := range value {
			marks += countMarks(item)
		}
	case object.Tree:
		for _, member := range value {
			marks += countMarks(member)
		}
	}
	return marks
}

// anchor matches from the sign of what may be one. In && or "a & b" no name follows it.
var anchor = regexp.MustCompile(`&[\w-]`)

// isPlain rules out aliases, merges, and text that YAMLToJSON would
// silently drop. A mapping that starts in the first column ends only at a
// marker or a directive.
func isPlain(text []byte) bool {
	if first := text[0] | 0x20; first < 'a' || first > 'z' {
		return false
	}
	if bytes.IndexByte(text, '*') >= 0 && anchor.Match(text) {
		return false
	}
	// The last three are line breaks to the parser, and not to splitYAML.
	for _, sign := range []string{"<<", "\n%", "\u0085", "\u2028", "\u2029"} {
		if bytes.Contains(text, []byte(sign)) {
			return false
		}
	}
	return true
}

// asJSON gives a value the types that it would have after encoding to JSON and decoding again. It fails
// for a value that is too deep, and for one that this might change, such as 1.0 or a key that is not text.
func asJSON(value any, depth int) (_ any, ok bool) {
	if depth < 0 {
		return nil, false
	}
	switch value := value.(type) {
	case nil, string, bool, int64:
		return value, true
	case int:
		return int64(value), true
	case float64:
		return value, value != math.Trunc(value) && !math.IsNaN(value)
	case []any:
		for i := range value {
			if value[i], ok = asJSON(value[i], depth-1); !ok {
				return nil, false
			}
		}
		return value, true
	case map[string]any:
		for _, member := range value {
			if _, ok = asJSON(member, depth-1); !ok {
				return nil, false
			}
		}
		return value, true
	case yamlvalue.MapSlice:
		tree := make(object.Tree, len(value))
		for _, member := range value {
			name, isText := member.Key.(string)
			if tree[name], ok = asJSON(member.Value, depth-1); !ok || !isText {
				return nil, false
			}
		}
		if len(tree) == len(value) { // or else a key is repeated
			return tree, true
		}
	}
	return nil, false
}
