package render

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"syncd/internal/config"
	"syncd/internal/gittest"
	"syncd/internal/sync/input"
	"syncd/internal/sync/manifest"
	"syncd/internal/sync/sops"
	"syncd/internal/sync/source"
)

type forgetful struct{}

func (forgetful) Get(string) (json.RawMessage, bool)    { return nil, false }
func (forgetful) Keep(map[string]json.RawMessage) error { return nil }

type files = map[string]string

// link starts the content of a file that is to be a symbolic link.
const link = "-> "

func written(t *testing.T, given files) *gittest.Repo {
	repo := gittest.New(t)
	for name, content := range given {
		if target, ok := strings.CutPrefix(content, link); ok {
			repo.Symlink(name, target)
		} else {
			repo.Write(name, content)
		}
	}
	return repo
}

// rendered returns the objects as JSON, or the refusal with its place.
func rendered(t *testing.T, given files) string {
	t.Helper()
	return renderedWith(t, given, fetcherFor(t))
}

// fetcherFor returns a fetcher that has these mirrors, and so may reach their servers on loopback.
func fetcherFor(t *testing.T, mirrors ...config.Mirror) *input.Fetcher {
	fetcher := input.New(t.TempDir(), source.ReadPublished)
	fetcher.Configure(mirrors, nil)
	t.Cleanup(func() { fetcher.Close() })
	return fetcher
}

func renderedWith(t *testing.T, given files, fetcher *input.Fetcher) string {
	t.Helper()
	s := &Source{Files: source.NewDirectory(source.Options{URL: written(t, given).Dir}), Open: sops.Program{}, Generated: forgetful{}, Fetcher: fetcher}
	defer s.Files.(io.Closer).Close()
	if given["prod.yaml"] != "" {
		s.Settings.Helm.Values = []string{"prod.yaml"}
	}
	snapshot, err := s.Snapshot(t.Context())
	if refusal, ok := errors.AsType[*source.ContentError](err); ok {
		return fmt.Sprintf("%s:%d: %s", refusal.Path, refusal.Line, refusal.Reason)
	} else if err != nil {
		t.Fatal(err)
	}
	all, _ := snapshot.Changes(nil)
	loaded, err := manifest.LoadFor(t.Context(), "", snapshot, all, s.Open, nil)
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	for _, file := range loaded {
		out.WriteString(file.Problems.Error())
		for _, m := range file.Manifests {
			out.Write(m.JSON)
		}
	}
	return out.String()
}

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

func TestKustomizeReadsEveryDocument(t *testing.T) {
	two := configMap("a") + "---\n" + configMap("b")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(two)
	const want = `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a","namespace":"default"}}{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"b","namespace":"default"}}`
	for name, content := range (files{
		"CR": strings.ReplaceAll(two, "\n", "\r"), "UTF-16": wide, "dots": strings.Replace(two, "---", "...", 1), "JSON": want,
		"inline": configMap("a") + "--- {apiVersion: v1, kind: ConfigMap, metadata: {name: b}}\n",
	}) {
		if got := rendered(t, files{"kustomization.yaml": "resources: [r.yaml]", "r.yaml": content}); got != want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestKustomize(t *testing.T) {
	of := func(kustomization, resource string) files {
		return files{"kustomization.yaml": kustomization, "r.yaml": resource}
	}
	const listed = "resources: [r.yaml]\n"
	for want, given := range map[string]files{
		"r.yaml:1: aliases expand":                     of(listed, configMap("a")+"a: &a {<<: *a}"),
		"r.yaml:7: not valid YAML: a tab":              of(listed, configMap("a")+"---\nmetadata:\n\tname: b\n"),
		"kustomization.yaml:2: resources: duplicate":   of(listed+"resources: []", configMap("a")),
		"kustomization.yaml:3: Kustomize reads only":   of(listed+"---\nnamespace: b", configMap("a")),
		"kustomization.yaml:0: kind should be":         of(listed+"kind: KUSTOMIZATION", configMap("a")),
		"replicas.count: a string is given":            of(listed+"replicas: [{name: a, count: '5'}]", configMap("a")),
		"namespace: holds a comma":                     of(listed+"namespace: a, b", configMap("a")),
		`"annotations":{"NO":"oslo"}`:                  of(listed+"commonAnnotations: {NO: oslo}", configMap("a")),
		`"data":{"r.yaml":"# kept\r\nas: [typed\r\n"}`: of("configMapGenerator: [{name: a, files: [r.yaml]}]", "# kept\r\nas: [typed\r\n"),
	} {
		if got := rendered(t, given); !strings.Contains(got, want) {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestHelm(t *testing.T) {
	for _, tt := range []struct{ code, values, want string }{
		{"{{ .Values.a }}{{ .Values.b }}", "a: x\r---\rb: z\r", `"k":"xz"`},
		{"{{ `{{ now }} {{ range . }}` }}", "", `"k":"{{ now }} {{ range . }}"`},
		{`{{ tpl .Values.a . | upper }}{{ .Values.none }}`, "a: '{{ range until 2 }} {{- tpl $.Values.b $ }}{{ end }}'\nb: z", `"k":"ZZ"`},
		{"x", "a: 1\nb:\n\tc: 2\n", "prod.yaml:3: not valid YAML: a tab"},
		{"x", "a:\u00a01\nb: 2\n", "prod.yaml:1: not valid YAML: this line has a no-break space"},
		{"x", "  a: 1\nb: 2\n", "prod.yaml:2: not valid YAML: this line is outside"},
		{"{{ tpl .Values.none . }}", "", "templates/a.yaml:6: Helm: at <.Values.none>"},
		{`{{ repeat 40 (repeat 999999 "x") }}`, "", "limit of 32 MiB for one file"},
	} {
		got := rendered(t, files{
			"Chart.yaml": chartYAML, "prod.yaml": tt.values,
			"templates/a.yaml": configMap("a") + "data:\n  k: '" + tt.code + "'\n",
		})
		if !strings.Contains(got, tt.want) || strings.Contains(got, "syncd") {
			t.Errorf("%s\ngot  %s\nwant %s", tt.code, got, tt.want)
		}
	}
}
