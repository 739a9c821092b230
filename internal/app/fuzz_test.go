package app_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"syncd/internal/app"
	"syncd/internal/app/argo"
	"syncd/internal/app/flux"
	"syncd/internal/object"
)

// password is in every Secret of an anyTree, under each key that a pointer reads.
const password = "hunter-two"

// anyTree has a Secret of every name, and a source or a project of each kind, which all have one spec.
type anyTree struct{ spec []byte }

func (a anyTree) Declared(key object.Key) *app.Declaration {
	if key.Is(object.Secret) {
		value := []byte(password + ": [")
		data, _ := json.Marshal(map[string][]byte{"password": value, "values.yaml": value, "identity": value, ".dockerconfigjson": value, "k": value})
		return &app.Declaration{Key: key, JSON: fmt.Appendf(nil, `{"data":%s}`, data)}
	}
	return &app.Declaration{Key: key, JSON: fmt.Appendf(nil, `{"spec":%s}`, a.spec)}
}

func (a anyTree) AllDeclared(kind object.GroupKind, _ string) []*app.Declaration {
	return []*app.Declaration{a.Declared(kind.Key("argocd", "default"))}
}
func (a anyTree) Find(key object.Key) *app.Declaration    { return a.Declared(key) }
func (anyTree) Secrets(string, string) []*app.Declaration { return nil }
func (anyTree) IsSelf(url, _ string) bool                 { return url == "." }
func (anyTree) Self() app.Self                            { return app.Self{} }
func (anyTree) Revision() string                          { return "0123456789abcdef" }
func (anyTree) Path() string                              { return "" }
func (anyTree) Destinations() []string                    { return nil }
func (anyTree) IsPlan() bool                              { return false }

// FuzzPointer resolves a pointer of each kind. One that is not refused has a recipe, prunes only
// if it says so, and names a field that syncd doesn't know. No message shows a Secret's value.
func FuzzPointer(f *testing.F) {
	const project = "{sourceRepos: ['*'], destinations: [{name: '*', namespace: '!kube-*'}], syncWindows: [{kind: deny, applications: ['w*'], manualSync: true}]}"
	f.Add(uint8(0), `{sourceRef: {kind: GitRepository, name: a}, path: ./b, prune: true, dependsOn: [{name: c}], patches: [{patch: p, target: {kind: K}}],
postBuild: {substituteFrom: [{kind: Secret, name: s}]}, healthCheckExprs: [{apiVersion: a/v1, kind: K, current: "status.ok"}]}`,
		"{url: 'https://example.com/a', ref: {semver: 1.x}, secretRef: {name: s}, include: [{repository: {name: a}}]}")
	f.Add(uint8(0), "{sourceRef: {kind: ExternalArtifact, name: a}}",
		"{url: ., sources: [{alias: r, kind: GitRepository, name: a}], pathPattern: '@r/{x}', artifacts: [{name: '{x}', copy: [{from: '@r/{x}/**', to: '@artifact/'}]}]}")
	f.Add(uint8(1), `{chart: {spec: {chart: c, sourceRef: {kind: HelmRepository, name: a}}}, values: {a: 1}, timeout: 5m, upgrade: {remediation: {retries: 1}},
valuesFrom: [{kind: Secret, name: s, valuesKey: k, targetPath: "a.b[0]"}], driftDetection: {ignore: [{paths: [/spec]}]}}`, "{url: 'oci://example.com/a', type: oci}")
	f.Add(uint8(1), "{chartRef: {kind: OCIRepository, name: a}, valuesFrom: [{kind: Secret, name: s}]}", "{url: 'oci://example.com/a', secretRef: {name: s}}")
	f.Add(uint8(2), `{project: default, destination: {name: in-cluster, namespace: a}, syncPolicy: {automated: {prune: true}, syncOptions: [CreateNamespace=true]},
sources: [{repoURL: ., ref: v}, {repoURL: example.com/c, chart: c, targetRevision: '1', helm: {valueFiles: [$v/a]}}], ignoreDifferences: [{kind: K, jqPathExpressions: ['.a[] | select(.b == "c")']}]}`, project)
	f.Add(uint8(3), "{generators: [{matrix: {generators: [{clusters: {}}, {git: {repoURL: ., directories: [{path: '*'}]}}]}}], template: {metadata: {name: a}, spec: {}}}", project)
	f.Fuzz(func(t *testing.T, choice uint8, own, others string) {
		var spec map[string]any
		othersJSON, err := yaml.YAMLToJSON([]byte(others))
		if err != nil || yaml.Unmarshal([]byte(own), &spec) != nil || spec == nil {
			return
		}
		kind, resolve := app.PointerKinds[choice%4], argo.Resolve
		if app.IsFlux(kind) {
			resolve = flux.Resolve
		}
		spec["madeUp"] = 1
		text, _ := json.Marshal(map[string]any{"spec": spec})
		got := resolve(&app.Declaration{Key: kind.Key("argocd", "web"), JSON: text}, anyTree{othersJSON})
		said := fmt.Sprint(slices.Concat(got.Problems, got.NotActedOn, got.Warnings))
		if strings.Contains(said, password) {
			t.Errorf("it says %s", said)
		}
		if got.Problems != nil || got.Rules.Skipped != "" {
			return
		}
		r := got.Recipe
		if has := []bool{r.Kustomization != nil, r.Release != nil, r.Application != nil, r.Set != nil}; !has[choice%4] {
			t.Errorf("the recipe is %+v", r)
		}
		if (kind == app.Kustomization || kind == app.Application) && !got.Rules.NoPrune && !strings.Contains(string(text), `"prune":true`) {
			t.Error("it prunes")
		}
		if !slices.ContainsFunc(got.NotActedOn, func(p object.Problem) bool { return p.Field == "spec.madeUp" }) {
			t.Errorf("it says only %s", said)
		}
	})
}

// FuzzHookRules checks that an object which names a hook is one or is refused, and that a hook's weight is its wave.
func FuzzHookRules(f *testing.F) {
	f.Add("PreSync, PostSync", "pre-install", "-1")
	f.Add("", "Post-Install,test,post-install", " 2")
	f.Add("presync", "", "1.5")
	f.Add(" ", "pre-install", "")
	f.Fuzz(func(t *testing.T, ofArgo, ofHelm, wave string) {
		annotations := map[string]string{"argocd.argoproj.io/hook": ofArgo, "helm.sh/hook": ofHelm, app.WaveAnnotation: wave}
		rules, problems := app.HookRulesOf(annotations)
		if problems != nil {
			return
		}
		named := strings.ReplaceAll(strings.ReplaceAll(strings.ToLower(ofArgo+","+ofHelm), "crd-install", ""), ",", "")
		if (rules.Phases != nil) != (strings.TrimSpace(named) != "") || len(slices.Compact(slices.Sorted(slices.Values(rules.Phases)))) != len(rules.Phases) {
			t.Errorf("the phases are %q", rules.Phases)
		}
		manifest, _ := json.Marshal(map[string]any{"metadata": map[string]any{"annotations": annotations}})
		want, err := app.WaveOf(manifest)
		if rules.Phases != nil && wave != "" && (err != nil || rules.Weight != want) {
			t.Errorf("the weight is %d, and the wave %d, %v", rules.Weight, want, err)
		}
	})
}
