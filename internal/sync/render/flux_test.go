package render

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha1"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"syncd/internal/app"
	"syncd/internal/app/flux"
	"syncd/internal/config"
	"syncd/internal/inputtest"
	"syncd/internal/object"
	"syncd/internal/sync/manifest"
	"syncd/internal/sync/sops"
	"syncd/internal/sync/source"
)

// fluxCase is a repository, and what a pointer in the namespace ops is resolved against.
type fluxCase struct {
	app.Tree
	files    files
	declared string // YAML documents
	hidden   []string
	plan     bool
	mirrors  []config.Mirror
}

func (c fluxCase) AllDeclared(kind object.GroupKind, _ string) (found []*app.Declaration) {
	for _, tree := range manifest.Objects(c.declared) {
		text, _ := json.Marshal(tree)
		if name := nameOf(tree); name.Kind == kind.Kind {
			found = append(found, &app.Declaration{Key: kind.Key("ops", name.Name), JSON: text, Concealed: c.plan})
		}
	}
	return found
}

func (c fluxCase) Declared(key object.Key) *app.Declaration {
	for _, declared := range c.AllDeclared(key.GroupKind(), "") {
		if declared.Key == key {
			return declared
		}
	}
	return nil
}

func (c fluxCase) Find(key object.Key) *app.Declaration { return c.Declared(key) }
func (c fluxCase) IsSelf(url, _ string) bool            { return url == "self" }
func (c fluxCase) IsPlan() bool                         { return c.plan }
func (c fluxCase) Revision() string                     { return "0123456789abcdef" }
func (c fluxCase) Secrets(string, string) []*app.Declaration {
	return c.AllDeclared(object.Secret, "")
}

// folder writes the files. It spares each case the start of git.
func (c fluxCase) folder(t *testing.T) string {
	root := t.TempDir()
	for name, content := range c.files {
		name = filepath.Join(root, name)
		err := os.MkdirAll(filepath.Dir(name), 0o700)
		if target, isLink := strings.CutPrefix(content, link); isLink {
			err = cmp.Or(err, os.Symlink(target, name))
		} else {
			err = cmp.Or(err, os.WriteFile(name, []byte(content), 0o600))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return root
}

// follow returns a line for each object, hook and warning with its file, or else the refusal.
func (c fluxCase) follow(t *testing.T, kind object.GroupKind, spec string) string {
	t.Helper()
	if kind == app.Kustomization && !strings.Contains(spec, "targetNamespace") {
		spec = "targetNamespace: ops, " + spec
	}
	text, err := yaml.YAMLToJSON([]byte("spec: {" + spec + "}"))
	if err != nil {
		t.Fatal(err)
	}
	resolved := flux.Resolve(&app.Declaration{Key: kind.Key("ops", "web"), JSON: text, Hidden: c.hidden}, c)
	if resolved.Problems != nil || resolved.NotActedOn != nil || resolved.Missing != nil {
		t.Fatalf("%s: resolved to %v %v %v", spec, resolved.Problems, resolved.NotActedOn, resolved.Missing)
	}
	s := &Source{Files: source.NewDirectory(source.Options{URL: c.folder(t)}), Open: sops.Program{}, Generated: forgetful{}, Fetcher: fetcherFor(t, c.mirrors...)}
	defer s.Files.(io.Closer).Close()
	if c.plan {
		s.Open = sops.NewConcealer()
	}
	s.SetRecipe(&resolved.Recipe)
	snapshot, err := s.Snapshot(t.Context())
	if refusal, ok := errors.AsType[*source.ContentError](err); ok {
		return fmt.Sprintf("refused %s%s: %s", refusal.PointerField, refusal.Path, refusal.Reason)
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
		for _, m := range file.Manifests {
			fmt.Fprintf(&out, "%s %s hidden=%q\n", file.Path, m.JSON, m.Decrypted)
		}
		for _, hook := range file.Hooks {
			fmt.Fprintf(&out, "hook %s %v weight=%d deleted=%v\n", hook.Key.Name, hook.Phases, hook.Weight, hook.DeleteOnSuccess)
		}
		for _, problem := range file.Problems {
			fmt.Fprintln(&out, "refused", problem)
		}
		for _, warning := range file.Warnings {
			fmt.Fprintln(&out, "warning", warning)
		}
	}
	return out.String()
}

// expectFollowed checks that a text has each part, and lacks each that starts with "!". It must lack "refused" unless a part has that.
func expectFollowed(t *testing.T, got string, parts ...string) {
	t.Helper()
	if !strings.Contains(strings.Join(parts, ""), "refused") {
		parts = append(parts, "!refused")
	}
	for _, part := range parts {
		if text, lacks := strings.CutPrefix(part, "!"); strings.Contains(got, text) == lacks {
			t.Errorf("want %s, got\n%s", part, got)
		}
	}
}

const (
	fromSelf   = "sourceRef: {kind: GitRepository, name: flux-system}, "
	fluxSource = "---\napiVersion: source.toolkit.fluxcd.io/v1\n"
	webPod     = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec: {containers: [{name: web, image: 'web:1'}]}\n"
)

func secretWith(name, key, value string) string {
	text, _ := json.Marshal(map[string][]byte{key: []byte(value)})
	return fmt.Sprintf("---\napiVersion: v1\nkind: Secret\nmetadata: {name: %s}\ndata: %s\n", name, text)
}

func TestFluxKustomization(t *testing.T) {
	t.Parallel()
	c := fluxCase{files: files{
		"plain/a.yaml": configMap("a"), "plain/deep/b.yml": configMap("b"), "plain/c.json": "{", "plain/.sops.yaml": "creation_rules: []",
		"plain/linked.yaml":              link + "../built/pod.yaml",
		"plain/built/kustomization.yaml": "resources: [d.yaml]", "plain/built/d.yaml": configMap("d"), "plain/built/unlisted.yaml": configMap("unlisted"),
		"plain/hook.yaml":          configMap("e") + "  annotations: {helm.sh/hook: pre-install}\n",
		"built/kustomization.yaml": "namespace: old\nresources: [pod.yaml]\nimages: [{name: web, newTag: '2'}]\nmisspelt: true", "built/pod.yaml": webPod,
		"part/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [f.yaml]", "part/f.yaml": configMap("f"),
		"empty/README.md": "",
	}}
	follow := func(spec string) string { return c.follow(t, app.Kustomization, fromSelf+spec) }
	expectFollowed(t, follow("path: ./plain/"), "plain/a.yaml {", "plain/deep/b.yml {", "plain/built/d.yaml {", "plain/hook.yaml {", "!unlisted", "!Pod")
	expectFollowed(t, follow(`path: built, targetNamespace: shop, namePrefix: x-, components: [../part, ../gone], ignoreMissingComponents: true,
		images: [{name: web, newName: mirror/web}], commonMetadata: {labels: {team: a}},
		patches: [{target: {kind: Pod}, patch: '[{"op": "add", "path": "/spec/hostname", "value": "h"}]'}]`),
		`"image":"mirror/web:2"`, `"hostname":"h"`, `{"labels":{"team":"a"},"name":"x-web","namespace":"shop"}`, "part/f.yaml {", "warning built/kustomization.yaml", "!origin")
	expectFollowed(t, follow("path: empty"), "!{")
	expectFollowed(t, follow("path: gone"), "refused spec.path: the source has no folder gone")
	expectFollowed(t, follow("path: built, components: [part]"), "refused spec.components[0]: the source has no folder built/part")
	expectFollowed(t, follow("path: plain, patches: [{patch: nonsense}]"), "refused spec: Kustomize")
}

func TestFluxHasNoDefaultNamespace(t *testing.T) {
	t.Parallel()
	c := fluxCase{files: files{
		"builtin/a.yaml": configMap("a"),
		"flux/a.yaml":    fluxSource + "kind: HelmRepository\nmetadata: {name: a}",
		"fine/a.yaml":    configMap("a") + "  namespace: shop\n---\n{apiVersion: v1, kind: Namespace, metadata: {name: shop}}",
		"fine/b.yaml":    "{apiVersion: example.com/v1, kind: ClusterIssuer, metadata: {name: b}}",
	}}
	follow := func(path string) string {
		return c.follow(t, app.Kustomization, fromSelf+"targetNamespace: '', path: "+path)
	}
	expectFollowed(t, follow("builtin"), "refused builtin/a.yaml: ConfigMap a has no namespace")
	expectFollowed(t, follow("flux"), "refused flux/a.yaml: HelmRepository a has no namespace")
	expectFollowed(t, follow("fine"), `"kind":"ConfigMap"`, `"kind":"Namespace"`, `"kind":"ClusterIssuer"`)
}

func TestFluxArtifacts(t *testing.T) {
	t.Parallel()
	c := fluxCase{files: files{
		".sourceignore": "/*\n!/apps/\n!/docs/kept.yaml", "docs/kept.yaml": configMap("kept"), "docs/other.yaml": "no manifest",
		"apps/.sourceignore": "draft.yaml", "apps/web/draft.yaml": "{", "apps/web/a.yaml": configMap("a"), "apps/web/b.yaml": configMap("b"),
		"apps/Shop/c.yaml": configMap("c"),
	}, declared: fluxSource + "kind: GitRepository\nmetadata: {name: narrow}\nspec: {url: self, ignore: b.yaml, sparseCheckout: [apps]}\n" +
		fluxSource + "kind: GitRepository\nmetadata: {name: joined}\nspec: {url: self, ignore: '!/more', include: [{repository: {name: narrow}, fromPath: apps/web, toPath: more}]}\n" +
		fluxSource + `kind: ArtifactGenerator
metadata: {name: g}
spec:
  sources: [{alias: repo, kind: GitRepository, name: flux-system}]
  artifacts:
  - {name: contents, copy: [{from: "@repo/apps/**", to: "@artifact/x/", exclude: [b.yaml, Shop]}, {from: "@repo/docs/kept.yaml", to: "@artifact/x/web"}]}
  - {name: folder, copy: [{from: "@repo/apps/web/", to: "@artifact/"}, {from: "@repo/docs/kept.yaml", to: "@artifact/web/a.yaml"}]}
  - {name: pattern, copy: [{from: "@repo/apps/*/[ac].yaml", to: "@artifact/x"}]}
  - {name: ignored, copy: [{from: "@repo/docs/other.yaml", to: "@artifact/"}]}
` + fluxSource + `kind: ArtifactGenerator
metadata: {name: h}
spec:
  sources: [{alias: repo, kind: GitRepository, name: flux-system}]
  pathPattern: "@repo/apps/{app}"
  artifacts: [{name: "each-{app}", copy: [{from: "@repo/apps/{app}/**", to: "@artifact/"}]}]
`}
	follow := func(kind, name, path string) string {
		return c.follow(t, app.Kustomization, fmt.Sprintf("sourceRef: {kind: %s, name: %s}, path: '%s'", kind, name, path))
	}
	const a, b, shop, kept = "apps/web/a.yaml {", "apps/web/b.yaml {", "apps/Shop/c.yaml {", "docs/kept.yaml {"
	expectFollowed(t, follow("GitRepository", "flux-system", ""), a, b, shop, kept)
	expectFollowed(t, follow("GitRepository", "narrow", ""), a, "!"+b, shop, "!"+kept)
	expectFollowed(t, follow("GitRepository", "joined", "more"), a, "!"+b, "!"+shop)
	expectFollowed(t, follow("ExternalArtifact", "contents", "x"), a, "!"+b, "!"+shop, kept)
	expectFollowed(t, follow("ExternalArtifact", "folder", "web"), "!"+a, b, kept)
	expectFollowed(t, follow("ExternalArtifact", "pattern", "x/apps"), a, "!"+b, shop)
	expectFollowed(t, follow("ExternalArtifact", "each-shop", ""), "!"+a, shop)
	expectFollowed(t, follow("ExternalArtifact", "each-gone", ""), "refused spec.sourceRef: 0 folders")
	expectFollowed(t, follow("ExternalArtifact", "ignored", ""), "refused spec.sourceRef: spec.artifacts[3].copy[0] of ArtifactGenerator ops/g copies docs/other.yaml, which does not exist")
	c.files["apps/web/a.yaml"] = "a: [\n"
	expectFollowed(t, follow("ExternalArtifact", "contents", "x"), "refused apps/web/a.yaml")
}

func TestFluxVariables(t *testing.T) {
	t.Parallel()
	c := fluxCase{files: files{
		"a/a.yaml":    configMap("a") + "data: {host: 'www.${DOMAIN}', size: '${SIZE:=5Gi}', shell: '$HOME $${KEPT}', team: '${TEAM^^}'}",
		"a/kept.yaml": configMap("kept") + "  annotations: {kustomize.toolkit.fluxcd.io/substitute: disabled}\ndata: {script: '${X}'}",
		"b/b.yaml":    "apiVersion: v1\nkind: Service\nmetadata: {name: b}\nspec: {ports: [{port: 80, nodePort: '${DOMAIN}'}], type: NodePort}",
		"c/c.yaml":    "apiVersion: v1\nkind: Service\nmetadata: {name: c}\nspec: {ports: [{port: '${PORT}'}]}",
	}, declared: secretWith("vars", "DOMAIN", "private.example\n")}
	follow := func(path, from string) string {
		return c.follow(t, app.Kustomization, fromSelf+"path: "+path+", postBuild: {substitute: {TEAM: ops, PORT: '80'}, substituteFrom: [{kind: Secret, optional: true, name: "+from+"}]}")
	}
	expectFollowed(t, follow("a", "vars"), `{"host":"www.private.example","shell":"$HOME ${KEPT}","size":"5Gi","team":"OPS"}`, `hidden=["www.private.example"]`, "${X}")
	expectFollowed(t, follow("b", "vars"), "refused b/b.yaml", "!private")
	expectFollowed(t, follow("c", "vars"), `"port":80`)
	expectFollowed(t, follow("a", "absent"), "refused a/a.yaml: ConfigMap a: the variable DOMAIN is not set")
	expectFollowed(t, c.follow(t, app.Kustomization, fromSelf+"path: a, postBuild: {}"), "$${KEPT}")
	expectFollowed(t, c.follow(t, app.Kustomization, fromSelf+"path: c, postBuild: {substituteStrategy: Always}"), "refused c/c.yaml: Service c: the variable PORT")
	c.declared = secretWith("vars", "DOMAIN", "a") // which is also the path
	expectFollowed(t, follow("a", "vars"), `hidden=["www.a"]`)

	c.plan = true
	expectFollowed(t, follow("a", "absent"), `"host":"www.unknown--domain"`, `"size":"5Gi"`, "placeholders: DOMAIN, SIZE", "!hidden=[\"")
	expectFollowed(t, follow("b", "absent"), `"port":80`, "nodePort")
	c.declared = secretWith("vars", "DOMAIN", `{"encrypted0123456789a":true}`)
	expectFollowed(t, follow("a", "vars"), `"host":"www.unknown--domain-56789a"`, "placeholders: DOMAIN\n")
}

func TestFluxDecryptsOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	const sealed = "stringData:\n  a: ENC[AES256_GCM,data:YQ==,iv:YQ==,tag:YQ==,type:str]\nsops:\n  mac: ENC[AES256_GCM,data:YQ==,iv:YQ==,tag:YQ==,type:str]\n  version: 3.9.0\n"
	c := fluxCase{plan: true, files: files{
		"a/s.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n" + sealed,
		"b/s.yaml": "apiVersion: example.com/v1\nkind: SopsSecret\nmetadata: {name: s}\n" + sealed,
	}}
	expectFollowed(t, c.follow(t, app.Kustomization, fromSelf+"path: a"), "refused a/s.yaml", "spec.decryption")
	expectFollowed(t, c.follow(t, app.Kustomization, fromSelf+"path: a, decryption: {provider: sops}"), "a/s.yaml {", "!ENC[")
	expectFollowed(t, c.follow(t, app.Kustomization, fromSelf+"path: b"), "ENC[AES256_GCM", `"sops":`)
}

var fluxChartFiles = files{
	"values.yaml": "greeting: hello\ndb: {user: app}",
	"templates/a.yaml": configMap("{{ .Release.Name }}") + "  labels: {chart: {{ .Chart.Version | replace \"+\" \"_\" }} }\n  annotations: {argocd.argoproj.io/hook: PreSync}\n" +
		"data:\n  switch: on\n  greeting: {{ .Values.greeting | quote }}\n  db: {{ .Values.db | toJson | quote }}\n  sum: {{ .Values.db.password | default \"\" | sha1sum | quote }}\n",
	"templates/hook.yaml": configMap("hook") + "  annotations: {helm.sh/hook: 'pre-install,pre-upgrade', argocd.argoproj.io/hook: PostSync}\n",
	"crds/crd.yaml":       configMap("stands-for-a-crd"),
}

func withChart(folder string, more files) files {
	all := files{folder + "/Chart.yaml": chartYAML}
	for name, content := range fluxChartFiles {
		all[folder+"/"+name] = content
	}
	maps.Copy(all, more)
	return all
}

func TestFluxRelease(t *testing.T) {
	t.Parallel()
	c := fluxCase{
		files: withChart("chart", files{"env/prod.yaml": "greeting: prod\ndb: {}"}),
		declared: secretWith("db", "password", "a,{b}") + "---\n" + configMap("values") + "data: {values.yaml: '{greeting: hi, db: {user: other, port: 1}}'}\n" +
			fluxSource + `kind: ArtifactGenerator
metadata: {name: g}
spec:
  sources: [{alias: repo, kind: GitRepository, name: flux-system}]
  artifacts: [{name: c, revision: "@repo", copy: [{from: "@repo/chart/", to: "@artifact/"}, {from: "@repo/env/prod.yaml", to: "@artifact/chart/values.yaml", strategy: Merge}]}]`,
	}
	follow := func(chart, rest string) string {
		return c.follow(t, app.HelmRelease, "chart: {spec: {"+fromSelf+"chart: ./chart, "+chart+"}}, "+rest)
	}
	expectFollowed(t, follow("", ""), `chart/templates/a.yaml {`, `"name":"web","namespace":"ops"`, `"switch":"on"`, `"chart":"1.0.0"`, "chart/crds/crd.yaml {", "hook hook [pre-install pre-upgrade]", "!syncd/")
	expectFollowed(t, follow("", "targetNamespace: shop, install: {crds: Skip, disableHooks: true}"), `"name":"shop-web","namespace":"shop"`, "!crd.yaml", "hook hook [pre-upgrade]")
	expectFollowed(t, follow("reconcileStrategy: Revision, valuesFiles: [env/prod.yaml]", ""), `"chart":"1.0.0_0123456789ab.1"`, `"greeting":"prod"`, `"db":"{}"`)
	expectFollowed(t, follow("valuesFiles: [prod.yaml]", ""), "refused spec.chart: prod.yaml, of valuesFiles")
	expectFollowed(t, c.follow(t, app.HelmRelease, "chartRef: {kind: ExternalArtifact, name: c}"), `"chart":"1.0.0_0123456789ab"`, `"greeting":"prod"`, `\"user\":\"app\"`)

	got := follow("", `values: {db: {port: 2}}, valuesFrom: [{kind: ConfigMap, name: values}, {kind: Secret, name: gone, optional: true},
		{kind: Secret, name: db, valuesKey: password, targetPath: db.password, literal: true}]`)
	const db = `"{\"password\":\"a,{b}\",\"port\":2,\"user\":\"other\"}"`
	expectFollowed(t, got, `"greeting":"hi"`, `"db":`+db, fmt.Sprintf(`hidden=["%x" %s]`, sha1.Sum([]byte("a,{b}")), db))

	expectFollowed(t, follow("", `commonMetadata: {labels: {team: a}}, postRenderers: [{kustomize: {patches: [{target: {name: "web|stands.*"}, patch: '[{"op": "add", "path": "/data", "value": {"k": "patched"}}]'}]}}]`),
		`chart/templates/a.yaml {"apiVersion":"v1","data":{"k":"patched"}`, `"team":"a"`, `crd.yaml {"apiVersion":"v1","kind":"ConfigMap","metadata":{"name"`)
	expectFollowed(t, follow("", "postRenderers: [{kustomize: {patches: [{patch: nonsense}]}}]"), "refused spec.postRenderers[0]")

	c.hidden = []string{"./charts/private.example"}
	expectFollowed(t, c.follow(t, app.HelmRelease, "chart: {spec: {"+fromSelf+"chart: ./charts/private.example}}"), "refused spec.chart: the source has no", "!private")
	expectFollowed(t, c.follow(t, app.Kustomization, fromSelf+"path: ./charts/private.example"), "refused spec.path: the source has no", "!private")

	c.hidden = []string{"from-a-secret"}
	expectFollowed(t, follow("", "values: {greeting: from-a-secret}"), `hidden=["from-a-secret"]`)
	c.files["chart/templates/fail.yaml"] = `{{ fail (printf "bad %s" (b64enc .Values.greeting)) }}`
	expectFollowed(t, follow("", "values: {greeting: from-a-secret}"), "refused chart/templates/fail.yaml: Helm: bad (hidden)", "!ZnJvbS1h")
}

func TestFluxReleaseGoesByHelmsHooksAlone(t *testing.T) {
	t.Parallel()
	const argos = "argocd.argoproj.io/hook: PostSync, argocd.argoproj.io/sync-wave: '7', argocd.argoproj.io/hook-delete-policy: HookSucceeded"
	marked := func(name, helms string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {%s, annotations: {%s, %s}}}", name, helms, argos)
	}
	c := fluxCase{files: files{
		"chart/Chart.yaml":               chartYAML,
		"chart/templates/named.yaml":     marked("name: named", "helm.sh/hook: pre-install, helm.sh/hook-weight: '2'"),
		"chart/templates/generated.yaml": marked("generateName: run-", "helm.sh/hook: pre-upgrade"),
		"chart/templates/plain.yaml":     marked("name: plain", "helm.sh/hook: ''"),
	}}
	expectFollowed(t, c.follow(t, app.HelmRelease, "chart: {spec: {"+fromSelf+"chart: chart}}"),
		"hook named [pre-install] weight=2 deleted=false", "hook run-xxxxx [pre-upgrade] weight=0 deleted=false", "plain.yaml {", "!hook plain")
}

func TestFluxReleaseWithUnknownValues(t *testing.T) {
	t.Parallel()
	c := fluxCase{plan: true, files: withChart("chart", files{
		"chart/values.schema.json": `{"required": ["token"]}`,
		"chart/templates/b.yaml":   configMap("b") + `data: {token: {{ required "give a token" .Values.token }} }`,
	})}
	const spec = "chart: {spec: {" + fromSelf + "chart: chart}}, "
	expectFollowed(t, c.follow(t, app.HelmRelease, spec), "refused chart/values.schema.json")
	expectFollowed(t, c.follow(t, app.HelmRelease, spec+"valuesFrom: [{kind: Secret, name: all}, {kind: Secret, name: one, valuesKey: text, targetPath: greeting}]"),
		`"token":"unknown--value"`, `"greeting":"unknown--text"`, "warning chart/values.schema.json")
	const unknownPort = "valuesFrom: [{kind: Secret, name: one, valuesKey: port, targetPath: port}]"
	expectFollowed(t, c.follow(t, app.HelmRelease, spec+unknownPort), "refused chart/values.schema.json") // for the token
	c.files["chart/templates/c.yaml"] = configMap("c") + `data: {high: "{{ gt (.Values.port | default 80) 1024 }}"}`
	expectFollowed(t, c.follow(t, app.HelmRelease, spec+"values: {token: t}, "+unknownPort), `"high":"false"`, "warning chart/templates/c.yaml")
}

func TestFluxPublishedCharts(t *testing.T) {
	t.Parallel()
	registry, repository := inputtest.NewRegistry(t), inputtest.NewRepository(t)
	digest := registry.PushChart("charts", "c", "1.2.0", fluxChartFiles)
	repository.AddChart("c", "1.3.0", fluxChartFiles)
	c := fluxCase{
		files:   files{"README.md": ""},
		mirrors: []config.Mirror{{From: "oci://registry.example", To: registry.URL}, {From: "https://charts.example", To: repository.URL}},
		declared: fluxSource + "kind: OCIRepository\nmetadata: {name: c}\nspec: {url: 'oci://registry.example/charts/c', ref: {tag: 1.2.0}}\n" +
			fluxSource + "kind: HelmRepository\nmetadata: {name: c}\nspec: {url: 'https://charts.example'}\n" +
			fluxSource + "kind: HelmChart\nmetadata: {name: c}\nspec: {chart: c, version: 1.x, sourceRef: {kind: HelmRepository, name: c}, valuesFiles: [values.yaml]}\n",
	}
	expectFollowed(t, c.follow(t, app.HelmRelease, "chartRef: {kind: OCIRepository, name: c}"), `"chart":"1.2.0_`+digest[7:19]+`"`, "]/crds/crd.yaml {")
	expectFollowed(t, c.follow(t, app.HelmRelease, "chart: {spec: {chart: c, sourceRef: {kind: HelmRepository, name: c}}}"), `"chart":"1.3.0"`)
	expectFollowed(t, c.follow(t, app.HelmRelease, "chartRef: {kind: HelmChart, name: c}"), `"chart":"1.3.0_1"`)

	var record bytes.Buffer
	packer := gzip.NewWriter(&record)
	fmt.Fprint(packer, `{"chart": {"metadata": {"version": "1.3.0+7"}}}`)
	packer.Close()
	c.declared += secretWith("sh.helm.release.v1.web.v9", "release", "older") + secretWith("sh.helm.release.v1.web.v10", "release", base64.StdEncoding.EncodeToString(record.Bytes()))
	expectFollowed(t, c.follow(t, app.HelmRelease, "chartRef: {kind: HelmChart, name: c}"), `"chart":"1.3.0_7"`)
}
