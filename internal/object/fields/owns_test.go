package fields

import (
	"flag"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"
)

// pathOf takes a path as words. A word with "=" in it, or before it, is an element.
func pathOf(words string) (path Path) {
	for word := range strings.FieldsSeq(words) {
		step := Step{Name: strings.TrimPrefix(word, "=")}
		if strings.Contains(word, "=") {
			step.Kind = Element
		}
		path = append(path, step)
	}
	return path
}

func TestOwns(t *testing.T) {
	managed := ParseManaged(metav1.NewFieldsV1(`{"f:metadata":{"f:finalizers":{"v:\"a/b\"":{}}},"f:spec":{"f:selector":{},
		"f:ports":{"k:{\"port\":53,\"protocol\":\"UDP\"}":{".":{},"f:name":{}}}}}`))
	for words, want := range map[string]bool{
		"spec": true, "spec selector app": true, "spec type": false, "status": false,
		"spec ports port=53,protocol=UDP": true, "spec ports port=53,protocol=UDP name": true,
		"spec ports port=53,protocol=UDP targetPort": false, "spec ports port=53,protocol=TCP": false,
		"metadata finalizers =a/b": true, "metadata finalizers =a/c": false,
	} {
		if _, got := managed.Owns(pathOf(words)); got != want {
			t.Errorf("%s: got %v", words, got)
		}
	}
	_, absent := ParseManaged(nil).Owns(pathOf("spec"))
	_, malformed := ParseManaged(metav1.NewFieldsV1(`{"f:spec":{},`)).Owns(pathOf("spec"))
	if absent || malformed {
		t.Error("an absent or malformed set owns a field")
	}
}

func TestAPathSetAnswersAsItsPathsDo(t *testing.T) {
	anyPath := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "=a"}), 0, 3), func(words []string) Path { return pathOf(strings.Join(words, " ")) })
	rapid.Check(t, func(t *rapid.T) {
		paths, path, set := rapid.SliceOfN(anyPath, 0, 4).Draw(t, "paths"), anyPath.Draw(t, "path"), &PathSet{}
		for _, p := range paths {
			set.Add(p)
		}
		if set.Within(path) != slices.ContainsFunc(paths, path.Contains) || set.Overlaps(path) != slices.ContainsFunc(paths, path.Overlaps) ||
			set.Contains(path) != slices.ContainsFunc(paths, func(p Path) bool { return p.Contains(path) }) {
			t.Fatal("the answers differ")
		}
	})
}

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}
