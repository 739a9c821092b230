package plan

import (
	"fmt"
	"html"
	"slices"
	"strconv"
	"strings"

	"syncd/internal/object"
	"syncd/internal/reconcile"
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
	return "App " + escaped(s.app) + ": " + s.title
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

const (
	// markdownBudget keeps a comment within GitHub's 65,536 characters, with room for each section's frame.
	markdownBudget = 58_000
	maxLineLength  = 500
	// foldFrom is the number of lines from which a section starts folded.
	foldFrom = 40
	// foldAppsFrom is the number of apps from which each starts folded, so that their headings read as a list.
	foldAppsFrom = 4
	// leastShare is the least room that is worth giving to an app.
	leastShare = 1000
)

// Markdown lays the report out for a comment on a pull request. All of a user's text is in code blocks or code elements.
func (r *Report) Markdown() string {
	var out strings.Builder
	fmt.Fprintf(&out, "### syncd plan: %s\n\n%s\n", r.headline(), "Revision "+r.subject()+".")
	notes := section{title: "Notes"}
	for _, note := range r.notes() {
		notes.add(' ', 0, note)
	}
	sections := slices.DeleteFunc(append(r.sections(), notes), func(s section) bool { return len(s.lines) == 0 })
	apps := slices.DeleteFunc(slices.Clone(sections), func(s section) bool { return s.app == "" })
	sections = slices.DeleteFunc(sections, func(s section) bool { return s.app != "" })
	for i, s := range sections {
		shares := len(sections) - i + min(len(apps), 2) // the apps get two between them
		if block := s.fenced((markdownBudget - out.Len()) / shares); len(s.lines) < foldFrom {
			fmt.Fprintf(&out, "\n**%s**\n\n%s", s.title, block)
		} else {
			fmt.Fprintf(&out, "\n<details><summary><b>%s</b> (%d lines)</summary>\n\n%s\n</details>\n", s.title, len(s.lines), block)
		}
	}
	for i, s := range apps {
		room, open := markdownBudget-out.Len(), ""
		if room < leastShare {
			fmt.Fprintf(&out, "\nAnd %s, which `--output text` shows.\n", reconcile.Count(len(apps)-i, "more app"))
			break
		}
		if len(apps) < foldAppsFrom && len(s.lines) < foldFrom {
			open = " open"
		}
		fmt.Fprintf(&out, "\n<details%s><summary><code>%.300s</code>: %s</summary>\n\n%s\n</details>\n",
			open, html.EscapeString(escaped(s.app)), s.title, s.fenced(max(leastShare, room/(len(apps)-i))))
	}
	return out.String()
}

// fenced returns a code block that the lines can't end.
func (s section) fenced(budget int) string {
	block, fence := s.within(budget), "```"
	for strings.Contains(block, fence) {
		fence += "`"
	}
	return fence + "diff\n" + block + fence + "\n"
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
