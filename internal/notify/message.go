package notify

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"time"
	"unicode"

	"syncd/internal/api"
	"syncd/internal/config"
	"syncd/internal/state"
)

const (
	maxListed = 100 // items in a structured field
	// These two keep the text within the 3,000 characters of a Slack block.
	maxLines     = 8
	maxLineBytes = 300
)

// message is one event. It has no place for a field's value, so none can leak.
type message struct {
	ID       string          `json:"id"` // the same in every try
	Event    config.Event    `json:"event"`
	Time     time.Time       `json:"time"`
	Summary  string          `json:"summary"`
	History  uint64          `json:"history,omitempty"`
	Source   string          `json:"source,omitempty"`
	App      string          `json:"app,omitempty"`
	Apps     []string        `json:"apps,omitempty"` // in place of App, if there are several
	Revision string          `json:"revision,omitempty"`
	Author   string          `json:"author,omitempty"`
	Outcome  state.Outcome   `json:"outcome,omitempty"`
	Count    int             `json:"count"` // of problems, apps, fields or objects, listed or not
	Problems []api.Notice    `json:"problems,omitempty"`
	Drift    []field         `json:"drift,omitempty"`
	Objects  []api.Reference `json:"objects,omitempty"`

	lines []string // the listed items, in words
}

type field struct {
	api.Reference
	App      string            `json:"app,omitempty"`
	Field    string            `json:"field"`
	Change   state.DriftChange `json:"change"`
	Actor    string            `json:"actor"`
	Reason   string            `json:"reason,omitempty"`
	Override string            `json:"override,omitempty"`
	Expires  *time.Time        `json:"expires"`
}

func listed[T any](items []T) []T { return items[:min(len(items), maxListed)] }

// encode adds what Slack reads. Slack would link a bare domain in "text", so it
// is given a plain-text block to show, which leaves "text" for its notifications.
func (m message) encode() []byte {
	m.ID = rand.Text()
	text := m.text()
	body, _ := json.Marshal(struct { // nothing in it can fail to encode
		Text string `json:"text"`
		message
		Blocks      []any `json:"blocks"`
		Markup      bool  `json:"mrkdwn"`
		UnfurlLinks bool  `json:"unfurl_links"`
		UnfurlMedia bool  `json:"unfurl_media"`
	}{Text: text, message: m, Blocks: []any{
		map[string]any{"type": "section", "text": map[string]any{"type": "plain_text", "text": text, "emoji": false}},
	}})
	return body
}

func (m message) text() string {
	lines := []string{"syncd: " + plainLine(m.Summary)}
	for _, line := range m.lines[:min(len(m.lines), maxLines)] {
		lines = append(lines, "• "+plainLine(line))
	}
	if more := m.Count - maxLines; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(lines, "\n")
}

// plainLine makes one short line that neither mentions nor links. The entities are
// Slack's rule. A zero-width space breaks up @here, URLs and Markdown links, for
// receivers that find them in plain words.
func plainLine(text string) string {
	var line strings.Builder
	for i, r := range text {
		piece := string(r)
		switch {
		case r == '&':
			piece = "&amp;"
		case r == '<':
			piece = "&lt;"
		case r == '>':
			piece = "&gt;"
		case r == '@', strings.HasPrefix(text[i:], "://"), strings.HasPrefix(text[i:], "]("):
			piece += "\u200b"
		case unicode.IsSpace(r), unicode.IsControl(r):
			piece = " "
		}
		if line.Len()+len(piece) > maxLineBytes {
			return line.String() + "…"
		}
		line.WriteString(piece)
	}
	return line.String()
}
