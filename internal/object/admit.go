package object

import (
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// FromTree decodes JSON values strictly. It neither defaults nor validates.
// A null in a map counts as absent. The result shares no memory with tree, and
// is nil if there are problems.
func FromTree(tree Tree) (Typed, Problems) { return Release("").FromTree(tree) }

// FromTree is like the package's FromTree, but for a newer release it keeps unknown kinds and fields.
func (r Release) FromTree(tree Tree) (Typed, Problems) {
	t, _, problems := r.decode(tree)
	return t, problems
}

func (r Release) decode(tree Tree) (t Typed, unjudged, problems Problems) {
	gvk, problems := typeOf(tree)
	if problems != nil && !r.mayServe(gvk) {
		return nil, nil, problems.about(declaredKey(gvk, tree))
	}
	d := decoder{path: make([]step, 0, 12), masked: gvk.Group == Secret.Group && gvk.Kind == Secret.Kind, root: tree, keepsUnknown: r.Newer(), unjudged: problems}
	t = New(gvk)
	if loose, ok := t.(*unstructured.Unstructured); ok {
		d.schemaless(tree, loose)
	} else {
		d.fields(tree, reflect.ValueOf(t).Elem())
	}
	if d.problems != nil {
		return nil, nil, d.problems.about(declaredKey(gvk, tree))
	}
	storeUnknown(t, d.unknown)
	return t, d.unjudged.about(declaredKey(gvk, tree)), nil
}

// schemaless copies an object of which only the metadata has a known shape.
func (d *decoder) schemaless(tree Tree, into *unstructured.Unstructured) {
	into.Object = d.copyJSON(tree).(Tree)
	if metadata := into.Object["metadata"]; metadata != nil {
		d.enter(step{"metadata", fieldStep})
		d.decode(metadata, reflect.ValueOf(&metav1.ObjectMeta{}).Elem())
		d.leave()
		dropNulls(metadata, true, "")
	} else {
		delete(into.Object, "metadata") // Unstructured's setters cannot replace a null
	}
}

// declaredKey names a document that may be malformed.
func declaredKey(gvk schema.GroupVersionKind, tree Tree) Key {
	metadata, _ := tree["metadata"].(Tree)
	namespace, _ := metadata["namespace"].(string)
	name, _ := metadata["name"].(string)
	return Key{Group: gvk.Group, Kind: gvk.Kind, Namespace: namespace, Name: name}
}

// Admit is called for every write. It defaults next and checks it, on its own
// and against old, which is nil for a new object. Changes to immutable fields
// are returned apart, since their remedy is another.
// Invalid has only the problems that Enforced keeps.
func (r Release) Admit(next, old Typed) (invalid, immutable Problems) {
	sameVersion := old != nil && old.GetObjectKind().GroupVersionKind() == next.GetObjectKind().GroupVersionKind()
	if sameVersion {
		carryOver(next, old)
	}
	Default(next)
	if invalid, _ = r.Enforced(KeyOf(next), Validate(next)); len(invalid) > 0 || !sameVersion {
		return invalid, nil
	}
	return nil, ValidateUpdate(next, old)
}

// Default fills in what the Kubernetes API server fills in, apart from what it
// allocates and what admission plugins add. It is idempotent.
func Default(t Typed) {
	kind := rulesFor(t)
	if kind.defaults != nil {
		kind.defaults(t)
	}
	if kind.template != nil {
		if template := kind.template(t); template != nil {
			defaultPodSpec(&template.Spec)
		}
	}
}

// Validate checks a defaulted object on its own.
func Validate(t Typed) Problems {
	var r report
	kind := rulesFor(t)
	r.metadata(t, kind)
	if kind.validate != nil {
		kind.validate(&r, t)
	}
	return r.problems.about(KeyOf(t))
}

// ValidateUpdate reports each immutable field that differs between two
// defaulted objects. Every message starts with "cannot be changed"; the remedy
// is the caller's to add.
func ValidateUpdate(next, old Typed) Problems {
	var r report
	if kind := rulesFor(next); kind.validateUpdate != nil && kind == rulesFor(old) {
		kind.validateUpdate(&r, next, old)
	}
	return r.problems.about(KeyOf(next))
}
