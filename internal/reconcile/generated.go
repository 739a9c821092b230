package reconcile

import (
	"regexp"

	"syncd/internal/object"
)

// generatedName matches a name that ends in the hash which Kustomize's generators append.
var generatedName = regexp.MustCompile(`^(.+)-[2456789bcdfghkmt]{10}$`)

// Stem returns what all versions of a generated ConfigMap or Secret share: its key, with "*" for the
// hash of its content. Any other key is its own stem.
func Stem(key object.Key) object.Key {
	if key.Is(object.ConfigMap) || key.Is(object.Secret) {
		key.Name = generatedName.ReplaceAllString(key.Name, "$1-*")
	}
	return key
}

// IsGenerated reports whether a key is that of a ConfigMap or a Secret whose name changes with its content.
func IsGenerated(key object.Key) bool { return Stem(key) != key }
