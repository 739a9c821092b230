package render

import (
	"io"
	"maps"
	"strings"
	"testing"

	"syncd/internal/config"
	"syncd/internal/inputtest"
	"syncd/internal/sync/source"
)

func TestHelmCharts(t *testing.T) {
	hook := func(name, events string) string {
		return configMap(name) + "  annotations: {helm.sh/hook: '" + events + "'}\n"
	}
	web := files{
		"values.yaml":      "{a: chart, b: chart}",
		"values-prod.yaml": "{b: prod}",
		"crds/a.yaml":      configMap("crd"),
		"templates/a.yaml": configMap("{{ .Release.Name }}") + "data:\n  values: '{{ .Values.a }} {{ .Values.b }}'\n  version: '{{ .Chart.Version }}'\n  in: {{ .Release.Namespace }}\n" +
			`  cluster: '{{ .Capabilities.KubeVersion.Minor }} {{ .Capabilities.APIVersions.Has "x.test/v1" }} {{ .Release.IsInstall }}'`,
		"templates/b.yaml": `{{ if .Values.hooks }}` + hook("install", "pre-install") + "---\n" + hook("test", "post-install, test") + `{{ end }}`,
		"templates/c.yaml": "\n{{ if .Values.fail }}{{ fail `no` }}{{ end }}",
	}
	repository, registry := inputtest.NewRepository(t), inputtest.NewRegistry(t)
	repository.AddChart("web", "1.0.0", web)
	repository.AddChart("web", "2.0.0", web)
	repository.Put("values.yaml", []byte("b: fetched"))
	registry.PushChart("charts", "web", "3.0.0", web)
	fetcher := fetcherFor(t, config.Mirror{From: "https://charts.test", To: repository.URL}, config.Mirror{From: "oci://registry.test", To: registry.URL})
	committed := files{"mine.yaml": "{a: file, b: file}", "more.yaml": "a: more", "base/kustomization.yaml": "helmCharts: [{name: web, repo: 'https://charts.test'}]"}
	for name, content := range web {
		committed["own/web/"+name] = content
	}
	committed["own/web/Chart.yaml"] = "{apiVersion: v2, name: web, version: 0.1.0}"
	committed["a/kustomization.yaml"] = "{resources: [../base], namespace: a, namePrefix: a-}"
	with := func(fields string) string {
		return "helmCharts:\n- {name: web, repo: 'https://charts.test', version: 1.0.0, " + fields + "}"
	}
	const own = "helmGlobals: {chartHome: own}\nhelmCharts:\n"
	for kustomization, want := range map[string]string{
		with(""): `"in":"default","values":"chart chart","version":"1.0.0"},"kind":"ConfigMap","metadata":{"name":"release-name"`,
		with("valuesFile: mine.yaml, valuesInline: {a: inline}"):                         `"inline file"`,
		with("valuesFile: mine.yaml, valuesInline: {a: inline}, valuesMerge: merge"):     `"file file"`,
		with("valuesFile: mine.yaml, valuesInline: {a: inline}, valuesMerge: replace"):   `"inline chart"`,
		with("valuesInline: {a: inline, b: inline}, additionalValuesFiles: [more.yaml]"): `"more inline"`,
		with("valuesFile: charts/web-1.0.0/web/values-prod.yaml"):                        `"chart prod"`,
		with("valuesFile: 'https://charts.test/values.yaml'"):                            `"chart fetched"`,
		with("kubeVersion: 1.29.0, apiVersions: [x.test/v1]"):                            `"29 true true"`,
		with("namespace: own") + "\nnamespace: outer":                                    `"in":"own"`,
		"helmCharts: [{name: web, repo: 'oci://registry.test/charts', version: 3.0.0}]":  `"version":"3.0.0"`,
		own + "- {name: web, repo: 'https://charts.test'}":                               `"version":"0.1.0"`,
		"{resources: [a, base], namespace: top}":                                         `"in":"a","values":"chart chart","version":"2.0.0"},"kind":"ConfigMap","metadata":{"name":"a-release-name"`,
		"{resources: [base, a], namespace: top}":                                         `"in":"top","values":"chart chart","version":"2.0.0"},"kind":"ConfigMap","metadata":{"name":"release-name"`,

		own + "- {name: web, version: 0.2.0}": "kustomization.yaml:3: the chart web 0.2.0 is not what own/web holds, which is 0.1.0",
		with("valuesFile: nope.yaml"):         "kustomization.yaml:2: the chart web 1.0.0 has the values file nope.yaml, which does not exist",
		with("valuesMerge: mix"):              "use override, merge or replace",
		with("valuesInline: {fail: true}"):    "[charts.test/web@1.0.0]/templates/c.yaml:2: Helm: no",
	} {
		given := maps.Clone(committed)
		given["kustomization.yaml"] = kustomization
		if got := renderedWith(t, given, fetcher); !strings.Contains(got, want) {
			t.Errorf("%s\ngot  %s\nwant %s", kustomization, got, want)
		}
	}
	for fields, want := range map[string]string{"": "r install test", "skipTests: true": "r install", "skipHooks: true, includeCRDs: true": "crd r"} {
		s := &Source{Files: source.NewDirectory(source.Options{URL: written(t, files{"kustomization.yaml": with("releaseName: r, valuesInline: {hooks: true}, " + fields)}).Dir}), Fetcher: fetcher}
		defer s.Files.(io.Closer).Close()
		snapshot, err := s.Snapshot(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		var text []byte
		all, _ := snapshot.Changes(nil)
		for _, file := range all {
			content, _ := snapshot.Read(file)
			text = append(text, content...)
		}
		if got := namesIn(string(text)); got != want {
			t.Errorf("%s: got %q, want %q", fields, got, want)
		}
	}
}
