package manifest

import (
	"bytes"
	"fmt"

	yamlnode "go.yaml.in/yaml/v3"

	"syncd/internal/object"
)

// The limits of one revision.
const (
	MaxObjects = 250_000
	MaxBytes   = 256 << 20
)

// The limits of one file.
const (
	maxDocuments          = 100_000
	maxFileSeparators     = 5_000_000
	maxDocumentSeparators = 600_000 // a ConfigMap that is full of one-digit numbers has 524,288
	maxNodes              = 2 * maxDocumentSeparators
	maxDepth              = 200
	maxExpansion          = 4 << 20 // beyond a multiple of the file's own size
)

// large is the size from which files are parsed one at a time, and a syntax error's line is not searched for.
const large = 1 << 20

// ErrTooManyObjects and ErrTooManyBytes refuse a whole revision.
var (
	ErrTooManyObjects = object.Problem{Message: fmt.Sprintf("the revision declares more than the limit of %d objects; exclude files, or split the source", MaxObjects)}
	ErrTooManyBytes   = object.Problem{Message: fmt.Sprintf("the revision's manifests are larger than the limit of %d MiB; exclude files, or split the source", MaxBytes>>20)}
)

// exceedsSeparators reports whether a text has more than so many line breaks and punctuation marks. A text has
// at most two nodes for each, and a parser takes some 200 bytes for a node, so this bounds the cost before parsing.
func exceedsSeparators(text []byte, most int) bool {
	if len(text) <= most {
		return false
	}
	for _, mark := range []string{"\n", ",", ":", "[", "{", "?", "- ", "\u0085", "\u2028", "\u2029"} {
		most -= bytes.Count(text, []byte(mark))
	}
	return most < 0
}

// evidentObjects counts the objects of a file that show without parsing it: those whose apiVersion is at the start of a line.
func evidentObjects(text []byte) (count int) {
	for _, start := range []string{"\napiVersion:", "\n{apiVersion:", "\n{\"apiVersion\":"} {
		count += bytes.Count(text, []byte(start))
		if bytes.HasPrefix(text, []byte(start[1:])) {
			count++
		}
	}
	return count
}

// fits refuses a file with too many documents, or with one that would take too much memory to parse.
func (p *parser) fits(docs []*document) bool {
	if len(docs) > maxDocuments {
		p.refuse(docs[maxDocuments].line, "this file has more than the limit of %d documents; split it, or exclude it", maxDocuments)
		return false
	}
	for _, doc := range docs {
		if exceedsSeparators(doc.text, maxDocumentSeparators) {
			p.refuse(doc.line, "this document has more than the limit of %d lines and separators; give each object a document of its own, or exclude the file", maxDocumentSeparators)
			return false
		}
	}
	return true
}

// full reports that the file has more problems than are listed, so reading on is of no use.
func (p *parser) full() bool { return len(p.Problems) > object.MaxProblems }

// abridge sorts a file's problems or warnings, and cuts them at their limit.
func abridge(problems object.Problems, noun string) object.Problems {
	if problems.Sort(); len(problems) <= object.MaxProblems {
		return problems
	}
	next := problems[object.MaxProblems]
	return append(problems[:object.MaxProblems:object.MaxProblems], object.Problem{File: next.File, Line: next.Line,
		Message: fmt.Sprintf("this file has more %s than the limit of %d that are listed", noun, object.MaxProblems)})
}

// extent is how large a node is with its aliases expanded.
type extent struct{ bytes, nodes, depth int }

// bound refuses a document that is too deep, or whose aliases expand too far or
// for ever. Any later code that follows aliases relies on this check.
func (p *parser) bound(root *yamlnode.Node) (ok bool) {
	anchors := map[*yamlnode.Node]extent{}
	var measure func(*yamlnode.Node) extent
	measure = func(node *yamlnode.Node) extent {
		if node.Kind == yamlnode.AliasNode {
			if known, ok := anchors[node.Alias]; ok {
				return known
			}
			return extent{bytes: p.budget + 1} // an alias within its own anchor
		}
		total := extent{bytes: len(node.Value) + 2, nodes: 1}
		for _, child := range node.Content {
			e := measure(child)
			total = extent{bytes: min(total.bytes+e.bytes, p.budget+1), nodes: min(total.nodes+e.nodes, maxNodes+1), depth: max(total.depth, e.depth+1)}
		}
		if node.Anchor != "" {
			anchors[node] = total
		}
		return total
	}
	switch total := measure(root); {
	case total.depth > maxDepth:
		p.refuse(root.Line, "this document is nested more than %d levels deep; flatten it, or exclude the file", maxDepth)
	case total.bytes > p.budget:
		p.refuse(root.Line, "aliases expand this file by more than %d MiB, or refer to themselves; repeat less", maxExpansion>>20)
	case total.nodes > maxNodes:
		p.refuse(root.Line, "aliases expand this document to more than %d keys and values; repeat less", maxNodes)
	default:
		p.budget -= total.bytes
		return true
	}
	return false
}
