package sync_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"syncd/internal/api"
	"syncd/internal/config"
	"syncd/internal/inputtest"
	"syncd/internal/state"
)

func inCluster(c *config.Config) { c.Sources[0].Path = "cluster" }

// kustomization is a pointer to the folder of its name. The rest of its spec may replace prune.
func kustomization(name, spec string) string {
	if !strings.Contains(spec, "prune:") {
		spec = "prune: true, " + spec
	}
	if !strings.Contains(spec, "path:") {
		spec = "path: ./" + name + ", " + spec
	}
	if !strings.Contains(spec, "targetNamespace:") {
		spec = "targetNamespace: default, " + spec
	}
	return fmt.Sprintf("apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: %s, namespace: default}\n"+
		"spec:\n  {interval: 1h, sourceRef: {kind: GitRepository, name: flux-system}, %s}", name, spec)
}

// plainKustomization is a pointer to the folder "web". It has no targetNamespace, so it needs no Kustomize unless the spec asks for it.
func plainKustomization(spec string) string {
	return strings.Replace(kustomization("web", spec), "targetNamespace: default, ", "", 1)
}

// application is a pointer to the folder of its name.
func application(name, policy string) string {
	return fmt.Sprintf("{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: %s, namespace: default}, spec: {project: default, "+
		"source: {repoURL: ., path: %s}, destination: {name: in-cluster, namespace: default}, syncPolicy: {%s}}}", name, name, policy)
}

// land commits files, and checks the state of the source.
func (w *world) land(want api.State, files ...string) api.Result {
	w.Helper()
	w.commit(files...)
	return w.sync(api.SyncRequest{}, want)
}

func (w *world) expectApp(name string, want api.State, words ...string) api.AppStatus {
	w.Helper()
	status, err := w.App("", name)
	w.must(err)
	if status.State != want {
		w.Fatalf("app %s is %s, want %s: %s", name, status.State, want, status.Reason())
	}
	w.mentions(fmt.Sprint(status.Errors, status.WaitingFor, status.NotActedOn, status.Warnings), words...)
	return status
}

func TestPointersBecomeATreeOfApps(t *testing.T) {
	w := newWorld(t, inCluster)
	w.land(api.Synced, "cluster/a.yaml", stream(kustomization("team", ""), configMap("root", "")),
		"team/a.yaml", kustomization("web", ""), "web/a.yaml", configMap("web", "k: one"))
	if web := w.expectApp("web", api.Synced); web.Name != "kustomization/default/web" || web.Parent != "kustomization/default/team" {
		t.Errorf("the app is %s, of %s", web.Name, web.Parent)
	}
	w.restart()
	wrote := w.wrote()
	if w.sync(api.SyncRequest{}, api.Synced); wrote() {
		t.Error("a restart wrote to the store")
	}
	w.land(api.Synced, "web/a.yaml", configMap("web", "k: two"))
	w.expect("ConfigMap/web", ".data.k", "two")
	w.land(api.Synced, "cluster/a.yaml", configMap("root", ""), "team", "", "web", "")
	w.expect("ConfigMap", names, "root")
	w.expectApps("default synced")
}

func TestAnObjectThatMovesIntoANewPointerKeepsItsUID(t *testing.T) {
	w := newWorld(t, inCluster)
	w.land(api.Synced, "cluster/a.yaml", kustomization("old", ""), "old/a.yaml", stream(configMap("db", ""), configMap("stays", "")))
	before := w.get("ConfigMap/db", uid)
	w.land(api.Synced, "old/a.yaml", configMap("stays", ""), "cluster/b.yaml", kustomization("team", ""), "team/a.yaml", kustomization("new", ""), "new/a.yaml", configMap("db", ""))
	w.expect("ConfigMap/db", uid, before)
	w.land(api.Synced, "team/a.yaml", kustomization("renamed", "path: ./new"))
	w.expect("ConfigMap/db", uid, before)
	w.land(api.Synced, "team/a.yaml", configMap("team", ""), "cluster/c.yaml", kustomization("renamed", "path: ./new"))
	w.expect("ConfigMap/db", uid, before)
}

func TestAPointerThatIsOnlyReleasedLeavesItsObjects(t *testing.T) {
	w := newWorld(t, inCluster)
	w.land(api.Synced, "cluster/a.yaml", kustomization("team", "prune: false"), "team/a.yaml", stream(kustomization("web", ""), configMap("team", "")), "web/a.yaml", configMap("web", ""))
	w.land(api.Synced, "team/a.yaml", configMap("team", ""))
	w.expect("ConfigMap", names, "team web")
}

func TestNoLongerFollowingDeletesNothing(t *testing.T) {
	w := newWorld(t, inCluster)
	w.land(api.Synced, "cluster/a.yaml", kustomization("web", ""), "web/a.yaml", configMap("web", ""))
	w.settings.Sources[0].Follow = new(false)
	w.restart()
	if n := w.sync(api.SyncRequest{}, api.Synced).NotFollowed; n != 1 {
		t.Errorf("%d pointers are not followed", n)
	}
	w.expect("ConfigMap", names, "web")
}

func TestAnAppGoesByThePointerThatItsParentHasApplied(t *testing.T) {
	w := newWorld(t, inCluster)
	claim := "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
	w.land(api.Synced, "cluster/a.yaml", stream(kustomization("web", ""), kustomization("gone", ""), claim), "web/a.yaml", configMap("web", "k: one"), "gone/a.yaml", configMap("gone", ""))
	w.land(api.Refused, "cluster/b.yaml", "kind: [", "web/a.yaml", configMap("web", "k: two"))
	w.expect("ConfigMap/web", ".data.k", "two")
	w.land(api.Held, "cluster/b.yaml", "", "cluster/a.yaml", kustomization("web", "namePrefix: new-"))
	w.expectApp("web", api.Waiting, "source default to apply its pointer")
	w.expectApp("gone", api.Waiting, "source default to delete its pointer")
	w.restart()
	w.sync(api.SyncRequest{}, api.Held)
	w.expect("ConfigMap", names, "gone web")
	w.sync(api.SyncRequest{Confirm: true}, api.Synced)
	w.expect("ConfigMap", names, "new-web")
}

func TestAnAppWaitsUntilItsDependencyIsReady(t *testing.T) {
	w := newWorld(t, inCluster)
	w.land(api.Waiting, "cluster/a.yaml", stream(kustomization("apps", "dependsOn: [{name: infra}]"), kustomization("infra", "wait: true")),
		"infra/a.yaml", kustomization("db", "wait: true"), "db/a.yaml", blocked, "apps/a.yaml", kustomization("web", ""), "web/a.yaml", configMap("web", ""))
	w.expectApp("apps", api.Waiting, "Kustomization infra to be ready", "Deployment web")
	w.expect("ConfigMap", names, "")
	w.restart()
	w.runInBackground()
	w.openGate()
	w.await("the last app", func() bool { return w.get("ConfigMap", names) == "gate web" })
}

func TestASingleSyncDoesNotWaitForADependencyThatIsRefused(t *testing.T) {
	w := newWorld(t, inCluster)
	w.land(api.Refused, "cluster/a.yaml", stream(kustomization("web", "dependsOn: [{name: infra}]"), kustomization("infra", "")), "infra/a.yaml", "kind: [", "web/a.yaml", configMap("web", ""))
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	w.must(w.Settle(ctx, map[string][]api.Outcome{}))
	w.expectApp("web", api.Waiting, "it is refused")
	w.land(api.Synced, "infra/a.yaml", configMap("infra", ""))
	w.expect("ConfigMap", names, "infra web")
}

func TestSuspendedSkippedAndIncompleteAreNotSynced(t *testing.T) {
	w := newWorld(t, inCluster)
	w.land(api.Synced, "cluster/a.yaml", kustomization("web", ""), "web/a.yaml", configMap("web", "k: one"))
	w.land(api.Suspended, "cluster/a.yaml", kustomization("web", "suspend: true"), "web/a.yaml", configMap("web", "k: two"))
	w.expect("ConfigMap/web", ".data.k", "one")
	w.land(api.Skipped, "cluster/a.yaml", stream(kustomization("web", ""), strings.Replace(application("far", "automated: {}"), "in-cluster", "edge", 1)), "far/a.yaml", configMap("far", ""))
	w.expect("ConfigMap", ".data.k", "two")
	w.land(api.Incomplete, "web/b.yaml", "# images\n{apiVersion: image.toolkit.fluxcd.io/v1, kind: ImageUpdateAutomation, metadata: {name: bump}, spec: {interval: 1h}}")
	w.expectApp("web", api.Incomplete, "web/b.yaml:2", "ImageUpdateAutomation")
}

func TestAnAppWaitsForASecretAndFollowsIt(t *testing.T) {
	w := newWorld(t, inCluster)
	w.land(api.Waiting, "cluster/a.yaml", kustomization("web", "postBuild: {substituteFrom: [{kind: ConfigMap, name: settings}]}"), "web/a.yaml", configMap("web", "k: 'at ${HOST}'"))
	w.expectApp("web", api.Waiting, "ConfigMap settings")
	w.create(configMap("settings", "HOST: live"))
	w.sync(api.SyncRequest{}, api.Synced)
	w.expect("ConfigMap/web", ".data.k", "at live")
	w.land(api.Synced, "cluster/b.yaml", kustomization("zone", ""), "zone/a.yaml", configMap("settings", "HOST: tree"))
	w.expect("ConfigMap/web", ".data.k", "at tree")
	result := w.land(api.Synced, "zone/a.yaml", configMap("settings", "HOST: next"), "web/a.yaml", configMap("web", "k: 'on ${HOST}'"))
	if len(result.Changes) != 2 {
		t.Errorf("a commit to both landed as %v", result.Changes)
	}
	w.expect("ConfigMap/web", ".data.k", "on next")
}

func TestFaultsOfATreeNameThePointer(t *testing.T) {
	deep := []string{"cluster/a.yaml", kustomization("l0", "")}
	for i := range 17 {
		deep = append(deep, fmt.Sprintf("l%d/a.yaml", i), "\n"+kustomization(fmt.Sprint("l", i+1), ""))
	}
	for name, c := range map[string]struct{ files, words []string }{
		"a missing path":   {[]string{"cluster/a.yaml", kustomization("web", "")}, []string{"cluster/a.yaml:5", "spec.path"}},
		"a missing source": {[]string{"cluster/a.yaml", strings.Replace(kustomization("web", ""), "flux-system", "other", 1)}, []string{"cluster/a.yaml:5", "GitRepository other"}},
		"dependencies in a circle": {
			[]string{"cluster/a.yaml", stream(kustomization("a", "dependsOn: [{name: b}]"), kustomization("b", "dependsOn: [{name: a}]")), "a/a.yaml", configMap("a", ""), "b/a.yaml", configMap("b", "")},
			[]string{"cluster/a.yaml:5", "cycle"},
		},
		"a dependency on a parent that waits for it": {
			[]string{"cluster/a.yaml", kustomization("a", "wait: true"), "a/a.yaml", kustomization("b", "dependsOn: [{name: a}]"), "b/a.yaml", configMap("b", "")},
			[]string{"a/a.yaml:5", "cycle"},
		},
		"a health check of what depends on it": {
			[]string{"cluster/a.yaml", stream(kustomization("a", "dependsOn: [{name: b}]"), kustomization("b", "healthChecks: [{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, name: a, namespace: default}]")),
				"a/a.yaml", configMap("a", ""), "b/a.yaml", configMap("b", "")},
			[]string{"cluster/a.yaml:5", "cycle"},
		},
		"pointers in a circle": {
			[]string{"cluster/a.yaml", kustomization("a", ""), "a/a.yaml", kustomization("b", ""), "b/a.yaml", "# back\n" + kustomization("a", "")},
			[]string{"b/a.yaml:2", "cycle"},
		},
		"one object in two apps": {
			[]string{"cluster/a.yaml", kustomization("a", ""), "cluster/b.yaml", "\n\n" + kustomization("b", "path: ./a"), "a/a.yaml", configMap("twice", "")},
			[]string{"both declare", "cluster/a.yaml:1", "cluster/b.yaml:3"},
		},
		"too deep": {deep, []string{"l15/a.yaml:2", "more than 16"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, inCluster)
			w.mentions(fmt.Sprint(w.land(api.Refused, c.files...).Errors), c.words...)
		})
	}
}

func TestAFailedUpgradeIsRolledBack(t *testing.T) {
	w := newWorld(t, inCluster)
	release := func(container string) string {
		return "{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: web, namespace: default}, spec: {interval: 1h, timeout: 300ms, upgrade: {remediation: {retries: 1}}, " +
			"chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: flux-system}}}, values: {container: '" + container + "'}}}"
	}
	w.land(api.Synced, "cluster/a.yaml", release("image: a"), "chart/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}", "chart/templates/web.yaml", deployment("", "{{ .Values.container }}"))
	w.commit("cluster/a.yaml", release("image: b, envFrom: [{configMapRef: {name: gate}}]"))
	w.runInBackground()
	w.await("the rollback", func() bool { return w.Status().Sources[0].State == api.Failed })
	w.expectApp("web", api.Failed, "rolled back", "Deployment web")
	w.expect("Deployment", main0+".image", "a")
	w.await("the source to be read again", func() bool { return w.View().Store.App("default:helmrelease%2Fdefault%2Fweb").Pin.Head != "" })
	w.commit("cluster/a.yaml", release("image: b"))
	w.Nudge("default")
	w.await("the fix", func() bool {
		return w.Status().Sources[0].State == api.Synced && w.get("Deployment", main0+".image") == "b"
	})
}

func TestAnAddressFromASecretIsNotShown(t *testing.T) {
	charts := inputtest.NewRepository(t)
	charts.AddChart("web", "1.0.0", map[string]string{"templates/a.yaml": configMap("web", "")})
	w := newWorld(t, inCluster, func(c *config.Config) {
		c.Mirrors = []config.Mirror{{From: "https://", To: charts.URL + "/none/"}, {From: "https://charts.s3cr3t.example", To: charts.URL}}
	})
	w.create("{apiVersion: v1, kind: Secret, metadata: {name: site}, stringData: {DOMAIN: s3cr3t.example}}")
	release := func(version string) string {
		return stream("{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {name: own, namespace: default}, spec: {url: 'https://charts.${DOMAIN}'}}",
			"{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: web, namespace: default}, spec: {interval: 1h, chart: {spec: {chart: web, version: "+version+", sourceRef: {kind: HelmRepository, name: own}}}}}")
	}
	applied := w.land(api.Synced, "cluster/a.yaml", kustomization("web", "postBuild: {substituteFrom: [{kind: Secret, name: site}]}"), "web/a.yaml", release("1.0.0"))
	w.expect("ConfigMap", names, "web")
	w.commit("web/a.yaml", release("9.0.0"))
	refused, err := w.Sync(t.Context(), api.SyncRequest{})
	w.must(err)
	history, err := w.History(api.Selection{}, 0, 100)
	w.must(err)
	shown, err := json.Marshal([]any{applied, refused, history, w.expectApp("helmrelease/default/web", api.Refused, "comes from a Secret")})
	w.must(err)
	if strings.Contains(string(shown), "s3cr3t") {
		t.Errorf("it is shown in %s", shown)
	}
}

func TestAKindWhoseCRDAChildBringsIsScopedAtOnce(t *testing.T) {
	w := newWorld(t, inCluster)
	result := w.land(api.Synced, "cluster/a.yaml", kustomization("issuers", "targetNamespace: default"),
		"issuers/a.yaml", stream("{apiVersion: example.com/v1, kind: Issuer, metadata: {name: main}}", kustomization("crds", "")),
		"crds/a.yaml", "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: issuers.example.com}, spec: {group: example.com, scope: Cluster, "+
			"names: {kind: Issuer, plural: issuers}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}")
	if slices.ContainsFunc(result.Changes, func(o api.Outcome) bool { return o.Action == state.Deleted }) {
		t.Errorf("the first sync made %v", result.Changes)
	}
}

func TestOnlyTheCRDsOfAChartsOwnFolderAreLeftAsTheyAre(t *testing.T) {
	w := newWorld(t, inCluster)
	w.land(api.Synced, "chart/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}", "chart/crds/a.yaml", clusterScopedCRD("a", "old"), "chart/templates/crds/b.yaml", clusterScopedCRD("b", "old"), "cluster/a.yaml",
		"{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: web, namespace: default}, spec: {interval: 1h, "+
			"chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: flux-system}}}}}")
	w.land(api.Synced, "chart/Chart.yaml", "{apiVersion: v2, name: web, version: 1.1.0}", "chart/crds/a.yaml", clusterScopedCRD("a", "new"), "chart/templates/crds/b.yaml", clusterScopedCRD("b", "new"))
	w.expect("CustomResourceDefinition", ".spec.names.shortNames[0]", "aold bnew")
}

func TestARollbackCoversWhatIsNoHookUnderFlux(t *testing.T) {
	w := newWorld(t, inCluster)
	marked := func(data string) string {
		return strings.Replace(configMap("web", data), "metadata: {", "metadata: {annotations: {helm.sh/hook: pre-install}, ", 1)
	}
	first := w.land(api.Synced, "cluster/a.yaml", kustomization("web", ""), "web/a.yaml", marked("k: one")).Revision
	w.land(api.Synced, "web/a.yaml", marked("k: two"))
	_, err := w.Rollback(t.Context(), "ana", api.Rollback{App: "web", Revision: first, Reason: "test"})
	w.must(err)
	w.expect("ConfigMap/web", ".data.k", "one")
	_, err = w.Rollback(t.Context(), "ana", api.Rollback{Revision: first, Reason: "test"})
	w.mentions(fmt.Sprint(err), "app: is required")
}

func clusterScopedCRD(kind, short string) string {
	return fmt.Sprintf("{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]ss.example.com}, spec: {group: example.com, scope: Cluster, "+
		"names: {kind: X%[1]s, plural: %[1]ss, shortNames: [%[1]s%[2]s]}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}", kind, short)
}

func TestARefusedPointerHealsNothing(t *testing.T) {
	w := newWorld(t, inCluster)
	w.land(api.Synced, "cluster/a.yaml", kustomization("web", ""), "web/a.yaml", deployment("replicas: 1", "image: a"))
	w.land(api.Refused, "cluster/a.yaml", strings.Replace(kustomization("web", ""), "flux-system", "other", 1))
	w.kubectl(`{"spec": {"replicas": 3}}`)
	w.pass(2 * time.Hour)
	w.expect("Deployment", ".spec.replicas", "3")
}

func TestTheStoreWarnsOfAnObjectThatFluxGivesNoNamespace(t *testing.T) {
	w := newWorld(t, inCluster)
	w.land(api.Synced, "cluster/a.yaml", kustomization("web", "targetNamespace: ''"), "web/a.yaml", configMap("web", ""))
	w.expectApp("web", api.Synced, "a cluster would refuse this", "ConfigMap web has no namespace")
}

func TestAFluxRootKeepsItsSourceIgnore(t *testing.T) {
	w := newWorld(t, inCluster)
	w.land(api.Synced, ".sourceignore", "draft.yaml", "cluster/draft.yaml", configMap("draft", ""), "cluster/a.yaml", kustomization("web", ""), "web/a.yaml", configMap("web", ""))
	w.expect("ConfigMap", names, "web")
}

func TestATypoInAPlainFluxFolderHasItsLine(t *testing.T) {
	w := newWorld(t, inCluster)
	w.land(api.Refused, "cluster/a.yaml", plainKustomization(""),
		"web/a.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, namespace: default}\ndatta: {}\n")
	if got := w.expectApp("web", api.Refused).Reason(); !strings.HasPrefix(got, "web/a.yaml:4") || strings.Contains(got, "Kustomize") {
		t.Errorf("got %q", got)
	}
}
