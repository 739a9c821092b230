package sync_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"syncd/internal/api"
	"syncd/internal/object"
	"syncd/internal/override"
	"syncd/internal/state"
)

func (w *world) try(edit api.Edit) (api.Effect, error) {
	if edit.Kind == "" {
		edit.Kind, edit.Name = "deploy", "web"
	}
	return w.Override(w.Context(), "ana", edit)
}

func (w *world) override(edit api.Edit) api.Effect {
	w.Helper()
	effect, err := w.try(edit)
	w.must(err)
	return effect
}

func scale(n int32, ttl string) api.Edit {
	return api.Edit{Action: api.Scale, Replicas: &n, TTL: ttl}
}

func debug(value, ttl string) api.Edit {
	return api.Edit{Action: api.SetEnv, Set: map[string]string{"DEBUG": value}, TTL: ttl}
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
	w.pushTo(api.Drifted, deployment("replicas: 1", "image: b"))
	w.restart()
	w.sync(api.SyncRequest{}, api.Drifted)
	w.pass(29 * time.Minute)
	w.expect("Pod", ".spec.containers[0]['image','env']", `b [{"name":"DEBUG","value":"1"}] b [{"name":"DEBUG","value":"1"}]`)
	_, err := w.Extend("ana", scaled.ID, api.Extension{TTL: "3h"})
	w.must(err)
	w.pass(2 * time.Hour)
	w.expectDrift("changed spec.replicas 1 2 ana")
	w.pass(4 * time.Hour)
	w.expectDrift()
	w.expectOverrides(0)
	history, err := w.History(api.Selection{}, 0, 1)
	w.must(err)
	w.mentions(history, `"type":"expiry"`, `"actor":"syncd"`)
}

func TestTheNewestIntentWinsFieldByField(t *testing.T) {
	w := newWorld(t)
	w.push(deployment("replicas: 1", "image: a"))
	w.override(api.Edit{Patch: []byte(`{"spec":{"replicas":3,"minReadySeconds":1,"template":{"spec":{"containers":[{"name":"main","image":"hot"}]}}}}`)})
	w.pushTo(api.Drifted, deployment("replicas: 2", "image: a"))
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
	w.override(api.Edit{Patch: []byte(inMain(`"resources":{"requests":{"cpu":"2"}}`))})
	w.override(debug("1", ""))
	w.pushTo(api.Drifted, deployment("", "image: a, resources: {limits: {cpu: 1}}"))
	w.expectDrift(`added env[name=DEBUG] {"name":"DEBUG","value":"1"} ana`)
	w.push(configMap("a", ""))
	w.expectOverrides(0)
}

func TestOneOffsAndDeletions(t *testing.T) {
	w := newWorld(t)
	w.push(deployment("", "image: a"), "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}", configMap("c, namespace: shop", ""))
	w.mentions(w.override(api.Edit{Action: api.Restart}).Consequences, "created", "deleted")
	w.override(api.Edit{Action: api.Delete, Kind: "Pod", Name: w.get("Pod", names)})
	w.override(api.Edit{Action: api.Create, Manifest: configMap("mine", "k: v")})
	w.expectOverrides(0)
	w.expectDrift()
	unmanaged, err := w.List(api.Query{Unmanaged: true, Limit: 9})
	if w.must(err); len(unmanaged.Items) != 1 || unmanaged.Items[0].Name != "mine" {
		t.Errorf("unmanaged: %v", unmanaged.Items)
	}

	pod := w.get("Pod", uid)
	w.override(api.Edit{Action: api.Delete, Orphan: true})
	w.expect("Pod", uid, pod)
	w.override(api.Edit{Action: api.Delete, Kind: "Namespace", Name: "shop", Confirm: true})
	w.override(api.Edit{Kind: "ConfigMap", Name: "mine", Patch: []byte(`{"data":{"k":"w"}}`)})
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
	before := w.View().Store
	for cause, edit := range map[string]api.Edit{
		"spec.replicas":      scale(-1, ""),
		"ttl":                scale(3, "soon"),
		"as it is":           scale(2, ""),
		"spec.replicaz":      {Patch: []byte(`{"spec":{"replicaz":1}}`)},
		"can't be changed":   {Patch: []byte(`{"metadata":{"name":"other"}}`)},
		"never be undone":    {Kind: "cm", Name: "c", Patch: []byte(`{"immutable":true}`)},
		"already exists":     {Action: api.Create, Manifest: configMap("c", "")},
		"not found":          {Action: api.Replace, Kind: "cm", Name: "absent", Manifest: configMap("absent", "")},
		"has changed since":  {Action: api.Replace, Manifest: stale.Editable},
		"name one of main":   {Action: api.SetImage, Container: "other", Image: "b"},
		"has no containers":  {Action: api.SetImage, Kind: "cm", Name: "c"},
		"can't be restarted": {Action: api.Restart, Kind: "cm", Name: "c"},
	} {
		if _, err := w.try(edit); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
	preview := scale(3, "")
	preview.DryRun = true
	if w.mentions(w.override(preview), `"before":2,"after":3`, "created"); w.View().Store != before {
		t.Error("the store was written")
	}
}

func TestASecretStaysHiddenThroughAnEdit(t *testing.T) {
	w := newWorld(t)
	w.push("{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: hunter2, b: hunter2}}")
	detail, err := w.Detail(object.Secret.Key("default", "s"))
	w.must(err)
	effect := w.override(api.Edit{Action: api.Replace, Kind: "Secret", Name: "s", Manifest: strings.Replace(detail.Editable, object.Hidden, "aHVudGVyMw==", 1)})
	w.expectDrift(`changed data.a "(hidden)" "(hidden)" ana`)
	entry, err := w.HistoryEntry(2)
	w.must(err)
	export, err := w.Export(w.Context(), api.Selection{})
	w.must(err)
	w.mentions(export.Left, "Secret s")
	if all := fmt.Sprintf("%+v %s %s %+v", detail, effect.Changes[0].Fields, entry.Changes[0].Fields, export); strings.Contains(all, "aHVudGVy") {
		t.Errorf("a value shows in %s", all)
	}
}

func TestAPauseKeepsRevisionsAndHealingOut(t *testing.T) {
	w := newWorld(t)
	w.push(deployment("replicas: 1", "image: a"))
	w.must(w.Service.Pause("ana", api.Pause{Reason: "migration", TTL: "3h"}))
	w.kubectl(`{"spec":{"replicas":2}}`)
	w.pushTo(api.Paused, deployment("replicas: 1", "image: b"))
	w.pass(2 * time.Hour)
	w.expect("Pod", ".spec.containers[0].image", "a a")
	w.pass(4 * time.Hour)
	w.sync(api.SyncRequest{}, api.Synced)
	w.expect("Pod", ".spec.containers[0].image", "b")
}

func TestAnExportedOverrideRetiresWhenCommitted(t *testing.T) {
	w := newWorld(t)
	w.push(deployment("replicas: 1 # at night", "image: a"))
	w.override(scale(2, ""))
	w.override(debug("1", ""))
	pods := w.get("Pod", uid)
	export, err := w.Export(w.Context(), api.Selection{})
	w.must(err)
	w.mentions(export.Patch, "+  replicas: 2 # at night")
	file := filepath.Join(t.TempDir(), "patch")
	w.must(os.WriteFile(file, []byte(export.Patch), 0o600))
	w.repo.Git("apply", file)
	w.commit()
	w.sync(api.SyncRequest{}, api.Synced)
	w.expectOverrides(0)
	w.expect("Pod", uid, pods)
}

func TestChangingAnAddedContainerLeavesItsOverride(t *testing.T) {
	w := newWorld(t)
	w.push(deployment("", "image: a"))
	w.override(api.Edit{Patch: []byte(`{"spec":{"template":{"spec":{"containers":[{"name":"debug","image":"one"}]}}}}`), TTL: "3h"})
	w.override(api.Edit{Action: api.SetImage, Container: "debug", Image: "two"})
	w.pass(2 * time.Hour)
	w.expect("Deployment", ".spec.template.spec.containers[*].image", "one a")
	w.pass(4 * time.Hour)
	w.expectDrift()
}

func TestNestedOverridesThatEndTogetherLeaveNothing(t *testing.T) {
	w := newWorld(t)
	w.push("{apiVersion: example.com/v1, kind: Gadget, metadata: {name: web}}")
	w.override(api.Edit{Kind: "Gadget", Name: "web", Patch: []byte(`{"spec":{"size":1}}`)})
	w.override(api.Edit{Kind: "Gadget", Name: "web", Patch: []byte(`{"spec":{"size":2}}`)})
	w.pass(2 * time.Hour)
	w.expect("Gadget", ".spec", "")
}

func TestADeletedNamespaceReturnsAsItWas(t *testing.T) {
	w := newWorld(t)
	w.push("{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {enforce: restricted}}}", configMap("a, namespace: shop", "k: v"))
	_, err := w.Write(w.Context(), override.Write{Key: object.ConfigMap.Key("shop", "a"), Actor: "kubectl", Mutate: func(live *state.Entry) (object.Typed, error) {
		changed := live.Decode()
		changed.SetLabels(map[string]string{"hand": "x"})
		return changed, nil
	}})
	w.must(err)
	w.override(api.Edit{Action: api.Delete, Kind: "ns", Name: "shop", Confirm: true})
	w.restart()
	w.pass(2 * time.Hour)
	w.expectDrift(`added metadata.labels.hand "x" kubectl`)
	if drift, _ := w.Drift(api.Selection{}, ""); len(drift) != 1 || drift[0].Stuck != "" {
		t.Errorf("got %+v", drift)
	}
}
