package sync_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	gosync "sync"
	"testing"
	"time"

	"syncd/internal/api"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// These tests are of writes to a cluster that are slow, cut off, or refused halfway.

func setKey(name, value string) api.Edit {
	return api.Edit{Kind: "cm", Name: name, Patch: []byte(`{"data":{"k":"` + value + `"}}`), Reason: "incident", TTL: "30m"}
}

func TestAnOverrideDoesNotWaitForAnotherAppsWrite(t *testing.T) {
	server := newStandIn(t, "34")
	w := standInWorld(t, server)
	w.settings.Sources[0].Apps = []string{"apps/*"}
	w.restart()
	w.commit("apps/slow/a.yaml", configMap("slow", "k: a"), "apps/urgent/a.yaml", configMap("urgent", "k: a"))
	w.sync(api.SyncRequest{}, api.Synced)

	// The server holds the write until the override has been answered. The timeout only ends a test that has failed.
	held, release := context.WithTimeout(t.Context(), 30*time.Second)
	defer release()
	arrived := make(chan struct{})
	server.beforeWrite.Store(new(func(name string) bool {
		if name == "slow" {
			close(arrived)
			<-held.Done()
		}
		return true
	}))
	w.commit("apps/slow/a.yaml", configMap("slow", "k: b"))
	var syncing gosync.WaitGroup
	syncing.Go(func() { _, _ = w.Sync(w.Context(), api.SyncRequest{}) })
	select {
	case <-arrived:
	case <-held.Done():
	}
	w.override(setKey("urgent", "hand"))
	w.expect("ConfigMap", ".data.k", "a hand")
	if held.Err() != nil {
		t.Error("the override waited for the other app's write")
	}
	release()
	syncing.Wait()
	w.expect("ConfigMap", ".data.k", "b hand")
}

// cutOff lets an action write to the cluster, and then restarts on the store as it was at the first write.
// That is what a kill between the write and its record leaves.
func (w *world) cutOff(server *standIn, action func()) {
	w.Helper()
	file := filepath.Join(w.settings.State, state.FileName)
	copyStore := gosync.OnceValues(func() ([]byte, error) { return os.ReadFile(file) })
	server.beforeWrite.Store(new(func(string) bool { _, _ = copyStore(); return true }))
	action()
	server.beforeWrite.Store(nil)
	before, err := copyStore()
	w.must(err)
	w.stop()
	w.must(os.WriteFile(file, before, 0o600))
	w.start()
	if stored := w.View().Store; state.Intents.Len(stored)+state.HandIntents.Len(stored)+state.HookObjects.Len(stored) == 0 {
		w.Fatal("the store has no intent of the write")
	}
}

func TestAnOverrideThatWasCutOffStillExpires(t *testing.T) {
	for name, c := range map[string]struct {
		edit   api.Edit
		during string
	}{
		"a patch":    {setKey("a", "hand"), "hand git"},
		"a deletion": {api.Edit{Action: api.Delete, Kind: "cm", Name: "a", Reason: "incident", TTL: "30m"}, "git"},
	} {
		t.Run(name, func(t *testing.T) {
			server := newStandIn(t, "34")
			w := standInWorld(t, server)
			w.push(configMap("a", "k: git"), configMap("b", "k: git"))
			w.cutOff(server, func() { w.override(c.edit) })
			w.sync(api.SyncRequest{}, api.Drifted)
			if got := w.Overrides(); len(got) != 1 || got[0].Actor != "ana" || got[0].Reason != "incident" {
				t.Fatalf("the overrides are %+v", got)
			}
			w.pass(29 * time.Minute)
			w.expect("ConfigMap", ".data.k", c.during)
			w.pass(31 * time.Minute)
			w.expectOverrides(0)
			w.expect("ConfigMap", ".data.k", "git git")
		})
	}
}

func TestARevertThatWasCutOffEndsItsOverride(t *testing.T) {
	server := newStandIn(t, "34")
	w := standInWorld(t, server)
	w.push(configMap("a", "k: git"))
	id := w.override(setKey("a", "hand")).ID
	w.cutOff(server, func() {
		_, err := w.Revert(w.Context(), "ben", api.Reversion{Selection: api.Selection{Override: id}})
		w.must(err)
	})
	w.sync(api.SyncRequest{}, api.Synced)
	w.expectOverrides(0)
	w.expect("ConfigMap", ".data.k", "git")
	history, err := w.History(api.Selection{}, 0, 1)
	w.must(err)
	w.mentions(history.Items, `"actor":"ben"`, "the cluster shows that it landed")
}

func TestARollbackThatWasCutOffIsFinishedAndPinned(t *testing.T) {
	server := newStandIn(t, "34")
	w := standInWorld(t, server)
	good := w.push(configMap("a", "k: good"), configMap("old", "k: good")).Revision
	w.push(configMap("a", "k: bad"), configMap("new", "k: bad"))
	w.cutOff(server, func() { w.rollBack(good) })
	if result := w.sync(api.SyncRequest{}, api.Pinned); result.Revision != good || result.Pin.Actor != "ana" || result.Objects != 2 {
		t.Fatalf("got %+v", result)
	}
	w.pushTo(api.Pinned, configMap("a", "k: bad"), configMap("new", "k: bad"), configMap("unrelated", ""))
	w.expect("ConfigMap", "['metadata.name','data.k']", "a good old good")
	w.expectDrift()
}

func TestARollbackThatLandsInPartIsPinnedAndCarriesOn(t *testing.T) {
	server := newStandIn(t, "34")
	w := standInWorld(t, server)
	good := w.push(configMap("a", "k: good")).Revision
	w.push(configMap("a", "k: bad"), configMap("new", "k: bad"))
	server.beforeWrite.Store(new(func(name string) bool { return name != "new" })) // deletions come last
	_, err := w.Rollback(w.Context(), "ana", api.Rollback{Revision: good})
	if !errors.Is(err, reconcile.ErrUnreachable) {
		t.Fatalf("got %v", err)
	}
	w.mentions(err.Error(), "only in part", "a policy forbids it")
	w.restart()
	w.sync(api.SyncRequest{}, api.Pinned)
	w.expect("ConfigMap", ".data.k", "good bad")

	server.beforeWrite.Store(nil)
	w.rollBack(good)
	w.expect("ConfigMap", ".data.k", "good")
	if result := w.sync(api.SyncRequest{}, api.Pinned); result.Revision != good || result.Objects != 1 {
		t.Errorf("got %+v", result)
	}
}

func TestARollbackBringsBackAKindThatIsNoLongerWatched(t *testing.T) {
	server := newStandIn(t, "34")
	w := standInWorld(t, server)
	good := w.push(configMap("a", ""), service("ports: [{port: 80}]")).Revision
	w.push(configMap("a", ""))
	w.restart()
	w.sync(api.SyncRequest{}, api.Synced)
	w.rollBack(good)
	w.mentions(server.spec("/api/v1/namespaces/default/services/web"), `"port":80`)
}

func TestAnOverrideOfAnUndeclaredKindExpiresAfterARestart(t *testing.T) {
	server := newStandIn(t, "34")
	w := standInWorld(t, server)
	w.push(configMap("a", ""))
	w.override(api.Edit{Action: api.Create, Kind: "svc", Name: "web", Manifest: service("ports: [{port: 80}]")})
	w.override(api.Edit{Kind: "svc", Name: "web", Patch: []byte(`{"spec":{"externalIPs":["127.0.0.2"]}}`)})
	w.restart()
	w.sync(api.SyncRequest{}, api.Synced)
	w.pass(2 * time.Hour)
	w.expectOverrides(0)
}
