package sync_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"syncd/internal/api"
	"syncd/internal/config"
	"syncd/internal/object"
)

func TestPruneObeysTheMarksOfOtherTools(t *testing.T) {
	w := newWorld(t)
	w.push(configMap("a", ""),
		configMap("flux, annotations: {kustomize.toolkit.fluxcd.io/prune: disabled}", ""),
		configMap("flux-label, labels: {kustomize.toolkit.fluxcd.io/prune: Disabled}", ""),
		configMap("flux-paused, annotations: {kustomize.toolkit.fluxcd.io/reconcile: disabled}", ""),
		configMap(`argo, annotations: {argocd.argoproj.io/sync-options: "Validate=false, Prune=false"}`, ""),
		configMap("helm, annotations: {helm.sh/resource-policy: keep}", ""),
		configMap("goes, annotations: {kustomize.toolkit.fluxcd.io/prune: enabled, argocd.argoproj.io/sync-options: PruneLast=true}", ""),
	)
	w.override(api.Edit{Kind: "cm", Name: "flux", Patch: []byte(`{"metadata":{"annotations":null}}`)})
	w.push(configMap("a", ""))
	w.expect("ConfigMap", names, "a argo flux flux-label flux-paused helm")
}

func TestPruneConfirmIsHeld(t *testing.T) {
	w := newWorld(t)
	w.push(configMap("a", ""), configMap("b, annotations: {argocd.argoproj.io/sync-options: Prune=confirm}", ""))
	w.mentions(w.pushTo(api.Held, configMap("a", "")).Errors, "ConfigMap b", "Prune=confirm")
	w.expect("ConfigMap", names, "a b")
	w.sync(api.SyncRequest{Confirm: true}, api.Synced)
	w.expect("ConfigMap", names, "a")
}

func TestAnEmptiedFileIsHeld(t *testing.T) {
	const chart, kustomization = "{apiVersion: v2, name: shop, version: 1.0.0}", "resources: [templates/a.yaml, templates/b.yaml]"
	for name, c := range map[string]struct {
		extra   []string
		content string
		want    api.State
	}{
		"blank":              {nil, "\n", api.Held},
		"separators":         {nil, "---\n---\n", api.Held},
		"list":               {nil, "# generated\n- " + configMap("b", ""), api.Held},
		"an error's text":    {nil, "Error: chart not found\n", api.Held},
		"commented out":      {nil, "# " + configMap("b", ""), api.Synced},
		"removed":            {nil, "", api.Synced},
		"blank resource":     {[]string{"kustomization.yaml", kustomization}, "\n", api.Held},
		"commented resource": {[]string{"kustomization.yaml", kustomization}, "# apiVersion: v1\n# kind: ConfigMap\n", api.Synced},
		"a header":           {nil, "# Generated. DO NOT EDIT\n", api.Held},
		"null resource":      {[]string{"kustomization.yaml", kustomization}, "null\n", api.Held},
		"empty List":         {[]string{"kustomization.yaml", kustomization}, "{apiVersion: v1, kind: List, items: []}", api.Held},
		"resource's header":  {[]string{"kustomization.yaml", kustomization}, "# Generated. DO NOT EDIT\n", api.Held},
		"template's header":  {[]string{"Chart.yaml", chart}, "# Generated. DO NOT EDIT\n", api.Held},
		"blank template":     {[]string{"Chart.yaml", chart}, "\n", api.Held},
		"switched off":       {[]string{"Chart.yaml", chart}, "{{ if false }}" + configMap("b", "") + "{{ end }}", api.Synced},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.commit(append(c.extra, "templates/a.yaml", configMap("a", ""), "templates/b.yaml", configMap("b", ""))...)
			w.sync(api.SyncRequest{}, api.Synced)
			w.commit("templates/b.yaml", c.content)
			if result := w.sync(api.SyncRequest{}, c.want); c.want == api.Held {
				w.mentions(result.Errors, "templates/b.yaml", "holds no manifest")
				w.expect("ConfigMap", names, "a b")
				w.sync(api.SyncRequest{Confirm: true}, api.Synced)
			}
			w.expect("ConfigMap", names, "a")
		})
	}
}

func TestAFileThatIsEmptiedIntoAnotherIsNotHeld(t *testing.T) {
	w := newWorld(t)
	w.push(configMap("a", ""))
	w.commit("app.yaml", "\n", "moved.yaml", configMap("a", ""))
	w.sync(api.SyncRequest{}, api.Synced)
}

func TestDeletionsAddUpOverTheWindow(t *testing.T) {
	w := newWorld(t)
	for _, n := range []int{24, 18, 24, 18, 24, 18, 12} { // what came back doesn't count
		w.push(configMaps(n)...)
	}
	w.restart()
	w.mentions(w.pushTo(api.Held, configMaps(11)...).Errors, "after 12", "of the 24")
	w.sync(api.SyncRequest{Confirm: true}, api.Synced)
	w.push(configMaps(10)...)
}

func statefulSet(metadata, spec string) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, %s}
spec:
  selector: {matchLabels: {app: db}}
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: c, image: a}]}}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
  %s`, metadata, strings.ReplaceAll(spec, "; ", "\n  "))
}

func TestWhatTakesClaimsWithItIsHeld(t *testing.T) {
	const deletes, scales = "persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}", "persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}"
	const replace = `annotations: {syncd/replace: "true"}`
	for name, c := range map[string]struct {
		before, after string
		want          api.State
	}{
		"pruned":             {statefulSet("", deletes), "", api.Held},
		"pruned, retained":   {statefulSet("", scales), "", api.Synced},
		"replaced":           {statefulSet(replace, deletes+"; serviceName: a"), statefulSet(replace, "serviceName: b"), api.Held},
		"scaled down":        {statefulSet("", scales+"; replicas: 3"), statefulSet("", scales+"; replicas: 2"), api.Held},
		"scaled up":          {statefulSet("", scales+"; replicas: 3"), statefulSet("", scales+"; replicas: 4"), api.Synced},
		"scaled, retained":   {statefulSet("", deletes+"; replicas: 3"), statefulSet("", deletes+"; replicas: 2"), api.Synced},
		"its ordinals moved": {statefulSet("", scales), statefulSet("", scales+"; ordinals: {start: 1}"), api.Held},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.push(configMap("a", ""), c.before)
			if result := w.pushTo(c.want, configMap("a", ""), c.after); c.want == api.Held {
				w.mentions(result.Errors, "StatefulSet db", "may delete", "data")
			}
		})
	}
}

func TestPruningTheOwnerOfAClaimIsHeld(t *testing.T) {
	w := newWorld(t)
	w.push(configMap("a", ""), "{apiVersion: example.com/v1, kind: Database, metadata: {name: db}}")
	w.override(api.Edit{Action: api.Create, Manifest: `{apiVersion: v1, kind: PersistentVolumeClaim,
  metadata: {name: data, ownerReferences: [{apiVersion: example.com/v1, kind: Database, name: db, uid: ` + w.get("Database", uid) + `}]},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`})
	w.mentions(w.pushTo(api.Held, configMap("a", "")).Errors, "Database db", "PersistentVolumeClaim data")
}

// generated commits a Deployment that reads MODE from a generated ConfigMap.
func (w *world) generated(literals ...string) string {
	return w.commit("web.yaml", deployment("", "image: a, env: [{name: MODE, valueFrom: {configMapKeyRef: {name: conf, key: MODE}}}]"),
		"kustomization.yaml", "resources: [web.yaml]\nconfigMapGenerator: [{name: conf, literals: ["+strings.Join(literals, ", ")+"]}]")
}

func TestConfigIsPrunedOnceItsOldPodsAreGone(t *testing.T) {
	w := newWorld(t)
	w.generated("MODE=a")
	w.sync(api.SyncRequest{}, api.Synced)
	w.generated("MOOD=b")
	stalled := w.sync(api.SyncRequest{}, api.Synced)
	w.mentions(stalled.Changes, "deferred")
	w.mentions(stalled.Warnings, "deleted once the old Pods of ReplicaSet web-")
	w.restart()
	w.sync(api.SyncRequest{}, api.Synced)
	w.mentions(w.get("ConfigMap", ".data"), `{"MODE":"a"}`, `{"MOOD":"b"}`)

	w.generated("MODE=c")
	if result := w.sync(api.SyncRequest{}, api.Synced); len(result.Warnings) > 0 || api.Summarize(result.Changes) != "1 created, 1 configured, 1 deleted" {
		t.Errorf("it did %v, and warns of %v", result.Changes, result.Warnings)
	}
	w.expect("ConfigMap", ".data.MODE", "c")
}

func TestDeferredConfigThatReturnsStays(t *testing.T) {
	w := newWorld(t)
	w.generated("MODE=a")
	w.sync(api.SyncRequest{}, api.Synced)
	first := w.get("ConfigMap", uid)
	for _, literal := range []string{"MOOD=b", "MODE=a"} {
		w.generated(literal)
		w.sync(api.SyncRequest{}, api.Synced)
	}
	w.expect("ConfigMap", uid, first)
}

// watchedWorld has a directory source with the ConfigMaps a and b, each in its own file.
func watchedWorld(t *testing.T) *world {
	w := newWorld(t, func(c *config.Config) { c.Sources[0].URL = strings.TrimPrefix(c.Sources[0].URL, "file://") })
	w.commit("a.yaml", configMap("a", ""), "b.yaml", configMap("b", ""))
	w.sync(api.SyncRequest{}, api.Synced)
	return w
}

func TestADeletionWaitsUntilTheDirectoryIsStill(t *testing.T) {
	w := watchedWorld(t)
	first, b := w.get("ConfigMap/b", uid), filepath.Join(w.repo.Dir, "b.yaml")
	w.runInBackground()
	w.must(os.WriteFile(b, nil, 0o644))
	w.await("the wait", func() bool { return strings.Contains(w.Status().Sources[0].WaitingFor, "still") })
	w.must(os.WriteFile(b, []byte(configMap("b", "k: new")), 0o644))
	w.await("the edit", func() bool { return w.get("ConfigMap/b", ".data.k") == "new" })
	w.expect("ConfigMap/b", uid, first)

	w.must(os.Remove(b))
	w.await("the wait", func() bool { return w.Status().Sources[0].State == api.Waiting })
	w.await("the deletion", func() bool { return w.View().Store.Get(object.ConfigMap.Key("default", "b")) == nil })
}

func TestADeletionWaitsForGitEvenOnRequest(t *testing.T) {
	for _, marker := range []string{"MERGE_HEAD", "rebase-merge", "CHERRY_PICK_HEAD"} {
		t.Run(marker, func(t *testing.T) {
			w := watchedWorld(t)
			w.must(os.WriteFile(filepath.Join(w.repo.Dir, ".git", marker), nil, 0o644))
			w.must(os.WriteFile(filepath.Join(w.repo.Dir, "a.yaml"), []byte(configMap("a", "k: edited")), 0o644))
			w.sync(api.SyncRequest{}, api.Synced)
			w.must(os.Remove(filepath.Join(w.repo.Dir, "b.yaml")))
			w.mentions(w.sync(api.SyncRequest{Confirm: true}, api.Waiting).WaitingFor, "git is in the middle of")
			w.expect("ConfigMap", names, "a b")
			w.must(os.Remove(filepath.Join(w.repo.Dir, ".git", marker)))
			w.sync(api.SyncRequest{}, api.Synced)
			w.expect("ConfigMap", names, "a")
		})
	}
}

func TestADeletionWaitsForAConflictThatLeavesNoMarker(t *testing.T) {
	w := watchedWorld(t)
	git := func(args ...string) error {
		return exec.CommandContext(t.Context(), "git", append([]string{"-C", w.repo.Dir, "-c", "user.name=a", "-c", "user.email=a@example.com"}, args...)...).Run()
	}
	w.commit("README", "one")
	w.must(os.WriteFile(filepath.Join(w.repo.Dir, "README"), []byte("two"), 0o644))
	w.must(errors.Join(git("rm", "b.yaml"), git("stash")))
	w.commit("README", "three")
	if git("stash", "pop") == nil {
		t.Fatal("there was no conflict")
	}
	w.mentions(w.sync(api.SyncRequest{}, api.Waiting).WaitingFor, "a conflict in README")
	w.expect("ConfigMap", names, "a b")
	w.must(git("add", "README"))
	w.sync(api.SyncRequest{}, api.Synced)
	w.expect("ConfigMap", names, "a")
}

func TestAnEmptiedFileThatAChartEmitsIsHeld(t *testing.T) {
	for name, c := range map[string]struct {
		file, content string
		want          api.State
	}{
		"blank":           {"files/b.yaml", "\n", api.Held},
		"a header":        {"files/b.yaml", "# Generated. DO NOT EDIT\n", api.Held},
		"an error's text": {"files/b.yaml", "Error: chart not found\n", api.Held},
		"commented out":   {"files/b.yaml", "# " + configMap("b", ""), api.Synced},
		"removed":         {"files/b.yaml", "", api.Synced},
		"switched off":    {"values.yaml", "db: false", api.Synced},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.commit("Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}", "values.yaml", "db: true", "templates/a.yaml", configMap("a", ""),
				"templates/b.yaml", `{{ if .Values.db }}{{ .Files.Get "files/b.yaml" }}{{ end }}`, "files/b.yaml", configMap("b", ""), "files/unread.yaml", "\n")
			w.sync(api.SyncRequest{}, api.Synced)
			w.commit(c.file, c.content)
			if result := w.sync(api.SyncRequest{}, c.want); c.want == api.Held {
				w.mentions(result.Errors, "/b.yaml", "holds no manifest")
				w.expect("ConfigMap", names, "a b")
				w.commit(c.file, "") // the remedy that the hold names
				w.sync(api.SyncRequest{}, api.Synced)
			}
			w.expect("ConfigMap", names, "a")
		})
	}
}
