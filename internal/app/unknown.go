package app

import (
	"regexp"
	"strings"
)

// The placeholders that a plan puts for values that it can't know.
var (
	// EncryptedValue matches the one for an encrypted value. It passes for a name, and for base64.
	EncryptedValue = regexp.MustCompile(`encrypted[0-9a-f]{11}`)
	// Placeholder matches that, and what Unknown returns.
	Placeholder = regexp.MustCompile(EncryptedValue.String() + `|unknown--[a-z0-9]`)

	notInHostName = regexp.MustCompile(`[^a-z0-9]+`)
)

// Unknown returns the placeholder for a variable or a value, such as unknown--secret-domain. It is valid in a host name.
func Unknown(name string) string {
	const longest = 40
	name = notInHostName.ReplaceAllString(strings.ToLower(name), "-")
	name = strings.Trim(name[max(0, len(name)-longest):], "-")
	if name == "" {
		name = "value"
	}
	return "unknown--" + name
}

// HasPlaceholder is Placeholder.MatchString, and quick on a long text that has none.
func HasPlaceholder(text string) bool {
	return (strings.Contains(text, "encrypted") || strings.Contains(text, "unknown--")) && Placeholder.MatchString(text)
}
