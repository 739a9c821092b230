package object

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// HiddenValues are the values of an object's fields that SOPS decrypted. They are hidden as a Secret's are.
type HiddenValues []string

// minSubstringLength is the length from which a value is also hidden within a longer one. A shorter one, such as 1, would be found everywhere.
const minSubstringLength = 8

// Mask hides in place the fields that hold a hidden value, and a Secret's values. It returns tree.
func (h HiddenValues) Mask(key Key, tree Tree) Tree {
	return h.Replace(Mask(key, tree), func(any) any { return Hidden })
}

// Replace puts a substitute, which may be nil, in each field that holds a hidden value. It returns tree.
func (h HiddenValues) Replace(tree Tree, substitute func(value any) any) Tree {
	if len(h) == 0 {
		return tree
	}
	metadata, _ := tree["metadata"].(Tree)
	if annotations, _ := metadata["annotations"].(Tree); annotations[LastAppliedAnnotation] != nil {
		annotations[LastAppliedAnnotation] = substitute(annotations[LastAppliedAnnotation])
	}
	for name, value := range tree {
		if name != "apiVersion" && name != "kind" && name != "metadata" {
			tree[name] = h.replace(value, substitute)
		}
	}
	for _, name := range []string{"labels", "annotations"} {
		h.replace(metadata[name], substitute)
	}
	return tree
}

// Value returns one field's value with what is hidden taken out. It may change value in place.
func (h HiddenValues) Value(value any) any {
	return h.replace(value, func(any) any { return Hidden })
}

func (h HiddenValues) replace(value any, substitute func(any) any) any {
	switch value := value.(type) {
	case Tree:
		for name, member := range value {
			value[name] = h.replace(member, substitute)
		}
	case []any:
		for i, item := range value {
			members, _ := item.(Tree)
			name := members["name"]
			if value[i] = h.replace(item, substitute); name != nil {
				members["name"] = name // it is part of every path that leads into the element
			}
		}
	case nil:
	default:
		if h.Hides(fmt.Sprint(value)) {
			return substitute(value)
		}
	}
	return value
}

// Hides reports whether the text of a field is a hidden value, or contains one that is long enough to search for.
func (h HiddenValues) Hides(text string) bool {
	return slices.ContainsFunc(h, func(value string) bool {
		return text == value || len(value) >= minSubstringLength && strings.Contains(text, value)
	})
}

var variableReference = regexp.MustCompile(`\$\([^)]*\)|\$+`)

// HidesExpanded is Hides for a variable or an argument, in which any $(NAME) has been expanded.
func (h HiddenValues) HidesExpanded(text string) bool {
	return slices.ContainsFunc(h, func(value string) bool {
		parts := variableReference.Split(value, -1)
		longest := slices.MaxFunc(parts, func(a, b string) int { return len(a) - len(b) })
		return longest != "" && (HideWord(text, longest) != text || (len(parts) > 1 || len(longest) >= minSubstringLength/2) && strings.Contains(text, longest))
	})
}

// Text takes the hidden values out of a message about their object.
func (h HiddenValues) Text(message string) string { return HideValues(message, h) }

// Unmask gives each field that still reads Hidden, because it was shown so, the value that it has in live.
func (h HiddenValues) Unmask(key Key, tree, live Tree) {
	unmaskSecret(key, tree, live)
	if len(h) > 0 {
		h.restore(tree, live)
	}
}

func (h HiddenValues) restore(value, live any) any {
	switch value := value.(type) {
	case Tree:
		liveMembers, _ := live.(Tree)
		for _, name := range slices.Collect(maps.Keys(value)) {
			value[name] = h.restore(value[name], liveMembers[name])
		}
	case []any:
		liveItems, _ := live.([]any)
		for i, item := range value {
			value[i] = h.restore(item, matchingElement(value, liveItems, i))
		}
	case string:
		if value == Hidden && live != nil && h.Hides(fmt.Sprint(live)) {
			return live
		}
	}
	return value
}

// matchingElement finds an edited list's element in the live list: by its name or, if none was added or removed, by its place.
func matchingElement(edited, live []any, i int) any {
	if len(edited) == len(live) && nameOf(edited[i]) == nameOf(live[i]) {
		return live[i]
	}
	if at := slices.IndexFunc(live, func(item any) bool { return nameOf(item) == nameOf(edited[i]) }); at >= 0 && nameOf(edited[i]) != "" {
		return live[at]
	}
	return nil
}
