package manifest

import (
	"bytes"
	"math"

	yamlvalue "go.yaml.in/yaml/v2"
	yamlnode "go.yaml.in/yaml/v3"
	"sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"syncd/internal/object"
)

// read returns a document's values if it is a manifest, or why it is none. It
// returns neither if the document is empty or refused.
func (p *parser) read(doc *document) (tree object.Tree, why string) {
	if tree := readPlain(doc); tree != nil && isOrdinary(tree) {
		return tree, ""
	}
	root := p.nodes(doc)
	if root == nil {
		return nil, ""
	}
	if manifest, why := p.recognize(root); !manifest {
		return nil, why
	}
	before := len(p.Problems)
	misread := p.inspect(root, "", nil)
	text := p.quote(doc, misread)
	if len(p.Problems) > before {
		return nil, ""
	}
	var err error
	if !doc.json {
		text, err = yaml.YAMLToJSON(text) // strict mode rejects the overriding of a merged key
	}
	if err != nil || json.UnmarshalCaseSensitivePreserveInts(text, &tree) != nil {
		// These errors quote values.
		p.refuse(doc.line, "this document has no JSON form; quote any .inf, .nan or huge number, and check that each !! tag fits its value")
		return nil, ""
	}
	return tree, ""
}

// nodes returns a document's top node, or nil if it is refused for its syntax or its extent.
func (p *parser) nodes(doc *document) *yamlnode.Node {
	if doc.root() == nil {
		line, message := doc.syntaxError()
		p.refuse(line, "%s", message)
	} else if p.bound(doc.root()) {
		return doc.root()
	}
	return nil
}

// readPlain reads a document with one parse. It returns nil at any doubt.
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
	return tree
}

// isPlain rules out aliases, merges, tags, and text that YAMLToJSON would
// silently drop. A mapping that starts in the first column ends only at a
// marker or a directive.
func isPlain(text []byte) bool {
	if first := text[0] | 0x20; first < 'a' || first > 'z' {
		return false
	}
	if bytes.IndexByte(text, '&') >= 0 && bytes.IndexByte(text, '*') >= 0 {
		return false
	}
	// The last three are line breaks to the parser, and not to splitYAML.
	for _, sign := range []string{"<<", "!", "\n%", "\u0085", "\u2028", "\u2029"} {
		if bytes.Contains(text, []byte(sign)) {
			return false
		}
	}
	return true
}

// asJSON gives a value the types that a trip through JSON would, without that trip. It
// fails for a value that is too deep, and for anything that the trip might spell another way.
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
