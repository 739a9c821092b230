package sync_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"syncd/internal/api"
	"syncd/internal/config"
)

// inWave annotates a manifest of these tests.
func inWave(wave any, manifest string) string {
	return strings.Replace(manifest, "metadata: {name:", fmt.Sprintf("metadata: {annotations: {argocd.argoproj.io/sync-wave: '%v'}, name:", wave), 1)
}

// blocked is a Deployment whose Pods start only once the ConfigMap "gate" exists.
var blocked = deployment("", "image: a, envFrom: [{configMapRef: {name: gate}}]")

func (w *world) openGate() {
	w.Helper()
	_, err := w.Override(w.Context(), "ana", api.Edit{Action: api.Create, Manifest: configMap("gate", "")})
	w.must(err)
}

func TestAWaveStartsWhenTheOneBeforeIsHealthy(t *testing.T) {
	w := newWorld(t)
	first := w.push(configMap("old", "")).Revision
	result := w.pushTo(api.Waiting, inWave(1, configMap("last", "")), blocked, inWave(-1, configMap("first", "")))
	w.mentions(result.WaitingFor, "Deployment web", "wave 1", "gate")
	w.expect("ConfigMap", names, "first old")
	if result.Revision != first {
		t.Errorf("the source is at %s before its last wave", result.Revision)
	}
	w.restart()
	w.runInBackground()
	w.openGate() // an override gets through, and nobody asks for a sync
	w.await("the last wave", func() bool { return w.Status().Sources[0].State == api.Synced })
	w.expect("ConfigMap", names, "first gate last")
	w.rollBack(first)
	w.expect("ConfigMap", names, "gate old")
	w.expect("Deployment", names, "")
}

func TestAnAppIsCheckedWholeBeforeItsFirstWave(t *testing.T) {
	w := newWorld(t)
	const taken = "ports: [{port: 80}], clusterIP: 10.96.0.9"
	w.push(strings.Replace(service(taken), "web", "other", 1))
	w.commit("new.yaml", stream(configMap("first", ""), inWave(1, service(taken))))
	w.mentions(w.sync(api.SyncRequest{}, api.Refused).Errors, "Service web")
	w.commit("new.yaml", stream(configMap("first", ""), inWave("late", configMap("second", ""))))
	w.mentions(w.sync(api.SyncRequest{}, api.Refused).Errors, "new.yaml", "sync-wave", "not a whole number")
	w.expect("ConfigMap", names, "")
}

func TestANewerRevisionTakesOverFromAWait(t *testing.T) {
	w := newWorld(t)
	w.pushTo(api.Waiting, blocked, configMap("dropped", ""), inWave(1, configMap("last", "")))
	w.push(deployment("", "image: b"), inWave(1, configMap("last", "")))
	w.expect("ConfigMap", names, "last")
}

func TestAChangeToALaterWaveAloneWaitsForTheEarlierOnes(t *testing.T) {
	w := newWorld(t)
	w.commit("last.yaml", inWave(1, configMap("last", "k: old")))
	w.push(deployment("", "image: a"))
	w.push(blocked)
	w.commit("last.yaml", inWave(1, configMap("last", "k: new")))
	w.sync(api.SyncRequest{}, api.Waiting)
	w.openGate()
	w.sync(api.SyncRequest{}, api.Synced)
	w.expect("ConfigMap/last", ".data.k", "new")
}

func TestAWaitFailsAtItsTimeoutAndStillGoesOn(t *testing.T) {
	w := newWorld(t)
	w.pushTo(api.Waiting, blocked, inWave(1, configMap("last", "")))
	w.settings.Sources[0].WaitTimeout = time.Nanosecond
	w.restart()
	w.mentions(w.sync(api.SyncRequest{}, api.Failed).Errors, "has waited", "Deployment web")
	w.commit("README.md", "text")
	w.sync(api.SyncRequest{}, api.Failed)
	w.openGate()
	w.sync(api.SyncRequest{}, api.Synced)
}

func TestAConfirmationHoldsForAllWaves(t *testing.T) {
	w := newWorld(t)
	w.push(configMaps(20)...)
	w.pushTo(api.Held, blocked, inWave(1, configMap("last", "")))
	w.expect("Deployment", names, "")
	w.sync(api.SyncRequest{Confirm: true}, api.Waiting)
	w.expect("ConfigMap/c0", names, "c0")
	w.commit("README.md", "text")
	w.sync(api.SyncRequest{}, api.Waiting)
	w.openGate()
	w.sync(api.SyncRequest{}, api.Synced)
	w.expect("ConfigMap", names, "gate last")
}

func TestASourceWaitsForThoseBeforeIt(t *testing.T) {
	w := newWorld(t, twoSources, func(c *config.Config) { c.Sources[0].After = []string{"b"} })
	w.commit("a/x.yaml", configMap("x", "k: old"), "b/x.yaml", deployment("", "image: a"))
	w.sync(api.SyncRequest{Source: "a"}, api.Synced)
	w.commit("a/x.yaml", configMap("x", "k: new"), "b/x.yaml", blocked)
	w.mentions(w.sync(api.SyncRequest{Source: "a"}, api.Waiting).WaitingFor, "source b") // though b had not seen the commit
	w.expect("ConfigMap/x", ".data.k", "old")
	w.runInBackground()
	w.openGate()
	w.await("the second source", func() bool { return w.get("ConfigMap/x", ".data.k") == "new" })
}

func TestASingleSyncGoesThroughEveryWave(t *testing.T) {
	w := newWorld(t)
	w.pushTo(api.Waiting, deployment("minReadySeconds: 1", "image: a"), inWave(1, configMap("last", "")))
	outcomes := map[string][]api.Outcome{}
	if w.must(w.Settle(w.Context(), outcomes)); api.Summarize(outcomes["default"]) != "1 created" || w.Status().Sources[0].State != api.Synced {
		t.Errorf("got %v", outcomes)
	}
}

func TestAWaitIsTakenUpAgainOnceItsObjectNoLongerFails(t *testing.T) {
	w := newWorld(t)
	w.pushTo(api.Waiting, strings.Replace(blocked, "spec:\n", "spec:\n  progressDeadlineSeconds: 1\n", 1), inWave(1, configMap("last", "")))
	w.runInBackground()
	w.await("the failure", func() bool { return w.Status().Sources[0].State == api.Failed })
	w.override(api.Edit{Action: api.Delete, Kind: "Deployment", Name: "web"})
	w.await("the new wait", func() bool { return w.Status().Sources[0].State == api.Waiting })
}
