package kubeapi

import "syncd/internal/object"

// withoutHidden is an object as a token that may not read Secrets gets it. Clients decode what they
// get, so a hidden number reads 0. If the placeholder doesn't fit, as in a quantity, the fields are left out.
func withoutHidden(typed object.Typed, hidden object.HiddenValues) object.Typed {
	if len(hidden) == 0 {
		return typed
	}
	masked, problems := object.FromTree(hidden.Replace(object.TreeOf(typed.DeepCopyObject().(object.Typed)), func(value any) any {
		switch value.(type) {
		case string:
			return object.Hidden
		case bool:
			return false
		}
		return int64(0)
	}))
	if problems != nil {
		masked, problems = object.FromTree(hidden.Replace(object.TreeOf(typed), func(any) any { return nil }))
	}
	if problems != nil {
		masked = object.New(typed.GetObjectKind().GroupVersionKind())
		masked.SetNamespace(typed.GetNamespace())
		masked.SetName(typed.GetName())
	}
	object.Default(masked) // the columns of a table count on it
	return masked
}
