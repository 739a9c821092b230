package plan

import (
	"strconv"
	"strings"

	"syncd/internal/object"
)

// String gives a line as a diff would. A user's text can't move the cursor or start a line of its own.
func (l line) String() string {
	return string(l.mark) + " " + strings.Repeat("  ", l.depth) + escaped(l.text)
}

func escaped(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r != '\t' && object.Steers(r) {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

const bold = "1"

var colours = map[byte]string{'+': "32", '-': "31", '!': "33", '~': "36"}

func (s section) heading() string {
	if s.app == "" {
		return s.title
	}
	return "App " + escaped(s.app) + ": " + escaped(s.title)
}

// Text lays the report out for a terminal.
func (r *Report) Text(coloured bool) string {
	var out strings.Builder
	write := func(colour, text string) {
		if coloured && colour != "" {
			text = "\x1b[" + colour + "m" + text + "\x1b[0m"
		}
		out.WriteString(text + "\n")
	}
	write(bold, r.subject()+": "+r.headline())
	for _, s := range r.sections() {
		if len(s.lines) > 0 {
			out.WriteString("\n")
			write(bold, s.heading())
		}
		for _, l := range s.lines {
			write(colours[l.mark], l.String())
		}
	}
	for _, note := range r.notes() {
		write("", "\n"+escaped(note))
	}
	return out.String()
}
