package sync_test

import (
	"strings"
	"testing"

	"syncd/internal/api"
)

func TestABootstrapsRootPointsAtItself(t *testing.T) {
	w := newWorld(t, inCluster)
	const repository = "{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: flux-system, namespace: default}, spec: {interval: 1m, url: 'ssh://git@git.invalid/ops', ref: {branch: main}}}"
	own := func(spec string) string {
		return stream(repository, kustomization("flux-system", "path: ./cluster, "+spec))
	}
	w.land(api.Synced, "cluster/flux-system/kustomization.yaml", "resources: [gotk-sync.yaml]", "cluster/flux-system/gotk-sync.yaml", own("postBuild: {substitute: {HOST: here}}"),
		"cluster/a.yaml", stream(configMap("root", "k: 'at ${HOST}'"), kustomization("web", "dependsOn: [{name: flux-system}]")), "web/a.yaml", configMap("web", ""))
	w.expectApps("default synced, kustomization/default/web synced")
	w.expect("ConfigMap/root", ".data.k", "at here")
	w.land(api.Refused, "cluster/flux-system/gotk-sync.yaml", own("components: [missing]"))
	w.land(api.Suspended, "cluster/flux-system/gotk-sync.yaml", own("suspend: true"))
	w.expect("ConfigMap/root", ".data.k", "at here")
	w.land(api.Synced, "cluster/flux-system/gotk-sync.yaml", own("postBuild: {substitute: {HOST: there}}"))
	w.expect("ConfigMap/root", ".data.k", "at there")
}

// rootApplication points at the source's own folder.
func rootApplication(directory string) string {
	return strings.Replace(application("root", "automated: {}"), "path: root", "path: cluster, directory: {"+directory+"}", 1)
}

func TestARootMayLeaveItsOwnPointerOut(t *testing.T) {
	w := newWorld(t, inCluster)
	w.land(api.Synced, "cluster/root.yaml", rootApplication("exclude: root.yaml"), "cluster/a.yaml", configMap("a", ""), "cluster/off/b.yaml", "kind: [")
	w.restart()
	w.sync(api.SyncRequest{}, api.Synced)
	w.expect("ConfigMap", names, "a")
	w.land(api.Synced, "cluster/root.yaml", rootApplication("exclude: root.yaml, recurse: true"), "cluster/off/b.yaml", configMap("b", ""))
	w.expect("ConfigMap", names, "a b")
}

func TestARootThatLosesItsPointerIsHeld(t *testing.T) {
	w := newWorld(t, inCluster)
	w.land(api.Synced, "cluster/root.yaml", rootApplication(""), "cluster/a.yaml", configMap("a", ""), "cluster/b.yaml", configMap("b", ""))
	w.mentions(w.land(api.Held, "cluster/root.yaml", "", "cluster/b.yaml", "").Errors, "Application root", "no longer points")
	w.restart()
	w.sync(api.SyncRequest{}, api.Held)
	w.expect("ConfigMap", names, "a b")
	w.sync(api.SyncRequest{Confirm: true}, api.Synced)
	w.land(api.Synced, "cluster/c.yaml", configMap("c", ""))
	w.expect("ConfigMap", names, "a c")
}

func TestOfARootForAnotherClusterOnlyThePointersCount(t *testing.T) {
	w := newWorld(t, inCluster)
	w.land(api.Skipped, "cluster/root.yaml", strings.Replace(rootApplication(""), "in-cluster", "hub", 1),
		"cluster/a.yaml", stream(configMap("hub", ""), application("web", "automated: {}")), "web/a.yaml", configMap("web", ""))
	w.expect("ConfigMap", names, "web")
}

func TestAnotherApplicationMayShareTheRootsFolder(t *testing.T) {
	w := newWorld(t, inCluster)
	other := strings.Replace(rootApplication("include: 'extra*'"), "name: root", "name: aaa", 1)
	w.land(api.Synced, "cluster/root.yaml", stream(rootApplication("exclude: 'extra*'"), other), "cluster/a.yaml", configMap("a", ""), "cluster/extra.yaml", configMap("extra", ""))
	w.expect("ConfigMap", names, "a extra")
	if n := w.expectApp("aaa", api.Synced).Objects; n != 1 {
		t.Errorf("the other has %d objects", n)
	}
}
