package sync_test

import (
	"errors"
	"testing"

	"syncd/internal/config"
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
