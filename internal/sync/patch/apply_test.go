package patch

import (
	"flag"
	"os"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"syncd/internal/object"
	"syncd/internal/object/fields"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

const (
	pod = `apiVersion: v1
kind: Pod
metadata:
  name: a
  labels: {app: web, tier: 'front'} # flow
spec:
  containers:
    - name: web
      image: "web:1"   # pinned
      args: [a, b]
      env:
        # about A
        - name: A
          value: x # why
        - value: z
          name: B
        - name: A
      ports:
        - containerPort: 80
    - name: side
      image: side
  volumes:
    - name: tmp
      emptyDir:
        medium: Memory
`
	head     = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n"
	other    = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: b\n"
	secret   = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: s\nstringData:\n  password: hunter2\n"
	jsonFile = "{\n\t\"apiVersion\": \"v1\",\n\t\"kind\": \"ConfigMap\",\n\t\"metadata\": {\"name\": \"a\"},\n\t\"data\": {\n\t\t\"j\": \"\\/\",\n\t\t\"k\": \"v\"\n\t}\n}\n"
	list     = "apiVersion: v1\nkind: List\nitems:\n- apiVersion: v1\n  kind: ConfigMap\n  metadata: {name: a}\n- apiVersion: v1\n  kind: ConfigMap\n  metadata: {name: b}\n"
	web      = "spec containers name=web "
)

// set takes a path as words.
func set(path string, value any) Edit {
	edit := Edit{Value: value}
	for word := range strings.FieldsSeq(path) {
		switch {
		case word == "[order]":
			edit.Path = append(edit.Path, fields.Step{Kind: fields.Order})
		case strings.Contains(word, "="):
			edit.Path = append(edit.Path, fields.Step{Kind: fields.Element, Name: word})
		default:
			edit.Path = append(edit.Path, fields.Step{Name: word})
		}
	}
	return edit
}

func after(identity string, edit Edit) Edit {
	edit.After = identity
	return edit
}

func keyIn(content string) object.Key {
	if content == pod {
		return object.Pod.Key("default", "a")
	}
	return object.ConfigMap.Key("default", "a")
}

func TestApply(t *testing.T) {
	c := object.Tree{"name": "C", "value": "1"}
	for _, test := range []struct {
		name, content string
		edits         []Edit
		old, new      string // the only text that changes
	}{
		{"scalar", pod, []Edit{set(web+"image", "web:2")}, "web:1", "web:2"},
		{"needs quotes", pod, []Edit{set(web+"env name=A value", "on")}, "x # why", `"on" # why`},
		{"several lines", pod, []Edit{set(web+"env name=A value", "a\nb\n")}, "x # why", "| # why\n            a\n            b"},
		{"flow scalar", pod, []Edit{set("metadata labels tier", "back")}, "front", "back"},
		{"flow member", pod, []Edit{set("metadata labels NO", "1")}, "'front'", `'front', "NO": "1"`},
		{"flow removal", pod, []Edit{set("metadata labels app", nil)}, "app: web, ", ""},
		{"flow list", pod, []Edit{set(web+"args", []string{"a", "x,y", "b"})}, "[a, b]", `[a, "x,y", b]`},
		{"first env", pod, []Edit{set("spec containers name=side env name=C", c)}, "image: side\n", "image: side\n      env:\n        - name: C\n          value: \"1\"\n"},
		{"element first", pod, []Edit{set(web+"env name=C", c)}, "env:\n", "env:\n        - name: C\n          value: \"1\"\n"},
		{"element after", pod, []Edit{after("name=A", set(web+"env name=C", c))}, "why\n", "why\n        - name: C\n          value: \"1\"\n"},
		{"repeat", pod, []Edit{set(web+"env name=A#2", nil)}, "        - name: A\n      ports", "      ports"},
		{"member on a dash", pod, []Edit{set(web+"env name=B value", nil)}, "value: z\n          ", ""},
		{"emptied list", pod, []Edit{set(web+"ports containerPort=80,protocol=TCP", nil)}, "      ports:\n        - containerPort: 80\n", ""},
		{"meaningful empty map", pod, []Edit{set("spec volumes name=tmp emptyDir medium", nil)}, "\n        medium: Memory", " {}"},
		{"sub-tree", pod, []Edit{set("spec volumes name=tmp", object.Tree{"name": "tmp", "configMap": object.Tree{"name": "c"}})}, "emptyDir:\n        medium: Memory", "configMap:\n        name: c"},
		{"order", pod, []Edit{set(web+"env [order]", []string{"name=B", "name=A"})},
			"# about A\n        - name: A\n          value: x # why\n        - value: z\n          name: B",
			"- value: z\n          name: B\n        # about A\n        - name: A\n          value: x # why"},
		{"null parent", head + "data: # none\n", []Edit{set("data k", "v")}, "none\n", "none\n  k: v\n"},
		{"block scalar", head + "data:\n  k: | # c\n      # a\n      b\n\n  # d\n  l: m\n", []Edit{set("data k", "# a\nc\n")}, "  b\n", "  c\n"},
		{"BOM, CRLF, no final newline", bom + strings.ReplaceAll(head+"data:\n  k: é", "\n", "\r\n"), []Edit{set("data l", "a\nb\n")}, "é", "é\r\n  l: \"a\\nb\\n\""},
		{"unused anchor", head + "data: &d\n  k: &x old\n", []Edit{set("data k", "new")}, "old", "new"},
		{"JSON member", jsonFile, []Edit{set("data l", "<")}, `"v"`, "\"v\",\n\t\t\"l\": \"<\""},
		{"JSON removal", jsonFile, []Edit{set("data k", nil)}, ",\n\t\t\"k\": \"v\"", ""},
		{"JSON parent", jsonFile, []Edit{set("metadata labels a", "b")}, `"a"}`, `"a", "labels": {"a": "b"}}`},
		{"List item", list, []Edit{set("data k", "v")}, "a}\n", "a}\n  data:\n    k: v\n"},
		{"List item goes", list, []Edit{{}}, "- apiVersion: v1\n  kind: ConfigMap\n  metadata: {name: a}\n", ""},
		{"first document goes", "# licence\n\n" + head + "---\n" + other, []Edit{{}}, head + "---\n", ""},
		{"document after a Secret goes", secret + "---\n" + head, []Edit{{}}, "---\n" + head, ""},
		{"document before a Secret goes", head + "---\n" + secret, []Edit{{}}, head + "---\n", ""},
		{"between Secrets", secret + "---\n" + head + "---\n" + secret, []Edit{set("data k", "v")}, "name: a\n", "name: a\ndata:\n  k: v\n"},
		{"file goes", head, []Edit{{}}, head, ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			got, err := applyOne([]byte(test.content), keyIn(test.content), test.edits)
			if want := strings.Replace(test.content, test.old, test.new, 1); err != nil || string(got) != want {
				t.Fatalf("got %v:\n%s\nwant:\n%s", err, got, want)
			}
			gitApply(t, ".", "app.yaml", test.content, string(got))
		})
	}
}

func TestApplyRefuses(t *testing.T) {
	shared := head + "  labels: &l\n    k: v\n"
	for _, test := range []struct {
		content string
		edit    Edit
		want    string
	}{
		{shared + "data: *l\n", set("data k", "w"), "anchor"},
		{shared + "data: *l\n", set("metadata labels k", "w"), "anchor"},
		{shared + "data:\n  <<: *l\n", set("data k", "w"), "merge key"},
		{"\xff\xfea\x00", set("data k", "w"), "UTF-16"},
		{other, set("data k", "w"), "does not declare"},
		{head + "---\n" + head, set("data k", "w"), "twice"},
		{head + "data: [", set("data k", "w"), "line 5"},
		{head, set("data k", 1), "would be invalid"},
		{pod, set("spec containers name=gone image", "x"), "lacks the list element"},
	} {
		if _, err := applyOne([]byte(test.content), keyIn(test.content), []Edit{test.edit}); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%q: got %v, want %q", test.content, err, test.want)
		}
	}
	if _, err := applyOne([]byte(secret), object.Secret.Key("default", "s"), []Edit{{}}); err == nil {
		t.Error("a Secret was exported")
	}
}

func TestAnyStringIsReadBack(t *testing.T) {
	layouts := []string{head, jsonFile, list, head + "data: {k: 'v', j: w}\n", head + "data:\n    j: >\n      a\n    k: b # c\n\n# d\n", head + "data: {\n  j: a, # b\n  k: c # d\n}\n"}
	pieces := rapid.SampledFrom([]string{"a", "1", "on", " ", "\n", "\t", "\r", ":", "#", "'", `"`, `\`, "-", ",", "{", "é", "\u2028", "~", "*", "?", "."})
	rapid.Check(t, func(t *rapid.T) {
		content := []byte(rapid.SampledFrom(layouts).Draw(t, "layout"))
		want := object.Tree{}
		if data, ok := read(content).Manifests[0].Tree()["data"].(object.Tree); ok {
			want = data
		}
		for range 5 {
			name := rapid.SampledFrom([]string{"j", "k", "NO", "1"}).Draw(t, "name")
			edit := set("data "+name, nil)
			if delete(want, name); rapid.IntRange(0, 3).Draw(t, "keep") > 0 {
				edit.Value = strings.Join(rapid.SliceOfN(pieces, 0, 5).Draw(t, "value"), "")
				want[name] = edit.Value
			}
			edited, err := applyOne(content, keyIn(head), []Edit{edit})
			if err != nil {
				t.Fatalf("%v, making %q in:\n%s", err, edit.Value, content)
			}
			content = edited
			if got, _ := read(content).Manifests[0].Tree()["data"].(object.Tree); len(got)+len(want) > 0 && !reflect.DeepEqual(got, want) {
				t.Fatalf("got %q, want %q", got, want)
			}
		}
	})
}

// applyOne is ApplyAll for one object.
func applyOne(content []byte, key object.Key, edits []Edit) ([]byte, error) {
	result, refused := ApplyAll(content, "", map[object.Key][]Edit{key: edits})
	if err := refused[key]; err != nil {
		return nil, err
	}
	return result, nil
}
