package plan

import (
	"fmt"
	"html"
	"slices"
	"strings"

	"syncd/internal/reconcile"
)

const (
	// markdownBudget keeps a comment within GitHub's 65,536 characters, with room for each section's frame.
	markdownBudget = 58_000
	maxLineLength  = 500
	// foldFrom is the number of lines from which a section starts folded.
	foldFrom = 40
	// foldAppsFrom is the number of apps from which each starts folded, so that their headings read as a list.
	foldAppsFrom = 4
	// foldAsideFrom and asideBudget are for each of the sections that follow the apps.
	foldAsideFrom = 6
	asideBudget   = 4000
	// frameLength is the room for an app's code block, apart from its lines.
	frameLength = 90
)

// Markdown lays the report out for a comment on a pull request. All of a user's text is in code blocks, or escaped in a line of HTML.
func (r *Report) Markdown() string {
	var out strings.Builder
	fmt.Fprintf(&out, "### syncd plan: %s\n\n%s\n", r.headline(), "Revision "+r.subject()+".")
	notes := section{title: "Notes", aside: true}
	for _, note := range r.notes() {
		notes.add(' ', 0, note)
	}
	sections := slices.DeleteFunc(append(r.sections(), notes), func(s section) bool { return len(s.lines) == 0 })
	var first, apps, last []section
	for _, s := range sections {
		switch {
		case s.app != "":
			apps = append(apps, s)
		case s.aside:
			last = append(last, s)
		default:
			first = append(first, s)
		}
	}
	var end strings.Builder
	for _, s := range last {
		end.WriteString(s.titled(asideBudget, foldAsideFrom))
	}
	room := func() int { return markdownBudget - out.Len() - end.Len() }
	for i, s := range first {
		shares := len(first) - i + min(len(apps), 4) // the room is shared among the remaining sections, of which the apps count as four at most
		out.WriteString(s.titled(room()/shares, foldFrom))
	}
	return out.String() + foldedApps(apps, room()) + end.String()
}

// titled returns a section under its title, which folds it if it has that many lines.
func (s section) titled(budget, foldFrom int) string {
	if len(s.lines) < foldFrom {
		return fmt.Sprintf("\n**%s**\n\n%s", s.title, s.fenced(budget))
	}
	return fmt.Sprintf("\n<details><summary><b>%s</b> (%d lines)</summary>\n\n%s\n</details>\n", s.title, len(s.lines), s.fenced(budget))
}

// foldedApps gives every app's heading before any app's details. The room that is left is shared, and a short app passes on what it doesn't need.
func foldedApps(apps []section, room int) string {
	var headings []string
	for _, s := range apps {
		open := ""
		if len(apps) < foldAppsFrom && len(s.lines) < foldFrom {
			open = " open"
		}
		heading := fmt.Sprintf("\n<details%s><summary><code>%s</code>: %s</summary>\n\n", open, inline(s.app), inline(s.title))
		if room < len(heading)+frameLength {
			break
		}
		headings, room = append(headings, heading), room-len(heading)-frameLength
	}
	needs := make([]int, len(headings))
	for i := range needs {
		needs[i] = len(apps[i].within(markdownBudget))
	}
	share := markdownBudget
	for i, need := range slices.Sorted(slices.Values(needs)) {
		if need > room/(len(needs)-i) {
			share = room / (len(needs) - i)
			break
		}
		room -= need
	}
	var out strings.Builder
	for i, heading := range headings {
		out.WriteString(heading + apps[i].fenced(share) + "\n</details>\n")
	}
	if len(apps) > len(headings) {
		fmt.Fprintf(&out, "\nAnd %s, which `--output text` shows.\n", reconcile.Count(len(apps)-len(headings), "more app"))
	}
	return out.String()
}

// inline makes a user's text fit for a heading. GitHub reads no Markdown on a line of HTML.
func inline(text string) string {
	return strings.ReplaceAll(html.EscapeString(fmt.Sprintf("%.300s", escaped(text))), "-&gt;", "→")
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
