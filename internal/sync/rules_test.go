package sync_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"syncd/internal/api"
)

func TestAPointerDecidesWhatIsDriftAndWhatHeals(t *testing.T) {
	w := newWorld(t, inCluster)
	pointer := func(policy, more string) string {
		text := strings.Replace(application("web", policy), "project: default,", "project: default, "+more, 1)
		return strings.Replace(text, "metadata: {", "metadata: {finalizers: [resources-finalizer.argocd.argoproj.io], ", 1)
	}
	w.land(api.Synced, "cluster/a.yaml", pointer("automated: {}", ""), "cluster/b.yaml", configMap("root", ""), "web/a.yaml", deployment("replicas: 1", "image: a"))
	kinds := slices.Concat(w.Status().Unobserved, w.InertKinds())
	if len(kinds) > 0 {
		t.Errorf("nothing is said to act on %v", kinds)
	}
	w.override(debug("1", "10m"))
	w.kubectl(`{"spec":{"replicas":3}}`)
	w.pass(2 * time.Hour)
	w.expectDrift("changed spec.replicas 1 3 kubectl")
	drift, err := w.Drift(api.Selection{}, "")
	w.must(err)
	w.mentions(drift, "its Application doesn't have selfHeal")

	const heals = "automated: {selfHeal: true}"
	w.land(api.Synced, "cluster/a.yaml", pointer(heals, "ignoreDifferences: [{group: apps, kind: Deployment, jsonPointers: [/spec/replicas]}],"))
	w.pass(2 * time.Hour)
	w.expect("Deployment", ".spec.replicas", "3")
	w.land(api.Drifted, "cluster/a.yaml", pointer(heals, ""))
	w.pass(2 * time.Hour)
	w.expect("Deployment", ".spec.replicas", "1")

	w.land(api.Synced, "cluster/a.yaml", "")
	w.expect("Application", names, "")
	w.expect("Deployment", names, "")
}

func TestTheEmbeddedStoreRefusesAnAppWithAnAccount(t *testing.T) {
	w := newWorld(t, inCluster)
	w.land(api.Refused, "cluster/a.yaml", kustomization("web", "serviceAccountName: tenant"), "web/a.yaml", configMap("web", ""))
	w.expectApp("web", api.Refused, "ServiceAccount tenant", "embedded store")
	w.expect("ConfigMap", names, "")
}

func TestAHealthExpressionDecidesHealth(t *testing.T) {
	w := newWorld(t, inCluster)
	expectHealth := func(conditions string, words ...string) {
		w.Helper()
		w.land(api.Synced, "cluster/a.yaml", kustomization("web", "wait: true, healthCheckExprs: [{apiVersion: apps/v1, kind: Deployment, "+conditions+"}]"),
			"web/a.yaml", deployment("replicas: 1", "image: a"))
		unhealthy := w.expectApp("web", api.Synced).Unhealthy
		w.mentions(unhealthy, words...)
		if len(words) == 0 && len(unhealthy) > 0 {
			t.Errorf("with %s it is %v", conditions, unhealthy)
		}
	}
	expectHealth(`current: "status.readyReplicas > 1"`, "InProgress")
	expectHealth(`current: "true", failed: "spec.replicas == 1"`, "Failed")
	expectHealth(`current: "status.absent"`, "Unknown", "no such key")
	expectHealth(`current: "`+strings.Repeat("[0,1,2,3,4,5,6,7,8,9].all(x, ", 9)+"true"+strings.Repeat(")", 9)+`"`, "cost limit")
	expectHealth(`current: "status.readyReplicas == spec.replicas"`)
}

func TestAProjectLimitsObjectsAndHooks(t *testing.T) {
	w := newWorld(t, inCluster)
	const project = `{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: default, namespace: default}, spec: {sourceRepos: ["*"],
  destinations: [{name: "*", server: "*", namespace: "*"}], namespaceResourceBlacklist: [{group: "", kind: Secret}]}}`
	for _, annotations := range []string{"", "argocd.argoproj.io/hook: PostSync"} {
		w.land(api.Refused, "cluster/a.yaml", stream(project, application("web", "automated: {}")),
			"web/a.yaml", stream(configMap("web", ""), "{apiVersion: v1, kind: Secret, metadata: {name: s, annotations: {"+annotations+"}}}"))
		w.expectApp("web", api.Refused, "Secret s", "roject")
		w.expect("ConfigMap", names, "")
	}
}
