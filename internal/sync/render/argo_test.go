package render

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"syncd/internal/app"
	"syncd/internal/app/argo"
	"syncd/internal/config"
	"syncd/internal/inputtest"
	"syncd/internal/object"
	"syncd/internal/sync/input"
	"syncd/internal/sync/manifest"
	"syncd/internal/sync/sops"
	"syncd/internal/sync/source"
)

// argoTree declares nothing but one cluster, whose name is prod and whose server is https://prod.
type argoTree struct{ app.Tree }

func (argoTree) Find(object.Key) *app.Declaration { return nil }
func (argoTree) IsSelf(url, _ string) bool        { return url == "." }
func (argoTree) Self() app.Self                   { return app.Self{} }
func (argoTree) Destinations() []string           { return nil }
func (argoTree) IsPlan() bool                     { return false }
func (argoTree) Revision() string                 { return "0123456789abcdef" }
func (argoTree) Secrets(string, string) []*app.Declaration {
	return []*app.Declaration{{JSON: []byte(`{"metadata": {"labels": {"argocd.argoproj.io/secret-type": "cluster", "tier": "gold"}, "annotations": {"repo": "."}},
		"data": {"name": "cHJvZA==", "server": "aHR0cHM6Ly9wcm9k"}}`)}}
}

// argoSourceOf returns a function that renders a pointer's spec against some files. It gives a line for each object, or the refusal.
func argoSourceOf(t *testing.T, kind object.GroupKind, given files, fetcher *input.Fetcher) func(spec string) string {
	s := &Source{Files: source.NewDirectory(source.Options{URL: written(t, given).Dir}), Open: sops.Program{}, Generated: forgetful{}, Fetcher: fetcher}
	t.Cleanup(func() { s.Files.(io.Closer).Close() })
	return func(spec string) string {
		t.Helper()
		text, err := yaml.YAMLToJSON([]byte("spec: {" + spec + "}"))
		if err != nil {
			t.Fatal(err, spec)
		}
		resolved := argo.Resolve(&app.Declaration{Key: kind.Key("argocd", "web"), JSON: text}, argoTree{})
		if problems := slices.Concat(resolved.Problems, resolved.NotActedOn); problems != nil {
			t.Fatal(problems)
		}
		s.SetRecipe(&resolved.Recipe)
		snapshot, err := s.Snapshot(t.Context())
		if refusal, ok := errors.AsType[*source.ContentError](err); ok {
			return object.Problem{File: refusal.Path, Line: refusal.Line, Field: refusal.PointerField, Message: refusal.Reason}.Error()
		} else if err != nil {
			t.Fatal(err)
		}
		all, _ := snapshot.Changes(nil)
		loaded, err := manifest.LoadFor(t.Context(), "", snapshot, all, s.Open, nil)
		if err != nil {
			t.Fatal(err)
		}
		var lines []string
		for _, file := range loaded {
			for _, problem := range slices.Concat(file.Problems, file.Warnings) {
				lines = append(lines, problem.Error())
			}
			for _, m := range file.Manifests {
				lines = append(lines, m.Key.String()+" "+string(m.JSON))
			}
			for _, hook := range file.Hooks {
				lines = append(lines, fmt.Sprint(hook.Key, " ", hook.Phases))
			}
		}
		return strings.Join(lines, "\n")
	}
}

// expectLines wants as many lines as it is given, each with all the parts that " … " separates.
func expectLines(t *testing.T, what, got string, want ...string) {
	t.Helper()
	lines := slices.DeleteFunc(strings.Split(got, "\n"), func(line string) bool { return line == "" })
	if !slices.EqualFunc(lines, want, func(line, want string) bool {
		return !slices.ContainsFunc(strings.Split(want, " … "), func(part string) bool { return !strings.Contains(line, part) })
	}) {
		t.Errorf("%s\ngot:\n%s\nwant:\n%s", what, got, strings.Join(want, "\n"))
	}
}

func TestApplication(t *testing.T) {
	const shown = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }}}\ndata: {v: {{ toJson .Values | replace `\"` `` | quote }}}\n"
	hook := func(name, phases string) string {
		return "---\n" + configMap(name) + "  annotations: {helm.sh/hook: '" + phases + "'}\n"
	}
	charts, registry := inputtest.NewRepository(t), inputtest.NewRegistry(t)
	charts.AddChart("db", "1.2.0", files{"templates/a.yaml": shown, "envs/small.yaml": "size: 1"})
	registry.PushChart("charts", "db", "1.3.0", files{"templates/a.yaml": shown, "values.yaml": "from: oci"})
	registry.PushArtifact("manifests", "v1", files{"base/a.yaml": configMap("packed")})
	render := argoSourceOf(t, app.Application, files{
		"plain/a.yaml": configMap("a"), "plain/b.yml": configMap("b") + "  namespace: other\n", "plain/c.txt": configMap("c"),
		"plain/skipped.yaml": "# +argocd:skip-file-rendering\n" + configMap("skipped"), "plain/notes.yaml": "{{ not: yaml",
		"plain/deep/d.json": `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "d"}}`, "plain/linked": link + "../code",
		"again/a.yaml": configMap("a") + "data: {k: last}\n", "broken/a.yaml": configMap("a") + "data:\n  k: [1]\n",
		"code/main.jsonnet":   `function(n) [(import 'make.libsonnet')(std.extVar('name') + n)]`,
		"libs/make.libsonnet": `function(name) {apiVersion: 'v1', kind: 'ConfigMap', metadata: {name: name}}`,
		"chart/Chart.yaml":    chartYAML, "chart/templates/a.yaml": shown, "chart/values.yaml": "a: chart", "chart/prod.yaml": "{a: prod, b: prod}",
		"chart/.argocd-source-web.yaml": "# nothing", "envs/z.yaml": "{a: z, c: z}", "envs/nested/c.yaml": "c: nested", "script.txt": "echo",
		"hooked/Chart.yaml": chartYAML, "hooked/.argocd-source.yaml": "helm: {releaseName: a}", "hooked/.argocd-source-web.yaml": "helm: {releaseName: b}",
		"hooked/crds/c.yaml": configMap("crd"),
		"hooked/templates/a.yaml": configMap(`{{ .Release.Name }}-{{ .Release.Revision }}-{{ len (lookup "v1" "Secret" "a" "b") }}`) +
			hook("pre", "pre-install") + hook("both", "post-install,post-upgrade") + hook("undo", "pre-rollback") + hook("test", "test"),
		"kustom/kustomization.yaml": "resources: [d.yaml]\ncommonAnnotations: {own: a}\nimages: [{name: web, newName: mirror/web, newTag: old}]",
		"kustom/d.yaml": `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web},
			spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: web, image: web}]}}}}`,
		"kustom/extra/kustomization.yaml": "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, commonAnnotations: {extra: 'on'}}",
	}, fetcherFor(t, config.Mirror{From: "https://charts.example.com", To: charts.URL}, config.Mirror{From: "oci://example.com", To: registry.URL}))
	own := func(options string) string { return "{repoURL: ., " + options + "}" }
	for sources, want := range map[string][]string{
		own("path: plain"): {"ConfigMap shop/a", "ConfigMap other/b"},
		own("path: plain, helm: {}, directory: {recurse: true, exclude: '{a,b}.*'}"):    {"ConfigMap shop/d"},
		own("path: plain, directory: {include: '*.txt', disableExtensionFilter: true}"): {"ConfigMap shop/c"},
		own("path: plain, directory: {include: a.yaml}") + "," + own("path: again"):     {`ConfigMap shop/a … "last"`, "plain/a.yaml: ConfigMap shop/a is declared again in again/a.yaml"},
		own("path: broken"):                                                     {"broken/a.yaml:6: ConfigMap shop/a: data"},
		own("path: gone"):                                                       {`spec.sources[0].path: the repository has no folder "gone"`},
		own("path: plain, helm: {skipCrds: true}"):                              {"spec.sources[0].helm: is given for a folder without"},
		own("path: chart, helm: {valueFiles: [gone.yaml]}"):                     {"spec.sources[0].helm.valueFiles[0]: chart/gone.yaml does not exist"},
		own("path: chart, helm: {valueFiles: [../../a.yaml]}"):                  {"valueFiles[0]: is outside the repository"},
		own("path: chart, helm: {valueFiles: [$none/a.yaml]}"):                  {"valueFiles[0]: no source has ref: none"},
		own("path: chart, helm: {values: 'b: text', valuesObject: {c: tree}}"):  {`ConfigMap shop/web … "{a:chart,c:tree}"`},
		own("path: chart, helm: {releaseName: one}") + "," + own("path: chart"): {"ConfigMap shop/one", "ConfigMap shop/web"},
		own("path: chart, helm: {valueFiles: [prod.yaml, '/envs/**/*.yaml', gone.yaml], ignoreMissingValueFiles: true}"): {`"{a:z,b:prod,c:nested}"`},
		own(`path: chart, helm: {values: 'a: text', fileParameters: [{name: f, path: ../script.txt}], parameters: [{name: a, value: 'x,y'},
			{name: 'l', value: '{1,2}'}, {name: r, value: '$ARGOCD_APP_NAME@${ARGOCD_APP_REVISION_SHORT}$$'}]}`): {`"{a:x,y,f:echo,l:[1,2],r:web@0123456$}"`},
		own("path: chart, helm: {valueFiles: ['secrets://prod.yaml'], ignoreMissingValueFiles: true}"): {"valueFiles[0]: secrets:// needs a Helm plugin"},
		own("path: hooked"): {"ConfigMap shop/crd", "ConfigMap shop/b-1-0", "shop/pre [PreSync]", "shop/both [PostSync]", "shop/undo [Skip]"},
		own(`path: code, directory: {jsonnet: {libs: [libs], extVars: [{name: name, value: $ARGOCD_APP_NAMESPACE}], tlas: [{name: 'n', value: 1+1, code: true}]}}`): {"ConfigMap shop/shop2"},
		own(`path: kustom, kustomize: {namePrefix: a-, namespace: other, images: ['web=*:new'], replicas: [{name: web, count: '3'}], commonLabels: {l: $ARGOCD_APP_NAME},
			labelWithoutSelector: true, components: [extra, gone], ignoreMissingComponents: true,
			patches: [{target: {kind: Deployment}, patch: '- {op: add, path: /spec/paused, value: true}'}]}`): {
			`Deployment other/a-web … "image":"mirror/web:new" … "replicas":3 … "labels":{"l":"web"} … "matchLabels":{"a":"b"} … "extra":"on" … "paused":true`},
		own("path: kustom, kustomize: {commonAnnotations: {own: b}}"):                                                                                       {"kustomize.commonAnnotations[own]: is in the kustomization already"},
		"{repoURL: 'https://charts.example.com', chart: db, targetRevision: 1.x, helm: {valueFiles: [envs/*.yaml, $mine/envs/z.yaml]}}," + own("ref: mine"): {`"{a:z,c:z,size:1}"`},
		"{repoURL: example.com/charts, chart: db, targetRevision: 1.3.0}":                                                                                   {`"{from:oci}"`},
		"{repoURL: 'oci://example.com/charts/db', path: ., targetRevision: 1.3.0}":                                                                          {`"{from:oci}"`},
		"{repoURL: 'oci://example.com/manifests', path: base, targetRevision: 'v1'}":                                                                        {"ConfigMap shop/packed"},
	} {
		expectLines(t, sources, render("destination: {name: in-cluster, namespace: shop}, sources: ["+sources+"]"), want...)
	}
}

func TestApplicationSet(t *testing.T) {
	render := argoSourceOf(t, app.ApplicationSet, files{
		"apps/Web_1/a.yaml": "", "apps/db/a.yaml": "", "apps/old/a.yaml": "", "apps/.hidden/a.yaml": "", "apps/file.yaml": "",
		"envs/config.json": `{"env": {"name": "top"}}`, "envs/eu/config.json": `{"env": {"name": "eu", "size": 2}}`,
		"envs/us/east/config.json": `[{"env": {"name": "us1"}}, {"env": {"name": "us2"}}]`, "list.yaml": "items: [{id: a}, {id: b}]", "bad.yaml": "a: 1\n\tb: 2",
	}, fetcherFor(t))
	named := func(name string) string {
		return fmt.Sprintf(", template: {metadata: {name: %q}, spec: {project: p}}", name)
	}
	const (
		folders = "{git: {repoURL: ., directories: [{path: apps/old, exclude: true}, {path: apps/*}]}}"
		goStyle = ", goTemplate: true, goTemplateOptions: [missingkey=error]"
		letters = "{list: {elements: [{id: a, size: small}, {id: b, size: small}]}}"
	)
	many := "{list: {elements: [" + strings.Repeat("{},", 1000) + "]}}"
	for spec, want := range map[string][]string{
		"[" + folders + "]" + named("{{path[0]}}-{{ path.basenameNormalized }}"):                                  {"Application argocd/apps-db … " + app.ResourcesFinalizer, "argocd/apps-web-1"},
		"[" + folders + "]" + goStyle + named("{{index .path.segments 0}}.{{.path.basename | slugify 3}}"):        {"argocd/apps.db", "argocd/apps.web"},
		"[{git: {repoURL: ., files: [{path: envs/**/config.json}]}}]" + named("{{env.name}}-{{path.basename}}"):   {"argocd/eu-eu", "argocd/us1-east", "argocd/us2-east"},
		"[{git: {repoURL: ., files: [{path: '*.json'}]}, selector: {matchLabels: {env.size: '2'}}}]" + named("a"): {"argocd/a "},
		"[{git: {repoURL: ., files: [{path: bad.yaml}]}}]" + named("a"):                                           {"bad.yaml:2: not valid YAML"},
		"[{clusters: {values: {v: 'to-{{name}}'}}}]" + named("{{values.v}}"):                                      {"argocd/to-in-cluster", "argocd/to-prod"},
		"[{clusters: {selector: {matchLabels: {tier: gold}}}}]" + goStyle + named("{{.metadata.labels.tier}}"):    {"argocd/gold"},
		"[{clusters: {}}, {list: {elements: []}}]" + named("{{name}}"):                                            {"argocd/in-cluster", "argocd/prod"},
		"[{clusters: {flatList: true}}]" + goStyle + named("{{range .clusters}}{{.name}}{{end}}"):                 {"argocd/prodin-cluster"},
		`[{matrix: {generators: [{clusters: {selector: {matchLabels: {tier: gold}}}},
			{git: {repoURL: '{{.metadata.annotations.repo}}', directories: [{path: apps/db}], pathParamPrefix: at, values: {v: '{{.name}}', w: '{{.at.path.basename}}'}}}]}}]` +
			goStyle + named("{{.values.v}}-{{.values.w}}"): {"argocd/prod-db"},
		"[{matrix: {generators: [{git: {repoURL: ., files: [{path: list.yaml}]}}, {list: {elementsYaml: '{{.items | toJson}}'}}]}}]" + goStyle + named("{{.id}}"): {"argocd/a ", "argocd/b "},
		"[{merge: {mergeKeys: [id], generators: [" + letters + ", {list: {elements: [{id: b, size: large}, {id: c}]}}]}}]" + named("{{id}}-{{size}}"):             {"argocd/a-small", "argocd/b-large"},
		"[{list: {elements: [{id: a}], template: {metadata: {}, spec: {project: '{{id}}{{other}}'}}}}], syncPolicy: {preserveResourcesOnDeletion: true}" + named("{{id}}"): {
			`"metadata":{"name":"a","namespace":"argocd"},"spec":{"project":"a{{other}}"}`},
		"[{list: {elements: [{auto: true}]}}], templatePatch: 'spec: {project: x, syncPolicy: {automated: {prune: {{.auto}} }}}'" + goStyle + named("a"): {
			`"spec":{"project":"p","syncPolicy":{"automated":{"prune":true}}}`},
		"[" + folders + "]" + named("{{path.basename}}"):                               {`spec.template.metadata.name: comes out as "Web_1"`},
		"[" + folders + "], template: {metadata: {name: a, labels: {at: '{{path}}'}}}": {`spec.template.metadata.labels.at: comes out as "apps/`},
		"[" + letters + "]" + named("{{size}}"):                                        {`spec.generators[0]: makes an Application "small", and`},
		"[" + letters + "]" + goStyle + named("{{.di}}"):                               {`spec.template.metadata.name: line 1 of this template: … no entry for key "di"`},
		"[" + letters + "]" + goStyle + named("{{randAlpha 3}}"):                       {"another value each time"},
		"[" + letters + "]" + goStyle + named(`{{env "HOME"}}`):                        {`"env" not defined`},
		"[{matrix: {generators: [" + folders + "," + folders + "]}}]" + named("a"):     {"spec.generators[0].matrix: its generators give path"},
		"[{matrix: {generators: [" + many + "," + many + "]}}]" + named("a"):           {"more than the limit of 2000 Applications"},
	} {
		expectLines(t, spec[:min(len(spec), 300)], render("generators: "+spec), want...)
	}
}
