package plan

import (
	"fmt"
	"slices"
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
			write(bold, s.title)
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

const (
	// markdownBudget keeps a comment within GitHub's 65,536 characters, with room for each section's frame.
	markdownBudget = 58_000
	maxLineLength  = 500
	// foldFrom is the number of lines from which a section starts folded.
	foldFrom = 40
)

// Markdown lays the report out for a comment on a pull request. All of a user's text is in code blocks.
func (r *Report) Markdown() string {
	var out strings.Builder
	fmt.Fprintf(&out, "### syncd plan: %s\n\n%s\n", r.headline(), "Revision "+r.subject()+".")
	notes := section{title: "Notes"}
	for _, note := range r.notes() {
		notes.add(' ', 0, note)
	}
	sections := slices.DeleteFunc(append(r.sections(), notes), func(s section) bool { return len(s.lines) == 0 })
	for i, s := range sections {
		block, fence := s.within((markdownBudget-out.Len())/(len(sections)-i)), "```"
		for strings.Contains(block, fence) {
			fence += "`"
		}
		if block = fence + "diff\n" + block + fence + "\n"; len(s.lines) < foldFrom {
			fmt.Fprintf(&out, "\n**%s**\n\n%s", s.title, block)
		} else {
			fmt.Fprintf(&out, "\n<details><summary><b>%s</b> (%d lines)</summary>\n\n%s\n</details>\n", s.title, len(s.lines), block)
		}
	}
	return out.String()
}

// within returns as many lines as fit.
func (s section) within(budget int) string {
	var out strings.Builder
	for i, l := range s.lines {
		text := []rune(l.String())
		if len(text) > maxLineLength {
			text = append(text[:maxLineLength], '…')
		}
		if out.Len()+len(string(text)) > budget {
			fmt.Fprintf(&out, "! and %d more lines, which --output text shows\n", len(s.lines)-i)
			break
		}
		out.WriteString(string(text) + "\n")
	}
	return out.String()
}
