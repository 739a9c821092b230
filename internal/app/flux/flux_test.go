package flux

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"syncd/internal/app"
	"syncd/internal/object"
)

// fakeTree is the folder clusters/prod of the branch main of the repository "self".
type fakeTree struct {
	app.Tree
	all  []*app.Declaration
	plan bool
}

func (f fakeTree) AllDeclared(kind object.GroupKind, _ string) (found []*app.Declaration) {
	for _, declared := range f.all {
		if declared.Key.Is(kind) {
			found = append(found, declared)
		}
	}
	return found
}

func (f fakeTree) Declared(key object.Key) *app.Declaration {
	for _, declared := range f.all {
		if declared.Key == key {
			return declared
		}
	}
	return nil
}

func (f fakeTree) Find(key object.Key) *app.Declaration { return f.Declared(key) }
func (f fakeTree) IsSelf(url, ref string) bool          { return url == "self" && (ref == "" || ref == "main") }
func (f fakeTree) Path() string                         { return "clusters/prod" }
func (f fakeTree) IsPlan() bool                         { return f.plan }

func declare(kind object.GroupKind, name, spec string) *app.Declaration {
	text, err := yaml.YAMLToJSON([]byte("spec: {" + spec + "}"))
	if err != nil {
		panic(err)
	}
	return &app.Declaration{Key: kind.Key("ops", name), JSON: text}
}

func secret(name string, entries map[string]string) *app.Declaration {
	data := map[string][]byte{}
	for key, value := range entries {
		data[key] = []byte(value)
	}
	text, _ := json.Marshal(map[string]any{"data": data})
	return &app.Declaration{Key: object.Secret.Key("ops", name), JSON: text}
}

func kustomization(spec string) *app.Declaration {
	return declare(app.Kustomization, "web", "sourceRef: {kind: GitRepository, name: flux-system}, "+spec)
}

func release(spec string) *app.Declaration {
	return declare(app.HelmRelease, "web", "chart: {spec: {chart: c, sourceRef: {kind: GitRepository, name: flux-system}}}, "+spec)
}

func reading(kind object.GroupKind) *app.Declaration {
	return declare(app.Kustomization, "web", "sourceRef: {name: repo, kind: "+kind.Kind+"}")
}

func resolve(pointer *app.Declaration, others ...*app.Declaration) app.Spec {
	return Resolve(pointer, fakeTree{all: others})
}

func TestWhatMayBeDeleted(t *testing.T) {
	for spec, want := range map[string][2]bool{ // prunes, and deletes on removal
		"":                                          {false, false},
		"prune: true":                               {true, true},
		"prune: true, suspend: true":                {true, false},
		"prune: true, deletionPolicy: Orphan":       {true, false},
		"prune: true, deletionPolicy: orphan":       {true, false},
		"deletionPolicy: Delete":                    {false, true},
		"deletionPolicy: WaitForTermination":        {false, true},
		"prune: false, deletionPolicy: MirrorPrune": {false, false},
	} {
		rules := resolve(kustomization(spec)).Rules
		if got := [2]bool{!rules.NoPrune, !rules.KeepOnRemoval}; got != want {
			t.Errorf("%s: got %v", spec, got)
		}
	}
}

func TestRules(t *testing.T) {
	for pointer, want := range map[*app.Declaration]app.Rules{
		kustomization(`prune: true, force: true, serviceAccountName: tenant, dependsOn: [{name: a}, {name: b, namespace: other}],
			healthChecks: [{kind: Deployment, name: db, namespace: shop}, {apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, name: web, namespace: ops}],
			ignore: [{paths: [/spec/replicas], target: {kind: Deployment}}]`): {
			NoWaves: true, FluxMarks: true, Force: true, ServiceAccount: object.Key{Kind: "ServiceAccount", Namespace: "ops", Name: "tenant"},
			DependsOn: []object.Key{app.Kustomization.Key("ops", "a"), app.Kustomization.Key("other", "b")},
			Readiness: app.Readiness{Objects: []app.HealthCheck{{Key: object.Deployment.Key("shop", "db"), Version: "v1"}}},
			Ignore:    []app.IgnoreRule{{Kind: "Deployment", Pointers: []string{"/spec/replicas"}, KeepLive: true}},
		},
		kustomization("prune: true, wait: true, healthChecks: [{kind: Deployment, name: db}]"): {NoWaves: true, FluxMarks: true, Readiness: app.Readiness{All: true}},
		release(""): {NoWaves: true, NoHeal: true, CRDs: app.CreateCRDs, Readiness: app.Readiness{All: true}},
		release(`suspend: true, targetNamespace: shop, dependsOn: [{name: a}], install: {createNamespace: true, disableWait: true}, upgrade: {crds: CreateReplace},
			driftDetection: {mode: enabled, ignore: [{paths: [/data]}]}`): {
			NoWaves: true, Suspended: true, KeepOnRemoval: true, CRDs: app.ReplaceCRDs, Namespace: &app.NewNamespace{Name: "shop"},
			DependsOn: []object.Key{app.HelmRelease.Key("ops", "a")}, Ignore: []app.IgnoreRule{{Pointers: []string{"/data"}}},
		},
	} {
		if got := resolve(pointer); !reflect.DeepEqual(got.Rules, want) || got.Problems != nil || got.NotActedOn != nil {
			t.Errorf("%s:\ngot  %+v %v %v\nwant %+v", pointer.JSON, got.Rules, got.Problems, got.NotActedOn, want)
		}
	}
}

func TestRollBackAfter(t *testing.T) {
	for spec, want := range map[string]time.Duration{
		"install: {remediation: {retries: 3}}":                                   0,
		"upgrade: {remediation: {retries: 3}}":                                   5 * time.Minute,
		"timeout: 1m, upgrade: {remediation: {remediateLastFailure: true}}":      time.Minute,
		"timeout: 1m, upgrade: {timeout: 9s, remediation: {retries: -1}}":        9 * time.Second,
		"upgrade: {remediation: {retries: 3, remediateLastFailure: false}}":      0,
		"upgrade: {remediation: {retries: 3}, strategy: {name: RetryOnFailure}}": 0,
	} {
		if got := resolve(release(spec)).Rules.RollBackAfter; got != want {
			t.Errorf("%s: got %s", spec, got)
		}
	}
}

func TestNoFieldIsDroppedInSilence(t *testing.T) {
	repository := func(kind object.GroupKind, spec string) []*app.Declaration {
		return []*app.Declaration{reading(kind), declare(kind, "repo", spec)}
	}
	for _, c := range []struct {
		given []*app.Declaration
		want  string
	}{
		{[]*app.Declaration{kustomization("interval: 1m, retryInterval: 1m, timeout: 1m, validation: client")}, ""},
		{[]*app.Declaration{release("maxHistory: 2, rollback: {cleanupOnFail: true}, values: {anything: 1}")}, ""},
		{[]*app.Declaration{kustomization("Prune: true, postBuild: {novel: 1}")}, "named spec.Prune; named spec.postBuild.novel; "},
		{[]*app.Declaration{kustomization("prune: 'yes'")}, "refused spec.prune; "},
		{[]*app.Declaration{kustomization("suspend: 'yes'")}, "refused spec.suspend; "},
		{[]*app.Declaration{kustomization("kubeConfig: {secretRef: {name: k}}")}, "skipped; "},
		{[]*app.Declaration{kustomization("dependsOn: [{name: a, readyExpr: 'true'}]")}, "refused spec.dependsOn[0].readyExpr; "},
		{[]*app.Declaration{kustomization("healthCheckExprs: [{apiVersion: a/v1, kind: A, current: '('}]")}, "refused spec.healthCheckExprs[0].current; "},
		{[]*app.Declaration{kustomization("postBuild: {substitute: {a-b: c}}")}, "refused spec.postBuild.substitute; "},
		{[]*app.Declaration{kustomization("postBuild: {substituteFrom: [{kind: Secret, name: s}]}")}, "waits for Secret ops/s; "},
		{[]*app.Declaration{release("valuesFrom: [{kind: Secret, name: s}]"), secret("s", nil)}, "refused spec.valuesFrom[0]; "},
		{[]*app.Declaration{release("test: {enable: true}, install: {disableTakeOwnership: true}")}, "refused spec.install.disableTakeOwnership; named spec.test.enable; "},
		{[]*app.Declaration{release("chartRef: {kind: OCIRepository, name: c}")}, "refused spec; "},
		{[]*app.Declaration{reading(gitRepository)}, "refused spec.sourceRef; "},
		{[]*app.Declaration{reading(externalArtifact)}, "refused spec.sourceRef; "},
		{repository(bucket, ""), "refused spec.sourceRef; "},
		{repository(gitRepository, "url: self, verify: {mode: HEAD}"), "refused GitRepository ops/repo spec.verify; "},
		{repository(gitRepository, "url: self, include: [{repository: {name: repo}}]"), "refused spec.sourceRef; "},
		{[]*app.Declaration{reading(externalArtifact), declare(artifactGenerator, "g", `sources: [{alias: a, kind: ExternalArtifact, name: repo}],
			artifacts: [{name: repo, copy: [{from: "@a/x", to: "@artifact/"}, {from: "@a/y", to: "@artifact/"}]}]`)}, "refused spec.sourceRef; "},
		{repository(gitRepository, "url: other, secretRef: {name: s}, novel: 1"), "named GitRepository ops/repo spec.novel; waits for Secret ops/s; "},
		{repository(ociRepository, "url: other, provider: aws"), "refused OCIRepository ops/repo spec.provider; "},
	} {
		spec, got := resolve(c.given[0], c.given[1:]...), ""
		for i, problems := range []object.Problems{spec.Problems, spec.NotActedOn} {
			for _, problem := range problems {
				got += []string{"refused ", "named "}[i] + strings.TrimSpace(problem.Object+" "+problem.Field) + "; "
			}
		}
		for _, key := range spec.Missing {
			got += fmt.Sprintf("waits for %s; ", key)
		}
		if spec.Rules.Skipped != "" {
			got += "skipped; "
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.given[len(c.given)-1].JSON, got, c.want)
		}
	}
}

func TestOrigins(t *testing.T) {
	secrets := []*app.Declaration{
		secret("basic", map[string]string{"username": "u", "password": "p"}), secret("ca", map[string]string{"ca.crt": "pem"}),
		secret("docker", map[string]string{".dockerconfigjson": `{"auths": {"a.example": {"username": "no"}, "https://r.example/v1/": {"auth": "dTpw"}}}`}),
	}
	for repository, want := range map[*app.Declaration]app.Origin{
		declare(gitRepository, "repo", "url: self, ref: {name: refs/heads/main}, secretRef: {name: absent}"): {},
		declare(gitRepository, "repo", "url: self, ref: {branch: main, tag: v1}"):                            {Kind: app.FromGit, URL: "self", Version: "v1"},
		declare(gitRepository, "repo", "url: other, secretRef: {name: basic}"):                               {Kind: app.FromGit, URL: "other", Version: "master", Login: app.Login{Username: "u", Password: "p"}},
		declare(ociRepository, "repo", "url: 'oci://r.example/a', ref: {tag: a, semver: 1.x, semverFilter: rc}, secretRef: {name: docker}, certSecretRef: {name: ca}"): {
			Kind: app.FromArtifact, URL: "oci://r.example/a", Version: "1.x", VersionFilter: "rc", Login: app.Login{Username: "u", Password: "p", CA: "pem"},
		},
	} {
		spec := resolve(reading(repository.Key.GroupKind()), append(secrets, repository)...)
		got := spec.Recipe.Kustomization.Source.Origin
		got.Field = ""
		if got != want || spec.Missing != nil || spec.Recipe.InSource != (want.Kind == app.FromSelf) {
			t.Errorf("%s: got %+v, missing %v", repository.JSON, got, spec.Missing)
		}
	}
}

func TestBootstrapRepositoryIsTheSource(t *testing.T) {
	repository := declare(gitRepository, "flux-system", "url: 'ssh://git@example.com/fork', ref: {branch: main}")
	for path, want := range map[string]bool{"./clusters/prod/": true, "clusters/staging": false} {
		root := declare(app.Kustomization, "root", "sourceRef: {kind: GitRepository, name: flux-system}, path: "+path)
		if got := resolve(kustomization("path: apps"), repository, root).Recipe.InSource; got != want {
			t.Errorf("%s: got %v", path, got)
		}
	}
}

func TestBootstrapRepositoryInAnotherNamespaceIsNotFound(t *testing.T) {
	repository := declare(gitRepository, "flux-system", "url: self")
	repository.Key.Namespace = "flux-system"
	problems := resolve(release(""), repository).Problems
	if len(problems) != 1 || problems[0].Field != "spec.chart.spec.sourceRef" || !strings.Contains(problems[0].Message, "namespace: flux-system") {
		t.Errorf("got %v", problems)
	}
}

// A root whose own pointer is refused must be known by it, or it would land without the pointer's restrictions.
func TestARefusedPointerStillSaysWhatItReads(t *testing.T) {
	verified := resolve(reading(gitRepository), declare(gitRepository, "repo", "url: self, verify: {secretRef: {name: keys}}"))
	if verified.Problems == nil || !verified.Recipe.InSource {
		t.Errorf("with verify: got %v, in the source: %v", verified.Problems, verified.Recipe.InSource)
	}
	if resolve(reading(gitRepository)).Recipe.InSource {
		t.Error("a repository that nothing declares was taken for the source")
	}
}

func TestReleaseName(t *testing.T) {
	for spec, want := range map[string]string{
		"": "web", "targetNamespace: shop": "shop-web", "targetNamespace: shop, releaseName: own": "own",
		"releaseName: a-release-name-that-goes-well-past-the-limit-that-helm-has": "a-release-name-that-goes-well-past-the-l-a672bb438571",
	} {
		if got := resolve(release(spec)).Recipe.Release.Name; got != want {
			t.Errorf("%s: got %s", spec, got)
		}
	}
}

func TestDecryptionKeys(t *testing.T) {
	pointer := kustomization("decryption: {provider: sops, secretRef: {name: keys}}")
	if got := resolve(pointer, secret("keys", map[string]string{"a.agekey": "A", "b.asc": "B"})).Recipe.Kustomization.Decryption; got.AgeKeys != "A\n" {
		t.Errorf("got %+v", got)
	}
	spec := resolve(pointer)
	if got := spec.Recipe.Kustomization.Decryption; spec.Missing != nil || got.Off || !strings.Contains(got.Note, "Secret ops/keys") {
		t.Errorf("without the Secret, got %+v, missing %v", got, spec.Missing)
	}
}

func TestPlanGoesOnWithoutWhatOnlyAClusterHas(t *testing.T) {
	pointer := release("valuesFrom: [{kind: Secret, name: s}], install: {remediation: {retries: unknown--retries}}")
	pointer.Concealed = true
	spec := Resolve(pointer, fakeTree{plan: true})
	if spec.Missing != nil || spec.Problems != nil || len(spec.Warnings) != 2 || !spec.Recipe.Concealed {
		t.Errorf("got %+v", spec)
	}
	repository := declare(ociRepository, "repo", "url: 'oci://unknown--registry/a'")
	repository.Concealed = true
	spec = Resolve(reading(ociRepository), fakeTree{plan: true, all: []*app.Declaration{repository}})
	if spec.Rules.Skipped == "" || len(spec.Warnings) != 1 {
		t.Errorf("with an unknown address, got %+v", spec)
	}
}

func TestStillActive(t *testing.T) {
	if got := StillActive(release("")); !strings.Contains(got, "flux suspend helmrelease web -n ops") {
		t.Errorf("got %q", got)
	}
	if got := StillActive(kustomization("suspend: true")); got != "" {
		t.Errorf("suspended, got %q", got)
	}
}
