package hook

import (
	"io"
	"net/url"
	"strings"
)

// payloadWriter takes a form with the one field "payload" in pieces, and passes on that field's
// value. It keeps no more than a few bytes, where Request.ParseForm would keep a stranger's whole body.
type payloadWriter struct {
	to      io.Writer
	pending string // the start of the field's name, or of an escape
	named   bool
}

func (p *payloadWriter) Write(piece []byte) (int, error) {
	const name = "payload="
	text := p.pending + string(piece)
	if !p.named {
		if len(text) < len(name) {
			p.pending = text
			return len(piece), nil
		}
		p.named, text = true, strings.TrimPrefix(text, name)
	}
	end := len(text)
	if at := strings.LastIndexByte(text, '%'); at >= 0 && at > end-len("%20") {
		end = at
	}
	value, err := url.QueryUnescape(text[:end])
	if err != nil {
		value = text[:end] // it is no form, so it will fail its check
	}
	p.pending = text[end:]
	_, err = io.WriteString(p.to, value)
	return len(piece), err
}
