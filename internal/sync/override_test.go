package sync_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"syncd/internal/object"
	"syncd/internal/state"
	"syncd/internal/sync"
)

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
	w.sync(sync.Request{}, sync.Drifted)
	w.pass(29 * time.Minute)
	w.expect("Pod", ".spec.containers[0]['image','env']", `b [{"name":"DEBUG","value":"1"}] b [{"name":"DEBUG","value":"1"}]`)
	_, err := w.Extend(w.Context(), "ana", scaled.ID, sync.Extension{TTL: "3h"})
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
	w.override(sync.Edit{Action: sync.Delete, Kind: "Namespace", Name: "shop", Confirm: true})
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

func TestChangingAnAddedContainerLeavesItsOverride(t *testing.T) {
	w := newWorld(t)
	w.push(deployment("", "image: a"))
	w.override(sync.Edit{Patch: []byte(`{"spec":{"template":{"spec":{"containers":[{"name":"debug","image":"one"}]}}}}`), TTL: "3h"})
	w.override(sync.Edit{Action: sync.SetImage, Container: "debug", Image: "two"})
	w.pass(2 * time.Hour)
	w.expect("Deployment", ".spec.template.spec.containers[*].image", "one a")
	w.pass(4 * time.Hour)
	w.expectDrift()
}

func TestNestedOverridesThatEndTogetherLeaveNothing(t *testing.T) {
	w := newWorld(t)
	w.push("{apiVersion: example.com/v1, kind: Gadget, metadata: {name: web}}")
	w.override(sync.Edit{Kind: "Gadget", Name: "web", Patch: []byte(`{"spec":{"size":1}}`)})
	w.override(sync.Edit{Kind: "Gadget", Name: "web", Patch: []byte(`{"spec":{"size":2}}`)})
	w.pass(2 * time.Hour)
	w.expect("Gadget", ".spec", "")
}

func TestADeletedNamespaceReturnsAsItWas(t *testing.T) {
	w := newWorld(t)
	w.push("{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {enforce: restricted}}}", configMap("a, namespace: shop", "k: v"))
	_, err := w.Write(w.Context(), sync.Write{Key: object.ConfigMap.Key("shop", "a"), Actor: "kubectl", Mutate: func(live *state.Entry) (object.Typed, error) {
		changed := live.Decode()
		changed.SetLabels(map[string]string{"hand": "x"})
		return changed, nil
	}})
	w.must(err)
	w.override(sync.Edit{Action: sync.Delete, Kind: "ns", Name: "shop", Confirm: true})
	w.restart()
	w.pass(2 * time.Hour)
	w.expectDrift(`added metadata.labels.hand "x" unknown`)
	if drift, _ := w.Drift(sync.Selection{}, ""); len(drift) != 1 || drift[0].Stuck != "" {
		t.Errorf("got %+v", drift)
	}
}
