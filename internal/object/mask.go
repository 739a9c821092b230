package object

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Hidden stands for a Secret's value wherever one would be shown.
const Hidden = "(hidden)"

// Mask hides the values of a Secret in place, and returns tree.
func Mask(key Key, tree Tree) Tree {
	if !key.Is(Secret) {
		return tree
	}
	for _, section := range []string{"data", "stringData"} {
		values, _ := tree[section].(Tree)
		for name := range values {
			values[name] = Hidden
		}
	}
	metadata, _ := tree["metadata"].(Tree)
	annotations, _ := metadata["annotations"].(Tree)
	for name, value := range annotations {
		// Apply tools keep a copy of the whole manifest here, each under a name of its own.
		if text, _ := value.(string); name == LastAppliedAnnotation || len(text) > 0 && text[0] == '{' {
			annotations[name] = Hidden
		}
	}
	return tree
}

// Unmask gives each value of a Secret that still reads Hidden the value that it
// has in live, also if it has moved from data to stringData.
func Unmask(key Key, tree, live Tree) {
	if !key.Is(Secret) {
		return
	}
	texts, _ := tree["stringData"].(Tree)
	liveData, _ := live["data"].(Tree)
	for name, text := range texts {
		if text != Hidden || liveData[name] == nil {
			continue
		}
		if tree["data"] == nil {
			tree["data"] = Tree{}
		}
		if data, ok := tree["data"].(Tree); ok {
			data[name] = Hidden // back in data, where a value may be binary
			delete(texts, name)
		}
	}
	unmask(tree, live)
}

func unmask(tree, live Tree) {
	for name, value := range tree {
		if inner, ok := value.(Tree); ok {
			liveInner, _ := live[name].(Tree)
			unmask(inner, liveInner)
		} else if value == Hidden && live[name] != nil {
			tree[name] = live[name]
		}
	}
}

// placeholderMessage refuses a value that was copied from where it was hidden.
const placeholderMessage = `is "` + Hidden + `", which syncd shows in place of a secret value; give the value itself`

// isPlaceholder also knows Hidden in base64, and with the newline that echo or a block of YAML adds.
func isPlaceholder(text string) bool {
	if len(text) > 4*len(Hidden) {
		return false
	}
	decoded, _ := base64.StdEncoding.DecodeString(text) // most text is not base64
	return strings.TrimSpace(text) == Hidden || strings.TrimSpace(string(decoded)) == Hidden
}

// placeholders refuses a Secret that was copied from where its values were hidden.
func (r *report) placeholders(secret *corev1.Secret) {
	for name, value := range secret.Data {
		if isPlaceholder(string(value)) {
			r.add(dataPath.Key(name), placeholderMessage)
		}
	}
	for name, value := range secret.Annotations {
		if isPlaceholder(value) {
			r.add(metadataPath.Child("annotations").Key(name), placeholderMessage)
		}
	}
}

// NewPlaceholders reports each value of an object that reads Hidden, unless it does in live too, which may be nil.
func NewPlaceholders(tree, live Tree) Problems {
	var problems Problems
	old := placeholders(nil, live)
	for _, name := range placeholders(nil, tree) {
		if !slices.Contains(old, name) {
			problems = append(problems, Problem{Field: name, Message: placeholderMessage})
		}
	}
	return problems
}

func placeholders(at *field.Path, value any) (found []string) {
	switch value := value.(type) {
	case string:
		if isPlaceholder(value) {
			return []string{at.String()}
		}
	case Tree:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			found = append(found, placeholders(at.Child(name), value[name])...)
		}
	case []any:
		for i, element := range value {
			found = append(found, placeholders(at.Index(i), element)...)
		}
	}
	return found
}
