package patch

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"syncd/internal/object"
)

func configMap(i int, data string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c%d}\ndata:%s\n", i, data)
}

func configKey(i int) object.Key { return object.ConfigMap.Key("default", fmt.Sprint("c", i)) }

func asList(documents []string) string {
	list := "apiVersion: v1\nkind: List\nitems:\n"
	for _, document := range documents {
		list += "- " + strings.ReplaceAll(strings.TrimSuffix(document, "\n"), "\n", "\n  ") + "\n"
	}
	return list
}

// stepByStep is the slow way to make the edits, in which no step can disturb another.
func stepByStep(t *rapid.T, content string, edits map[object.Key][]Edit) string {
	f := file{[]byte(content), read([]byte(content)).Manifests}
	for i, m := range slices.Backward(slices.Clone(f.manifests)) {
		c := &change{index: i}
		if err := c.plan(m, edits[m.Key]); err != nil || !f.try([]*change{c}, method{literals: true, stepwise: true}) {
			t.Fatalf("%s can't be edited step by step: %v", m.Key, err)
		}
	}
	return string(f.content)
}

func TestAllAtOnceIsAsStepByStep(t *testing.T) {
	layouts := rapid.SampledFrom([]string{
		"", " {a: x, b: x, c: x}", "\n  # about a\n  a: x # why\n  b: |\n    x\n  c: x", " {\n  a: x, # why\n  b: x,\n  c: x # last\n  }", " {\n  a: x,\n  b: x,\n  }",
	})
	values := rapid.SampledFrom([]any{nil, nil, "v", "two\nlines\n"})
	rapid.Check(t, func(t *rapid.T) {
		var documents []string
		edits := map[object.Key][]Edit{}
		for i, data := range rapid.SliceOfN(layouts, 1, 4).Draw(t, "layouts") {
			documents = append(documents, configMap(i, data))
			changed := rapid.MapOf(rapid.SampledFrom([]string{"a", "b", "c", "d", "e", "f"}), values).Draw(t, "changed")
			for _, name := range slices.Sorted(maps.Keys(changed)) {
				edits[configKey(i)] = append(edits[configKey(i)], set("data "+name, changed[name]))
			}
			if rapid.IntRange(0, 3).Draw(t, "stays") == 0 {
				edits[configKey(i)] = []Edit{{}}
			}
		}
		content := rapid.SampledFrom([]string{strings.Join(documents, "---\n"), asList(documents)}).Draw(t, "file")
		for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"A", "B", "C", "D", "E"}), 0, 5, rapid.ID).Draw(t, "variables") {
			edit := set(web+"env name="+name, object.Tree{"name": name, "value": "v"})
			if name != "A" && rapid.Bool().Draw(t, "removed") { // A is there twice, and would go with its repeat
				edit.Value = nil
			}
			edits[keyIn(pod)] = append(edits[keyIn(pod)], after("name="+rapid.SampledFrom([]string{"A", "B", "C", "D"}).Draw(t, "after"), edit))
		}
		content += "---\n" + pod
		got, refused := ApplyAll([]byte(content), "", edits)
		if want := stepByStep(t, content, edits); len(refused) > 0 || string(got) != want {
			t.Fatalf("got %v:\n%s\nwant:\n%s", refused, got, want)
		}
	})
}

func TestARefusedObjectLeavesTheOthers(t *testing.T) {
	shared := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c1, labels: &d {k: x}}\ndata: *d\n"
	content := configMap(0, " {k: x}") + "---\n" + shared + "---\n" + configMap(2, " {k: x}")
	edit := []Edit{set("metadata annotations a", "b"), set("data k", "v")}
	got, refused := ApplyAll([]byte(content), "", map[object.Key][]Edit{configKey(0): edit[1:], configKey(1): edit, configKey(2): {{}}, configKey(3): edit})
	if want := configMap(0, " {k: v}") + "---\n" + shared; string(got) != want || len(refused) != 2 || !errors.Is(refused[configKey(1)], errShared) || refused[configKey(3)] == nil {
		t.Errorf("got %v:\n%s", refused, got)
	}
}

// The work is counted in allocations, which don't depend on the machine.
func TestWorkGrowsWithTheSizeOfTheEdits(t *testing.T) {
	type file func(n int) (string, map[object.Key][]Edit)
	objects := func(join func([]string) string, edit Edit) file {
		return func(n int) (string, map[object.Key][]Edit) {
			documents, edits := []string{head}, map[object.Key][]Edit{}
			for i := range n {
				documents, edits[configKey(i)] = append(documents, configMap(i, " {k: x}")), []Edit{edit}
			}
			return join(documents), edits
		}
	}
	members := func(opening, format, closing, prefix string, value any) file {
		return func(n int) (string, map[object.Key][]Edit) {
			data, edits := opening, []Edit{}
			for i := range n {
				data, edits = data+fmt.Sprintf(format, i), append(edits, set(fmt.Sprint("data ", prefix, i), value))
			}
			return configMap(0, data+closing), map[object.Key][]Edit{configKey(0): edits}
		}
	}
	stream := func(documents []string) string { return strings.Join(documents, "---\n") }
	for name, build := range map[string]file{
		"documents changed":    objects(stream, set("data k", "v")),
		"documents removed":    objects(stream, Edit{}),
		"items changed":        objects(asList, set("data k", "v")),
		"items removed":        objects(asList, Edit{}),
		"members changed":      members("", "\n  k%d: x", "", "k", "v"),
		"members added":        members("", "\n  k%d: x", "", "new", "v"),
		"members removed":      members("", "\n  k%d: x", "", "k", nil),
		"flow members added":   members(" {", "\n  k%d: x,", "\n  z: x\n  }", "new", "v"),
		"flow members removed": members(" {z: x", ", k%d: x", "}", "k", nil),
		"variables added": func(n int) (string, map[object.Key][]Edit) {
			edits, previous := []Edit{}, "name=B"
			for i := range n {
				name := fmt.Sprint("V", i)
				edits, previous = append(edits, after(previous, set(web+"env name="+name, object.Tree{"name": name}))), "name="+name
			}
			return pod, map[object.Key][]Edit{keyIn(pod): edits}
		},
	} {
		work := func(n int) float64 {
			content, edits := build(n)
			return testing.AllocsPerRun(1, func() {
				if got, refused := ApplyAll([]byte(content), "", edits); len(refused) > 0 || string(got) == content {
					t.Fatalf("%s: not changed: %v", name, refused)
				}
			})
		}
		if small, large := work(30), work(150); large > 6*small {
			t.Errorf("%s: 5 times the edits take %.0f times the work", name, large/small)
		}
	}
}
