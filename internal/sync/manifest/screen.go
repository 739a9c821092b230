package manifest

import (
	"bytes"

	"syncd/internal/object"
)

// Screen checks a file that Kustomize or Helm will read against the syntax and the limits of a manifest's. It returns the
// file as UTF-8 with a plain --- line between documents: both tools silently drop those that follow any other separator.
func Screen(name string, content []byte) (screened []byte, problems object.Problems) {
	p := newParser("", content) // to both tools a .json file is YAML
	p.kustomization = IsKustomization(name)
	for doc := range drain(p.split(Decode(content))) {
		root := p.nodes(doc)
		if root == nil {
			break
		}
		if root.Tag == "!!null" {
			continue
		}
		text := doc.text
		if p.kustomization {
			if text = p.quote(doc, p.inspect(root, "", nil)); len(screened) > 0 {
				p.refuse(doc.line, "Kustomize reads only the first document of a kustomization; remove the --- above this line")
			}
		}
		screened = appendDocument(screened, text)
	}
	for i := range p.Problems {
		p.Problems[i].File = name
	}
	return screened, p.Problems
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
