package sync_test

import (
	"errors"
	"os"
	"testing"

	"syncd/internal/config"
	"syncd/internal/object"
	"syncd/internal/state"
	"syncd/internal/sync"
)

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
	held := w.pushTo(sync.Held, deployment("", "image: fixed"), configMap("new", ""), configMap("unrelated", ""))
	w.mentions(held.Errors, "ConfigMap new: the rollback deleted it", "ConfigMap old: the rollback restored it")
	w.expect("Pod", ".spec.containers[0].image", "good")
	w.sync(sync.Request{Confirm: true}, sync.Synced)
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

func TestASecondRollbackPinsOnlyWhatStillDiffers(t *testing.T) {
	w := newWorld(t, func(c *config.Config) { c.History.Limit = 3 })
	first := w.push(deployment("", "image: good"), configMap("c", "k: a")).Revision
	second := w.push(deployment("", "image: good"), configMap("c", "k: b")).Revision
	third := w.push(deployment("", "image: bad"), configMap("c", "k: b")).Revision
	for range 4 {
		w.override(sync.Edit{Action: sync.Restart}) // these don't count against the revisions
	}
	if _, err := w.Rollback(w.Context(), "ana", sync.Rollback{Revision: third}); err == nil {
		t.Error("a rollback that changes nothing pinned the source")
	}
	for _, revision := range []string{first, second} {
		_, err := w.Rollback(w.Context(), "ana", sync.Rollback{Revision: revision})
		w.must(err)
	}
	w.pushTo(sync.Pinned, deployment("", "image: bad"), configMap("c", "k: c"))
	w.expect("Pod", ".spec.containers[0].image", "good")
}

func (w *world) rollBack(revision string) {
	w.Helper()
	_, err := w.Rollback(w.Context(), "ana", sync.Rollback{Revision: revision})
	w.must(err)
}

const image0 = ".spec.containers[0].image"

func TestASecondRollbackKeepsAWaitingRevisionOut(t *testing.T) {
	w := newWorld(t)
	r0 := w.push(deployment("", "image: good"), configMap("c", "k: a")).Revision
	r1 := w.push(deployment("", "image: good"), configMap("c", "k: b")).Revision
	r2 := w.push(deployment("", "image: bad"), configMap("c", "k: b")).Revision
	w.rollBack(r1)
	w.pushTo(sync.Pinned, deployment("", "image: bad"), configMap("c", "k: c"))
	for _, revision := range []string{r0, r2, r0} {
		w.rollBack(revision)
		if result := w.sync(sync.Request{}, sync.Pinned); result.Revision != revision || result.Pin.Waiting == "" {
			t.Fatalf("it is at %s, with %+v", result.Revision, result.Pin)
		}
	}
	w.expect("Pod", image0, "good")
	w.expect("ConfigMap", ".data.k", "a")

	w.mentions(w.pushTo(sync.Held, deployment("", "image: bad"), configMap("c", "k: d")).Errors, "containers[name=main].image: was rolled back")
	w.push(deployment("", "image: fixed"), configMap("c", "k: d"))
	history, err := w.History("", 0, 2)
	w.must(err)
	w.mentions(history.Items[1].Summary, "ended the rollback")
}

func TestWhatWasPushedBeforeARollbackCannotEndIt(t *testing.T) {
	for _, image := range []string{"bad", "worse"} {
		t.Run(image, func(t *testing.T) {
			w := newWorld(t)
			good := w.push(deployment("", "image: good")).Revision
			w.push(deployment("", "image: bad"))
			w.must(w.Pause(w.Context(), "ana", "", "incident", ""))
			w.pushTo(sync.Paused, deployment("replicas: 2", "image: "+image))
			w.rollBack(good)
			w.restart()
			w.must(w.Resume(w.Context(), "ana", ""))
			w.sync(sync.Request{}, sync.Pinned)
			w.pushTo(sync.Pinned, deployment("replicas: 3", "image: "+image))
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
	w.sync(sync.Request{}, sync.Pinned)
	w.expect("Pod", image0, "good")
}

func TestARollbackToTheNewestRevisionEndsThePin(t *testing.T) {
	w := newWorld(t)
	first, second := w.push(configMap("c", "k: a")).Revision, w.push(configMap("c", "k: b")).Revision
	w.rollBack(first)
	w.rollBack(second)
	w.sync(sync.Request{}, sync.Synced)
	w.push(configMap("c", "k: c"))
}

func TestWhatEndsARollback(t *testing.T) {
	web := func(container string) string { return deployment("", "image: a, "+container) }
	custom := func(spec string) string {
		return "{apiVersion: example.com/v1, kind: Queue, metadata: {name: q}, spec: {" + spec + "}}"
	}
	for name, c := range map[string]struct {
		good, bad, next string
		want            sync.State
	}{
		"another field":              {web("workingDir: /a"), web("workingDir: /b"), web("workingDir: /b, tty: true"), sync.Pinned},
		"another spelling":           {web(""), web("resources: {limits: {cpu: 0.25}}"), web("resources: {limits: {cpu: 250m}}"), sync.Pinned},
		"a revert":                   {web("workingDir: /a"), web("workingDir: /b"), web("workingDir: /a"), sync.Synced},
		"one of two fields":          {web(""), web("workingDir: /b, tty: true"), web("workingDir: /c, tty: true"), sync.Held},
		"a new variable's value":     {web(""), web("env: [{name: A, value: bad}]"), web("env: [{name: A, value: fixed}]"), sync.Synced},
		"a list that keeps the flag": {web("args: [a]"), web("args: [a, bad]"), web("args: [x, a, bad]"), sync.Held},
		"a list without it":          {web("args: [a]"), web("args: [a, bad]"), web("args: [a, fixed]"), sync.Synced},
		"within a custom list":       {custom("l: [{image: a, size: 1}]"), custom("l: [{image: bad, size: 1}]"), custom("l: [{image: bad, size: 2}]"), sync.Held},
		"fixed in a custom list":     {custom("l: [{image: a, size: 1}]"), custom("l: [{image: bad, size: 1}]"), custom("l: [{image: b, size: 1}]"), sync.Synced},
		"a part of a new object":     {"", configMap("new", "a: bad, b: bad"), configMap("new", "a: fixed, b: bad"), sync.Held},
		"all of a new object":        {"", configMap("new", "a: bad"), configMap("new", "a: fixed"), sync.Synced},
		"a new object goes":          {"", configMap("new", "a: bad"), "", sync.Synced},
		"a deleted object returns":   {configMap("old", "a: a"), "", configMap("old", "a: b"), sync.Synced},
		"the bad object goes":        {configMap("old", "a: a"), configMap("old", "a: bad"), "", sync.Synced},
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
	w.sync(sync.Request{}, sync.Synced)
	w.generated("MODE=bad", "SIZE=1")
	w.sync(sync.Request{}, sync.Synced)
	w.rollBack(good)
	w.generated("MODE=bad", "SIZE=2")
	w.sync(sync.Request{}, sync.Pinned)
	w.generated("MODE=fixed", "SIZE=2")
	w.sync(sync.Request{}, sync.Synced)
	w.expect("ConfigMap", ".data.MODE", "fixed")
}

func TestAPinOfTheFirstReleaseIsMigrated(t *testing.T) {
	w := newWorld(t)
	good := w.push(deployment("", "image: good")).Revision
	w.push(deployment("", "image: bad"))
	w.rollBack(good)
	w.must(w.store.Write(func(txn *state.WriteTxn) error { // as that release left it
		key := object.Deployment.Key("default", "web")
		known, _ := state.Sources.Get(&txn.ReadTxn, "default")
		known.BeforeRollback, known.Pin.Head, known.Pin.Objects = state.Revision{}, "", map[object.Key]string{key: "0123"}
		state.Sources.Put(txn, "default", known)
		state.RolledBack.Delete(txn, state.FileKey("default", key.ID()))
		return nil
	}))
	w.restart()
	w.sync(sync.Request{}, sync.Pinned)
	w.pushTo(sync.Pinned, deployment("replicas: 2", "image: bad"))
	w.push(deployment("", "image: fixed"))
}

func TestAReleaseDoesWhatItsPreviewShowed(t *testing.T) {
	w := newWorld(t)
	good := w.push(deployment("", "image: good"), configMap("c", "k: a")).Revision
	w.push(deployment("", "image: bad"), configMap("c", "k: a"))
	w.rollBack(good)
	preview, err := w.PreviewRelease(w.Context(), "")
	w.must(err)
	w.mentions(preview.Changes, `"after":"bad"`)
	w.commit("app.yaml", deployment("", "image: bad")+"\n---\n"+configMap("c", "k: b"))
	if _, err := w.ReleaseAsPreviewed(w.Context(), "ana", "", preview.Digest, false); !errors.Is(err, sync.ErrOutdated) {
		t.Fatalf("got %v", err)
	}
	w.sync(sync.Request{}, sync.Pinned)
	w.expect("Pod", image0, "good")

	preview, err = w.PreviewRelease(w.Context(), "")
	w.must(err)
	results, err := w.ReleaseAsPreviewed(w.Context(), "ana", "", preview.Digest, false)
	if w.must(err); results[0].State != sync.Synced || sync.Summarize(results[0].Changes) != "2 configured" {
		t.Errorf("got %+v", results[0])
	}
	w.expect("Pod", image0, "bad")
}
