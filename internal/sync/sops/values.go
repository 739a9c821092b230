package sops

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"syncd/internal/object"
)

// Values are texts that SOPS decrypted.
type Values []string

const (
	// A value shorter than this is found in a text only by being all of it.
	shortestWord = 3
	// A value shorter than this is not found in the middle of a word.
	shortestPart = 8
)

// partsOf returns a value, and the parts of it that a chart may use apart: its lines, and what it holds as YAML or JSON.
func partsOf(value string) Values {
	value = strings.TrimSpace(value)
	parts := Values{value}
	if unquoted := strings.Trim(value, "\"'`"); unquoted != value && unquoted != "" {
		parts = append(parts, unquoted)
	}
	for line := range strings.Lines(value) {
		line = strings.TrimSpace(line)
		if line != value && len(line) >= shortestPart {
			parts = append(parts, line)
		}
	}
	roots, _ := documents([]byte(value)) // most values are neither
	for _, root := range roots {
		if root.Kind == yaml.MappingNode {
			inner := change{variation: OtherText}
			inner.node(root, nil, nil)
			parts = append(parts, inner.values...)
		}
	}
	return parts
}

var base64Run = regexp.MustCompile(`[A-Za-z0-9+/]{4,}`)

// In reports whether a text holds one of the values, as it is or in base64.
func (values Values) In(text string) bool {
	texts := []string{strings.TrimSpace(text)}
	for _, run := range base64Run.FindAllString(text, -1) {
		if decoded, err := base64.RawStdEncoding.DecodeString(run); err == nil {
			texts = append(texts, string(decoded))
		}
	}
	return slices.ContainsFunc(values, func(value string) bool {
		return slices.ContainsFunc(texts, func(text string) bool { return holds(text, value) })
	})
}

func holds(text, value string) bool {
	switch {
	case len(value) < shortestWord:
		return text == value
	case len(value) < shortestPart:
		return object.HideWord(text, value) != text
	}
	return strings.Contains(text, value)
}
