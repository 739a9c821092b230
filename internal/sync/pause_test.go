package sync_test

import (
	"errors"
	"testing"
	"time"

	"syncd/internal/api"
)

func TestPausingASourcePausesItsApps(t *testing.T) {
	w := newWorld(t, withApps)
	w.commit("apps/a/x.yaml", configMap("a", "k: old"))
	w.sync(api.SyncRequest{}, api.Synced)
	w.must(w.Service.Pause("ana", api.Pause{TTL: "1h"}))
	w.commit("apps/a/x.yaml", configMap("a", "k: new"))
	w.sync(api.SyncRequest{}, api.Paused)
	w.expectApps("a paused")
	if err := w.Service.Resume("ana", "", "apps/a"); !errors.Is(err, api.ErrConflict) {
		t.Errorf("resuming one app gave %v", err)
	}
	w.expect("ConfigMap", ".data.k", "old")
	w.pass(2 * time.Hour)
	w.sync(api.SyncRequest{}, api.Synced)
	w.expect("ConfigMap", ".data.k", "new")
}
