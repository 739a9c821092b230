//go:build e2e

package sync_test

import (
	"fmt"
	"strings"
	"testing"

	"syncd/internal/api"
	"syncd/internal/config"
)

// waved gives a name the annotation of a wave, and any further ones.
func waved(name string, wave int, more ...string) string {
	return fmt.Sprintf(`%s, annotations: {argocd.argoproj.io/sync-wave: "%d", %s}`, name, wave, strings.Join(more, ", "))
}

// syncUntil syncs until the source is in a state, as a daemon would.
func (w *world) syncUntil(want api.State) {
	w.Helper()
	var result api.Result
	if !w.eventually(func() bool {
		results, err := w.Sync(w.Context(), api.SyncRequest{})
		w.must(err)
		result = results[0]
		return result.State == want
	}) {
		w.Fatalf("the source is %+v, want %s", result, want)
	}
}

func (p *controlPlane) expectConfigMaps(t *testing.T, want string) {
	t.Helper()
	if got := p.kubectl(t, "", "get", "cm", "-o", "jsonpath={.items[*].metadata.name}"); got != want {
		t.Fatalf("the cluster has the ConfigMaps %q, want %q", got, want)
	}
}

// No Job controller runs here, so the Job ends when the test says.
func (p *controlPlane) waveWaitsForAJob(t *testing.T) {
	w := newWorld(t)
	w.push(configMap("old", ""))
	const job = "{apiVersion: batch/v1, kind: Job, metadata: {name: migrate}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: a}]}}}}"
	w.mentions(w.pushTo(api.Waiting, configMap(waved("first", -1), ""), job, configMap(waved("last", 1), "")).WaitingFor, "Job migrate", "wave 1")
	w.restart()
	w.mentions(w.sync(api.SyncRequest{}, api.Waiting).WaitingFor, "Job migrate")
	p.expectConfigMaps(t, "first old")
	p.kubectl(t, "", "patch", "job/migrate", "--subresource", "status", "--type", "merge", "-p", `{"status":{"succeeded":1,
		"startTime":"2026-01-01T00:00:00Z","completionTime":"2026-01-01T00:00:01Z",
		"conditions":[{"type":"SuccessCriteriaMet","status":"True"},{"type":"Complete","status":"True"}]}}`)
	w.syncUntil(api.Synced)
	p.expectConfigMaps(t, "first last")
}

// A quota keeps the Deployment from getting its Pod.
func (p *controlPlane) waveWaitsForADeployment(t *testing.T) {
	w := newWorld(t)
	p.kubectl(t, "", "create", "quota", "q", "--hard", "pods=0")
	p.kubectl(t, "", "patch", "quota/q", "--subresource", "status", "-p", `{"status":{"hard":{"pods":"0"},"used":{"pods":"0"}}}`)
	w.mentions(w.pushTo(api.Waiting, deployment("", "image: a"), configMap(waved("last", 1), "")).WaitingFor, "Deployment web")
	w.expect("ReplicaSet", ".status.conditions[0].reason", "FailedCreate")
	w.sync(api.SyncRequest{}, api.Waiting)
	p.expectConfigMaps(t, "")
	w.runInBackground()
	p.kubectl(t, "", "delete", "quota", "q")
	w.await("the last wave", func() bool { return w.Status().Sources[0].State == api.Synced })
	w.expect("Deployment", ".status.availableReplicas", "1")
	p.expectConfigMaps(t, "last")
}

func (p *controlPlane) lastWaveIsCheckedFirst(t *testing.T) {
	w := newWorld(t)
	result := w.pushTo(api.Refused, configMap(waved("first", -1), ""), configMap("second", ""), configMap(waved("last, namespace: absent", 1), ""))
	w.mentions(result.Errors, "app.yaml:6", `"absent" not found`)
	p.expectConfigMaps(t, "")
}

// The test plays an operator of the first wave, which installs its own CRD.
func (p *controlPlane) kindThatAnEarlierWaveInstalls(t *testing.T) {
	w := newWorld(t)
	turbine := func(annotations ...string) string {
		return "{apiVersion: example.com/v1, kind: Turbine, metadata: {name: " + waved("one", 1, annotations...) + "}}"
	}
	w.mentions(w.pushTo(api.Refused, configMap("operator", ""), turbine()).Errors, "add its CRD")
	p.expectConfigMaps(t, "")
	w.commit("app.yaml", configMap("operator", "")+"\n---\n"+turbine("argocd.argoproj.io/sync-options: SkipDryRunOnMissingResource=true"))
	results, err := w.Sync(w.Context(), api.SyncRequest{})
	if w.must(err); results[0].State == api.Synced {
		t.Fatal("it is synced without its last wave")
	}
	p.expectConfigMaps(t, "operator")
	p.kubectl(t, "---\n"+definition("Turbine", "", ""), "create", "-f", "-")
	w.syncUntil(api.Synced)
	w.expect("Turbine", names, "one")
}

// The app that needs them comes first by name.
func (p *controlPlane) appsBringWhatOthersNeed(t *testing.T) {
	w := newWorld(t, func(c *config.Config) { c.Sources[0].Apps = []string{"apps/*"} })
	crd := func(kind, scope string) string {
		return strings.Replace(definition(kind, "", ""), "scope: Namespaced", "scope: "+scope, 1)
	}
	w.commit(
		"apps/a/crate.yaml", "{apiVersion: example.com/v1, kind: Crate, metadata: {name: one, namespace: yard}}",
		"apps/a/harbour.yaml", "{apiVersion: example.com/v1, kind: Harbour, metadata: {name: one}}",
		"apps/b/namespace.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: yard}}",
		"apps/b/crate.yaml", "{apiVersion: example.com/v1, kind: Crate, metadata: {name: two, namespace: yard}}",
		"apps/c/crate.yaml", crd("Crate", "Namespaced"), "apps/c/harbour.yaml", crd("Harbour", "Cluster"),
	)
	if result := w.sync(api.SyncRequest{}, api.Synced); result.Objects != 6 {
		t.Errorf("it counts %d objects", result.Objects)
	}
	w.expect("Crate", names, "one two")
	w.expect("Harbour", "['metadata.name','metadata.namespace']", "one")
	history, err := w.History(api.Selection{}, 0, 100)
	if w.must(err); strings.Contains(fmt.Sprint(history), "refused") {
		t.Errorf("the history has a refusal that the same revision lifted: %+v", history)
	}
}
