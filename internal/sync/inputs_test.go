package sync_test

import (
	"errors"
	"io/fs"
	"os"
	"testing"
	"time"

	"syncd/internal/api"
	"syncd/internal/config"
	"syncd/internal/inputtest"
	"syncd/internal/sync/input"
)

func TestARangeThatMoves(t *testing.T) {
	for _, app := range []string{"", "apps/web"} {
		t.Run("app="+app, func(t *testing.T) {
			charts := inputtest.NewRepository(t)
			digests := map[string]string{}
			publish := func(version, value string) {
				digests[version] = charts.AddChart("web", version, map[string]string{"templates/a.yaml": configMap("web", "k: "+value)})
			}
			publish("1.0.0", "good")
			w := newWorld(t, func(settings *config.Config) {
				settings.Mirrors = []config.Mirror{{From: "https://charts.test", To: charts.URL}}
				if app != "" {
					settings.Sources[0].Apps = []string{"apps/*"}
				}
			})
			ask := func(version string) string {
				return w.commit(app+"/Chart.yaml", "{apiVersion: v2, name: top, version: 1.0.0, dependencies: [{name: web, version: "+version+", repository: 'https://charts.test'}]}")
			}
			runs := func(state api.State, version, value string) api.AppStatus {
				t.Helper()
				w.sync(api.SyncRequest{}, state)
				w.expect("ConfigMap/web", ".data.k", value)
				status, err := w.App("default", app)
				w.must(err)
				if len(status.Inputs) != 1 || status.Inputs[0].Resolved != version {
					t.Fatalf("the inputs are %v, want %s", status.Inputs, version)
				}
				return status
			}
			commit := ask("1.x")
			good := runs(api.Synced, "1.0.0", "good")

			publish("1.1.0", "bad")
			if bad := runs(api.Synced, "1.1.0", "bad"); bad.Revision != commit || bad.RevisionName() == good.RevisionName() {
				t.Errorf("%s followed %s", bad.RevisionName(), good.RevisionName())
			}
			history, err := w.History(api.Selection{Source: "default", App: app}, 0, 2)
			w.must(err)
			w.mentions(history.Items[0].Summary, "web 1.0.0 -> 1.1.0")
			if w.CanRollBack(history.Items[0]) || !w.CanRollBack(history.Items[1]) {
				t.Error("only the earlier resolution can be rolled back to")
			}

			charts.SetDown(true)
			w.restart()
			w.mentions(runs(api.Synced, "1.1.0", "bad").Warnings, "keeps web 1.1.0", "503")
			_, err = w.Rollback(t.Context(), "ana", api.Rollback{App: app, Revision: commit})
			w.mentions(err, "after the +")
			_, err = w.Rollback(t.Context(), "ana", api.Rollback{App: app, Revision: api.Short(good.RevisionName())})
			w.must(err)
			runs(api.Pinned, "1.0.0", "good")

			charts.SetDown(false)
			w.restart()
			w.commit("README.md", "unrelated")
			publish("1.2.0", "bad")
			runs(api.Pinned, "1.0.0", "good")
			publish("1.3.0", "fixed")
			if status := runs(api.Synced, "1.3.0", "fixed"); len(status.Warnings) > 0 {
				t.Errorf("the outage is over, and still: %v", status.Warnings)
			}

			ask("2.0.0")
			w.mentions(runs(api.Refused, "1.3.0", "fixed").Errors, "Chart.yaml", "https://charts.test", "2.0.0")
			publish("2.0.0", "next")
			runs(api.Synced, "2.0.0", "next")

			cache := os.DirFS(w.settings.State + "/inputs")
			w.must(fs.WalkDir(cache, ".", func(path string, _ fs.DirEntry, err error) error {
				return errors.Join(err, os.Chtimes(w.settings.State+"/inputs/"+path, time.Time{}, time.Now().Add(-48*time.Hour)))
			}))
			w.restart()
			w.must(w.CollectInputs())
			for version, digest := range digests {
				_, err := w.Inputs().Read(input.Pin{Ref: input.Ref{Kind: input.Chart}, Digest: digest})
				if neverLanded := version == "1.2.0"; (err != nil) != neverLanded {
					t.Errorf("reading %s after a collection: %v", version, err)
				}
			}
		})
	}
}
