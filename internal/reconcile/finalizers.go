package reconcile

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"syncd/internal/object"
)

// Finalizers returns what must be done before a cluster lets an object go. A Namespace has some in its spec too.
func Finalizers(t object.Typed) []string {
	if !object.KeyOf(t).Is(object.Namespace) {
		return t.GetFinalizers()
	}
	inSpec, _, _ := unstructured.NestedStringSlice(object.TreeOf(t), "spec", "finalizers")
	return slices.Concat(t.GetFinalizers(), inSpec)
}

// StillDeleting says why an object that was deleted is still there.
func StillDeleting(finalizers []string) string {
	switch len(finalizers) {
	case 0:
		return "it is still being deleted"
	case 1:
		return "it is still being deleted, and waits for its finalizer " + finalizers[0]
	}
	return "it is still being deleted, and waits for its finalizers " + strings.Join(finalizers, ", ")
}
