package argo

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"syncd/internal/app"
	"syncd/internal/object"
)

// tree has some declarations, of which the first is the pointer.
type tree struct {
	app.Tree
	all          []*app.Declaration
	destinations []string
	plan         bool
}

func treeOf(t *testing.T, documents ...string) *tree {
	t.Helper()
	made := &tree{}
	for _, document := range documents {
		var u unstructured.Unstructured
		text, err := yaml.YAMLToJSON([]byte(document))
		if err != nil || u.UnmarshalJSON(text) != nil {
			t.Fatal(err, document)
		}
		made.all = append(made.all, &app.Declaration{Key: object.KeyOf(&u), JSON: text})
	}
	return made
}

func (t *tree) AllDeclared(kind object.GroupKind, namespace string) []*app.Declaration {
	return slices.DeleteFunc(slices.Clone(t.all), func(d *app.Declaration) bool {
		return !d.Key.Is(kind) || namespace != "" && d.Key.Namespace != namespace
	})
}

func (t *tree) Find(key object.Key) *app.Declaration {
	for _, d := range t.all {
		if d.Key == key {
			return d
		}
	}
	return nil
}

func (t *tree) Secrets(namespace, _ string) []*app.Declaration {
	return t.AllDeclared(object.Secret, namespace)
}
func (t *tree) IsSelf(url, ref string) bool { return t.Self().Is(url, ref) }
func (t *tree) Self() app.Self              { return app.Self{URLs: []string{"https://example.com/ops/apps"}} }
func (t *tree) Destinations() []string      { return t.destinations }
func (t *tree) Revision() string            { return "" }
func (t *tree) IsPlan() bool                { return t.plan }
func (t *tree) resolve() app.Spec           { return Resolve(t.all[0], t) }

const (
	ownSource = "source: {repoURL: 'https://example.com/ops/apps.git', path: web}"
	local     = "destination: {name: in-cluster, namespace: shop}"
	usual     = ownSource + ", " + local
)

func declare(kind, metadata, spec string) string {
	if !strings.Contains(metadata, "namespace:") {
		metadata += ", namespace: argocd"
	}
	return fmt.Sprintf("{apiVersion: argoproj.io/v1alpha1, kind: %s, metadata: {%s}, spec: {%s}}", kind, metadata, spec)
}

func web(spec string) string { return declare("Application", "name: web", spec) }

func argoSecret(name, kind string, pairs ...string) string {
	data := ""
	for pair := range slices.Chunk(pairs, 2) {
		data += fmt.Sprintf("%s: %q, ", pair[0], base64.StdEncoding.EncodeToString([]byte(pair[1])))
	}
	return fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: %s, namespace: argocd, labels: {%s: %s}}, data: {%s}}", name, secretType, kind, data)
}

func settings(data string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm, namespace: argocd}, data: {" + data + "}}"
}

// said lists the fields that a spec refuses, passes over and warns of.
func said(spec app.Spec) string {
	var all []string
	for i, problems := range []object.Problems{spec.Problems, spec.NotActedOn, spec.Warnings} {
		for _, p := range problems {
			all = append(all, []string{"refused ", "named ", "warned "}[i]+p.Field)
		}
	}
	return strings.Join(all, ", ")
}

func TestRules(t *testing.T) {
	const (
		finalizer = ", finalizers: [resources-finalizer.argocd.argoproj.io/background]"
		all       = "automated: {prune: true, selfHeal: true}"
	)
	for _, tt := range []struct{ metadata, policy, want string }{
		{"", "", `{"manual":true,"noPrune":true,"keepOnRemoval":true,"noHeal":true}`},
		{finalizer, "automated: {enabled: false, prune: true, selfHeal: true}", `{"manual":true,"noPrune":true,"noHeal":true}`},
		{finalizer, "automated: {}", `{"noPrune":true,"noHeal":true}`},
		{finalizer, all + ", retry: {limit: 5}, syncOptions: [ServerSideApply=true, Replace=true]", `{}`},
		{finalizer, all + ", syncOptions: [Prune=false, Delete=false, Force=true]", `{"noPrune":true,"keepOnRemoval":true,"force":true}`},
		{finalizer, all + ", syncOptions: [Prune=confirm]", `{"manual":true}warned spec.syncPolicy.syncOptions[0]`},
		{finalizer, all + ", managedNamespaceMetadata: {labels: {a: b}}", `{}`},
		{finalizer, all + ", managedNamespaceMetadata: {labels: {a: b}}, syncOptions: [CreateNamespace=true]", `{"namespace":{"name":"shop","labels":{"a":"b"}}}`},
		{finalizer + ", annotations: {argocd.argoproj.io/skip-reconcile: 'true'}", all, `{"suspended":true}`},
	} {
		spec := treeOf(t, declare("Application", "name: web"+tt.metadata, usual+", syncPolicy: {"+tt.policy+"}")).resolve()
		got, _ := json.Marshal(spec.Rules)
		if text := strings.NewReplacer(`,"readiness":{"all":true}`, "", `"readiness":{"all":true}`, "").Replace(string(got)); text+said(spec) != tt.want || !spec.Rules.Readiness.All {
			t.Errorf("%s %s: got %s %s", tt.metadata, tt.policy, got, said(spec))
		}
	}
}

func TestNoFieldIsDroppedInSilence(t *testing.T) {
	set := func(spec string) string {
		return declare("ApplicationSet", "name: all", "template: {metadata: {name: a}}, "+spec)
	}
	const list = "{list: {elements: []}}"
	for _, tt := range [][2]string{
		{web(usual + ", info: [{name: a, value: b}], revisionHistoryLimit: 3"), ""},
		{web(usual + ", syncpolicy: {}"), "named spec.syncpolicy"},
		{web(usual + ", syncPolicy: {syncOptions: [CreateNamespaces=true]}"), "named spec.syncPolicy.syncOptions[0]"},
		{web(usual + ", syncPolicy: {automated: {prune: 'no'}}"), "refused spec.syncPolicy.automated.prune"},
		{web(usual + ", ignoreDifferences: [{kind: Service, jqPathExpressions: ['.spec[']}]"), "refused spec.ignoreDifferences[0].jqPathExpressions[0]"},
		{web(local + ", sources: [{repoURL: ., path: a, helm: {valuesFiles: [a]}}]"), "named spec.sources[0].helm.valuesFiles"},
		{web(local + ", source: {repoURL: ., path: a, plugin: {}}"), "refused spec.source.plugin"},
		{web(local + ", source: {repoURL: ., path: ../a}"), "refused spec.source.path"},
		{web(local + ", sources: [{repoURL: ., ref: a}, {repoURL: ., ref: a}]"), "refused spec.sources[1].ref"},
		{web(local + ", sourceHydrator: {drySource: {}}"), "refused spec.sourceHydrator"},
		{web(ownSource + ", destination: {namespace: a}"), "refused spec.destination"},
		{declare("Application", "name: a, annotations: {"+imageUpdater+": a}", usual), "named metadata.annotations[" + imageUpdater + "]"},
		{set("generators: [{matrix: {generators: [" + list + ", {pullRequest: {}}]}}]"), "refused spec.generators[0].matrix.generators[1].pullRequest"},
		{set("generators: [{matrix: {generators: [" + list + "]}}]"), "refused spec.generators[0].matrix.generators"},
		{set("generators: [{list: {element: []}}]"), "refused spec.generators[0].list.element"},
		{set("generators: [" + list + "], strategy: {type: RollingSync}"), "refused spec.strategy.type"},
		{set("generators: [" + list + "], ignoreApplicationDifferences: [{}]"), "named spec.ignoreApplicationDifferences"},
	} {
		if got := said(treeOf(t, tt[0]).resolve()); got != tt[1] {
			t.Errorf("%s\ngot  %s\nwant %s", tt[0], got, tt[1])
		}
	}
}

func TestDestinations(t *testing.T) {
	for _, tt := range []struct {
		destination, setting string
		skipped              bool
	}{
		{"server: 'https://kubernetes.default.svc'", "", false},
		{"name: home", "", false},
		{"name: in-cluster", "", false},
		{"name: prod", "", true},
		{"name: prod", "https://prod.example.com", false},
		{"server: 'https://prod.example.com/'", "prod", false},
		{"name: in-cluster", "prod", true},
		{"name: home", "in-cluster", false},
		{"name: unregistered", "unregistered", false},
	} {
		tree := treeOf(t, web(ownSource+", destination: {"+tt.destination+"}"),
			argoSecret("a", "cluster", "name", "prod", "server", "https://prod.example.com"), argoSecret("b", "cluster", "name", "home", "server", app.LocalCluster.Server))
		tree.destinations = strings.Fields(tt.setting)
		if got := tree.resolve().Rules.Skipped; (got != "") != tt.skipped {
			t.Errorf("%+v: got %q", tt, got)
		}
	}
}

func TestProjectRestrictsApplication(t *testing.T) {
	const (
		repos = "sourceRepos: ['*']"
		where = "destinations: [{server: '*', namespace: '*'}]"
		open  = repos + ", " + where
	)
	for _, tt := range [][2]string{
		{open + ", description: a, roles: [{name: ci}]", ""},
		{where + ", sourceRepos: ['https://Example.com/ops/*']", ""},
		{where + ", sourceRepos: ['https://example.com/*']", "refused spec.source.repoURL"},
		{where + ", sourceRepos: ['*', '!https://example.com/**']", "refused spec.source.repoURL"},
		{repos + ", destinations: [{name: in-cluster, namespace: 'sh*'}]", ""},
		{repos + ", destinations: [{server: '*', namespace: '*'}, {server: '*', namespace: '!shop'}]", "refused spec.destination"},
		{repos + ", destinations: [{server: 'https://other', namespace: '*'}]", "refused spec.destination"},
		{open + ", permitOnlyProjectScopedClusters: true", "refused spec.destination"},
		{open + ", signatureKeys: [{keyID: A}]", "refused spec.source.repoURL"},
		{open + ", syncWindows: [{kind: deny, applications: ['w*']}]", "refused spec.project"},
		{open + ", syncWindows: [{kind: deny, applications: ['w*'], namespaces: [other], andOperator: true}]", ""},
		{open + ", syncWindows: [{kind: deny, namespaces: [shop], manualSync: true}]", "warned spec.project"},
		{open + ", destinationServiceAccounts: [{server: '*', namespace: other, defaultServiceAccount: a}]", "refused spec.destination"},
		{open + ", newRestriction: true", "refused spec.newRestriction"},
	} {
		spec := treeOf(t, web(usual+", project: team, syncPolicy: {automated: {}}"), declare("AppProject", "name: team", tt[0])).resolve()
		if got := said(spec); got != tt[1] || spec.Rules.Manual != strings.HasPrefix(got, "warned") {
			t.Errorf("%s\ngot  %s, manual %v\nwant %s", tt[0], got, spec.Rules.Manual, tt[1])
		}
	}

	missing := treeOf(t, web(usual+", project: team"))
	inDaemon := said(missing.resolve())
	missing.plan = true
	if inPlan := said(missing.resolve()); inDaemon != "refused spec.project" || inPlan != "warned spec.project" {
		t.Errorf("a missing project: got %q, and in a plan %q", inDaemon, inPlan)
	}

	for _, home := range []string{"argocd", "gitops"} {
		for namespace, want := range map[string]string{home: "", "team-a": "refused spec.project"} {
			got := said(treeOf(t, declare("Application", "name: web, namespace: "+namespace, usual), declare("AppProject", "name: team, namespace: "+home, open)).resolve())
			if got != want {
				t.Errorf("the default project in %s, from %s: got %q", home, namespace, got)
			}
		}
	}

	tenant := declare("Application", "name: web, namespace: team-a", usual+", project: team")
	widened := declare("AppProject", "name: team, namespace: team-a", open)
	for namespaces, want := range map[string]string{"[]": "refused spec.project", "['team-*']": "", "['/^team-[ab]$/']": ""} {
		if got := said(treeOf(t, tenant, widened, declare("AppProject", "name: team", open+", sourceNamespaces: "+namespaces)).resolve()); got != want {
			t.Errorf("sourceNamespaces %s: got %q", namespaces, got)
		}
	}
}

func TestProjectRestrictsObjects(t *testing.T) {
	rules := treeOf(t, web(usual+", project: team, syncPolicy: {syncOptions: [CreateNamespace=true]}"),
		declare("AppProject", "name: team, labels: {kind: tenant}", `sourceRepos: ['*'], destinations: [{name: '*', namespace: 'shop*'}],
			clusterResourceWhitelist: [{group: '', kind: Namespace, name: 'shop-*'}], destinationServiceAccounts: [{server: '*', namespace: '*', defaultServiceAccount: deployer}]`),
		declare("AppProject", "name: everyone", "namespaceResourceBlacklist: [{group: '', kind: 'Resource*'}]"),
		settings("globalProjects: '[{projectName: everyone, labelSelector: {matchLabels: {kind: tenant}}}]'")).resolve().Rules
	for id, want := range map[string]string{
		"Deployment/apps/shop/a": "", "Namespace///shop-b": "", "ResourceQuota/example.com/shop/a": "",
		"Deployment/apps/kube-system/a": "destinations", "Namespace///other": "clusterResourceWhitelist",
		"ClusterRole/rbac.authorization.k8s.io//a": "clusterResourceWhitelist", "ResourceQuota//shop/a": "namespaceResourceBlacklist",
	} {
		key, _ := object.ParseID(id)
		if got := rules.Project.Forbids(key); (got == "") != (want == "") || !strings.Contains(got, want) {
			t.Errorf("%s: got %q", id, got)
		}
	}
	if rules.Namespace != nil || rules.ServiceAccount.String() != "ServiceAccount shop/deployer" {
		t.Errorf("creates %v, as %v", rules.Namespace, rules.ServiceAccount)
	}
}

func TestIgnoreDifferences(t *testing.T) {
	rules := treeOf(t, web(usual+", syncPolicy: {syncOptions: [RespectIgnoreDifferences=true]}, ignoreDifferences: [{kind: '{Service,Sec*}', name: a.b, jsonPointers: [/data]}]"),
		settings("resource.customizations.ignoreDifferences.apps_Deployment: 'jsonPointers: [/spec/replicas]'")).resolve().Rules.Ignore
	matches := func(expression, text string) bool {
		return expression == "" || regexp.MustCompile("^(?:"+expression+")$").MatchString(text)
	}
	own, shared := rules[0], rules[1]
	if !matches(own.Group, "") || matches(own.Group, "apps") || !matches(own.Kind, "Secret") || matches(own.Kind, "ServiceAccount") || matches(own.Name, "a-b") || !own.KeepLive {
		t.Errorf("got %+v", own)
	}
	if !matches(shared.Group, "apps") || !matches(shared.Kind, "Deployment") || shared.Pointers[0] != "/spec/replicas" {
		t.Errorf("got %+v", shared)
	}
}

func TestOrigins(t *testing.T) {
	for source, want := range map[string]string{
		"repoURL: 'git@example.com:ops/apps', path: a, targetRevision: HEAD":         "",
		"repoURL: 'https://example.com/ops/apps', path: a, targetRevision: v1":       "git https://example.com/ops/apps v1 ops",
		"repoURL: 'https://example.com/ops/own.git', path: a":                        "git https://example.com/ops/own.git own",
		"repoURL: 'https://example.com/ops/theirs', path: a":                         "git https://example.com/ops/theirs ops",
		"repoURL: 'https://example.com/charts', chart: db, targetRevision: 1.x":      "chart https://example.com/charts db 1.x host",
		"repoURL: 'https://example.com.example.net/ops/a', path: a":                  "git https://example.com.example.net/ops/a",
		"repoURL: example.org/charts, chart: db, targetRevision: 1.0.0":              "chart oci://example.org/charts db 1.0.0",
		"repoURL: 'oci://example.org/charts/db', chart: db, targetRevision: 1.0.0":   "chart oci://example.org/charts/db 1.0.0",
		"repoURL: 'oci://example.org/manifests', path: ., targetRevision: 'release'": "artifact oci://example.org/manifests release",
	} {
		o := treeOf(t, web(local+", source: {"+source+"}"),
			argoSecret("a", "repo-creds", "url", "https://example.com", "username", "host"),
			argoSecret("b", "repo-creds", "url", "https://example.com/ops", "username", "ops"),
			argoSecret("c", "repository", "url", "https://example.com/ops/own", "username", "own"),
			argoSecret("d", "repository", "url", "https://example.com/ops/theirs", "username", "theirs", "project", "other"),
		).resolve().Recipe.Application.Sources[0].Origin
		if got := strings.Join(strings.Fields(fmt.Sprintln(o.Kind, o.URL, o.Name, o.Version, o.Login.Username)), " "); got != want {
			t.Errorf("%s\ngot  %s\nwant %s", source, got, want)
		}
	}
}

func TestWhatAPlanCannotKnow(t *testing.T) {
	const placeholder = "encrypted0123456789a"
	tree := treeOf(t, declare("ApplicationSet", "name: all", "template: {}, generators: [{clusters: {}}]"),
		argoSecret("a", "cluster", "name", "prod", "server", "https://prod", "config", placeholder), argoSecret("b", "cluster", "name", placeholder))
	tree.plan, tree.all[1].Concealed, tree.all[2].Concealed, tree.all[1].Hidden = true, true, true, []string{"decrypted annotation"}
	spec := tree.resolve()
	if got := fmt.Sprint(spec.Recipe.Set.Clusters[0].Name, len(spec.Recipe.Set.Clusters), spec.Recipe.Hidden); got != "prod2 [decrypted annotation]" || said(spec) != "warned spec.generators[0].clusters" {
		t.Errorf("got %s, %s", got, said(spec))
	}

	tree = treeOf(t, web(local+", source: {repoURL: ., path: a, kustomize: {images: ['web:$ARGOCD_APP_REVISION']}}"))
	inDaemon := said(tree.resolve())
	tree.plan = true
	if inPlan := said(tree.resolve()); inDaemon != "refused spec.source" || inPlan != "warned spec.source" {
		t.Errorf("a directory's revision: got %q, and in a plan %q", inDaemon, inPlan)
	}
}

func TestStillActive(t *testing.T) {
	const automated = "syncPolicy: {automated: {}}"
	for live, want := range map[string]string{
		web(automated): "kubectl annotate application -n argocd web", web(usual): "", declare("ApplicationSet", "name: all", ""): "--cascade=orphan",
		declare("Application", "name: web, annotations: {"+skipReconcile+": 'true'}", automated): "",
	} {
		if got := StillActive(treeOf(t, live).all[0]); (got == "") != (want == "") || !strings.Contains(got, want) {
			t.Errorf("%s: got %q", live, got)
		}
	}
}

func TestGlobalSetPolicy(t *testing.T) {
	const createUpdate = policyParameter + ": create-update"
	for _, tt := range []struct {
		parameters, own string
		noPrune         bool
		said            string
	}{
		{"", "", false, ""},
		{createUpdate, "", true, ""},
		{createUpdate, "sync", true, ""},
		{createUpdate + ", " + overrideParameter + ": 'true'", "sync", false, ""},
		{createUpdate + ", " + overrideParameter + ": 'true'", "", true, ""},
		{policyParameter + ": never", "", true, "refused data[" + policyParameter + "]"},
		{dryRunParameter + ": 'true'", "", false, "refused data[" + dryRunParameter + "]"},
	} {
		set := declare("ApplicationSet", "name: all", "generators: [{list: {}}], template: {}, syncPolicy: {applicationsSync: '"+tt.own+"'}")
		spec := treeOf(t, set, strings.Replace(settings(tt.parameters), settingsName, parametersName, 1)).resolve()
		if spec.Rules.NoPrune != tt.noPrune || said(spec) != tt.said {
			t.Errorf("%+v: got NoPrune %v and %q", tt, spec.Rules.NoPrune, said(spec))
		}
	}
}

func TestWrongTypeNamesTheRightOne(t *testing.T) {
	for policy, want := range map[string]string{
		"automated: {prune: 'true'}":  "is text, where Argo CD takes true or false;",
		"automated: true":             "is true or false, where Argo CD takes a map;",
		"syncOptions: {Prune: false}": "is a map, where Argo CD takes a list;",
	} {
		problems := treeOf(t, web(usual+", syncPolicy: {"+policy+"}")).resolve().Problems
		if len(problems) != 1 || !strings.HasPrefix(problems[0].Message, want) {
			t.Errorf("%s: got %v", policy, problems)
		}
	}
}
