package render

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"text/template"

	"syncd/internal/config"
	"syncd/internal/sync/source"
)

// stored keeps generated values in memory.
type stored map[string]json.RawMessage

func (s stored) Get(key string) (json.RawMessage, bool) {
	value, ok := s[key]
	return value, ok
}

func (s stored) Keep(values map[string]json.RawMessage) error {
	maps.Copy(s, values)
	return nil
}

// jobFor returns a job for the chart or the kustomization at a path of a directory.
func jobFor(t testing.TB, dir, path string, tool source.Tool) job {
	t.Helper()
	directory := source.NewDirectory(source.Options{URL: dir, Path: path})
	t.Cleanup(func() { _ = directory.Close() })
	snapshot, err := directory.Snapshot(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	tree, err := directory.Tree(snapshot)
	if err != nil {
		t.Fatal(err)
	}
	return job{tree: tree, tool: tool, settings: config.Source{Path: path}, generated: stored{}}
}

// The keys are those under which store format 1 holds these calls. With others, an upgrade would change every password.
func TestKeysOfGeneratedValuesNeverChange(t *testing.T) {
	dir := written(t, files{
		"Chart.yaml": chartYAML, "values.yaml": "late: '{{ randAlpha 4 }}'",
		"templates/_h.tpl": `{{ define "token" }}{{ uuidv4 }}{{ end }}`,
		"templates/b.yaml": "# b: {{ randNumeric 5 }}",
		"templates/a.yaml": `{{ $pw := randAlphaNum 16 }}# {{ $pw }}
# "password": {{ randAlphaNum 16 | b64enc }}
# loop: {{ range until 2 }}{{ randInt 0 1000000 }}{{ end }}
# helper: {{ include "token" . }} {{ tpl .Values.late . }} {{ include "c/templates/b.yaml" . }} {{ now | date "2006" }}`,
		"charts/sub/Chart.yaml": subchartYAML, "charts/sub/templates/a.yaml": "# k: {{ randBytes 8 }}",
	}).Dir
	values := stored{}
	var outputs []map[string]string
	for range 2 {
		j := jobFor(t, dir, "", source.Helm)
		j.generated = values
		r, _, err := render(t.Context(), j)
		if err != nil || r.err != nil {
			t.Fatal(err, r)
		}
		outputs = append(outputs, r.files)
	}
	if len(outputs[0]) != 3 || !maps.Equal(outputs[0], outputs[1]) {
		t.Errorf("got %q, then %q", outputs[0], outputs[1])
	}
	want := strings.Fields(`
		14be2be2fae77775200cb7cd761212d2ca25b634d7421942f99c0483e25c9d11
		28c45529df5c8e54fb5c0934ec19c736ac4755e0f403e311297f5bd436ccf44c
		537f8a6982eb56aab0c3d45e8b8dac16a045c8639611fb1fbbcb59689eba17ff
		5bcb3fdaaec41683f242299515d4ab17461cf2055e593a6500c8f1e682744c21
		61e7143fa56c63d22dbc69a5837b8ae04ecadc60efb085b5a518235582c10a1c
		70acd0cb6e3d8c4d453bd29bfd60dc5f753a8acf0406b306277c31fa3dff7f7e
		7e08aa9347542db6d644ae5e776c36de3ec8e297604454487879ee1b39173b60
		9973165347677d2453c5adc808027cc5ed88ff9e471b86857375504abb419cd3
		bf64bf286a480bd64bb91c79b3beb00b584d3ee25c07e2342f5dfe84d31859eb`)
	if got := slices.Sorted(maps.Keys(values)); !slices.Equal(got, want) {
		t.Errorf("got keys\n%s", strings.Join(got, "\n"))
	}
}

// FuzzAnnotate checks that a template prints the same, on the same lines, once it is annotated.
func FuzzAnnotate(f *testing.F) {
	for _, seed := range []string{
		"a: {{ shuffle .s }}\n{{- range $i, $x := .l }}\n  {{- $x -}} ,{{ shuffle `b` }}{{ else }}none{{ end }}",
		`{{ define "d" -}} {{ shuffle "c" }} {{- end }}{{ template "d" . }}{{ block "e" . }}{{ end }}`,
		"{{ `{{ now }}` }}{{ \"}} {{ now }}\" }}{{/* {{ now }} */}}{{ '}' }}",
		"{{ $a := 1 }}{{ $a = 2 -}} {{ $a | }}{",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want, err := execute(text, template.FuncMap{"shuffle": func(string) string { return "stored" }})
		if err != nil {
			return
		}
		random := &stableRandom{stored: func(string) json.RawMessage { return []byte(`"stored"`) }, started: func(string) {}}
		random.makeFunctions()
		annotated := string(random.annotate("t", []byte(text)))
		if got, err := execute(annotated, random.functions); err != nil || got != want {
			t.Errorf("%q gives %q, and %q gives %q, %v", text, want, annotated, got, err)
		}
		if strings.Count(annotated, "\n") != strings.Count(text, "\n") {
			t.Errorf("%q has other lines than %q", annotated, text)
		}
	})
}

func execute(text string, functions template.FuncMap) (string, error) {
	parsed, err := template.New("t").Option("missingkey=zero").Funcs(functions).Parse(text)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	err = parsed.Execute(&out, map[string]any{"s": "x", "l": []any{1, "b", nil}})
	return out.String(), err
}
