package sync_test

import (
	"strings"
	"testing"

	"syncd/internal/api"
	"syncd/internal/config"
	"syncd/internal/object"
)

func TestAnApplicationWithoutAutomatedSyncWaitsForConfirmation(t *testing.T) {
	w := newWorld(t, inCluster)
	w.land(api.Held, "cluster/a.yaml", application("web", ""), "web/a.yaml", configMap("web", "k: one"))
	w.expectApp("web", api.Held, "cluster/a.yaml:1", "waits for confirmation")
	w.expect("ConfigMap", names, "")
	w.sync(api.SyncRequest{App: "web", Confirm: true}, api.Synced)
	w.land(api.Synced, "README.md", "no change")
	w.land(api.Held, "web/a.yaml", configMap("web", "k: two"))
	w.expect("ConfigMap/web", ".data.k", "one")
}

func TestAnApplicationsCRDsOutliveIt(t *testing.T) {
	w := newWorld(t, inCluster)
	pointer := strings.Replace(application("web", "automated: {}"), "metadata: {", "metadata: {finalizers: [resources-finalizer.argocd.argoproj.io], ", 1)
	w.land(api.Synced, "cluster/a.yaml", stream(pointer, configMap("root", "")), "web/a.yaml", stream(configMap("web", ""), clusterScopedCRD("a", "x")))
	w.land(api.Synced, "cluster/a.yaml", configMap("root", ""))
	w.expect("ConfigMap", names, "root")
	w.expect("CustomResourceDefinition", names, "as.example.com")
}

func TestAProjectIsWidenedOnlyByWhatHasLanded(t *testing.T) {
	w := newWorld(t, inCluster)
	project := func(namespace string) string {
		return "{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: team, namespace: default}, spec: {sourceRepos: ['*'], destinations: [{name: in-cluster, namespace: '" + namespace + "'}]}}"
	}
	tenant := strings.NewReplacer("project: default", "project: team", "in-cluster, namespace: default", "in-cluster, namespace: team").Replace(application("web", "automated: {}"))
	w.land(api.Held, "cluster/a.yaml", stream("{apiVersion: v1, kind: Namespace, metadata: {name: team}}", application("projects", ""), tenant),
		"projects/a.yaml", project("team"), "web/a.yaml", configMap("web", ""))
	w.sync(api.SyncRequest{Confirm: true}, api.Synced)
	w.land(api.Refused, "web/b.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: local, namespace: default, labels: {argocd.argoproj.io/secret-type: cluster}}, "+
		"stringData: {name: in-cluster, server: 'https://kubernetes.default.svc', project: team}}")
	w.expect("Secret", names, "")
	w.land(api.Held, "projects/a.yaml", project("*"), "web/b.yaml", configMap("outside, namespace: default", ""))
	w.expectApp("web", api.Waiting, "to apply AppProject team")
	w.expect("ConfigMap", names, "web")
	w.sync(api.SyncRequest{Confirm: true}, api.Synced)
	w.expect("ConfigMap", names, "outside web")
}

func TestAnInstallationsLimitsHold(t *testing.T) {
	w := newWorld(t, inCluster)
	settings := configMap("argocd-cm", `resource.exclusions: '[{apiGroups: [""], kinds: [Secret]}, {kinds: [ConfigMap], clusters: ["https://other"]}]'`)
	cluster := "{apiVersion: v1, kind: Secret, metadata: {name: local, labels: {argocd.argoproj.io/secret-type: cluster}}, " +
		"stringData: {name: in-cluster, server: 'https://kubernetes.default.svc', namespaces: 'shop, default'}}"
	w.land(api.Synced, "cluster/a.yaml", stream(settings, cluster, application("web", "automated: {}")),
		"web/a.yaml", stream(configMap("web", ""), "{apiVersion: v1, kind: Secret, metadata: {name: excluded}}"))
	w.expectApp("web", api.Synced, "argocd-cm excludes")
	w.expect("Secret", names, "local")
	w.expect("ConfigMap", names, "argocd-cm web")
	w.land(api.Refused, "web/b.yaml", stream(configMap("far, namespace: kube-system", ""), "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}"))
	w.expectApp("web", api.Refused, "does not allow the namespace kube-system", "clusterResources")
}

func TestWhatASkippedAppHasLeftCanBeTakenOver(t *testing.T) {
	w := newWorld(t, inCluster)
	web := application("web", "automated: {}")
	w.land(api.Synced, "cluster/a.yaml", web, "web/a.yaml", configMap("web", ""))
	before := w.get("ConfigMap", uid)
	w.land(api.Skipped, "cluster/a.yaml", stream(strings.Replace(web, "in-cluster", "edge", 1), strings.Replace(web, "name: web", "name: heir", 1)))
	w.expectApp("heir", api.Synced)
	w.expect("ConfigMap", uid, before)
}

func TestALoginInAPointersURLIsNotShown(t *testing.T) {
	w := newWorld(t, inCluster, func(c *config.Config) { c.Sources[0].Aliases = []string{"https://git.invalid/ops"} })
	pointer := func(password string) string {
		return strings.Replace(application("web", "automated: {}"), "repoURL: .", "repoURL: 'https://ana:"+password+"@git.invalid/ops'", 1)
	}
	w.land(api.Synced, "cluster/a.yaml", pointer("s3cr3t-1"), "web/a.yaml", configMap("web", "k: shown"))
	w.land(api.Synced, "cluster/a.yaml", pointer("s3cr3t-2"))
	w.expect("Application", ".spec.source.repoURL", object.Hidden)
	w.expect("ConfigMap", ".data.k", "shown")
}

func TestWavesOrderApplications(t *testing.T) {
	w := newWorld(t, inCluster)
	w.land(api.Waiting, "cluster/a.yaml", stream(application("db", "automated: {}"), inWave(1, application("web", "automated: {}"))), "db/a.yaml", blocked, "web/a.yaml", configMap("web", ""))
	w.expectApp("default", api.Waiting, "Application db", "wave 1")
	w.expect("ConfigMap", names, "")
	w.openGate()
	w.sync(api.SyncRequest{}, api.Synced)
	w.expect("ConfigMap", names, "gate web")
}
