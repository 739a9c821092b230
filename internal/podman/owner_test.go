package podman

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"syncd/internal/config"
	"syncd/internal/object"
	"syncd/internal/state"
)

func startIn(t *testing.T, folder string, snapshot *state.Store, settings config.Podman) *Runtime {
	must(t, StoreOwner(settings, folder, snapshot))
	return New(settings, folder, snapshot, nil, zap.NewNop())
}

func TestTheOwnerGoesWithTheState(t *testing.T) {
	fakePodman(t, "")
	first, moved, snapshot := t.TempDir(), filepath.Join(t.TempDir(), "moved"), state.InMemory()
	owner := hashOfPath(first)
	expect := func(what string, r *Runtime, want, fault string) {
		t.Helper()
		if err := r.takeOwnership(t.Context()); r.owner != want || (err == nil) != (fault == "") || err != nil && !strings.Contains(err.Error(), fault) {
			t.Errorf("%s: the owner is %s, want %s: %v", what, r.owner, want, err)
		}
	}
	expect("a new folder", startIn(t, first, snapshot, config.Podman{}), owner, "")
	must(t, os.Rename(first, moved))
	expect("a moved folder", startIn(t, moved, snapshot, config.Podman{}), owner, "")
	expect("a moved folder that lost its store", startIn(t, moved, state.InMemory(), config.Podman{}), owner, "")

	restored := t.TempDir()
	expect("a copy of the store", startIn(t, restored, snapshot, config.Podman{}), owner, "belong to the state folder "+realPath(moved))
	must(t, os.RemoveAll(moved))
	expect("a restored store", startIn(t, restored, snapshot, config.Podman{}), owner, "")
	expect("a copy with an owner of its own", startIn(t, t.TempDir(), snapshot, config.Podman{Owner: "0123abcd"}), "0123abcd", "")
}

func TestAVolumeIsBoundToOneClaim(t *testing.T) {
	claimOf := func(name, uid string) *corev1.PersistentVolumeClaim {
		claim := object.New(corev1.SchemeGroupVersion.WithKind("PersistentVolumeClaim")).(*corev1.PersistentVolumeClaim)
		claim.Namespace, claim.Name, claim.UID = "default", name, types.UID(uid)
		return claim
	}
	var r *Runtime
	made := func(name, suffix, uid string, second int64) namedVolume {
		key := object.KeyOf(claimOf(name, ""))
		return namedVolume{Name: r.nameOf(key) + suffix, CreatedAt: time.Unix(second, 0), Labels: map[string]string{ownerLabel: r.owner, objectLabel: key.ID(), uidLabel: uid}}
	}
	expect := func(what, name, uid, suffix string, created bool, all ...namedVolume) {
		t.Helper()
		claim := claimOf(name, uid)
		store(t, r, claim)
		got := r.bind(r.store.Read(), r.store.Read().Get(object.KeyOf(claim)), all)
		if want := (state.ClaimVolume{UID: claim.UID, Volume: r.nameOf(object.KeyOf(claim)) + suffix, Created: created}); got != want {
			t.Errorf("%s: got %+v, want %+v", what, got, want)
		}
	}

	r = startIn(t, t.TempDir(), state.InMemory(), config.Podman{})
	expect("a new claim", "db", "one", "", false, made("other", "", "x", 1))
	expect("after the store was lost", "db", "three", "_two", true, made("db", "_two", "two", 2), made("db", "", "", 1))

	// The first release's store has a runtime and no owner.
	r = newRuntime(t)
	user := podOf(t, "p", "volumes: [{name: v, persistentVolumeClaim: {claimName: db}}]")
	user.Status.ContainerStatuses = []corev1.ContainerStatus{{ContainerID: "podman://1"}}
	for _, o := range []object.Typed{user, claimOf("db", "one"), claimOf("unused", "one")} {
		store(t, r, o)
	}
	must(t, r.store.Write(func(txn *state.WriteTxn) error { txn.SetRuntime(true); return nil }))
	r = startIn(t, r.stateFolder, r.store, config.Podman{})
	expect("a claim from before the upgrade", "db", "one", "", true, made("db", "", "", 1))
	expect("one that no Pod has used", "unused", "one", "", false)
	expect("a claim that is declared again", "db", "two", "_two", false, made("db", "", "", 1))
	expect("one that was deleted before the upgrade", "gone", "two", "_two", false, made("gone", "", "", 1))
	expect("one that is newer than a restored backup", "late", "two", "", true, made("late", "", "one", 1))

	fakePodman(t, "echo []")
	store(t, r, claimOf("db", "one"))
	if _, err := r.volumeOf(t.Context(), r.store.Read().Get(object.KeyOf(claimOf("db", "")))); err == nil || !strings.Contains(err.Error(), "is missing") {
		t.Errorf("a volume that is gone gave %v", err)
	}
}
