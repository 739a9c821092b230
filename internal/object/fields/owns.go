package fields

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Owns reports whether the field set of a managedFields entry has a field, a part of it, or all of what contains it.
func Owns(set map[string]any, path Path) bool {
	for i, step := range path {
		if len(set) == 0 && i > 0 {
			return true // an atomic map or list
		}
		var next map[string]any
		for name, inner := range set {
			if step.names(name) {
				next, _ = inner.(map[string]any)
			}
		}
		if set = next; next == nil {
			return false
		}
	}
	return true
}

// names reports whether a key of a field set, such as f:spec or k:{"name":"web"}, is the step.
func (s Step) names(key string) bool {
	var members map[string]any
	switch prefix, text, _ := strings.Cut(key, ":"); {
	case s.Kind == Member:
		return prefix == "f" && text == s.Name
	case prefix == "v":
		return strings.Trim(text, `"`) == s.Name
	case prefix != "k" || json.Unmarshal([]byte(text), &members) != nil:
		return false
	}
	pairs := strings.Split(s.Name, ",")
	for name, value := range members {
		if !slices.Contains(pairs, fmt.Sprintf("%s=%v", name, value)) {
			return false
		}
	}
	return true
}
