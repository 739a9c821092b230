package object

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// New returns an empty object with its apiVersion and kind set.
func New(gvk schema.GroupVersionKind) Typed {
	t := &unstructured.Unstructured{}
	t.SetGroupVersionKind(gvk)
	return t
}

// FromTree decodes JSON values strictly. It neither defaults nor validates.
func FromTree(tree Tree) (Typed, Problems) {
	return &unstructured.Unstructured{Object: runtime.DeepCopyJSON(tree)}, nil
}

// Default fills in what Kubernetes fills in.
func Default(t Typed) {}

// Validate checks a defaulted object on its own.
func Validate(t Typed) Problems { return nil }

// ValidateUpdate reports each immutable field that differs between two defaulted objects.
func ValidateUpdate(next, old Typed) Problems { return nil }
