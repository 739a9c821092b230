package reconcile

import (
	"reflect"

	"syncd/internal/object"
	"syncd/internal/object/fields"
)

// onlyAddsUnknown reports whether a live value differs from its manifest's only by fields that are newer
// than syncd and that the manifest doesn't declare. Those can't be told from the cluster's own defaults.
// The function known returns the live and the defaulted object without such fields.
func (d desired) onlyAddsUnknown(known func() (live, defaulted object.Tree), difference fields.Difference) bool {
	if !covers(difference.After, difference.Before) {
		return false
	}
	live, defaulted := known()
	return reflect.DeepEqual(d.schema.Get(live, difference.Path), d.schema.Get(defaulted, difference.Path))
}

// covers reports whether a value has all that another has, whatever its maps hold besides.
func covers(whole, part any) bool {
	switch part := part.(type) {
	case nil:
		return true
	case object.Tree:
		members, ok := whole.(object.Tree)
		for name, value := range part {
			ok = ok && covers(members[name], value)
		}
		return ok
	case []any:
		elements, ok := whole.([]any)
		ok = ok && len(elements) == len(part)
		for i := range part {
			ok = ok && covers(elements[i], part[i])
		}
		return ok
	}
	return reflect.DeepEqual(whole, part)
}
