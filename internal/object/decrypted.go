package object

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// HideValues takes the given values of fields out of a message about their object.
// A value that could be one of the message's own words, such as Always or 1, is
// hidden only where the message cites it: in quotes, as its subject, or after "value:".
func HideValues(message string, values []string) string {
	for _, value := range LongestFirst(values) {
		message = strings.NewReplacer(quoted(value), Hidden, strconv.Quote(value), Hidden).Replace(message)
		if len(value) > 3 && strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsLetter(r) }) {
			message = HideWord(message, value)
		}
		message = strings.ReplaceAll(message, "value: "+value+":", "value: "+Hidden+":")
		if rest, ok := strings.CutPrefix(message, value+" "); ok && (strings.HasPrefix(rest, "is ") || strings.HasPrefix(rest, "does ")) {
			message = Hidden + " " + rest
		}
	}
	return message
}

// LongestFirst sorts values for hiding, so that one that holds another is hidden whole. It drops repeats and empty ones.
func LongestFirst(values []string) []string {
	sorted := slices.SortedFunc(slices.Values(values), func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.DeleteFunc(slices.Compact(sorted), func(value string) bool { return value == "" })
}

// HideWord hides a value wherever a text has it other than in the middle of a word.
func HideWord(text, value string) string {
	if value == "" || !strings.Contains(text, value) {
		return text
	}
	pieces := strings.Split(text, value)
	var out strings.Builder
	out.WriteString(pieces[0])
	for i, next := range pieces[1:] {
		if formOneWord(pieces[i], value) || formOneWord(value, next) {
			out.WriteString(value + next)
		} else {
			out.WriteString(Hidden + next)
		}
	}
	return out.String()
}

// formOneWord reports whether the end of a and the start of b are parts of one word.
func formOneWord(a, b string) bool {
	last, _ := utf8.DecodeLastRuneInString(a)
	first, _ := utf8.DecodeRuneInString(b)
	return (unicode.IsLetter(last) || unicode.IsDigit(last)) && (unicode.IsLetter(first) || unicode.IsDigit(first))
}
