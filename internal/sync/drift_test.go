package sync_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"syncd/internal/config"
	"syncd/internal/object"
	"syncd/internal/state"
	"syncd/internal/sync"
)

// pass does what would be due after some time.
func (w *world) pass(d time.Duration) {
	w.Helper()
	w.must(w.Tick(w.Context(), time.Now().Add(d)))
}

// kubectl patches Deployment web around syncd.
func (w *world) kubectl(patch string) {
	w.Helper()
	_, err := w.Write(w.Context(), sync.Write{Key: object.Deployment.Key("default", "web"), Actor: "kubectl", Mutate: func(live *state.Entry) (object.Typed, error) {
		tree, err := live.Patched(types.StrategicMergePatchType, []byte(patch))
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
	drift, err := w.Drift(sync.Selection{}, "")
	w.must(err)
	var got []string
	for _, d := range drift {
		field := strings.TrimPrefix(d.Field, "spec.template.spec.containers[name=main].")
		got = append(got, strings.Join(strings.Fields(fmt.Sprintf("%s %s %s %s %s", d.Change, field, d.Source, d.Live, d.Actor)), " "))
	}
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		w.Errorf("drift is\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestDeclaredDriftHealsAfterTheHoldAndAddedDriftStays(t *testing.T) {
	w := newWorld(t)
	w.push(deployment("replicas: 2", "image: a, args: [x]"))
	w.kubectl(`{"spec":{"replicas":5}}`)
	w.kubectl(inMain(`"args":null,"env":[{"name":"DEBUG","value":"1"}]`))
	w.pushTo(sync.Drifted, deployment("replicas: 2", "image: b, args: [x]"))
	w.pass(59 * time.Minute)
	const debug = `added env[name=DEBUG] {"name":"DEBUG","value":"1"} kubectl`
	w.expectDrift("changed spec.replicas 2 5 kubectl", `removed args ["x"] kubectl`, debug)
	if drift, _ := w.Drift(sync.Selection{Field: "spec.replicas"}, ""); drift[0].File != "app.yaml" || drift[0].Line != 11 {
		t.Errorf("the field is placed at %s:%d", drift[0].File, drift[0].Line)
	}
	w.pass(61 * time.Minute)
	w.expectDrift(debug)
	w.expect("Pod", ".spec.containers[0].image", "b b")
	w.sync(sync.Request{Revert: true}, sync.Drifted)
	_, err := w.Revert(w.Context(), "ana", sync.Selection{}, false)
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
	w.override(sync.Edit{Action: sync.SetEnv, Set: map[string]string{"A": "x"}})
	w.expect("Deployment", main0+".env[0]", `{"name":"A","value":"x"}`)
	w.sync(sync.Request{Revert: true}, sync.Synced)
	w.expect("Deployment", main0+".env", source)

	w.kubectl(inMain(`"$setElementOrder/env":[{"name":"B"},{"name":"A"}]`))
	w.expectDrift(`changed env[order] ["name=A","name=B"] ["name=B","name=A"] kubectl`)
	w.sync(sync.Request{Revert: true}, sync.Synced)
}

func TestAnIgnoredFieldIsGivenAway(t *testing.T) {
	w := newWorld(t, func(c *config.Config) { c.Drift.Ignore = []config.Ignore{{Kind: "Deployment", Field: "spec.replicas"}} })
	w.push(deployment("replicas: 2", "image: a"))
	w.kubectl(`{"spec":{"replicas":5}}`)
	w.push(deployment("replicas: 3", "image: b"))
	w.sync(sync.Request{Revert: true}, sync.Synced)
	w.expect("Deployment", ".spec.replicas", "5")
}

func (w *world) try(edit sync.Edit) (sync.Effect, error) {
	if edit.Kind == "" {
		edit.Kind, edit.Name = "deploy", "web"
	}
	return w.Override(w.Context(), "ana", edit)
}

func (w *world) override(edit sync.Edit) sync.Effect {
	w.Helper()
	effect, err := w.try(edit)
	w.must(err)
	return effect
}

func scale(n int32, ttl string) sync.Edit {
	return sync.Edit{Action: sync.Scale, Replicas: &n, TTL: ttl}
}

func debug(value, ttl string) sync.Edit {
	return sync.Edit{Action: sync.SetEnv, Set: map[string]string{"DEBUG": value}, TTL: ttl}
}

func (w *world) expectOverrides(want int) {
	w.Helper()
	if got := w.Overrides(); len(got) != want {
		w.Errorf("overrides are %+v, want %d", got, want)
	}
}

func TestAnOverrideSurvivesUntilItsDeadline(t *testing.T) {
	w := newWorld(t)
	w.push(deployment("replicas: 1", "image: a"))
	scaled := w.override(scale(2, "30m"))
	w.override(debug("1", "30m"))
	w.pushTo(sync.Drifted, deployment("replicas: 1", "image: b"))
	w.restart()
	w.pass(29 * time.Minute)
	w.expect("Pod", ".spec.containers[0]['image','env']", `b [{"name":"DEBUG","value":"1"}] b [{"name":"DEBUG","value":"1"}]`)
	_, err := w.Extend(w.Context(), "ana", scaled.ID, "3h")
	w.must(err)
	w.pass(2 * time.Hour)
	w.expectDrift("changed spec.replicas 1 2 ana")
	w.pass(4 * time.Hour)
	w.expectDrift()
	w.expectOverrides(0)
	history, err := w.History("", 0, 1)
	w.must(err)
	w.mentions(history, `"type":"expiry"`, `"actor":"syncd"`)
}

func TestTheNewestIntentWinsFieldByField(t *testing.T) {
	w := newWorld(t)
	w.push(deployment("replicas: 1", "image: a"))
	w.override(sync.Edit{Patch: []byte(`{"spec":{"replicas":3,"minReadySeconds":1,"template":{"spec":{"containers":[{"name":"main","image":"hot"}]}}}}`)})
	w.pushTo(sync.Drifted, deployment("replicas: 2", "image: a"))
	w.expectDrift(`changed image "a" "hot" ana`, "added spec.minReadySeconds 1 ana")
	w.push(deployment("replicas: 2\n  minReadySeconds: 1", "image: hot"))
	w.expectOverrides(0)

	w.override(debug("1", "10m"))
	w.override(debug("2", "2h"))
	w.expectOverrides(1)
	w.pass(time.Hour)
	w.expect("Deployment", main0+".env[*].value", "2")
	w.pass(3 * time.Hour)
	w.expectDrift()
}

func TestAnOverrideNeverBlocksASource(t *testing.T) {
	w := newWorld(t)
	w.push(deployment("", "image: a, resources: {limits: {cpu: 2}}"))
	w.override(sync.Edit{Patch: []byte(inMain(`"resources":{"requests":{"cpu":"2"}}`))})
	w.override(debug("1", ""))
	w.pushTo(sync.Drifted, deployment("", "image: a, resources: {limits: {cpu: 1}}"))
	w.expectDrift(`added env[name=DEBUG] {"name":"DEBUG","value":"1"} ana`)
	w.push(configMap("a", ""))
	w.expectOverrides(0)
}

func TestOneOffsAndDeletions(t *testing.T) {
	w := newWorld(t)
	w.push(deployment("", "image: a"), "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}", configMap("c, namespace: shop", ""))
	w.mentions(w.override(sync.Edit{Action: sync.Restart}).Consequences, "created", "deleted")
	w.override(sync.Edit{Action: sync.Delete, Kind: "Pod", Name: w.get("Pod", names)})
	w.override(sync.Edit{Action: sync.Create, Manifest: configMap("mine", "k: v")})
	w.expectOverrides(0)
	w.expectDrift()
	unmanaged, err := w.List(sync.Query{Unmanaged: true, Limit: 9})
	if w.must(err); len(unmanaged.Items) != 1 || unmanaged.Items[0].Name != "mine" {
		t.Errorf("unmanaged: %v", unmanaged.Items)
	}

	pod := w.get("Pod", uid)
	w.override(sync.Edit{Action: sync.Delete, Orphan: true})
	w.expect("Pod", uid, pod)
	w.override(sync.Edit{Action: sync.Delete, Kind: "Namespace", Name: "shop"})
	w.override(sync.Edit{Kind: "ConfigMap", Name: "mine", Patch: []byte(`{"data":{"k":"w"}}`)})
	w.expectDrift("missing ana", "missing ana", "missing ana")
	w.pass(2 * time.Hour)
	w.expectDrift()
	w.expect("ConfigMap/mine", ".data.k", "v")
}

func TestABadOverrideChangesNothing(t *testing.T) {
	w := newWorld(t)
	w.push(deployment("", "image: a"), configMap("c", ""))
	stale, err := w.Detail(object.Deployment.Key("default", "web"))
	w.must(err)
	w.override(scale(2, ""))
	before := w.store.Read()
	for cause, edit := range map[string]sync.Edit{
		"spec.replicas":      scale(-1, ""),
		"ttl":                scale(3, "soon"),
		"as it is":           scale(2, ""),
		"spec.replicaz":      {Patch: []byte(`{"spec":{"replicaz":1}}`)},
		"can't be changed":   {Patch: []byte(`{"metadata":{"name":"other"}}`)},
		"never be undone":    {Kind: "cm", Name: "c", Patch: []byte(`{"immutable":true}`)},
		"already exists":     {Action: sync.Create, Manifest: configMap("c", "")},
		"not found":          {Action: sync.Replace, Kind: "cm", Name: "absent", Manifest: configMap("absent", "")},
		"has changed since":  {Action: sync.Replace, Manifest: stale.Editable},
		"name one of main":   {Action: sync.SetImage, Container: "other", Image: "b"},
		"has no containers":  {Action: sync.SetImage, Kind: "cm", Name: "c"},
		"can't be restarted": {Action: sync.Restart, Kind: "cm", Name: "c"},
	} {
		if _, err := w.try(edit); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
	preview := scale(3, "")
	preview.DryRun = true
	if w.mentions(w.override(preview), `"before":2,"after":3`, "created"); w.store.Read() != before {
		t.Error("the store was written")
	}
}

func TestASecretStaysHiddenThroughAnEdit(t *testing.T) {
	w := newWorld(t)
	w.push("{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: hunter2, b: hunter2}}")
	detail, err := w.Detail(object.Secret.Key("default", "s"))
	w.must(err)
	effect := w.override(sync.Edit{Action: sync.Replace, Kind: "Secret", Name: "s", Manifest: strings.Replace(detail.Editable, object.Hidden, "aHVudGVyMw==", 1)})
	w.expectDrift(`changed data.a "(hidden)" "(hidden)" ana`)
	entry, err := w.HistoryEntry(2)
	w.must(err)
	export, err := w.Export(w.Context(), sync.Selection{})
	w.must(err)
	w.mentions(export.Left, "Secret s")
	if all := fmt.Sprintf("%+v %s %s %+v", detail, effect.Changes[0].Fields, entry.Changes[0].Fields, export); strings.Contains(all, "aHVudGVy") {
		t.Errorf("a value shows in %s", all)
	}
}

func TestAPauseKeepsRevisionsAndHealingOut(t *testing.T) {
	w := newWorld(t)
	w.push(deployment("replicas: 1", "image: a"))
	w.must(w.Pause(w.Context(), "ana", "", "migration", "3h"))
	w.kubectl(`{"spec":{"replicas":2}}`)
	w.pushTo(sync.Paused, deployment("replicas: 1", "image: b"))
	w.pass(2 * time.Hour)
	w.expect("Pod", ".spec.containers[0].image", "a a")
	w.pass(4 * time.Hour)
	w.sync(sync.Request{}, sync.Synced)
	w.expect("Pod", ".spec.containers[0].image", "b")
}

func TestARollbackHoldsUntilTheBadObjectChanges(t *testing.T) {
	w := newWorld(t)
	good := w.push(deployment("", "image: good"), configMap("old", "")).Revision
	w.push(deployment("", "image: worse"))
	w.push(deployment("", "image: bad"), configMap("new", ""))
	rollBack := func() {
		_, err := w.Rollback(w.Context(), "ana", sync.Rollback{Revision: good[:7]})
		w.must(err)
		w.expect("Pod", ".spec.containers[0].image", "good")
		w.expect("ConfigMap", names, "old")
	}
	rollBack()
	w.restart()
	if result := w.pushTo(sync.Pinned, deployment("", "image: bad"), configMap("new", ""), configMap("unrelated", "")); result.Revision != good {
		t.Errorf("it is at %s", result.Revision)
	}
	w.expect("Pod", ".spec.containers[0].image", "good")
	w.push(deployment("", "image: fixed"), configMap("new", ""), configMap("unrelated", ""))
	w.expect("ConfigMap", names, "new unrelated")

	rollBack()
	_, err := w.Release(w.Context(), "ana", "")
	w.must(err)
	w.sync(sync.Request{}, sync.Synced)
	w.expect("Pod", ".spec.containers[0].image", "fixed")
	w.expect("ConfigMap", names, "new unrelated")
	if _, err := w.Rollback(w.Context(), "ana", sync.Rollback{Revision: "0000000"}); !errors.Is(err, sync.ErrNotFound) {
		t.Errorf("got %v", err)
	}
}

func TestAnExportedOverrideRetiresWhenCommitted(t *testing.T) {
	w := newWorld(t)
	w.push(deployment("replicas: 1 # at night", "image: a"))
	w.override(scale(2, ""))
	w.override(debug("1", ""))
	pods := w.get("Pod", uid)
	export, err := w.Export(w.Context(), sync.Selection{})
	w.must(err)
	w.mentions(export.Patch, "+  replicas: 2 # at night")
	file := filepath.Join(t.TempDir(), "patch")
	w.must(os.WriteFile(file, []byte(export.Patch), 0o600))
	w.repo.Git("apply", file)
	w.commit()
	w.sync(sync.Request{}, sync.Synced)
	w.expectOverrides(0)
	w.expect("Pod", uid, pods)
}
