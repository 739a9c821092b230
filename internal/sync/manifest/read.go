package manifest

import (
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
	return p.readChecked(doc)
}

// readChecked defines how a document is read: yaml/v3's nodes are checked, and then the values are taken as kubectl takes them.
func (p *parser) readChecked(doc *document) (tree object.Tree, why string) {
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

// nodes returns a document's top node, or nil if it is refused for its syntax or its size.
func (p *parser) nodes(doc *document) *yamlnode.Node {
	if doc.root() == nil {
		line, message := doc.syntaxError()
		p.refuse(line, "%s", message)
	} else if p.bound(doc.root()) {
		return doc.root()
	}
	return nil
}
