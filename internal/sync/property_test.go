package sync_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"syncd/internal/api"
	"syncd/internal/state"
)

func TestASecondApplyChangesNothing(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		w, d := newTrial(t), drawDraft(t, "web")
		w.publishDraft(d)
		w.land(api.SyncRequest{})
		for range rapid.IntRange(0, 3).Draw(t, "patches") {
			_ = w.patch(d, d.drawPatch(t)) // a refused one is as good as none
		}
		d = d.edited(t)
		w.publishDraft(d)
		request := api.SyncRequest{Revert: rapid.Bool().Draw(t, "revert")}
		w.land(request)

		summary, version := w.summary(), w.View().Store.ResourceVersion()
		again := func(when string) {
			if changes := w.land(request).Changes; len(changes) > 0 || w.View().Store.ResourceVersion() != version {
				t.Fatalf("%s, a second apply wrote objects: %v", when, changes)
			}
			w.same(when, w.summary(), summary)
		}
		wrote := w.wrote()
		if again("at once"); wrote() {
			t.Fatal("a second apply wrote to the store")
		}
		w.restart()
		wrote = w.wrote()
		if again("after a restart"); wrote() {
			t.Fatal("a second apply wrote to the store after a restart")
		}
		w.must(w.store.Write(func(txn *state.WriteTxn) error {
			known, _ := state.Apps.Get(&txn.ReadTxn, "default")
			known.Reload = true
			state.Apps.Put(txn, "default", known)
			return nil
		}))
		again("with every file read again")
	})
}

// placed is a draft in its file.
type placed struct {
	draft
	file string
}

var anyFile = rapid.SampledFrom([]string{"a.yaml", "b.yaml", "apps/c.yaml", "apps/deep/d.yaml"})

func filesOf(objects []placed) map[string]string {
	files := map[string]string{"keep.yaml": configMap("keep", "")} // a source that is left empty would be held
	for _, o := range objects {
		files[o.file] += "---\n" + o.String() + "\n"
	}
	return files
}

// drawCommit adds, edits, moves and deletes objects. Names are few, so that what was deleted comes back.
func drawCommit(t *rapid.T, objects []placed) []placed {
	for range rapid.IntRange(1, 4).Draw(t, "changes") {
		name := rapid.SampledFrom([]string{"web", "api", "db"}).Draw(t, "name")
		i := slices.IndexFunc(objects, func(o placed) bool { return o.name == name })
		if i < 0 {
			objects = append(objects, placed{drawDraft(t, name), anyFile.Draw(t, "file")})
			continue
		}
		switch rapid.SampledFrom([]string{"edit", "move", "edit", "delete"}).Draw(t, "change") {
		case "edit":
			objects[i].draft = objects[i].edited(t)
		case "move":
			objects[i].file = anyFile.Draw(t, "file")
		case "delete":
			objects = slices.Delete(objects, i, i+1)
		}
	}
	return objects
}

// These are refused by the parser, the validation, the plan and the target.
var anyMistake = rapid.SampledFrom([]string{
	"a: [", configMap("Bad_Name", ""), configMap("keep", "k: twin"),
	"{apiVersion: v1, kind: Service, metadata: {name: bad}, spec: {type: NodePort, ports: [{port: 1, nodePort: 1}]}}",
})

func TestAnIncrementalSyncEqualsAColdOne(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		w := newTrial(t)
		var objects []placed
		for range rapid.IntRange(1, 5).Draw(t, "commits") {
			objects = drawCommit(t, objects)
			files := filesOf(objects)
			switch rapid.SampledFrom([]string{"applied", "refused", "restart", "skipped file", "unseen"}).Draw(t, "commit") {
			case "refused":
				files[anyFile.Draw(t, "file")] += "---\n" + anyMistake.Draw(t, "mistake")
				w.publish(files)
				version := w.View().Store.ResourceVersion()
				if w.sync(api.SyncRequest{}, api.Refused); w.View().Store.ResourceVersion() != version {
					t.Fatal("a refused revision wrote objects")
				}
				continue
			case "unseen":
				w.publish(files)
				continue
			case "restart":
				w.restart()
			case "skipped file":
				file := anyFile.Draw(t, "file")
				if files[file] == "" {
					files[file] = "replicas: 3\n"
					w.publish(files)
					w.look(api.SyncRequest{}) // held, if the file had objects that are now gone
					w.sync(api.SyncRequest{Confirm: true}, api.Synced)
					continue
				}
			}
			w.publish(files)
			w.sync(api.SyncRequest{}, api.Synced)
		}
		w.publish(filesOf(drawCommit(t, objects)))
		w.sync(api.SyncRequest{}, api.Synced)

		incremental := w.summary()
		w.settings.State += "-cold"
		w.restart()
		w.sync(api.SyncRequest{}, api.Synced)
		w.same("incremental against cold", incremental, w.summary())
	})
}

func drawOverride(t *rapid.T, d draft) api.Edit {
	edit := api.Edit{Patch: d.drawPatch(t)}
	if rapid.IntRange(0, 3).Draw(t, "verb") == 3 { // those for containers are refused for other kinds
		edit = rapid.SampledFrom([]api.Edit{
			{Action: api.SetEnv, Container: "main", Set: map[string]string{"A": "x", "HAND": "x"}},
			{Action: api.SetEnv, Container: "main", Unset: []string{"A"}},
			{Action: api.SetEnv, Container: "main", Unset: []string{"HAND"}},
			{Action: api.SetImage, Container: "main", Image: "b"},
			{Action: api.Delete},
		}).Draw(t, "edit")
	}
	edit.Kind, edit.Name, edit.TTL = d.kind, d.name, fmt.Sprint(rapid.IntRange(1, 3).Draw(t, "hours"), "h")
	return edit
}

func TestEndingOverridesInAnyOrderRestoresTheObject(t *testing.T) {
	t.Parallel()
	var runs, changed int
	rapid.Check(t, func(t *rapid.T) {
		w, d := newTrial(t), drawDraft(t, "web")
		w.publishDraft(d)
		w.land(api.SyncRequest{})
		for range rapid.IntRange(0, 2).Draw(t, "patches") {
			_ = w.patch(d, d.drawPatch(t)) // a refused one is as good as none
		}
		w.land(api.SyncRequest{Revert: true})
		added, err := w.Drift(api.Selection{}, "")
		w.must(err)
		w.unordered = len(added) > 0
		original := w.summary()
		for range rapid.IntRange(1, 6).Draw(t, "overrides") {
			edit := drawOverride(t, d)
			effect, err := w.try(edit) // some don't apply after others
			t.Logf("%s %s: %s %v", edit.Action, edit.Patch, effect.ID, err)
		}
		if runs++; len(w.Overrides()) > 0 && fmt.Sprint(w.summary()) != fmt.Sprint(original) {
			changed++
		}
		if rapid.Bool().Draw(t, "restart") {
			w.restart()
		}
		for left := w.Overrides(); len(left) > 0; left = w.Overrides() {
			if rapid.Bool().Draw(t, "expire") {
				w.must(w.Tick(w.Context(), left[0].Expires.Add(time.Minute)))
				continue
			}
			_, err := w.Revert(w.Context(), "ana", api.Reversion{Selection: api.Selection{Override: left[rapid.IntRange(0, len(left)-1).Draw(t, "revert")].ID}})
			w.must(err)
		}
		w.same("after the last override", w.summary(), original)
	})
	if t.Logf("overrides changed the object in %d of %d runs", changed, runs); 2*changed < runs {
		t.Error("most runs had nothing to undo")
	}
}

// TestMain seeds the properties. -rapid.seed on the command line still wins.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}
