package sync_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"syncd/internal/api"
	"syncd/internal/config"
	"syncd/internal/report"
)

func withApps(c *config.Config) { c.Sources[0].Apps = []string{"apps/*"} }

// apps returns each app as "NAME STATE".
func (w *world) apps() string {
	w.Helper()
	list, err := w.Apps(report.AppQuery{Limit: api.MaxLimit})
	w.must(err)
	var states []string
	for _, a := range list.Items {
		states = append(states, strings.TrimPrefix(a.Name, "apps/")+" "+string(a.State))
	}
	return strings.Join(states, ", ")
}

func (w *world) expectApps(want string) {
	w.Helper()
	if got := w.apps(); got != want {
		w.Fatalf("the apps are %q, want %q; the source is %+v", got, want, w.Status().Sources[0].Standing)
	}
}

func (w *world) app(name string) api.AppStatus {
	w.Helper()
	status, err := w.App("", "apps/"+name)
	w.must(err)
	return status
}

func (w *world) historyOf(name string) []api.HistoryEntry {
	w.Helper()
	history, err := w.History(api.Selection{App: "apps/" + name}, 0, 1000)
	w.must(err)
	return history.Items
}

func stream(documents ...string) string { return strings.Join(documents, "\n---\n") }

const (
	chartFile     = "{apiVersion: v2, name: any, version: 1.0.0}"
	passwordChart = `{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}-{{ .Values.stage }}"}, data: {password: "{{ randAlpha 16 }}"}}`
)

func TestEachMatchingFolderIsAnApp(t *testing.T) {
	w := newWorld(t, withApps)
	head := w.commit("apps/plain/a.yaml", configMap("plain", ""), "apps/stray.yaml", configMap("stray", ""), "other/b.yaml", configMap("other", ""),
		"base/kustomization.yaml", "resources: [c.yaml]", "base/c.yaml", configMap("base", ""),
		"apps/overlay/kustomization.yaml", "{resources: [../../base], namePrefix: o-}",
		"apps/chart/Chart.yaml", chartFile, "apps/chart/values.yaml", "stage: x", "apps/chart/templates/c.yaml", passwordChart)
	w.sync(api.SyncRequest{}, api.Synced)
	w.expect("ConfigMap", names, "chart-x o-base plain")
	for name, kind := range map[string]api.AppKind{"plain": api.PlainApp, "overlay": api.KustomizeApp, "chart": api.HelmApp} {
		if got := w.app(name); got.Kind != kind || got.Revision != head || got.Objects != 1 || got.Path != "apps/"+name {
			t.Errorf("got %+v", got)
		}
	}
	head = w.commit("base/c.yaml", configMap("base", "k: v"))
	if result := w.sync(api.SyncRequest{}, api.Synced); len(result.Changes) != 1 || result.Changes[0].App != "apps/overlay" || result.Objects != 3 {
		t.Errorf("got %+v", result)
	}
	if w.app("plain").Revision != head || len(w.historyOf("plain")) != 1 || len(w.historyOf("overlay")) != 2 {
		t.Errorf("the plain app is at %s, with %+v", w.app("plain").Revision, w.historyOf("plain"))
	}
	w.restart()
	wrote := w.wrote()
	if w.sync(api.SyncRequest{}, api.Synced); wrote() {
		t.Error("a sync after a restart wrote to the store")
	}
}

func TestANestedAppIsNotPartOfTheAppAroundIt(t *testing.T) {
	w := newWorld(t, func(c *config.Config) { c.Sources[0].Apps = []string{"apps/*", "apps/team/*"} })
	w.commit("apps/team/shared.yaml", configMap("shared", ""), "apps/team/web/a.yaml", configMap("web", ""))
	w.sync(api.SyncRequest{}, api.Synced)
	w.commit("apps/team/web/a.yaml", "a: [")
	w.sync(api.SyncRequest{}, api.Refused)
	w.expectApps("team synced, team/web refused")
}

func TestOneAppsFaultStopsNoOther(t *testing.T) {
	for name, spoil := range map[string]func(w *world){
		"a typo":         func(w *world) { w.commit("apps/a/x.yaml", "a: [") },
		"a missing base": func(w *world) { w.commit("apps/a/kustomization.yaml", "resources: [../../none]") },
		"a broken link": func(w *world) {
			w.must(os.Symlink("nowhere", filepath.Join(w.repo.Dir, "apps/a/link.yaml")))
			w.commit()
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, withApps)
			w.commit("apps/a/x.yaml", configMap("a", ""), "apps/b/x.yaml", stream(configMap("b", ""), configMap("old", "")))
			w.sync(api.SyncRequest{}, api.Synced)
			good := w.commit("README.md", "text")
			w.sync(api.SyncRequest{}, api.Synced)
			spoil(w)
			w.mentions(w.sync(api.SyncRequest{}, api.Refused).Errors, "apps/a")
			w.commit("apps/b/x.yaml", configMap("b", "k: v"))
			w.sync(api.SyncRequest{}, api.Refused)
			w.expectApps("a refused, b synced")
			w.expect("ConfigMap", names, "a b")
			if w.app("a").Revision != good || len(w.historyOf("a")) != 2 {
				t.Errorf("a is at %s, with %+v", w.app("a").Revision, w.historyOf("a"))
			}
		})
	}
}

func TestObjectsMoveBetweenAppsWithTheirUIDs(t *testing.T) {
	w := newWorld(t, withApps)
	w.commit("apps/a/x.yaml", configMap("x", ""), "apps/b/x.yaml", configMap("z", ""), "apps/old/x.yaml", stream(configMaps(20)...))
	w.sync(api.SyncRequest{}, api.Synced)
	before := w.get("ConfigMap", uid)
	w.commit("apps/a/x.yaml", configMap("z", ""), "apps/b/x.yaml", configMap("x", ""), "apps/old", "", "apps/new/x.yaml", stream(configMaps(20)...))
	if result := w.sync(api.SyncRequest{}, api.Synced); result.Objects != 22 {
		t.Errorf("the source counts %d objects", result.Objects)
	}
	w.expectApps("a synced, b synced, new synced")
	w.expect("ConfigMap", uid, before)
}

func TestNothingIsPrunedThatMayBeMovingToAnUnreadableApp(t *testing.T) {
	w := newWorld(t, withApps)
	w.commit("apps/a/a.yaml", configMap("a", ""), "apps/a/x.yaml", stream(configMap("x", ""), configMap("gone", "")), "apps/b/b.yaml", configMap("b", ""))
	w.sync(api.SyncRequest{}, api.Synced)
	first := w.get("ConfigMap/x", uid)
	w.commit("apps/a/a.yaml", configMap("a", "k: v"), "apps/a/x.yaml", "", "apps/b/x.yaml", configMap("x", "")+"]")
	w.sync(api.SyncRequest{}, api.Refused)
	w.expect("ConfigMap/a", ".data.k", "v")
	w.mentions(w.app("a").WaitingFor, "app apps/b")
	w.commit("apps/a/a.yaml", configMap("a", "k: w"))
	w.restart()
	w.sync(api.SyncRequest{}, api.Refused)
	w.expectApps("a waiting, b refused")
	w.commit("apps/b/x.yaml", configMap("x", ""))
	w.sync(api.SyncRequest{}, api.Synced)
	w.expect("ConfigMap", names, "a b x")
	w.expect("ConfigMap/x", uid, first)
}

func TestTwoAppsCannotDeclareOneObject(t *testing.T) {
	w := newWorld(t, withApps)
	w.commit("apps/a/x.yaml", configMap("x", "k: a"), "apps/a/a.yaml", configMap("a", ""), "apps/b/x.yaml", configMap("x", "k: b"))
	w.mentions(w.sync(api.SyncRequest{}, api.Refused).Errors, "app apps/b and app apps/a (apps/a/x.yaml:1) both declare it")
	first := w.get("ConfigMap/x", uid)
	w.commit("apps/a/x.yaml", "")
	w.sync(api.SyncRequest{}, api.Synced)
	w.expect("ConfigMap/x", ".data.k", "b")
	w.expect("ConfigMap/x", uid, first)
}

func TestTheGuardsCountForAnApp(t *testing.T) {
	w := newWorld(t, withApps)
	w.commit("apps/big/x.yaml", stream(configMaps(12)...), "apps/small/x.yaml", configMap("small", ""), "apps/emptied/x.yaml", configMap("e", ""),
		"apps/emptied/README.md", "text", "apps/rest/x.yaml", strings.ReplaceAll(stream(configMaps(30)...), "name: c", "name: r"))
	w.sync(api.SyncRequest{}, api.Synced)
	w.commit("apps/big", "", "apps/small", "", "apps/emptied/x.yaml", "")
	held := w.sync(api.SyncRequest{}, api.Held).Rejected
	w.expectApps("big held, emptied held, rest synced")
	w.commit("README.md", "text")
	w.sync(api.SyncRequest{App: "apps/big", Confirm: true, Revision: held}, api.Held)
	w.expectApps("emptied held, rest synced")
}

func TestTheGuardsCountForTheWholeSource(t *testing.T) {
	w := newWorld(t, withApps)
	var files []string
	for i := range 14 {
		files = append(files, fmt.Sprintf("apps/%d/x.yaml", i), configMap(fmt.Sprint("c", i), ""))
	}
	w.commit(files...)
	w.sync(api.SyncRequest{}, api.Synced)
	for i := range 11 {
		files[2*i], files[2*i+1] = filepath.Dir(files[2*i]), ""
	}
	w.commit(files...)
	w.mentions(w.sync(api.SyncRequest{}, api.Held).Errors, "11 of the source's 14 objects")
	if result := w.sync(api.SyncRequest{App: "apps/0", Confirm: true}, api.Held); result.Objects != 13 {
		t.Fatalf("confirming one app left %d objects", result.Objects)
	}
	w.sync(api.SyncRequest{Confirm: true}, api.Synced)
	w.expectApps("11 synced, 12 synced, 13 synced")
	w.commit("apps/11", "", "apps/12", "", "apps/13", "", "README.md", "text")
	w.mentions(w.sync(api.SyncRequest{}, api.Held).Errors, "leave the source with none")
}

func TestSwitchingToAppsAndBackDeletesNothing(t *testing.T) {
	w := newWorld(t)
	w.commit("apps/a/x.yaml", deployment("", "image: a"), "apps/b/x.yaml", configMap("b", ""), "outside.yaml", configMap("outside", ""))
	w.sync(api.SyncRequest{}, api.Synced)
	pods := w.get("Pod", uid)
	withApps(w.settings)
	w.restart()
	w.sync(api.SyncRequest{}, api.Held)
	w.expectApps("default held, a synced, b synced")
	w.settings.Sources[0].Apps = []string{"apps/a", "outside"}
	w.restart()
	w.sync(api.SyncRequest{}, api.Held)
	w.expectApps("default held, a synced, b held")
	w.settings.Sources[0].Apps = nil
	w.restart()
	w.sync(api.SyncRequest{}, api.Synced)
	w.expectApps("default synced")
	w.expect("ConfigMap", names, "b outside")
	w.expect("Pod", uid, pods)
}

func TestAnAppIsPausedAndRolledBackByItself(t *testing.T) {
	w := newWorld(t, withApps, func(c *config.Config) { c.History.Limit = 3 })
	w.commit("apps/a/x.yaml", configMap("a", "k: good"), "apps/b/x.yaml", configMap("b", "k: '0'"))
	w.sync(api.SyncRequest{}, api.Synced)
	good := w.commit("apps/b/x.yaml", configMap("b", "k: '1'")) // it leaves a alone
	w.sync(api.SyncRequest{}, api.Synced)
	w.commit("apps/a/x.yaml", configMap("a", "k: bad"))
	for i := range 5 {
		w.sync(api.SyncRequest{}, api.Synced)
		w.commit("README.md", fmt.Sprint(i))
	}
	if _, err := w.Rollback(w.Context(), "ana", api.Rollback{Revision: good}); err == nil || !strings.Contains(err.Error(), "app: is required") {
		t.Errorf("got %v", err)
	}
	_, err := w.Rollback(w.Context(), "ana", api.Rollback{App: "apps/a", Revision: good})
	w.must(err)
	w.must(w.Service.Pause("ana", api.Pause{App: "apps/b"}))
	w.commit("apps/b/x.yaml", configMap("b", "k: '2'"), "apps/c/x.yaml", configMap("c", "k: new"))
	w.sync(api.SyncRequest{}, api.Paused)
	w.expectApps("a pinned, b paused, c synced")
	w.expect("ConfigMap", ".data.k", "good 1 new")
	if pin := w.app("a").Pin; pin.Waiting != "" {
		t.Errorf("a commit to other apps waits behind the pin: %+v", pin)
	}
	w.must(w.Service.Resume("ana", "", "apps/b"))
	w.commit("apps/a/x.yaml", configMap("a", "k: fixed"))
	w.sync(api.SyncRequest{}, api.Synced)
	w.expect("ConfigMap", ".data.k", "fixed 2 new")
}

func TestARollbackNeverSkipsHistoryThatWasDropped(t *testing.T) {
	w := newWorld(t, func(c *config.Config) { c.History.Limit = 2 })
	w.push(configMap("a", ""))
	idle := w.commit("README.md", "text")
	w.sync(api.SyncRequest{}, api.Synced)
	for _, name := range []string{"b", "c", "d"} {
		w.commit(name+".yaml", configMap(name, ""))
		w.sync(api.SyncRequest{}, api.Synced)
	}
	if _, err := w.Rollback(w.Context(), "ana", api.Rollback{Revision: idle}); !errors.Is(err, api.ErrNotFound) {
		t.Errorf("got %v", err)
	}
}

func TestACRDOfAnotherAppChangesAnObjectsScope(t *testing.T) {
	w := newWorld(t, withApps)
	const widget = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, size: %d}"
	w.commit("apps/a/w.yaml", fmt.Sprintf(widget, 1), "apps/a/a.yaml", configMap("a", ""))
	w.sync(api.SyncRequest{}, api.Synced)
	w.commit("apps/crds/x.yaml", `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
  spec: {group: example.com, scope: Cluster, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true,
  schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`)
	w.sync(api.SyncRequest{}, api.Synced)
	w.expect("Widget", ".metadata.namespace", "")
	first := w.get("Widget", uid)
	w.commit("apps/a/w.yaml", fmt.Sprintf(widget, 2))
	w.sync(api.SyncRequest{}, api.Synced)
	w.expect("Widget", uid, first)
}

func TestAppsOfAWatchedDirectory(t *testing.T) {
	w := newWorld(t, withApps, func(c *config.Config) { c.Sources[0].URL = strings.TrimPrefix(c.Sources[0].URL, "file://") })
	w.commit("base/kustomization.yaml", "resources: [c.yaml]", "base/c.yaml", configMap("base", "k: old"),
		"apps/overlay/kustomization.yaml", "resources: [../../base]", "apps/plain/x.yaml", configMap("plain", "k: v"))
	w.runInBackground()
	w.await("the first sync", func() bool { return w.apps() == "overlay synced, plain synced" })
	w.commit("base/c.yaml", configMap("base", "k: new"), "apps/third/x.yaml", "a: [")
	w.await("the base's edit", func() bool { return w.get("ConfigMap", ".data.k") == "new v" })
	w.await("the refusal", func() bool { return w.apps() == "overlay synced, plain synced, third refused" })
	w.commit("apps/third", "")
	w.await("the removal", func() bool { return w.apps() == "overlay synced, plain synced" })
}

func TestARenameDoesNotGetAroundAPause(t *testing.T) {
	w := newWorld(t, withApps)
	w.commit("apps/web/x.yaml", configMap("x", "k: old"))
	w.sync(api.SyncRequest{}, api.Synced)
	w.must(w.Service.Pause("ana", api.Pause{App: "apps/web"}))
	w.commit("apps/web", "", "apps/www/x.yaml", configMap("x", "k: new"))
	w.mentions(w.sync(api.SyncRequest{}, api.Held).Errors, "app apps/web, which is paused")
	w.expect("ConfigMap", ".data.k", "old")
	w.must(w.Service.Resume("ana", "", "apps/web"))
	w.sync(api.SyncRequest{}, api.Synced)
	w.expectApps("www synced")
}

func TestARollbackGoesOnlyToACommitThatTheAppRan(t *testing.T) {
	w := newWorld(t, withApps)
	before := w.commit("apps/b/x.yaml", configMap("b", "k: one"))
	w.sync(api.SyncRequest{}, api.Synced)
	w.commit("apps/a/x.yaml", configMap("a", "k: one"))
	w.sync(api.SyncRequest{}, api.Synced)
	w.must(w.Service.Pause("ana", api.Pause{App: "apps/a"}))
	missed := w.commit("apps/a/x.yaml", configMap("a", "k: two"), "apps/b/x.yaml", configMap("b", "k: two"))
	w.sync(api.SyncRequest{}, api.Paused)
	w.commit("apps/a/x.yaml", configMap("a", "k: three"))
	w.must(w.Service.Resume("ana", "", "apps/a"))
	w.sync(api.SyncRequest{}, api.Synced)
	for _, revision := range []string{before, missed} {
		if _, err := w.Rollback(w.Context(), "ana", api.Rollback{App: "apps/a", Revision: revision}); !errors.Is(err, api.ErrNotFound) {
			t.Errorf("got %v", err)
		}
	}
}

func TestTheSourceSaysWhatItKeptOfARemovedApp(t *testing.T) {
	w := newWorld(t, withApps)
	w.commit("apps/a/x.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: t}}", "apps/b/x.yaml", configMap("b, namespace: t", ""))
	w.sync(api.SyncRequest{}, api.Synced)
	w.commit("apps/a", "")
	w.mentions(w.sync(api.SyncRequest{}, api.Synced).Warnings, "Namespace t", "ConfigMap t/b")
}
