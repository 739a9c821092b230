package object

import (
	"bytes"
	"fmt"
	"reflect"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
)

// Typed is a decoded object with its apiVersion and kind set: a struct of
// k8s.io/api, or *unstructured.Unstructured for a kind without a schema.
type Typed interface {
	runtime.Object
	metav1.Object
}

// Tree is an object as JSON values: maps, slices, strings, int64, float64 and bool.
type Tree = map[string]any

// protobuf is implemented by every struct of k8s.io/api.
type protobuf interface {
	Marshal() ([]byte, error)
	Unmarshal([]byte) error
}

// Object is an immutable object in compact form: protobuf for a kind with a
// schema, JSON for any other. Both encodings are deterministic, so equal bytes
// mean equal objects.
type Object struct {
	Key     Key
	Version string // the API version within the key's group
	// ResourceVersion is kept out of Data, so that a write that changes
	// nothing is seen by comparing bytes.
	ResourceVersion uint64
	Data            []byte
}

// Encode freezes a decoded object.
func Encode(t Typed) *Object {
	o := &Object{Key: KeyOf(t), Version: t.GetObjectKind().GroupVersionKind().Version}
	version := t.GetResourceVersion()
	o.ResourceVersion, _ = strconv.ParseUint(version, 10, 64) // absent is zero
	t.SetResourceVersion("")
	var err error
	if message, ok := t.(protobuf); ok {
		o.Data, err = message.Marshal()
	} else {
		o.Data, err = json.Marshal(t)
	}
	t.SetResourceVersion(version)
	mustConvert(o.Key, err)
	return o
}

// GroupVersionKind returns the object's apiVersion and kind.
func (o *Object) GroupVersionKind() schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: o.Key.Group, Version: o.Version, Kind: o.Key.Kind}
}

// Decode returns a private copy of the object.
func (o *Object) Decode() Typed {
	t := New(o.GroupVersionKind())
	if message, ok := t.(protobuf); ok {
		mustConvert(o.Key, message.Unmarshal(o.Data))
	} else {
		mustConvert(o.Key, json.Unmarshal(o.Data, &t.(*unstructured.Unstructured).Object))
	}
	if o.ResourceVersion != 0 {
		t.SetResourceVersion(strconv.FormatUint(o.ResourceVersion, 10))
	}
	return t
}

// Tree returns a private copy of the object as JSON values.
func (o *Object) Tree() Tree { return TreeOf(o.Decode()) }

// SameButStatus reports whether two states of a built-in kind differ at most in their status and managed fields. It is false for any other kind.
func (o *Object) SameButStatus(other *Object) bool {
	if o.Version != other.Version || !HasSchema(New(o.GroupVersionKind())) {
		return false
	}
	withoutStatus := func(t Typed) *Object {
		t.SetManagedFields(nil)
		if status := reflect.ValueOf(t).Elem().FieldByName("Status"); status.IsValid() {
			status.SetZero()
		}
		return Encode(t)
	}
	return withoutStatus(o.Decode()).Same(withoutStatus(other.Decode()))
}

// Same reports whether two objects differ in nothing but their resource version.
func (o *Object) Same(other *Object) bool {
	return o.Version == other.Version && bytes.Equal(o.Data, other.Data)
}

// TreeOf converts a decoded object to JSON values. For a kind without a schema
// the result shares memory with t.
func TreeOf(t Typed) Tree {
	tree, err := runtime.DefaultUnstructuredConverter.ToUnstructured(t)
	mustConvert(KeyOf(t), err)
	restoreUnknown(t, tree)
	return tree
}

// mustConvert guards conversions of objects that were already decoded once, which
// only a bug can make fail.
func mustConvert(key Key, err error) {
	if err != nil {
		panic(fmt.Sprintf("converting %s: %v", key, err))
	}
}
