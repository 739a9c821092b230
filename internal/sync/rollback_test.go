package sync_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"syncd/internal/api"
	"syncd/internal/config"
)

func TestARollbackHoldsUntilTheBadObjectChanges(t *testing.T) {
	w := newWorld(t)
	good := w.push(deployment("", "image: good"), configMap("old", "")).Revision
	w.push(deployment("", "image: worse"))
	w.push(deployment("", "image: bad"), configMap("new", ""))
	rollBack := func() {
		_, err := w.Rollback(w.Context(), "ana", api.Rollback{Revision: good[:7]})
		w.must(err)
		w.expect("Pod", ".spec.containers[0].image", "good")
		w.expect("ConfigMap", names, "old")
	}
	rollBack()
	w.restart()
	if result := w.pushTo(api.Pinned, deployment("", "image: bad"), configMap("new", ""), configMap("unrelated", "")); result.Revision != good {
		t.Errorf("it is at %s", result.Revision)
	}
	w.expect("Pod", ".spec.containers[0].image", "good")
	held := w.pushTo(api.Held, deployment("", "image: fixed"), configMap("new", ""), configMap("unrelated", ""))
	w.mentions(held.Errors, "ConfigMap new: the rollback deleted it", "ConfigMap old: the rollback restored it")
	w.expect("Pod", ".spec.containers[0].image", "good")
	w.sync(api.SyncRequest{Confirm: true}, api.Synced)
	w.expect("ConfigMap", names, "new unrelated")

	rollBack()
	_, err := w.Service.Release(w.Context(), "ana", api.Release{})
	w.must(err)
	w.sync(api.SyncRequest{}, api.Synced)
	w.expect("Pod", ".spec.containers[0].image", "fixed")
	w.expect("ConfigMap", names, "new unrelated")
	if _, err := w.Rollback(w.Context(), "ana", api.Rollback{Revision: "0000000"}); !errors.Is(err, api.ErrNotFound) {
		t.Errorf("got %v", err)
	}
}

func TestASecondRollbackPinsOnlyWhatStillDiffers(t *testing.T) {
	w := newWorld(t, func(c *config.Config) { c.History.Limit = 3 })
	first := w.push(deployment("", "image: good"), configMap("c", "k: a")).Revision
	second := w.push(deployment("", "image: good"), configMap("c", "k: b")).Revision
	third := w.push(deployment("", "image: bad"), configMap("c", "k: b")).Revision
	for range 4 {
		w.override(api.Edit{Action: api.Restart}) // these don't count against the revisions
	}
	if _, err := w.Rollback(w.Context(), "ana", api.Rollback{Revision: third}); err == nil {
		t.Error("a rollback that changes nothing pinned the source")
	}
	for _, revision := range []string{first, second} {
		_, err := w.Rollback(w.Context(), "ana", api.Rollback{Revision: revision})
		w.must(err)
	}
	w.pushTo(api.Pinned, deployment("", "image: bad"), configMap("c", "k: c"))
	w.expect("Pod", ".spec.containers[0].image", "good")
}

func (w *world) rollBack(revision string) {
	w.Helper()
	_, err := w.Rollback(w.Context(), "ana", api.Rollback{Revision: revision})
	w.must(err)
}

const image0 = ".spec.containers[0].image"

func TestASecondRollbackKeepsAWaitingRevisionOut(t *testing.T) {
	w := newWorld(t)
	r0 := w.push(deployment("", "image: good"), configMap("c", "k: a")).Revision
	r1 := w.push(deployment("", "image: good"), configMap("c", "k: b")).Revision
	r2 := w.push(deployment("", "image: bad"), configMap("c", "k: b")).Revision
	w.rollBack(r1)
	w.pushTo(api.Pinned, deployment("", "image: bad"), configMap("c", "k: c"))
	for _, revision := range []string{r0, r2, r0} {
		w.rollBack(revision)
		if result := w.sync(api.SyncRequest{}, api.Pinned); result.Revision != revision || result.Pin.Waiting == "" {
			t.Fatalf("it is at %s, with %+v", result.Revision, result.Pin)
		}
	}
	w.expect("Pod", image0, "good")
	w.expect("ConfigMap", ".data.k", "a")

	w.mentions(w.pushTo(api.Held, deployment("", "image: bad"), configMap("c", "k: d")).Errors, "containers[name=main].image: was rolled back")
	w.push(deployment("", "image: fixed"), configMap("c", "k: d"))
	history, err := w.History(api.Selection{}, 0, 2)
	w.must(err)
	w.mentions(history.Items[1].Summary, "ended the rollback")
}

func TestWhatWasPushedBeforeARollbackCannotEndIt(t *testing.T) {
	for _, image := range []string{"bad", "worse"} {
		t.Run(image, func(t *testing.T) {
			w := newWorld(t)
			good := w.push(deployment("", "image: good")).Revision
			w.push(deployment("", "image: bad"))
			w.must(w.Service.Pause("ana", api.Pause{Reason: "incident", TTL: ""}))
			w.pushTo(api.Paused, deployment("replicas: 2", "image: "+image))
			w.rollBack(good)
			w.restart()
			w.must(w.Service.Resume("ana", "", ""))
			w.sync(api.SyncRequest{}, api.Pinned)
			w.pushTo(api.Pinned, deployment("replicas: 3", "image: "+image))
			w.expect("Pod", image0, "good")
			w.push(deployment("", "image: fixed"))
		})
	}
}

func TestARollbackOutlastsAnUnreachableSource(t *testing.T) {
	w := newWorld(t)
	good := w.push(deployment("", "image: good")).Revision
	w.push(deployment("", "image: bad"))
	w.commit("app.yaml", deployment("", "image: worse"))
	w.must(os.Rename(w.repo.Dir+"/.git", w.repo.Dir+"/away"))
	w.rollBack(good)
	w.must(os.Rename(w.repo.Dir+"/away", w.repo.Dir+"/.git"))
	w.sync(api.SyncRequest{}, api.Pinned)
	w.expect("Pod", image0, "good")
}

func TestARollbackToTheNewestRevisionEndsThePin(t *testing.T) {
	w := newWorld(t)
	first, second := w.push(configMap("c", "k: a")).Revision, w.push(configMap("c", "k: b")).Revision
	w.rollBack(first)
	w.rollBack(second)
	w.sync(api.SyncRequest{}, api.Synced)
	w.push(configMap("c", "k: c"))
}

func TestWhatEndsARollback(t *testing.T) {
	web := func(container string) string { return deployment("", "image: a, "+container) }
	custom := func(spec string) string {
		return "{apiVersion: example.com/v1, kind: Queue, metadata: {name: q}, spec: {" + spec + "}}"
	}
	for name, c := range map[string]struct {
		good, bad, next string
		want            api.State
	}{
		"another field":              {web("workingDir: /a"), web("workingDir: /b"), web("workingDir: /b, tty: true"), api.Pinned},
		"another spelling":           {web(""), web("resources: {limits: {cpu: 0.25}}"), web("resources: {limits: {cpu: 250m}}"), api.Pinned},
		"a revert":                   {web("workingDir: /a"), web("workingDir: /b"), web("workingDir: /a"), api.Synced},
		"one of two fields":          {web(""), web("workingDir: /b, tty: true"), web("workingDir: /c, tty: true"), api.Held},
		"a new variable's value":     {web(""), web("env: [{name: A, value: bad}]"), web("env: [{name: A, value: fixed}]"), api.Synced},
		"a list that keeps the flag": {web("args: [a]"), web("args: [a, bad]"), web("args: [x, a, bad]"), api.Held},
		"a list without it":          {web("args: [a]"), web("args: [a, bad]"), web("args: [a, fixed]"), api.Synced},
		"within a custom list":       {custom("l: [{image: a, size: 1}]"), custom("l: [{image: bad, size: 1}]"), custom("l: [{image: bad, size: 2}]"), api.Held},
		"fixed in a custom list":     {custom("l: [{image: a, size: 1}]"), custom("l: [{image: bad, size: 1}]"), custom("l: [{image: b, size: 1}]"), api.Synced},
		"a part of a new object":     {"", configMap("new", "a: bad, b: bad"), configMap("new", "a: fixed, b: bad"), api.Held},
		"all of a new object":        {"", configMap("new", "a: bad"), configMap("new", "a: fixed"), api.Synced},
		"a new object goes":          {"", configMap("new", "a: bad"), "", api.Synced},
		"a deleted object returns":   {configMap("old", "a: a"), "", configMap("old", "a: b"), api.Synced},
		"the bad object goes":        {configMap("old", "a: a"), configMap("old", "a: bad"), "", api.Synced},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			good := w.push(configMap("stays", ""), c.good).Revision
			w.push(configMap("stays", ""), c.bad)
			w.rollBack(good)
			w.pushTo(c.want, configMap("stays", ""), c.next)
		})
	}
}

func TestARollbackOfGeneratedConfigGoesByItsKeys(t *testing.T) {
	w := newWorld(t)
	good := w.generated("MODE=good", "SIZE=1")
	w.sync(api.SyncRequest{}, api.Synced)
	w.generated("MODE=bad", "SIZE=1")
	w.sync(api.SyncRequest{}, api.Synced)
	w.rollBack(good)
	w.generated("MODE=bad", "SIZE=2")
	w.sync(api.SyncRequest{}, api.Pinned)
	w.generated("MODE=fixed", "SIZE=2")
	w.sync(api.SyncRequest{}, api.Synced)
	w.expect("ConfigMap", ".data.MODE", "fixed")
}

func TestAReleaseDoesWhatItsPreviewShowed(t *testing.T) {
	w := newWorld(t)
	good := w.push(deployment("", "image: good"), configMap("c", "k: a")).Revision
	w.push(deployment("", "image: bad"), configMap("c", "k: a"))
	w.rollBack(good)
	preview, err := w.PreviewRelease(w.Context(), api.Release{})
	w.must(err)
	w.mentions(preview.Changes, `"after":"bad"`)
	w.commit("app.yaml", deployment("", "image: bad")+"\n---\n"+configMap("c", "k: b"))
	if _, err := w.Service.Release(w.Context(), "ana", api.Release{Digest: preview.Digest, Confirm: false}); !errors.Is(err, api.ErrOutdated) {
		t.Fatalf("got %v", err)
	}
	w.sync(api.SyncRequest{}, api.Pinned)
	w.expect("Pod", image0, "good")

	preview, err = w.PreviewRelease(w.Context(), api.Release{})
	w.must(err)
	results, err := w.Service.Release(w.Context(), "ana", api.Release{Digest: preview.Digest, Confirm: false})
	if w.must(err); results[0].State != api.Synced || api.Summarize(results[0].Changes) != "2 configured" {
		t.Errorf("got %+v", results[0])
	}
	w.expect("Pod", image0, "bad")
}

func TestEveryUndoneRevisionStaysOut(t *testing.T) {
	for name, stops := range map[string][]int{"two rollbacks": {1, 0}, "one rollback over both": {0}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			var revisions []string
			for _, image := range []string{"v1", "v2bad", "v3bad"} {
				revisions = append(revisions, w.push(deployment("", "image: "+image)).Revision)
			}
			for _, stop := range stops {
				w.rollBack(revisions[stop])
			}
			w.restart()
			w.mentions(w.pushTo(api.Held, deployment("", "image: v2bad")).Errors, "image", "was rolled back")
			w.expect("Pod", image0, "v1")
			w.push(deployment("", "image: v4"))
		})
	}
}

func TestAnUndoneVersionOfGeneratedConfigStaysOut(t *testing.T) {
	w := newWorld(t)
	var revisions []string
	for _, mode := range []string{"good", "bad", "worse"} {
		revisions = append(revisions, w.generated("MODE="+mode))
		w.sync(api.SyncRequest{}, api.Synced)
	}
	w.rollBack(revisions[0])
	w.generated("MODE=bad")
	w.sync(api.SyncRequest{}, api.Held)
	w.generated("MODE=fixed")
	w.sync(api.SyncRequest{}, api.Synced)
}

func TestARenameIsNoFix(t *testing.T) {
	web := func(container string, renames ...string) string {
		return strings.NewReplacer(renames...).Replace(deployment("", container))
	}
	for name, c := range map[string]struct {
		good, bad, next string
		want            api.State
	}{
		"the container":         {web("image: a"), web("image: bad"), web("image: bad", "main", "app"), api.Held},
		"the container, fixed":  {web("image: a"), web("image: bad"), web("image: b", "main", "app"), api.Synced},
		"the Deployment":        {web("image: a"), web("image: bad"), web("image: bad", "web", "shop"), api.Held},
		"the Deployment, fixed": {web("image: a"), web("image: bad"), web("image: b", "web", "shop"), api.Synced},
		"a copy":                {web("image: a"), web("image: bad"), web("image: a") + "\n---\n" + web("image: bad", "web", "shop"), api.Held},
		"a variable":            {web("image: a"), web("image: a, env: [{name: A, value: bad}]"), web("image: a, env: [{name: B, value: bad}]"), api.Held},
		"a key":                 {configMap("c", "a: good"), configMap("c", "a: bad"), configMap("c", "b: bad"), api.Held},
		"a new object":          {"", configMap("new", "a: bad"), configMap("newer", "a: bad"), api.Held},
		"the value was there":   {configMap("c", "a: good, b: x"), configMap("c", "a: x, b: x"), configMap("d", "a: good, b: x"), api.Synced},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			good := w.push(configMap("stays", ""), c.good).Revision
			w.push(configMap("stays", ""), c.bad)
			w.rollBack(good)
			if result := w.pushTo(c.want, configMap("stays", ""), c.next); c.want == api.Held {
				w.mentions(result.Errors, "under another name")
			}
		})
	}
}

func TestAMoveToAnotherAppIsNoFix(t *testing.T) {
	bad := deployment("", "image: bad")
	for name, c := range map[string]struct {
		moved string
		then  func(*world)
		want  string
	}{
		"fixed":     {bad, func(w *world) { w.commit("apps/b/web.yaml", deployment("", "image: fixed")) }, "fixed"},
		"confirmed": {bad, func(w *world) { _, err := w.Sync(w.Context(), api.SyncRequest{Confirm: true}); w.must(err) }, "bad"},
		"released": {bad, func(w *world) {
			_, err := w.Service.Release(w.Context(), "ana", api.Release{App: "apps/a"})
			w.must(err)
		}, "bad"},
		"renamed too": {strings.ReplaceAll(bad, "web", "shop"), func(w *world) { w.commit("apps/b/web.yaml", deployment("", "image: fixed")) }, "fixed"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, withApps)
			good := w.commit("apps/a/c.yaml", configMap("a", ""), "apps/b/c.yaml", configMap("b", ""), "apps/a/web.yaml", deployment("", "image: good"))
			w.sync(api.SyncRequest{}, api.Synced)
			w.commit("apps/a/web.yaml", bad)
			w.sync(api.SyncRequest{}, api.Synced)
			_, err := w.Rollback(w.Context(), "ana", api.Rollback{App: "apps/a", Revision: good})
			w.must(err)
			w.commit("apps/a/web.yaml", "", "apps/b/web.yaml", c.moved)
			w.mentions(w.sync(api.SyncRequest{}, api.Held).Errors, "image", "the rollback is of")
			w.restart()
			w.sync(api.SyncRequest{}, api.Held)
			w.expect("Pod", image0, "good")
			c.then(w)
			_, err = w.Sync(w.Context(), api.SyncRequest{})
			w.must(err)
			w.expect("Pod", image0, c.want)
			w.sync(api.SyncRequest{}, api.Synced)
		})
	}
}
