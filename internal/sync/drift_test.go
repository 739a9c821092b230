package sync_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"syncd/internal/api"
	"syncd/internal/config"
	"syncd/internal/object"
	"syncd/internal/override"
	"syncd/internal/state"
)

// pass does what would be due after some time.
func (w *world) pass(d time.Duration) {
	w.Helper()
	w.must(w.Tick(w.Context(), time.Now().Add(d)))
}

// kubectl patches Deployment web around syncd.
func (w *world) kubectl(patch string) {
	w.Helper()
	if w.cluster != nil {
		w.cluster.patch(w, patch)
		return
	}
	_, err := w.Write(w.Context(), override.Write{Key: object.Deployment.Key("default", "web"), Actor: "kubectl", Mutate: func(live *state.Entry) (object.Typed, error) {
		tree, err := object.Patched(live.Decode(), types.StrategicMergePatchType, []byte(patch))
		w.must(err)
		typed, _ := object.FromTree(tree)
		return typed, nil
	}})
	w.must(err)
}

func inMain(fields string) string {
	return `{"spec":{"template":{"spec":{"containers":[{"name":"main",` + fields + `}]}}}}`
}

// expectDrift compares with one line per field: its change, its path from the container on, both values and the actor.
func (w *world) expectDrift(want ...string) {
	w.Helper()
	var got []string
	if !w.eventually(func() bool {
		drift, err := w.Drift(api.Selection{}, "")
		w.must(err)
		got = nil
		for _, d := range drift {
			field := strings.TrimPrefix(d.Field, "spec.template.spec.containers[name=main].")
			got = append(got, strings.Join(strings.Fields(fmt.Sprintf("%s %s %s %s %s", d.Change, field, d.Source, d.Live, d.Actor)), " "))
		}
		return slices.Equal(got, want)
	}) {
		w.Errorf("drift is\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestDeclaredDriftHealsAfterTheHoldAndAddedDriftStays(t *testing.T) {
	w := newWorld(t)
	w.push(deployment("replicas: 2", "image: a, args: [x]"))
	w.kubectl(`{"spec":{"replicas":5}}`)
	w.kubectl(inMain(`"args":null,"env":[{"name":"DEBUG","value":"1"}]`))
	w.pushTo(api.Drifted, deployment("replicas: 2", "image: b, args: [x]"))
	w.pass(59 * time.Minute)
	const debug = `added env[name=DEBUG] {"name":"DEBUG","value":"1"} kubectl`
	w.expectDrift("changed spec.replicas 2 5 kubectl", `removed args ["x"] kubectl`, debug)
	if drift, _ := w.Drift(api.Selection{Field: "spec.replicas"}, ""); drift[0].File != "app.yaml" || drift[0].Line != 11 {
		t.Errorf("the field is placed at %s:%d", drift[0].File, drift[0].Line)
	}
	w.pass(61 * time.Minute)
	w.expectDrift(debug)
	w.expect("Pod", ".spec.containers[0].image", "b b")
	w.sync(api.SyncRequest{Revert: true}, api.Drifted)
	_, err := w.Revert(w.Context(), "ana", api.Reversion{})
	w.must(err)
	w.expectDrift()
}

func TestSpellingsAndDefaultsAreNoDrift(t *testing.T) {
	w := newWorld(t)
	w.push(deployment("", "image: a"), service("type: NodePort, ports: [{port: 80}]"))
	w.push(deployment("", "image: 'a:1', resources: {limits: {cpu: 0.25, memory: 2048Mi}}"), service("type: NodePort, ports: [{port: 80}]"))
	w.kubectl(inMain(`"resources":{"limits":{"cpu":"250m","memory":"2147483648"}}`))
	w.expectDrift()
	w.kubectl(inMain(`"resources":{"limits":{"memory":"2G"}}`))
	w.expectDrift(`changed resources.limits.memory "2Gi" "2G" kubectl`)
}

func TestAlternativesAreOneField(t *testing.T) {
	w := newWorld(t)
	w.push(deployment("", "image: a, env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}, {name: B}]"))
	source := w.get("Deployment", main0+".env")
	w.override(api.Edit{Action: api.SetEnv, Set: map[string]string{"A": "x"}})
	w.expect("Deployment", main0+".env[0]", `{"name":"A","value":"x"}`)
	w.sync(api.SyncRequest{Revert: true}, api.Synced)
	w.expect("Deployment", main0+".env", source)

	w.kubectl(inMain(`"$setElementOrder/env":[{"name":"B"},{"name":"A"}]`))
	actor := "kubectl"
	if w.cluster != nil {
		actor = "unknown" // no field manager owns an order
	}
	w.expectDrift(`changed env[order] ["name=A","name=B"] ["name=B","name=A"] ` + actor)
	w.sync(api.SyncRequest{Revert: true}, api.Synced)
}

func TestAnIgnoredFieldIsGivenAway(t *testing.T) {
	w := newWorld(t, func(c *config.Config) { c.Drift.Ignore = []config.Ignore{{Kind: "Deployment", Field: "spec.replicas"}} })
	w.push(deployment("replicas: 2", "image: a"))
	w.kubectl(`{"spec":{"replicas":5}}`)
	w.push(deployment("replicas: 3", "image: b"))
	w.sync(api.SyncRequest{Revert: true}, api.Synced)
	w.expect("Deployment", ".spec.replicas", "5")
}

func TestAJobsGeneratedSelectorIsNoDrift(t *testing.T) {
	w := newWorld(t)
	job := "{apiVersion: batch/v1, kind: Job, metadata: {name: j}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: a}]}}}}"
	w.push(job)
	w.push(strings.Replace(job, "spec: {", "spec: {suspend: true, ", 1))
	w.override(api.Edit{Kind: "Job", Name: "j", Patch: []byte(`{"spec":{"suspend":false}}`)})
	w.expectDrift("changed spec.suspend true false ana")
}

func TestAnEmptyStrategyDeclaresNone(t *testing.T) {
	w := newWorld(t)
	w.push(deployment("strategy: {}", "image: a"))
	w.kubectl(`{"spec":{"strategy":{"type":"Recreate","rollingUpdate":null}}}`)
	w.pass(2 * time.Hour)
	w.expectDrift(`added spec.strategy {"type":"Recreate"} kubectl`)
}

func TestAnAddedFieldThatAnOverrideRemovedIsListedOnItsReturn(t *testing.T) {
	w := newWorld(t)
	w.push(deployment("", "image: a"))
	w.kubectl(inMain(`"args":["x"]`))
	w.override(api.Edit{Patch: []byte(inMain(`"args":null`))})
	w.expectDrift()
	w.pass(2 * time.Hour)
	w.expectDrift(`added args ["x"] kubectl`)
}

func TestAnAddedFieldReturnsWithItsObject(t *testing.T) {
	w := newWorld(t)
	w.push(deployment("", "image: a"))
	w.kubectl(inMain(`"args":["x"]`))
	w.override(api.Edit{Action: api.Delete})
	w.pass(2 * time.Hour)
	w.expectDrift(`added args ["x"] kubectl`)
}

func TestAServiceAccountSetByHandIsDrift(t *testing.T) {
	w := newWorld(t)
	w.push(deployment("", "image: a"))
	w.kubectl(`{"spec":{"template":{"spec":{"serviceAccountName":"root"}}}}`)
	w.expectDrift(`added spec.template.spec.serviceAccountName "root" kubectl`)
	_, err := w.Revert(w.Context(), "ana", api.Reversion{})
	w.must(err)
	w.expectDrift()
	w.expect("Deployment", ".spec.template.spec.serviceAccount", "")
}
