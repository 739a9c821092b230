package patch

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"testing"
	"unicode/utf8"

	"syncd/internal/object"
	"syncd/internal/object/fields"
)

// FuzzApply checks that, in any layout, an edit changes that one value of that one object.
// It may be refused only for a reason that the file or the edit gives.
func FuzzApply(f *testing.F) {
	// These must take every edit that leaves them valid. An unknown layout may be refused as such.
	plain := []string{pod, jsonFile, list, head + "  labels: {}\n---\n" + other}
	for _, seed := range append(plain, head+"  annotations: &a\n    k: >\n      b\ndata: *a # c\n") {
		for choice := range uint8(8) {
			f.Add([]byte(seed), "v", choice)
			f.Add([]byte(seed), "a\nb", choice)
		}
	}
	f.Fuzz(func(t *testing.T, content []byte, text string, choice uint8) {
		before := read(content).Manifests
		if len(before) == 0 || !utf8.ValidString(text) {
			return
		}
		index := int(choice/4) % len(before)
		edit := []Edit{set("metadata annotations k", text), set("data k", text), set("metadata annotations k", nil), set(web+"image", text)}[choice%4]
		key, isPlain := before[index].Key, slices.Contains(plain, string(content))
		// expected reports whether a refusal has a cause. The edit is nil for a removal.
		expected := func(err error, edit *Edit) bool {
			switch {
			case errors.Is(err, errLayout):
				return !isPlain
			case errors.Is(err, errShared):
				return bytes.ContainsAny(content, "*<")
			case key.Is(object.Secret) || isUTF16(content) || read(content).Problems != nil:
				return true
			case slices.ContainsFunc(slices.Delete(slices.Clone(before), index, index+1), func(m object.Manifest) bool { return m.Key == key }):
				return true
			}
			return edit != nil && !isValidAfter(before[index], *edit)
		}
		if rest, err := applyOne(content, key, []Edit{{}}); err != nil && !expected(err, nil) {
			t.Errorf("the removal was refused: %v", err)
		} else if err == nil && len(read(rest).Manifests) != len(before)-1 {
			t.Errorf("removing one object left %q", rest)
		}
		edited, err := applyOne(content, key, []Edit{edit})
		if err != nil {
			if !expected(err, &edit) {
				t.Errorf("%s was refused: %v", edit.Path, err)
			}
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

// isValidAfter makes an edit to the values alone, and reports whether it took and left a valid manifest.
func isValidAfter(m object.Manifest, edit Edit) bool {
	schema := fields.SchemaOf(m.Object.GroupVersionKind())
	tree := schema.Set(m.Tree(), edit.Path, edit.Value, nil)
	edited, _, problems := object.AnyRelease.NewManifest(tree)
	return len(problems)+len(edited.Unjudged) == 0 && reflect.DeepEqual(schema.Get(tree, edit.Path), edit.Value)
}
