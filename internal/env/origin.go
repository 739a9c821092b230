package env

import (
	"strings"

	"syncd/internal/object"
)

// ConfigOf returns the ConfigMap or the Secret that the From of a Value or a File names, if it names one.
func ConfigOf(namespace, from string) (object.Key, bool) {
	for _, kind := range []object.GroupKind{object.ConfigMap, object.Secret} {
		rest, ok := strings.CutPrefix(from, kind.Kind+" ")
		name, _, _ := strings.Cut(rest, ",")
		if ok && !strings.Contains(name, object.Hidden) {
			return kind.Key(namespace, name), true
		}
	}
	return object.Key{}, false
}
