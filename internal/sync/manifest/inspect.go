package manifest

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	yamlnode "go.yaml.in/yaml/v3"

	"syncd/internal/object"
)

// maxField is where a field's name is cut, since it is copied for every node below it.
const maxField = 500

var standardTags = []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!map", "!!seq", "!!binary", "!!timestamp"}

// inspect refuses what YAMLToJSON would silently get wrong. It appends to
// misread, in the order of the file, the keys that it would not keep as typed.
func (p *parser) inspect(node *yamlnode.Node, field string, misread []*yamlnode.Node) []*yamlnode.Node {
	if len(field) > maxField {
		field = strings.ToValidUTF8(field[:maxField], "")
	}
	if node.Style&yamlnode.TaggedStyle != 0 && !slices.Contains(standardTags, node.Tag) {
		p.refuseField(node, field, "starts with !, which makes it a YAML tag; quote the value")
	}
	if node.Kind != yamlnode.MappingNode {
		for i, child := range node.Content {
			misread = p.inspect(child, field+"["+strconv.Itoa(i)+"]", misread)
		}
		return misread
	}
	seen := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value, name := pair[0], pair[1], follow(pair[0])
		if name.Kind != yamlnode.ScalarNode {
			if name.Style == yamlnode.FlowStyle && node.Style == yamlnode.FlowStyle {
				p.refuseField(key, field, unrendered) // {{ x }} is a map whose key is a map
			} else {
				p.refuseField(key, field, "a key must be text, not a map or a list")
			}
			continue
		}
		inner := join(field, name.Value)
		switch first, repeated := seen[name.Value]; {
		case repeated && field == "" && !p.kustomization:
			p.refuseField(key, inner, fmt.Sprintf("duplicate key, first set on line %d; if a new object starts here, put --- before it", first))
		case repeated && p.rendering != nil: // many charts do this, and Helm lets them
			p.Warnings = append(p.Warnings, object.Problem{File: p.Path, Field: inner, Message: "is rendered twice; the later one counts"})
		case repeated:
			p.refuseField(key, inner, fmt.Sprintf("duplicate key, first set on line %d; remove one of them", first))
		default:
			seen[name.Value] = key.Line
		}
		if isMerge(key) {
			p.inspectMerge(key, value, field, seen)
		} else if name.Style == 0 && mayNotBeText(name.Value) {
			misread = append(misread, key)
		}
		misread = p.inspect(value, inner, misread)
	}
	return misread
}

// inspectMerge refuses a << after a key that it also sets: YAML says that the
// key wins, and kubectl's parser that the merge does.
func (p *parser) inspectMerge(key, value *yamlnode.Node, field string, earlier map[string]int) {
	for _, from := range merged(value) {
		if follow(from).Kind != yamlnode.MappingNode {
			p.refuseField(key, field, "<< takes a map or a list of maps")
		}
		for name := range entries(from) {
			if _, set := earlier[name.Value]; set {
				p.refuseField(key, join(field, name.Value), "is set both above << and by it, and YAML parsers disagree on which wins; put << first")
			}
		}
	}
}

func (p *parser) refuseField(node *yamlnode.Node, field, message string) {
	if !p.full() {
		p.Problems = append(p.Problems, object.Problem{File: p.Path, Line: node.Line, Field: field, Message: message})
	}
}

func join(field, key string) string {
	if strings.ContainsAny(key, "./[]") {
		return field + "[" + key + "]"
	}
	return strings.TrimPrefix(field+"."+key, ".")
}

// mayNotBeText reports whether YAML 1.1 may read an unquoted word as a boolean, a null or a number.
func mayNotBeText(word string) bool {
	switch strings.ToLower(word) {
	case "y", "n", "yes", "no", "on", "off", "true", "false", "null", "~", "":
		return true
	}
	return startsLikeNumber(word) && !strings.ContainsAny(word, " '")
}

func startsLikeNumber(word string) bool {
	return word != "" && strings.IndexByte("0123456789+-.", word[0]) >= 0
}

// quote returns the document with the given keys in quotes, so that NO stays NO.
func (p *parser) quote(doc *document, keys []*yamlnode.Node) []byte {
	if len(keys) == 0 {
		return doc.text
	}
	var out bytes.Buffer
	number := doc.line
	for line := range bytes.Lines(doc.text) {
		runes, done := bytes.Runes(line), 0 // the parser counts columns in characters
		for ; len(keys) > 0 && keys[0].Line == number; keys = keys[1:] {
			start := keys[0].Column - 1
			end := start + len([]rune(keys[0].Value))
			if start < done || start == end || end > len(runes) || string(runes[start:end]) != keys[0].Value {
				break
			}
			out.WriteString(string(runes[done:start]) + "'" + keys[0].Value + "'")
			done = end
		}
		out.WriteString(string(runes[done:]))
		number++
	}
	if len(keys) > 0 {
		p.refuse(keys[0].Line, "YAML reads this key as a boolean, a number or null; quote it")
	}
	return out.Bytes()
}
