package render

import (
	"regexp"
	"strings"

	"syncd/internal/object"
	"syncd/internal/sync/sops"
)

var (
	action      = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	commentLine = regexp.MustCompile(`(?m)^[ \t]*#.*`)
	separator   = regexp.MustCompile(`(?m)^---`)
	secretSign  = regexp.MustCompile(`\bkind"?: *["']?Secret\b`)
	dataKey     = regexp.MustCompile(`\b(data|stringData)"?:`)
	// leadingKey is what a line of YAML or of variables has before its value.
	leadingKey = regexp.MustCompile(`^[ \t-]*"?[\w.-]+"?(:( |$)|=)`)
	word       = regexp.MustCompile(`[\pL\pN_+]+`)
	prose      = regexp.MustCompile(`^\p{Lu}?\p{Ll}{1,11}$`)
	// messagePiece matches a template's code, something in quotes, or a word.
	messagePiece = regexp.MustCompile(`at <[^>]*>|"(\\.|[^"\\])*"|'[^' ][^']*'|` + "`[^`]*`|" + word.String())
	// dump matches from where a library starts to quote a whole document or line. Both print values into
	// their errors with %v, so there is no typed error from which they could be left out.
	dump = regexp.MustCompile(`(?s)(\{map\[|map\[string\]|&\{|in object |\{"|\[patch: |patch ".*\\n|\n(apiVersion|kind): |: \[\d+ \d+ ).*`)
)

// minSecret is the length from which a word is worth hiding.
const minSecret = 3

// noteSecretValues tells scrub of the values in a file that is not encrypted, if a secretGenerator reads it.
func (b *build) noteSecretValues(name string, content []byte) {
	if b.secretFiles[name] {
		b.noteLines(commentLine.ReplaceAllString(string(content), ""))
	}
}

// noteSecretsIn finds the values of the Secrets in a file. It goes by lines, since a template is not YAML yet.
func (b *build) noteSecretsIn(content []byte) {
	if !secretSign.Match(content) {
		return
	}
	for _, document := range separator.Split(commentLine.ReplaceAllString(action.ReplaceAllString(string(content), ""), ""), -1) {
		if !secretSign.MatchString(document) {
			continue
		}
		dataIndent := -1 // while the lines are below data or stringData
		for line := range strings.Lines(document) {
			indent := len(line) - len(strings.TrimLeft(line, " \t"))
			if dataIndent >= 0 && (indent > dataIndent || strings.TrimSpace(line) == "") {
				b.noteLines(line)
			} else if at := dataKey.FindStringIndex(line); at != nil {
				dataIndent = indent
				b.noteLines(strings.NewReplacer(",", "\n", "{", "\n", "}", "\n").Replace(line[at[1]:]))
			} else {
				dataIndent = -1
			}
		}
	}
}

// noteLines records the value of each line as a secret.
func (b *build) noteLines(text string) {
	for line := range strings.Lines(text) {
		if value := strings.Trim(leadingKey.ReplaceAllString(strings.TrimSpace(line), ""), ` "',`); len(value) >= minSecret {
			b.secrets = append(b.secrets, value)
		}
	}
}

// scrub makes a library's message one line that quotes no document, and no value of a Secret.
// A library may quote any part of a value, so its words are hidden too. One that could be a
// word of the message itself, such as "not", is hidden only in quotes, or if it is a whole value.
func (b *build) scrub(message string) string {
	for _, text := range b.clear { // only now, since that takes longer than most renderings
		b.noteSecretsIn(text)
	}
	message = sops.Placeholder.ReplaceAllString(dump.ReplaceAllString(message, "…"), object.Hidden)
	whole, part := map[string]bool{}, map[string]bool{}
	for _, value := range object.LongestFirst(b.secrets) {
		words := word.FindAllString(value, -1)
		whole[value] = true
		if len(words) > 1 {
			message = object.HideWord(message, value)
		}
		for _, found := range words {
			part[found] = len(found) >= minSecret
			whole[found] = whole[found] || len(words) == 1 && part[found]
		}
	}
	message = messagePiece.ReplaceAllStringFunc(message, func(piece string) string {
		if strings.HasPrefix(piece, "at <") {
			return piece
		}
		return word.ReplaceAllStringFunc(piece, func(found string) string {
			if inQuotes := found != piece; whole[found] || part[found] && (inQuotes || !prose.MatchString(found)) {
				return object.Hidden
			}
			return found
		})
	})
	return strings.Join(strings.Fields(message), " ")
}
