package manifest

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"syncd/internal/object"

	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"golang.org/x/text/encoding/unicode"
)

// configMap is three lines long.
func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + "}\n"
}

const (
	pod     = "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec:\n"
	secret  = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData:\n"
	widget  = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}\n"
	jsonMap = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}`
)

func utf16(order unicode.Endianness, text string) string {
	text, _ = unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return text
}

func TestAccepted(t *testing.T) {
	a, b := configMap("a"), configMap("b")
	two := a + "---\n" + b
	mode := func(spelling string) string {
		return pod + "  containers: [{name: c, image: i}]\n  volumes: [{name: v, secret: {secretName: s, defaultMode: " + spelling + "}}]\n"
	}
	for _, tt := range []struct{ name, content, objects, holds string }{
		{"utf16le.yaml", utf16(unicode.LittleEndian, two), "a:1 b:5", ""},
		{"utf16be.yaml", utf16(unicode.BigEndian, two), "a:1 b:5", ""},
		{"bom.yaml", "\ufeff" + two, "a:1 b:5", ""},
		{"joined.yaml", "\ufeff" + a + "---\n\ufeff" + b, "a:1 b:5", ""},
		{"crlf.yaml", strings.ReplaceAll(two, "\n", "\r\n"), "a:1 b:5", ""},
		{"markers.yaml", "# top\n---\n" + a + "--- # next\n# only a comment\n---  \n\n" + b + "---", "a:3 b:10", ""},
		{"scalar.yaml", a + "data:\n  k: |\n    one\n    ---\n    two\n---\n" + b, "a:1 b:10", `"one\n---\ntwo\n"`},
		{"end.yaml", "%YAML 1.2\n---\n" + a + "...\n" + b, "a:3 b:7", ""},
		{"inline.yaml", "--- {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n---\nnull\n", "a:1", ""},
		{"long-last-line.yaml", a + "data:\n  k: " + strings.Repeat("x", 4090) + "z", "a:1", `xz"`},
		{"keys.yaml", a + "data: {NO: é, y: two, 010: c, 1.10: d, 'on': e}", "a:1", `{"010":"c","1.10":"d","NO":"é","on":"e","y":"two"}`},
		{"null-key.yaml", a + "data:\n  null: a\n  9000: b\n  true: c", "a:1", `{"9000":"b","null":"a","true":"c"}`},
		{"merge.yaml", pod + "  containers: [&base {name: one, image: a}, {<<: *base, name: two}]", "p:1", `[{"image":"a","name":"one"},{"image":"a","name":"two"}]`},
		{"octal.yaml", mode("0440"), "p:1", `"defaultMode":288`},
		{"octal-1.2.yaml", mode("0o440"), "p:1", `"defaultMode":288`},
		{"decimal.yaml", mode("288"), "p:1", `"defaultMode":288`},
		{"exact.yaml", widget + "spec: {big: 9007199254740993, day: 2024-01-02, s: !!str 1}", "w:1", `{"big":9007199254740993,"day":"2024-01-02","s":"1"}`},
		{"alert.yaml", a + "data:\n  k: |\n    {{ $labels.job }} is down!\n", "a:1", "is down!"},
		{"list.yaml", "apiVersion: v1\nkind: List\nitems:\n- " + jsonMap + "}\n- kind: List\n  items:\n  - " + strings.ReplaceAll(b, "\n", "\n    "), "a:4 b:7", ""},
		{"typed.yaml", "apiVersion: rbac.authorization.k8s.io/v1\nkind: RoleList\nitems:\n- metadata: {name: r}\n", "r:4", `"kind":"Role"`},
		{"no-items.yaml", "apiVersion: v1\nkind: List\nitems: null\n---\n" + a, "a:5", ""},
		{"custom-list.yaml", "apiVersion: example.com/v1\nkind: AllowList\nmetadata: {name: l}\nitems: [x]", "l:1", `"items":["x"]`},
		{"one.json", "\n" + jsonMap + ",\n\t\"data\": {\"1\": \"\\/\\ud83d\\ude00\"}}", "a:2", `"/😀"`},
		{"stream.json", jsonMap + "}\n" + strings.Replace(jsonMap, `"a"`, `"b"`, 1) + "}", "a:1 b:2", ""},
		{"list.json", "{\"apiVersion\": \"v1\", \"kind\": \"List\", \"items\": [\n" + jsonMap + "}]}", "a:2", ""},
	} {
		t.Run(tt.name, func(t *testing.T) {
			file := Parse(tt.name, []byte(tt.content))
			var objects []string
			for _, m := range file.Manifests {
				objects = append(objects, fmt.Sprintf("%s:%d", m.Key.Name, m.Line))
			}
			if got := strings.Join(objects, " "); got != tt.objects || file.Problems != nil || file.Skipped != "" {
				t.Fatalf("got %q, skipped %q, problems: %v", got, file.Skipped, file.Problems)
			}
			if m := file.Manifests[0]; m.File != tt.name || !strings.Contains(string(m.JSON), tt.holds) {
				t.Errorf("%s: %s lacks %s", m.File, m.JSON, tt.holds)
			}
		})
	}
}

func TestSkipped(t *testing.T) {
	for name, content := range map[string]string{
		"values.yaml":     "kind: Deployment\nreplicas: 1\nreplicas: 2\non: !custom x\n",
		"chart-like.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n",
		"package.json":    `{"name": "web"}`,
		"list.yaml":       "- a\n- b\n",
		"list.json":       "[1]",
		"comments.yaml":   "# nothing\n---\n",
		"empty.yaml":      "",
	} {
		if file := Parse(name, []byte(content)); file.Skipped == "" || file.Problems != nil || file.Manifests != nil {
			t.Errorf("%s: got %+v", name, file)
		}
	}
	if file := Parse("objects.json", []byte("["+jsonMap+"}]")); file.Skipped == "" || len(file.Warnings) != 1 {
		t.Errorf("a bare list of objects needs a warning: %+v", file)
	}
}

func TestRefused(t *testing.T) {
	a := configMap("a")
	for _, tt := range []struct {
		name, content string
		line          int
		says          string
	}{
		{"forgotten-marker.yaml", a + a, 4, "apiVersion: duplicate key, first set on line 1; if a new object starts here, put ---"},
		{"repeat.yaml", a + "---\n" + secret + "  k: hunter2\n  k: hunter2", 10, "stringData.k: duplicate key"},
		{"repeat.json", jsonMap + ",\n\"kind\": \"Secret\"}", 2, "kind: duplicate key"},
		{"off.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n  annotations:\n    audit: off", 6, "quote"},
		{"norway.yaml", a + "data:\n  A: b\n  COUNTRY: NO", 6, "quote"},
		{"number.yaml", pod + "  containers:\n  - name: c\n    image: i\n    env:\n    - name: T\n      value: 30", 10, "quote"},
		{"item.yaml", "apiVersion: v1\nkind: ConfigMapList\nitems:\n- metadata: {name: a}\n  dta: {}", 5, "dta"},
		{"items.yaml", "apiVersion: v1\nkind: List\nitmes: []", 3, `no field "itmes"`},
		{"scalar-item.yaml", "apiVersion: v1\nkind: List\nitems:\n- x", 4, "items[0] is not an object"},
		{"syntax.yaml", a + "---\n" + a + "data:\n  a: b\n  c: d\n e: f\nx: y\n", 11, "not valid YAML"},
		{"quote.yaml", a + "data:\n  a: \"b\n  c: d\n", 5, "not valid YAML"},
		{"tab.yaml", a + "data:\n\ta: b\n", 5, "use spaces"},
		{"syntax.json", jsonMap + ",\n\"data\": {},\n}\n\n", 3, "not valid JSON"},
		{"dedent.yaml", "  apiVersion: v1\n  kind: ConfigMap\n  metadata: {name: a}\ndata: {}\n", 4, "outside the object"},
		{"knd.yaml", strings.Replace(a, "kind", "knd", 1), 1, "kind: is missing"},
		{"apiversion.yaml", strings.Replace(a, "apiV", "apiv", 1), 1, "apiVersion: is missing"},
		{"untyped.yaml", "metadata: {name: a}\nspec: {}", 1, "without apiVersion and kind"},
		{"untyped-role.yaml", "metadata: {name: a}\nrules: []", 1, "without apiVersion and kind"},
		{"untyped-namespace.yaml", "metadata: {name: a}", 1, "without apiVersion and kind"},
		{"cut.yaml", "apiVersion: v1\n", 1, "kind: is missing"},
		{"stray.yaml", a + "---\ndata: {k: v}", 5, "stray ---"},
		{"removed.yaml", "kind: Deployment\napiVersion: extensions/v1beta1\nmetadata: {name: a}", 2, "apps/v1"},
		{"late-merge.yaml", pod + "  containers:\n  - &base {name: one, image: a}\n  - name: two\n    <<: *base", 8, "put << first"},
		{"bomb.yaml", widget + "a: &a " + strings.Repeat("x", 50000) + "\nb: [" + strings.Repeat("*a,", 1000) + "]", 1, "aliases expand"},
		{"cycle.yaml", widget + "a: &a {<<: *a}", 1, "refer to themselves"},
		{"deep.yaml", widget + "a: " + strings.Repeat("[", 300) + strings.Repeat("]", 300), 1, "levels deep"},
		{"infinite.yaml", widget + "a: .inf", 1, "no JSON form"},
		{"alias.yaml", secret + "  k: *hunter2\n  l: m\n", 5, "quote a value that starts with *"},
		{"tag.yaml", secret + "  k: !hunter2\n", 5, "YAML tag"},
		{"wrong-tag.yaml", secret + "  k: !!int hunter2\n", 1, "no JSON form"},
		{"fence.yaml", "```yaml\n" + a + "```\n", 1, "Markdown code fence"},
		{"fence.json", "```json\n" + jsonMap + "}\n```\n", 1, "Markdown code fence"},
		{"hard-space.yaml", a + "data:\n  a:\u00a0b\n  c: d\n", 5, "no-break space"},
		{"quoted-number.yaml", pod + "  priority: '3'\n", 5, `"3" is not a number; remove the quotes`},
		{"control.yaml", configMap(`"a\nb"`), 3, `"ConfigMap a\nb": metadata.name`},
		{"latin1.yaml", a + "data: {k: caf\xe9}", 4, "not UTF-8"},
		{"value.yaml", a + "data:\n  k: {{ .Values.k }}\n", 5, "unrendered template"},
		{"block.yaml", "{{- if .Values.on }}\n" + a + "{{- end }}\n", 1, "unrendered template"},
		{"chart/templates/a.yaml", a + "data: {k: '{{ .Values.k }}'}", 4, "unrendered template"},
		{"lfs.yaml", "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n", 1, "Git LFS"},
		{"conflict.yaml", a + "<<<<<<< HEAD\ndata: {}\n=======\n>>>>>>> main\n", 4, "merge-conflict"},
		{"kustomization.yaml", "resources: [a.yaml]", 1, "a source of its own"},
		{"k.yaml", "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization", 1, "a source of its own"},
		{"web/Chart.yaml", "apiVersion: v2\nname: web", 1, "a source of its own"},
		{"sops.yaml", secret + "  k: ENC[hunter2]\nsops: {mac: x}", 6, "SOPS"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			file := Parse(tt.name, []byte(tt.content))
			if len(file.Problems) == 0 || file.Skipped != "" {
				t.Fatalf("got %+v", file)
			}
			first := file.Problems[0]
			if first.File != tt.name || first.Line != tt.line || !strings.Contains(first.Error(), tt.says) || strings.Contains(file.Problems.Error(), "hunter2") {
				t.Errorf("got  %v\nwant line %d, %q", file.Problems, tt.line, tt.says)
			}
		})
	}
}

// FuzzParse checks that no input passes without an account of it, and that the
// one-parse path takes only what the careful path takes as it is. A renderer must be given the same objects.
func TestADocumentLosesNothingToAStrayMarker(t *testing.T) {
	if _, problems := Document([]byte(configMap("a") + "---\ndata: {k: v}")); len(problems) != 1 || problems[0].Line != 5 {
		t.Errorf("got %v", problems)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{configMap("a") + "data: {NO: a}\n---\n" + widget, widget + "a: &a {b: [1]}\nc: {<<: *a}", jsonMap + "}", "kind: List\napiVersion: v1\nitems:\n- {}"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		file := Parse("f.yaml", content)
		if file.Manifests == nil && file.Problems == nil && file.Skipped == "" {
			t.Error("no manifest, no problem and no reason")
		}
		if screened, problems := Screen("f.yaml", content); problems == nil && file.Problems == nil {
			same := func(a, b object.Manifest) bool { return string(a.JSON) == string(b.JSON) }
			if again := Parse("f.yaml", screened); !bytes.HasPrefix(bytes.TrimSpace(Decode(content)), []byte("{")) && !slices.EqualFunc(again.Manifests, file.Manifests, same) {
				t.Errorf("screened as %q, it declares something else: %v", screened, again.Problems)
			}
		}
		Locator(content)(2, "a.b[0]")
		for _, doc := range splitYAML(Decode(content)) {
			if file.Problems != nil || !isOrdinary(readPlain(doc)) || doc.root() == nil {
				continue
			}
			p := &parser{}
			if p.inspect(doc.root(), "", nil); p.Problems != nil {
				t.Errorf("one parse missed: %v", p.Problems)
			}
			var careful object.Tree
			if text, err := yaml.YAMLToJSON(doc.text); err != nil || json.Unmarshal(text, &careful) != nil || !reflect.DeepEqual(careful, readPlain(doc)) {
				t.Errorf("one parse gave %#v, and kubectl's way %#v, %v", readPlain(doc), careful, err)
			}
		}
	})
}
