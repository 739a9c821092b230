package sync_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"syncd/internal/api"
	"syncd/internal/config"
	"syncd/internal/object"
)

func TestPruneTakesDependentsAndSparesTheAnnotated(t *testing.T) {
	w := newWorld(t)
	w.push(configMap("a", ""), configMap(`kept, annotations: {syncd/prune: "false"}`, ""), deployment("", "image: a"))
	w.push(configMap("a", ""))
	w.expect("ConfigMap", names, "a kept")
	for _, kind := range []string{"Deployment", "ReplicaSet", "Pod"} {
		w.expect(kind, names, "")
	}
}

func TestAnEmptiedSourceIsHeldUntilConfirmed(t *testing.T) {
	w := newWorld(t)
	w.push(configMap("a", ""))
	held := w.commit("app.yaml", "# nothing but a comment\n")
	w.mentions(w.sync(api.SyncRequest{Confirm: true}, api.Held).Prunes, "ConfigMap a") // it had not been reported yet
	w.sync(api.SyncRequest{Confirm: true, Revision: "0000000"}, api.Held)
	w.expect("ConfigMap", names, "a")
	w.restart()
	w.sync(api.SyncRequest{Confirm: true, Revision: held}, api.Synced)
	w.expect("ConfigMap", names, "")
}

func TestAMassPruneIsHeld(t *testing.T) {
	for _, c := range []struct {
		from, to int
		want     api.State
	}{{20, 2, api.Held}, {12, 2, api.Synced}, {22, 11, api.Synced}, {21, 10, api.Held}} {
		t.Run(fmt.Sprint(c.from, " to ", c.to), func(t *testing.T) {
			w := newWorld(t)
			w.push(configMaps(c.from)...)
			if result := w.pushTo(c.want, configMaps(c.to)...); c.want == api.Held && len(result.Prunes) != c.from-c.to {
				t.Errorf("it lists %v", result.Prunes)
			}
		})
	}
}

func TestPruningAClaimIsHeld(t *testing.T) {
	w := newWorld(t)
	w.push(configMap("a", ""), "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}")
	w.mentions(w.pushTo(api.Held, configMap("a", "")).Errors, "PersistentVolumeClaim data")
}

func TestANamespaceStaysWhileItHoldsSomething(t *testing.T) {
	w := newWorld(t)
	const namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: depot}}"
	inside := configMap("a, namespace: depot", "")
	w.push(namespace, inside)
	w.mentions(w.push(inside).Warnings, "Namespace depot", "kept")

	w.push(namespace, configMap(`b, namespace: depot, annotations: {syncd/prune: "false"}`, ""), configMap("c", ""))
	w.push(namespace, configMap("c", ""))
	w.mentions(w.pushTo(api.Held, configMap("c", "")).Errors, "ConfigMap depot/b")
	w.override(api.Edit{Action: api.Delete, Kind: "cm", Namespace: "depot", Name: "b"}) // it outlived the held revision
	w.expect("ConfigMap", names, "c")
}

func TestAMissingPathIsAnErrorEvenWithConfirmation(t *testing.T) {
	w := newWorld(t, func(c *config.Config) { c.Sources[0].Path = "prod" })
	w.commit("prod/a.yaml", configMap("a", ""), "README", "x")
	w.sync(api.SyncRequest{}, api.Synced)
	w.commit("prod", "")
	w.sync(api.SyncRequest{}, api.Unreachable)
	w.mentions(w.sync(api.SyncRequest{Confirm: true}, api.Unreachable).Errors, "prod")
	w.expect("ConfigMap", names, "a")
}

func TestASourceThatPointsElsewherePrunesNothingUnasked(t *testing.T) {
	w := newWorld(t)
	w.commit("prod/a.yaml", configMap("a", ""), "scratch/b.yaml", configMap("b", ""))
	w.sync(api.SyncRequest{}, api.Synced)
	w.settings.Sources[0].Path = "scratch"
	w.restart()
	w.mentions(w.sync(api.SyncRequest{}, api.Held).Errors, "points elsewhere")

	w.settings.Sources[0].Name = "other"
	w.restart()
	w.sync(api.SyncRequest{}, api.Synced)
	w.expect("ConfigMap", names, "a b")
	if w.View().Record(object.ConfigMap.Key("default", "a")) != nil {
		t.Error("the departed source still has a record")
	}
}

func TestIdentityIsNeitherFileNorVersion(t *testing.T) {
	w := newWorld(t)
	scaler := func(version, metadata, spec string) string {
		return "{apiVersion: autoscaling/" + version + ", kind: HorizontalPodAutoscaler, metadata: {name: h" + metadata +
			"}, spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, " + spec + "}}"
	}
	w.push(scaler("v1", "", "targetCPUUtilizationPercentage: 50"))
	first := w.get("hpa", uid)
	w.commit("app.yaml", "", "moved/h.yaml", scaler("v2", ", namespace: default", "minReplicas: 2"))
	w.sync(api.SyncRequest{}, api.Synced)
	w.expect("hpa", uid, first)
	w.expect("hpa", ".apiVersion", "autoscaling/v2")
}

func TestABarePodThatASelectorMatchesIsReported(t *testing.T) {
	w := newWorld(t)
	replicaSet := strings.Replace(deployment("", "image: a"), "Deployment", "ReplicaSet", 1)
	w.push(replicaSet)
	w.commit("pod.yaml", "{apiVersion: v1, kind: Pod, metadata: {name: bare, labels: {app: web}}, spec: {containers: [{name: c, image: b}]}}")
	w.mentions(w.sync(api.SyncRequest{}, api.Drifted).Warnings, "Pod bare", "ReplicaSet web")
	w.pass(2 * time.Hour)
	before := w.View().Store
	w.pass(4 * time.Hour)
	if w.sync(api.SyncRequest{Revert: true}, api.Drifted); w.View().Store != before {
		t.Error("syncd keeps creating the Pod")
	}
	w.expect("Pod", ".spec.containers[0].image", "a")
}

func twoSources(c *config.Config) {
	a, b := c.Sources[0], c.Sources[0]
	a.Name, a.Path, b.Name, b.Path = "a", "a", "b", "b"
	c.Sources = []config.Source{a, b}
}

func TestAnObjectMovesBetweenSources(t *testing.T) {
	for _, order := range [][]string{{"a", "b"}, {"b", "a"}} {
		t.Run(order[0]+" first", func(t *testing.T) {
			w := newWorld(t, twoSources)
			w.commit("a/x.yaml", configMap("x", "old: v"), "a/a.yaml", configMap("a", ""), "b/b.yaml", configMap("b", ""))
			w.sync(api.SyncRequest{}, api.Synced)
			first := w.get("ConfigMap/x", uid)
			w.commit("a/x.yaml", "", "b/x.yaml", configMap("x", "new: v"))
			for _, name := range order {
				w.sync(api.SyncRequest{Source: name}, api.Synced)
			}
			w.expect("ConfigMap/x", uid, first)
			w.expect("ConfigMap/x", ".data", `{"new":"v"}`)
			if sources := w.Status().Sources; sources[0].Objects != 1 || sources[1].Objects != 2 {
				t.Errorf("the sources count %d and %d objects", sources[0].Objects, sources[1].Objects)
			}
		})
	}
}

func TestTwoSourcesCannotDeclareOneObject(t *testing.T) {
	w := newWorld(t, twoSources)
	w.commit("a/x.yaml", configMap("x", "k: a"), "b/b.yaml", configMap("b", ""))
	w.sync(api.SyncRequest{}, api.Synced)
	w.commit("b/x.yaml", configMap("x", "k: b"), "a/y.yaml", configMap("'y'", ""))
	w.mentions(w.sync(api.SyncRequest{Source: "b"}, api.Refused).Errors, "b/x.yaml:1", "a/x.yaml:1")
	w.sync(api.SyncRequest{Source: "a"}, api.Synced)
	w.expect("ConfigMap", names, "b x y")
}

func TestAnObjectThatNoSourceTakesOverIsPruned(t *testing.T) {
	w := newWorld(t, twoSources)
	w.commit("a/x.yaml", configMap("x", ""), "a/a.yaml", configMap("a", ""), "b/b.yaml", configMap("b", ""))
	w.sync(api.SyncRequest{}, api.Synced)
	w.commit("a/x.yaml", "", "b/x.yaml", configMap("x", ""), "b/bad.yaml", "a: [")
	w.mentions(w.sync(api.SyncRequest{}, api.Waiting).WaitingFor, "until source b can be read")
	w.expect("ConfigMap", names, "a b x")
	w.commit("b/x.yaml", "", "b/bad.yaml", "")
	w.sync(api.SyncRequest{}, api.Synced)
	w.expect("ConfigMap", names, "a b")
}

func TestASourceNoticesThatItLostAnObject(t *testing.T) {
	w := newWorld(t, twoSources)
	w.commit("a/x.yaml", configMap("x", ""), "a/a.yaml", configMap("a", ""), "b/b.yaml", configMap("b", ""))
	w.sync(api.SyncRequest{}, api.Synced)
	w.commit("a/x.yaml", "", "b/x.yaml", configMap("x", ""))
	w.sync(api.SyncRequest{Source: "b"}, api.Synced)
	w.commit("a/x.yaml", configMap("x", ""))
	w.mentions(w.sync(api.SyncRequest{Source: "a"}, api.Refused).Errors, "both declare it")
}

func TestASourceThatReturnsPrunesAsBefore(t *testing.T) {
	w := newWorld(t)
	w.push(configMap("a", ""), configMap("b", ""))
	for _, name := range []string{"other", "default"} {
		w.settings.Sources[0].Name = name
		w.restart()
	}
	w.push(configMap("a", ""))
	w.expect("ConfigMap", names, "a")
}

func TestReplacingAClaimIsHeld(t *testing.T) {
	w := newWorld(t)
	const claim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, annotations: {syncd/replace: "true"}},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
	w.push(claim)
	w.mentions(w.pushTo(api.Held, strings.Replace(claim, "Once", "Many", 1)).Errors, "its data")
}
