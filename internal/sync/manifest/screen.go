package manifest

import (
	"bytes"

	"syncd/internal/object"
)

// Screened is YAML that is safe to hand to Kustomize or Helm.
type Screened struct {
	// Text is UTF-8, with a plain --- line between documents. Both tools
	// silently drop the documents that follow any other kind of separator.
	Text []byte
	// Objects counts documents and the items of lists. Nodes counts keys and values, with aliases expanded.
	Objects, Nodes int
}

// Screen holds a file that a renderer will read to the syntax and the limits of a manifest's.
func Screen(name string, content []byte) (Screened, object.Problems) {
	p := newParser("", content) // to both tools a .json file is YAML
	p.kustomization = IsKustomization(name)
	var s Screened
	for doc := range drain(p.split(Decode(content))) {
		root, size := p.nodes(doc)
		if root == nil {
			break
		}
		if root.Tag == "!!null" {
			continue
		}
		text := doc.text
		if p.kustomization {
			if text = p.quote(doc, p.inspect(root, "", nil)); s.Objects > 0 {
				p.refuse(doc.line, "Kustomize reads only the first document of a kustomization; remove the --- above this line")
			}
		}
		_, items := entry(root, "items")
		s.Objects, s.Nodes, s.Text = s.Objects+max(1, len(elements(items))), s.Nodes+size.nodes, appendDocument(s.Text, text)
	}
	for i := range p.Problems {
		p.Problems[i].File = name
	}
	return s, p.Problems
}

func appendDocument(stream, text []byte) []byte {
	if len(stream) > 0 {
		stream = append(bytes.TrimSuffix(stream, newline), "\n---\n"...)
	}
	if isMarker(text) {
		text = text[3:]
	}
	return append(stream, text...)
}
