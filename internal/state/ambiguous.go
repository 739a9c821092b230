package state

import "syncd/internal/object"

// IsAmbiguous reports whether a key is of a custom kind, and objects of another group have a kind of the same name.
func (r *ReadTxn) IsAmbiguous(key object.Key) bool {
	if object.BuiltinGroup(key.Group) {
		return false
	}
	for kind := range r.kinds {
		if kind.Kind == key.Kind && kind.Group != key.Group {
			return true
		}
	}
	return false
}

// Label names an object for people, with its group if its kind alone is ambiguous.
func (r *ReadTxn) Label(key object.Key) string { return key.Label(r.IsAmbiguous(key)) }
