package object

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// This file refuses a value that reads Hidden. Someone has copied it from what syncd shows, and it would replace the real one.

// placeholderMessage refuses a value that was copied from where it was hidden.
const placeholderMessage = `is "` + Hidden + `", which syncd shows in place of a secret value; give the value itself`

// isPlaceholder reports whether a text is Hidden: as it is, in base64, or with the newline that echo or a block of YAML adds.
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
	old := placeholderFields(nil, live)
	for _, name := range placeholderFields(nil, tree) {
		if !slices.Contains(old, name) {
			problems = append(problems, Problem{Field: name, Message: placeholderMessage})
		}
	}
	return problems
}

func placeholderFields(at *field.Path, value any) (found []string) {
	switch value := value.(type) {
	case string:
		if isPlaceholder(value) {
			return []string{at.String()}
		}
	case Tree:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			found = append(found, placeholderFields(at.Child(name), value[name])...)
		}
	case []any:
		for i, element := range value {
			found = append(found, placeholderFields(at.Index(i), element)...)
		}
	}
	return found
}
