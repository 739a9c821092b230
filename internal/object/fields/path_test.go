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
