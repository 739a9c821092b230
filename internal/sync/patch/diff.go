package patch

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

const contextLines = 3

var errReveals = errors.New("the change is so near a Secret that a patch would show it; move the Secret to a file of its own, or edit the file by hand")

// Diff returns a unified diff for git apply, which is empty if nothing differs.
// An empty after deletes the file, and an empty before creates it. Context stops
// short of any Secret, and a patch that can't do without one is an error.
//
// There is no "diff --git" line: with one, git takes the path from the root of
// the work tree, and silently skips the file when it is run in a sub-folder.
func Diff(path string, before, after []byte) (string, error) {
	if bytes.Equal(before, after) {
		return "", nil
	}
	if isUTF16(before) || isUTF16(after) {
		return "", errUTF16
	}
	from, to := versionOf(before), versionOf(after)
	for _, changes := range alignments(from.lines, to.lines) {
		if body, ok := hunks(from, to, changes); ok {
			return "--- " + label("a/"+path, before) + "\n+++ " + label("b/"+path, after) + "\n" + body, nil
		}
	}
	return "", errReveals
}

type version struct {
	lines  []string
	secret []bool
}

func versionOf(content []byte) version {
	return version{slices.Collect(strings.Lines(string(content))), secretLines(content)}
}

func (v version) reveals(from, to int) bool {
	for i := from; i < to; i++ {
		if v.secret[i] && !boilerplate.MatchString(v.lines[i]) {
			return true
		}
	}
	return false
}

// alignments lists ways to match the lines up, best first. Documents begin
// alike, so a general diff may weave a removed one into its neighbour.
func alignments(a, b []string) (ways [][]lcs.Diff) {
	prefix, suffix, cut := 0, 0, len(a)-len(b)
	for cut > 0 && prefix < len(b) && a[prefix] == b[prefix] {
		prefix++
	}
	for cut > 0 && suffix < len(b) && a[len(a)-1-suffix] == b[len(b)-1-suffix] {
		suffix++
	}
	for at := len(b) - suffix; cut > 0 && at <= prefix; at++ {
		ways = append(ways, []lcs.Diff{{Start: at, End: at + cut, ReplStart: at, ReplEnd: at}})
	}
	return append(ways, lcs.DiffLines(a, b))
}

// hunks is written here because the library's context is the same on every
// side. git needs no context before a change, but one line after it.
func hunks(from, to version, changes []lcs.Diff) (string, bool) {
	var out strings.Builder
	write := func(sign string, lines []string) {
		for _, line := range lines {
			out.WriteString(sign + line)
			if !strings.HasSuffix(line, "\n") {
				out.WriteString("\n\\ No newline at end of file\n")
			}
		}
	}
	for done := 0; len(changes) > 0; {
		n := 1
		for n < len(changes) && changes[n].Start-changes[n-1].End <= 2*contextLines && !from.reveals(changes[n-1].End, changes[n].Start) {
			n++
		}
		first, last := changes[0], changes[n-1]
		start, end := first.Start, min(last.End+1, len(from.lines))
		for start > max(done, first.Start-contextLines) && !from.secret[start-1] {
			start--
		}
		for end < min(len(from.lines), last.End+contextLines) && !from.secret[end-1] && !from.secret[end] {
			end++
		}
		if from.reveals(start, end) {
			return "", false
		}
		fmt.Fprintf(&out, "@@ -%s +%s @@\n", lineRange(start, end), lineRange(first.ReplStart-(first.Start-start), last.ReplEnd+end-last.End))
		for _, change := range changes[:n] {
			if to.reveals(change.ReplStart, change.ReplEnd) {
				return "", false
			}
			write(" ", from.lines[start:change.Start])
			write("-", from.lines[change.Start:change.End])
			write("+", to.lines[change.ReplStart:change.ReplEnd])
			start = change.End
		}
		write(" ", from.lines[start:end])
		changes, done = changes[n:], end
	}
	return out.String(), true
}

func lineRange(start, end int) string {
	if start == end {
		return fmt.Sprintf("%d,0", start)
	}
	return fmt.Sprintf("%d,%d", start+1, end-start)
}

// label names a file as git does: quoted if it must be, and ended by a tab if it has a space.
func label(name string, content []byte) string {
	if len(content) == 0 {
		return "/dev/null"
	}
	var escaped strings.Builder
	for _, c := range []byte(name) {
		if c < ' ' || c == 0x7f || c == '"' || c == '\\' {
			fmt.Fprintf(&escaped, `\%03o`, c)
		} else {
			escaped.WriteByte(c)
		}
	}
	if escaped.Len() > len(name) {
		return `"` + escaped.String() + `"`
	}
	if strings.Contains(name, " ") {
		return name + "\t"
	}
	return name
}
