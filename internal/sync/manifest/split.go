package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"iter"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var newline = []byte("\n")

// WithoutMark gives a file without its byte-order mark, as UTF-8 if the mark said UTF-16.
func WithoutMark(content []byte) []byte {
	if len(content) > 0 && content[0] >= 0xEF {
		if text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content); err == nil {
			return text
		}
	}
	return content
}

// Decode gives a file WithoutMark, and with the line ends that YAML would make of it anyway.
func Decode(content []byte) []byte {
	content = WithoutMark(content)
	if bytes.IndexByte(content, '\r') >= 0 {
		content = bytes.ReplaceAll(bytes.ReplaceAll(content, []byte("\r\n"), newline), []byte("\r"), newline)
	}
	if joined := []byte("\n\ufeff"); bytes.Contains(content, joined) { // files that each had a mark were concatenated
		content = bytes.ReplaceAll(content, joined, newline)
	}
	return content
}

// split cuts a file into documents, or refuses it for their number or size.
func (p *parser) split(text []byte) []*document {
	if exceedsSeparators(text, maxFileSeparators) {
		p.refuse(0, "this file has more than the limit of %d lines and separators; split it, or exclude it", maxFileSeparators)
	} else if docs := p.cut(text); p.fits(docs) {
		return docs
	}
	return nil
}

// drain yields each document and then removes it from the slice, since its nodes take many times the room of its text.
func drain(docs []*document) iter.Seq[*document] {
	return func(yield func(*document) bool) {
		for i := 0; i < len(docs) && yield(docs[i]); i++ {
			docs[i] = nil
		}
	}
}

// cut stops at one document past the limit. JSON gets its own parser, because YAML's rejects some of its escapes.
func (p *parser) cut(text []byte) []*document {
	named := extension(p.Path) == ".json" && p.rendering == nil
	if named || bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		docs, badLine := splitJSON(text)
		if badLine == 0 {
			return docs
		}
		if named {
			p.refuse(badLine, "not valid JSON; %s", cmp.Or(pasteMistake(lineOf(text, badLine)), "look for a comment, or a missing or extra comma, quote or bracket, or exclude the file"))
			return nil
		}
	}
	return splitYAML(text)
}

// splitJSON cuts a stream of JSON values, or returns the line where it breaks.
func splitJSON(text []byte) (docs []*document, badLine int) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	for line, offset := 1, 0; ; {
		var raw json.RawMessage
		err := decoder.Decode(&raw)
		if errors.Is(err, io.EOF) || len(docs) > maxDocuments {
			return docs, 0
		}
		if err != nil {
			// The decoder's own offset leaves out the space between values.
			if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text[offset:], &raw)); ok {
				offset += max(int(syntax.Offset)-1, 0)
			}
			return nil, lineAt(text, offset)
		}
		end := int(decoder.InputOffset())
		line += bytes.Count(text[offset:end-len(raw)], newline)
		docs = append(docs, &document{text: raw, line: line, json: true})
		line, offset = line+bytes.Count(raw, newline), end
	}
}

// splitYAML cuts at each --- and ... that starts a line, which YAML allows
// nowhere else, and drops documents that hold only comments.
func splitYAML(text []byte) []*document {
	var docs []*document
	var open *document
	number, offset, from := 0, 0, 0
	for line := range bytes.Lines(text) {
		if number++; len(docs) > maxDocuments {
			break
		}
		content := line
		if isMarker(line) {
			open, content = nil, line[3:]
		}
		if open == nil {
			content = bytes.TrimLeft(content, " \t\n")
			if len(content) > 0 && content[0] != '#' && !bytes.HasPrefix(line, []byte("%YAML ")) {
				open, from = &document{line: number}, offset
				docs = append(docs, open)
			}
		}
		offset += len(line)
		if open != nil {
			open.text = text[from:offset]
		}
	}
	return docs
}

func isMarker(line []byte) bool {
	if !bytes.HasPrefix(line, []byte("---")) && !bytes.HasPrefix(line, []byte("...")) {
		return false
	}
	return len(line) == 3 || line[3] == ' ' || line[3] == '\t' || line[3] == '\n'
}

func lineAt(text []byte, offset int) int { return 1 + bytes.Count(text[:offset], newline) }

func lineOf(text []byte, number int) []byte {
	for line := range bytes.Lines(text) {
		if number--; number == 0 {
			return line
		}
	}
	return nil
}
