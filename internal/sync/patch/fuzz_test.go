package patch

import (
	"reflect"
	"testing"
	"unicode/utf8"

	"syncd/internal/object/fields"
)

// FuzzApply checks that, in any layout, an edit is refused or changes that one value of that one object.
func FuzzApply(f *testing.F) {
	for _, seed := range []string{pod, jsonFile, list, head + "  labels: {}\n---\n" + other, head + "  annotations: &a\n    k: >\n      b\ndata: *a # c\n"} {
		f.Add([]byte(seed), "v", uint8(0))
		f.Add([]byte(seed), "a\nb", uint8(5))
	}
	f.Fuzz(func(t *testing.T, content []byte, text string, choice uint8) {
		before := read(content).Manifests
		if len(before) == 0 || !utf8.ValidString(text) {
			return
		}
		index := int(choice/4) % len(before)
		edit := []Edit{set("metadata annotations k", text), set("data k", text), set("metadata annotations k", nil), set(web+"image", text)}[choice%4]
		if rest, err := Apply(content, before[index].Key, []Edit{{}}); err == nil && len(read(rest).Manifests) != len(before)-1 {
			t.Errorf("removing one object left %q", rest)
		}
		edited, err := Apply(content, before[index].Key, []Edit{edit})
		if err != nil {
			return
		}
		after := read(edited)
		if after.Problems != nil || len(after.Manifests) != len(before) {
			t.Fatalf("%v in %q", after.Problems, edited)
		}
		for i, m := range after.Manifests {
			schema := fields.SchemaOf(m.Object.GroupVersionKind())
			if got := schema.Get(m.Tree(), edit.Path); i == index && !reflect.DeepEqual(got, edit.Value) {
				t.Errorf("got %q, want %q in %q", got, edit.Value, edited)
			}
			for _, difference := range schema.Diff(before[i].Tree(), m.Tree()) {
				if i != index || !difference.Path.Overlaps(edit.Path) {
					t.Errorf("%s changed too in %q", difference.Path, edited)
				}
			}
		}
	})
}
