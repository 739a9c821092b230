package render

import (
	"regexp"
	"strings"

	"syncd/internal/object"
)

var (
	action     = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	secretSign = regexp.MustCompile(`\bkind"?: *["']?Secret\b`)
	// identity is the part of a Secret's manifest that says which it is.
	identity = regexp.MustCompile(`(?m)^(apiVersion|kind|type|metadata):.*\n([ \t].*\n)*`)
	// leadingKey is what a line of YAML or of variables has before its value.
	leadingKey = regexp.MustCompile(`(?m)^[ \t-]*[\w.-]+(:( |$)|=\b)`)
	word       = regexp.MustCompile(`[\pL\pN_+]+`)
	// dump is how the libraries start to quote a whole document or line.
	dump = regexp.MustCompile(`(?s)(\{map\[|map\[string\]|&\{|in object |\{"|\[patch: |patch ".*\\n|\n(apiVersion|kind): |: \[\d+ \d+ ).*`)
)

// minSecret is the length from which a word is worth hiding.
const minSecret = 3

// scrub makes a library's message one line that quotes no document, and no word
// of a secret value. A library may quote any part of a value, so whole values won't do.
func (b *build) scrub(message string) string {
	secret := map[string]bool{}
	for _, content := range b.secrets {
		if secretSign.Match(content) {
			content = identity.ReplaceAll(content, nil)
		}
		for _, found := range word.FindAll(leadingKey.ReplaceAll(content, nil), -1) {
			secret[string(found)] = len(found) >= minSecret
		}
	}
	message = word.ReplaceAllStringFunc(dump.ReplaceAllString(message, "…"), func(found string) string {
		if secret[found] {
			return object.Hidden
		}
		return found
	})
	return strings.Join(strings.Fields(message), " ")
}
