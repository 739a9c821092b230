package sync_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"syncd/internal/api"
	"syncd/internal/config"
	"syncd/internal/gittest"
	"syncd/internal/inputtest"
)

func TestWhatCantBeFetchedStopsOnlyItsApps(t *testing.T) {
	lib := gittest.New(t)
	lib.Write("held/a.yaml", configMap("held", "k: v"))
	lib.Write("base/kustomization.yaml", "configMapGenerator: [{name: based, options: {disableNameSuffixHash: true}}]")
	commit := lib.Commit("library")
	inner := gittest.New(t)
	inner.Write("a.yaml", configMap("inner", "k: v"))
	innerCommit := inner.Commit("library")
	libServer, innerServer := lib.Serve(), inner.Serve()
	w := newWorld(t, func(settings *config.Config) {
		settings.Sources[0].Apps = []string{"apps/*", "apps/sub/envs/*", "teams/*/held"}
		settings.Credentials = []config.Credential{{URL: libServer.URL}, {URL: innerServer.URL}}
	})
	var modules string
	for path, to := range map[string][2]string{"teams/a": {libServer.URL, commit}, "vendor": {libServer.URL, commit}, "apps/sub/lib": {innerServer.URL, innerCommit}} {
		modules += fmt.Sprintf("[submodule %q]\npath = %s\nurl = %s\n", path, path, to[0])
		w.must(os.MkdirAll(filepath.Join(w.repo.Dir, path), 0o755))
		w.repo.Git("update-index", "--add", "--cacheinfo", "160000,"+to[1]+","+path)
	}
	large := configMap("large", "k: v")
	pointer, oid := gittest.LFSPointer(large)
	stored := filepath.Join(".git/lfs/objects", oid[:2], oid[2:4], oid)
	w.commit(".gitmodules", modules, "apps/plain/a.yaml", configMap("plain", "k: one"), "apps/sub/envs/x/a.yaml", configMap("nested", "k: one"),
		"apps/based/kustomization.yaml", "resources: [../../vendor/base]", "apps/lfs/a.yaml", configMap("large", "k: small"))
	w.sync(api.SyncRequest{}, api.Synced)
	const all = "based held inner large nested plain"
	w.expect("ConfigMap", names, all)

	libServer.SetDown(true)
	innerServer.SetDown(true)
	w.stop()
	w.must(os.RemoveAll(filepath.Join(w.settings.State, "git")))
	w.start()
	for _, value := range []string{"two", "three"} {
		w.commit("apps/plain/a.yaml", configMap("plain", "k: "+value), "apps/sub/envs/x/a.yaml", configMap("nested", "k: "+value), "apps/lfs/a.yaml", pointer)
		w.sync(api.SyncRequest{}, api.Refused)
		w.expect("ConfigMap/plain", ".data.k", value)
		w.expect("ConfigMap/nested", ".data.k", value)
		w.expect("ConfigMap", names, all)
		for app, cause := range map[string]string{"apps/sub": "apps/sub/lib", "apps/based": "vendor", "teams/a/held": "teams/a", "apps/lfs": "Git LFS"} {
			status, err := w.App("default", app)
			w.must(err)
			if status.State != api.Refused {
				t.Errorf("%s is %s", app, status.State)
			}
			w.mentions(status.Errors, cause, "can't be fetched")
		}
		w.mentions(w.Status().Sources[0].Own, "teams/a")
	}

	// A poll is enough, with no commit and no request.
	libServer.SetDown(false)
	innerServer.SetDown(false)
	w.repo.Write(stored, large)
	w.runInBackground()
	w.await("the recovery", func() bool { return w.Status().Sources[0].State == api.Synced })
	w.expect("ConfigMap", names, all)
	w.expect("ConfigMap/large", ".data.k", "v")
}

func TestRollbackToAVersion(t *testing.T) {
	for _, app := range []string{"", "apps/web"} {
		t.Run("app="+app, func(t *testing.T) {
			charts, registry := inputtest.NewRepository(t), inputtest.NewRegistry(t)
			versions := []string{"1.0.0+build.1", "1.1.0", "1.2.0"}
			source := config.Source{URL: charts.URL, Chart: "web"}
			if app != "" { // the second version leaves the app alone
				versions, source = []string{"1.0.0", "1.1.0", "1.2.0"}, config.Source{URL: registry.URL + "/all", Apps: []string{"apps/*"}}
			}
			w := newWorld(t, func(settings *config.Config) {
				s := &settings.Sources[0]
				s.URL, s.Chart, s.Apps, s.Ref = source.URL, source.Chart, source.Apps, "1.x"
			})
			for i, value := range []string{"good", "good", "bad"} {
				web, other := configMap("web", "k: "+value), configMap("other", fmt.Sprint("k: v", i))
				charts.AddChart("web", versions[i], map[string]string{"templates/a.yaml": web, "templates/b.yaml": other})
				if app != "" {
					registry.PushArtifact("all", versions[i], map[string]string{"apps/web/a.yaml": web, "apps/other/a.yaml": other})
				}
				w.sync(api.SyncRequest{}, api.Synced)
			}
			w.expect("ConfigMap/web", ".data.k", "bad")
			_, err := w.Rollback(t.Context(), "ana", api.Rollback{App: app, Revision: "1.0.1"})
			w.mentions(err, "not found")
			_, err = w.Rollback(t.Context(), "ana", api.Rollback{App: app, Revision: versions[1], DryRun: true})
			w.must(err)
			_, err = w.Rollback(t.Context(), "ana", api.Rollback{App: app, Revision: versions[0]})
			w.must(err)
			w.sync(api.SyncRequest{}, api.Pinned)
			w.expect("ConfigMap/web", ".data.k", "good")
			if app == "" {
				w.expect("ConfigMap/other", ".data.k", "v0")
			}
		})
	}
}
