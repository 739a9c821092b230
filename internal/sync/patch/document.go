package patch

import (
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"syncd/internal/sync/manifest"
)

// document is one YAML document, with the --- that opens it, or one JSON value.
type document struct {
	start, end int
	json       bool
	root       *node // nil if the document is empty or broken
	broken     bool
	aliased    map[*yaml.Node]bool // the anchors in use
}

var (
	marker = regexp.MustCompile(`(?m)^(---|\.\.\.)([ \t\r]|$)`)
	// jsonEscape matches the escapes that YAML rejects, and \\ so as not to be misled by it.
	jsonEscape = regexp.MustCompile(`\\[\\/]|\\u[dD]`)
	directive  = regexp.MustCompile(`(?m)^%YAML `)
)

// documents differs from the manifest reader's split in keeping every byte: line ends, markers and empty documents.
func (t *text) documents() []*document {
	documents := t.jsonValues()
	if documents == nil {
		start := 0
		for _, at := range marker.FindAllStringIndex(t.s, -1) {
			documents = append(documents, &document{start: start, end: at[0]})
			start = at[0]
		}
		documents = append(documents, &document{start: start, end: len(t.s)})
	}
	for _, d := range documents {
		t.parse(d)
	}
	return documents
}

// jsonValues returns nil unless the whole file is JSON.
func (t *text) jsonValues() (documents []*document) {
	for decoder := json.NewDecoder(strings.NewReader(t.s)); ; {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return documents
		} else if err != nil {
			return nil
		}
		end := int(decoder.InputOffset())
		documents = append(documents, &document{start: end - len(raw), end: end, json: true})
	}
}

func (t *text) parse(d *document) {
	// What the parser would reject is masked by text of the same length.
	source := directive.ReplaceAllString(t.s[d.start:d.end], "#YAML ")
	if d.json {
		source = jsonEscape.ReplaceAllStringFunc(source, func(s string) string { return strings.Repeat("_", len(s)) })
	} else if strings.HasPrefix(source, "...") {
		source = "   " + source[3:]
	}
	var top yaml.Node
	d.broken = yaml.Unmarshal([]byte(source), &top) != nil
	if d.broken || len(top.Content) == 0 || top.Content[0].Tag == "!!null" {
		return
	}
	d.aliased = map[*yaml.Node]bool{}
	d.root = &node{Node: top.Content[0], entry: d.start}
	newMeasurer(t, d).measure(d.root)
}

// shares reports whether an alias refers to a node or to something within it.
func (d *document) shares(n *node) bool {
	return d.aliased[n.Node] || slices.ContainsFunc(n.children, d.shares)
}

// declaration is where a file has one object.
type declaration struct {
	document *document
	node     *node
}

// objects lists the file's objects in the order of manifest.Parse, up to the first document that can't be parsed.
func (t *text) objects() (found []declaration) {
	for _, d := range t.documents() {
		if d.broken {
			break
		}
		for _, n := range objectsIn(d.root) {
			found = append(found, declaration{d, n})
		}
	}
	return found
}

func objectsIn(n *node) (objects []*node) {
	if n == nil {
		return nil
	}
	items := n.child("items")
	if !manifest.IsList(n.kind(), items != nil, n.child("metadata").child("name") != nil) {
		return []*node{n}
	}
	if items != nil {
		for _, item := range items.children {
			objects = append(objects, objectsIn(item)...)
		}
	}
	return objects
}

// removeObject takes an object out of its List, or else its document out of the file.
func (e editor) removeObject(n *node) error {
	switch {
	case n.parent == nil && !e.document.json && !strings.HasPrefix(e.s[e.document.start:], "---") && len(e.splices) > 0:
		return errStale // it takes the --- of the next document, which may be going too
	case n.parent == nil:
		e.removeDocument(e.document)
		return nil
	case e.document.shares(n):
		return errShared
	}
	return e.drop(n)
}

// removeDocument takes one --- with the document: its own, or else the next.
func (t *text) removeDocument(d *document) {
	start, end := d.start, d.end
	switch {
	case d.json && t.startsLine(start) && t.endsLine(end):
		start, end = t.lineStart(start), t.nextLine(end)
	case !d.json && !strings.HasPrefix(t.s[start:], "---"):
		// Comments that stand apart at the top, such as a licence, are the file's.
		start = t.lineStart(t.commentsAbove(d.root.start, start))
		if strings.TrimSpace(t.s[end:t.nextLine(end)]) == "---" {
			end = t.nextLine(end)
		}
	}
	t.splice(start, end, "")
}
