package fields

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// Managed is the set of fields that one entry of managedFields owns.
type Managed struct{ set *fieldpath.Set }

// ParseManaged reads an entry's fields. One that is absent or malformed owns nothing.
func ParseManaged(fields *metav1.FieldsV1) Managed {
	set := fieldpath.NewSet()
	if fields == nil || set.FromJSON(bytes.NewReader(fields.GetRawBytes())) != nil {
		set = fieldpath.NewSet()
	}
	return Managed{set}
}

// Owns reports whether the set has a field, a part of it, or all of what contains it. Owned is the start of the path that it has.
// That is shorter than the path for an atomic map around the field, and also for a map that was written as {}: the two look the same.
func (m Managed) Owns(path Path) (owned Path, owns bool) {
	set := m.set
	for i, step := range path {
		element, found := step.in(set)
		if !found {
			return nil, false
		}
		set, found = set.Children.Get(element)
		if !found {
			return path[:i+1], true
		}
	}
	return path, true
}

// in finds the step at the top level of a set.
func (s Step) in(set *fieldpath.Set) (fieldpath.PathElement, bool) {
	if s.Kind == Member {
		element := fieldpath.FieldNameElement(s.Name)
		_, hasChildren := set.Children.Get(element)
		return element, hasChildren || set.Members.Has(element)
	}
	pairs := strings.Split(s.Name, ",")
	differs := func(key value.Field) bool {
		return !slices.Contains(pairs, fmt.Sprintf("%s=%v", key.Name, key.Value.Unstructured()))
	}
	for _, element := range slices.AppendSeq(slices.Collect(set.Children.All()), set.Members.All()) {
		if element.Key != nil && !slices.ContainsFunc(*element.Key, differs) ||
			element.Value != nil && fmt.Sprint((*element.Value).Unstructured()) == s.Name {
			return element, true
		}
	}
	return fieldpath.PathElement{}, false
}
