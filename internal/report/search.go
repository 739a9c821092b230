package report

import (
	"slices"
	"strings"

	"syncd/internal/object"
)

// Search is the words that someone typed, in lower case. Every word must match, so no words match everything.
type Search []string

// ParseSearch splits a search box's text into words.
func ParseSearch(text string) Search { return strings.Fields(strings.ToLower(text)) }

// Matches reports whether each word names the object, or is part of one of the texts. The key may be empty.
func (s Search) Matches(key object.Key, texts ...string) bool {
	for _, word := range s {
		if !namesObject(word, key) && !slices.ContainsFunc(texts, func(text string) bool { return containsFold(text, word) }) {
			return false
		}
	}
	return true
}

// namesObject takes a kind as kubectl does, and any part of a namespace or a name:
// "web", "deploy", "shop/web", "deploy/web" or "deploy/shop/web".
func namesObject(word string, key object.Key) bool {
	if key.Kind == "" {
		return false
	}
	isKind := key.GroupKind().GoesBy
	first, rest, hasTwo := strings.Cut(word, "/")
	second, third, hasThree := strings.Cut(rest, "/")
	switch {
	case hasThree:
		return isKind(first) && containsFold(key.Namespace, second) && containsFold(key.Name, third)
	case hasTwo:
		return containsFold(key.Name, second) && (containsFold(key.Namespace, first) || isKind(first))
	}
	return containsFold(key.Name, word) || containsFold(key.Namespace, word) || isKind(word)
}

func containsFold(text, word string) bool { return strings.Contains(strings.ToLower(text), word) }
