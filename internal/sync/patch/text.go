package patch

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	bom   = "\ufeff"
	space = " \t\r\n"
)

// text is a file being edited. Meanwhile it has no byte-order mark, and ends
// with a line end. Positions are byte offsets.
type text struct {
	s            string
	mark         string
	eol          string
	unterminated bool
	splices      []splice // not yet made, so that every position still refers to s
}

// splice replaces a range of the text.
type splice struct {
	from, to int
	with     string
}

func newText(content []byte) *text {
	t := &text{eol: "\n"}
	var marked bool
	t.s, marked = strings.CutPrefix(string(content), bom)
	if marked {
		t.mark = bom
	}
	if 2*strings.Count(t.s, "\r\n") > strings.Count(t.s, "\n") {
		t.eol = "\r\n"
	}
	t.unterminated = !strings.HasSuffix(t.s, "\n")
	if t.unterminated {
		t.s += t.eol
	}
	return t
}

func (t *text) bytes() []byte {
	if t.unterminated {
		return []byte(t.mark + strings.TrimSuffix(strings.TrimSuffix(t.s, "\n"), "\r"))
	}
	return []byte(t.mark + t.s)
}

// splice has commit replace a range, and gives the new lines the file's line end.
func (t *text) splice(from, to int, with string) {
	with = strings.ReplaceAll(strings.ReplaceAll(with, "\r\n", "\n"), "\n", t.eol)
	t.splices = append(t.splices, splice{from, to, with})
}

// commit makes the splices. Insertions at one position keep their order, and
// deletions may overlap. It reports false if any others do.
func (t *text) commit() bool {
	slices.SortStableFunc(t.splices, func(a, b splice) int { return cmp.Or(a.from-b.from, a.to-b.to) })
	var out strings.Builder
	done, deleting := 0, false
	for _, s := range t.splices {
		if s.from < done && (!deleting || s.with != "") {
			return false
		}
		out.WriteString(t.s[done:max(done, s.from)])
		out.WriteString(s.with)
		done, deleting = max(done, s.to), s.with == ""
	}
	t.s, t.splices = out.String()+t.s[done:], nil
	return true
}

func (t *text) lineStart(at int) int { return strings.LastIndexByte(t.s[:at], '\n') + 1 }

// lineEnd is the position before the line's CR or LF.
func (t *text) lineEnd(at int) int {
	if i := strings.IndexAny(t.s[at:], "\r\n"); i >= 0 {
		return at + i
	}
	return len(t.s)
}

func (t *text) nextLine(at int) int {
	if i := strings.IndexByte(t.s[at:], '\n'); i >= 0 {
		return at + i + 1
	}
	return len(t.s)
}

func (t *text) column(at int) int { return utf8.RuneCountInString(t.s[t.lineStart(at):at]) }

// margin is the white space that a position's line starts with.
func (t *text) margin(at int) string {
	start := t.lineStart(at)
	return t.s[start:t.skip(start, " \t")]
}

func (t *text) startsLine(at int) bool { return t.skip(t.lineStart(at), " \t") == at }

// endsLine reports whether at most a comma and a comment follow on the line.
func (t *text) endsLine(at int) bool {
	at = t.skip(at, " \t,")
	return at == t.lineEnd(at) || t.is(at, "#")
}

func (t *text) is(at int, oneOf string) bool {
	return at < len(t.s) && strings.IndexByte(oneOf, t.s[at]) >= 0
}

func (t *text) skip(at int, these string) int {
	for t.is(at, these) {
		at++
	}
	return at
}

// token returns the next position that is neither white space nor a comment.
func (t *text) token(at int) int {
	for at = t.skip(at, space); t.is(at, "#"); {
		at = t.skip(t.lineEnd(at), space)
	}
	return at
}

// comment returns the comment that directly follows a position, with the gap before it.
func (t *text) comment(at int) string {
	if t.is(t.skip(at, " \t"), "#") {
		return t.s[at:t.lineEnd(at)]
	}
	return ""
}

// commentsAbove moves up over the comment lines that are aligned with a position.
func (t *text) commentsAbove(at, limit int) int {
	for t.startsLine(at) && t.lineStart(at) > 0 {
		above := t.skip(t.lineStart(t.lineStart(at)-1), " ")
		if above < limit || !t.is(above, "#") || t.column(above) != t.column(at) {
			break
		}
		at = above
	}
	return at
}
