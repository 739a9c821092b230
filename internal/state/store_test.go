package state_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"syncd/internal/object"
	"syncd/internal/state"
)

func configMap(name, value string) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: "default"}, Data: map[string]string{"k": value},
	}
}

func contents(r *state.ReadTxn) map[string]string {
	found := map[string]string{}
	for entry := range r.List(object.ConfigMap, "") {
		found[entry.Key.Name] = entry.Decode().(*corev1.ConfigMap).Data["k"]
	}
	return found
}

func must(t interface{ Fatal(...any) }, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheStoreBehavesLikeAMap(outer *testing.T) {
	rapid.Check(outer, func(t *rapid.T) {
		folder := outer.TempDir()
		store, err := state.Open(folder)
		must(t, err)
		model, followed, version := map[string]string{}, map[string]string{}, uint64(0)
		for range rapid.IntRange(1, 5).Draw(t, "transactions") {
			next, snapshot, before := maps.Clone(model), store.Read(), model
			must(t, store.Write(func(txn *state.WriteTxn) error {
				for range rapid.IntRange(0, 6).Draw(t, "writes") {
					name := rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "name")
					if next[name] = rapid.SampledFrom([]string{"", "x", "y"}).Draw(t, "value"); next[name] == "" {
						delete(next, name)
						txn.Delete(object.ConfigMap.Key("default", name))
					} else {
						txn.Put(configMap(name, next[name]))
					}
				}
				if rapid.Bool().Draw(t, "drop") {
					return state.ErrDrop
				}
				model = next
				return nil
			}))
			events, _, err := store.Since(version)
			must(t, err)
			for _, event := range events {
				version = event.ResourceVersion
				if delete(followed, event.Key().Name); event.New != nil {
					followed[event.Key().Name] = event.New.Decode().(*corev1.ConfigMap).Data["k"]
				}
			}
			if !maps.Equal(contents(store.Read()), model) || !maps.Equal(followed, model) || !maps.Equal(contents(snapshot), before) {
				t.Fatalf("store %v and feed %v, want %v; snapshot %v, want %v", contents(store.Read()), followed, model, contents(snapshot), before)
			}
		}
		must(t, store.Close())
		store, err = state.Open(folder)
		must(t, err)
		defer store.Close()
		if !maps.Equal(contents(store.Read()), model) || store.Read().ResourceVersion() < version {
			t.Fatalf("reopened as %v, want %v", contents(store.Read()), model)
		}
	})
}

func TestASlowReaderFallsOffTheFeed(t *testing.T) {
	store := state.InMemory()
	for i := range 11_000 {
		must(t, store.Write(func(txn *state.WriteTxn) error { txn.Put(configMap("a", fmt.Sprint(i))); return nil }))
	}
	if _, _, err := store.Since(1); !errors.Is(err, state.ErrExpired) {
		t.Errorf("got %v", err)
	}
}

func TestTheJournalIsBounded(t *testing.T) {
	store, err := state.Open(t.TempDir())
	must(t, err)
	defer store.Close()
	sizes := []int{1: 1, 2: 5000, 3: 1, 4: 5000, 5: 1} // large details are kept apart
	for _, size := range sizes[1:] {
		must(t, store.Write(func(txn *state.WriteTxn) error {
			txn.Append(state.JournalEntry{}, make([]state.ObjectChange, size), 2)
			return nil
		}))
	}
	for id := uint64(1); id <= 5; id++ {
		details, hasDetails := state.Details.Get(store.Read(), state.JournalKey(id))
		if hasDetails && len(details) != sizes[id] {
			t.Errorf("entry %d has %d details", id, len(details))
		}
		if hasEntry := state.Journal.Has(store.Read(), state.JournalKey(id)); hasEntry != (id > 3) || hasDetails != hasEntry {
			t.Errorf("entry %d: kept %t, with details %t", id, hasEntry, hasDetails)
		}
	}
}

func TestADamagedStoreIsRefused(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"empty":     func([]byte) []byte { return nil },
		"truncated": func(b []byte) []byte { return b[:3*4096] },
		"flipped":   func(b []byte) []byte { return bytes.ReplaceAll(b, []byte("precious"), []byte("precioux")) },
	} {
		folder := t.TempDir()
		store, err := state.Open(folder)
		must(t, err)
		must(t, store.Write(func(txn *state.WriteTxn) error { txn.Put(configMap("a", "precious")); return nil }))
		must(t, store.Close())
		path := filepath.Join(folder, state.FileName)
		content, err := os.ReadFile(path)
		must(t, err)
		must(t, os.WriteFile(path, damage(content), 0o600))
		if _, err := state.Open(folder); err == nil || !strings.Contains(err.Error(), "is damaged") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// Whichever byte is damaged, the store is refused or gives back all that it held.
func TestNoDamageIsSilent(t *testing.T) {
	folder, contents := t.TempDir(), func(store *state.Store) (all string) {
		for entry := range store.Read().From(object.Key{}) {
			all += fmt.Sprintln(entry.Key, entry.ResourceVersion, string(entry.Data))
		}
		for key, entry := range state.Journal.All(store.Read(), "") {
			details, _ := state.Details.Get(store.Read(), key)
			all += fmt.Sprintln(entry, details)
		}
		return all
	}
	store, err := state.Open(folder)
	must(t, err)
	for round := range 3 {
		must(t, store.Write(func(txn *state.WriteTxn) error {
			for i := range 30 {
				txn.Put(configMap(fmt.Sprint("c", round, i), "value"))
			}
			txn.Append(state.JournalEntry{}, []state.ObjectChange{{Action: state.Created}}, 10)
			return nil
		}))
	}
	want, backup := contents(store), filepath.Join(folder, "backup")
	must(t, store.Backup(backup))
	must(t, store.Close())
	whole, err := os.ReadFile(filepath.Join(folder, state.FileName))
	must(t, err)
	used, err := os.Stat(backup)
	must(t, err)
	whole, random, refusals := whole[:used.Size()], rand.New(rand.NewPCG(1, 1)), 0
	flips := 600
	if testing.Short() { // each starts a process, which is slow under the race detector
		flips = 60
	}
	for i := range flips {
		at := random.IntN(len(whole))
		if i%2 == 0 { // the start of a page says most
			at = at/os.Getpagesize()*os.Getpagesize() + random.IntN(80)
		}
		damaged, path := bytes.Clone(whole), filepath.Join(folder, state.FileName)
		damaged[at] ^= 1 << random.IntN(8)
		must(t, os.Remove(path)) // a refusal from within bbolt keeps the old file locked
		must(t, os.WriteFile(path, damaged, 0o600))
		store, err := state.Open(folder)
		if errors.As(err, new(*state.DamageError)) {
			refusals++
			continue
		}
		must(t, err)
		if contents(store) != want {
			t.Errorf("damage at byte %d went unnoticed", at)
		}
		must(t, store.Close())
	}
	if refusals == 0 || refusals == flips {
		t.Errorf("%d of %d flips were refused; want some that matter and some that don't", refusals, flips)
	}
}

// TestMain seeds the properties. -rapid.seed on the command line still wins.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}
