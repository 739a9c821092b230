package fields

import (
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/util/json"

	"syncd/internal/object"
)

// FuzzPaths checks that each path of a difference leads to its two values, and
// that setting every one of them turns the first object into the second.
func FuzzPaths(f *testing.F) {
	f.Add(`{"containers":[{"name":"a","env":[{"name":"A","value":"1"},{"name":"B"},{"name":"A"}],"ports":[{"containerPort":53,"protocol":"UDP"}]}],"nodeSelector":{"a.b/c":"d"}}`,
		`{"containers":[{"name":"b"},{"name":"a","env":[{"name":"B"},{"name":"C"},{"name":"A","valueFrom":{"fieldRef":{}}}],"ports":[{"containerPort":53}]}]}`)
	f.Add(`{"containers":[{"name":"a","env":[{"name":"A"},{"name":"A"},{"name":"A#2","value":"x"}]}]}`, `{"containers":[{"name":"a","env":[{"name":"A"}]}]}`)
	f.Add(`{"containers":[{"name":"a","env":[{"name":"A"},{"name":"A"},{"name":"A"}]}]}`, `{"containers":[{"name":"a"}]}`)
	f.Fuzz(func(t *testing.T, first, second string) {
		before, after := podWith(first), podWith(second)
		if before == nil || after == nil {
			return
		}
		schema := SchemaOf(before.GetObjectKind().GroupVersionKind())
		a, b := object.TreeOf(before), object.TreeOf(after)
		edited := a
		for _, d := range schema.Diff(a, b) {
			ordering := d.Path[len(d.Path)-1].Kind == Order
			if !ordering && (!reflect.DeepEqual(schema.Get(a, d.Path), d.Before) || !reflect.DeepEqual(schema.Get(b, d.Path), d.After)) {
				t.Errorf("%s does not lead to %v and %v", d.Path, d.Before, d.After)
			}
			edited = schema.Set(edited, d.Path, d.After, b)
		}
		if left := schema.Diff(edited, b); left != nil {
			t.Errorf("still differs: %v", left)
		}
		if !reflect.DeepEqual(a, object.TreeOf(before)) {
			t.Error("Set modified its argument")
		}
	})
}

func podWith(spec string) object.Typed {
	var tree object.Tree
	if json.Unmarshal([]byte(spec), &tree) != nil {
		return nil
	}
	pod, _ := object.FromTree(object.Tree{"apiVersion": "v1", "kind": "Pod", "spec": tree})
	return pod
}

// Whatever defaulting adds to an object must be among the fields that may be defaults.
func TestMayBeDefault(t *testing.T) {
	const template = `"template":{"metadata":{"labels":{"a":"b"}},"spec":{"containers":[{"name":"c","ports":[{"containerPort":1}]}]}}`
	for _, text := range []string{
		`{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"a"}}`,
		`{"apiVersion":"v1","kind":"ReplicationController","spec":{` + template + `}}`,
		`{"apiVersion":"batch/v1","kind":"Job","spec":{` + template + `}}`,
		`{"apiVersion":"v1","kind":"Service","spec":{"ports":[{"port":1}]}}`,
		`{"apiVersion":"v1","kind":"Pod","spec":{"resources":{"limits":{"cpu":"2"}},"containers":[{"name":"c","resources":{"limits":{"cpu":"1"}}}]}}`,
	} {
		var tree object.Tree
		if err := json.Unmarshal([]byte(text), &tree); err != nil {
			t.Fatal(err)
		}
		typed, _ := object.FromTree(tree)
		schema, before := SchemaOf(typed.GetObjectKind().GroupVersionKind()), object.TreeOf(typed)
		object.Default(typed)
		for _, d := range schema.Diff(before, object.TreeOf(typed)) {
			if !schema.MayBeDefault(d.Path) {
				t.Errorf("%s is a default in %s", d.Path, text)
			}
		}
	}
	for _, words := range []string{"metadata annotations a", "spec containers name=c env name=A", "spec containers name=c env name=A value"} {
		if podSchema.MayBeDefault(pathOf(words)) {
			t.Errorf("%s may be a default", words)
		}
	}
}
