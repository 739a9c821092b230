package render

import (
	"context"
	"errors"
	"strings"
	"testing"
	"text/template"
	"time"
)

// FuzzLoad checks that a template prints the same, on the same lines, once the dice and the meter are in it.
func FuzzLoad(f *testing.F) {
	for _, seed := range []string{
		"a: {{ shuffle .s }}\n{{- range $i, $x := .l }}\n  {{- $x -}} ,{{ else }}none{{ end }}",
		`{{ define "d" -}} {{ .none }} {{- end }}{{ template "d" . }}{{ block "e" . }}{{ end }}`,
		"{{ `{{ now }}` }}{{ \"}} {{ now }}\" }}{{/* {{ now }} */}}{{ '}' }}",
		`{{ tpl (print "{{ .s }}" ")") . | print }}{{ if .none }}{{ else if tpl .s $ }}b{{ end }}`,
		"{{ $a := 1 }}{{ $a = 2 -}} {{ $a | }}{",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		m := newMeter(context.Background())
		m.deadline, m.text = time.Now().Add(time.Second), maxText-1<<20
		d := newDice(forgetful{}, "release", m)
		loaded := string(d.load("t", []byte(text)))
		got, gotErr := execute(loaded, d.functions)
		if m.excess != nil {
			return // without the meter it may never end
		}
		want, wantErr := execute(text, template.FuncMap{"shuffle": boundedFunctions()["shuffle"]})
		if wantErr == nil && (gotErr != nil || got != want && !strings.Contains(text, "shuffle")) {
			t.Errorf("%q gives %q, and %q gives %q, %v", text, want, loaded, got, gotErr)
		}
		if strings.Count(loaded, "\n") != strings.Count(text, "\n") {
			t.Errorf("%q has other lines than %q", loaded, text)
		}
	})
}

func execute(text string, functions template.FuncMap) (string, error) {
	tpl := func(text string, _ any) (string, error) {
		if strings.Contains(text, "tpl") {
			return "", errors.New("nested")
		}
		return execute(text, functions)
	}
	parsed, err := template.New("t").Option("missingkey=zero").Funcs(functions).Funcs(template.FuncMap{"tpl": tpl}).Parse(text)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	err = parsed.Execute(&out, map[string]any{"s": "x", "l": []any{1, "b", nil}})
	return out.String(), err
}
