//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"syncd/internal/object"
	"syncd/internal/state"
)

const parts = 40

// commitVersion commits a revision in which every object says n, and which prunes one of every other revision.
func (d *daemon) commitVersion(n int) string {
	for i := range parts {
		d.repo.Write(fmt.Sprintf("part%d.yaml", i), fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: part%d}, data: {version: v%d}}", i, n))
	}
	d.repo.Write("own.yaml", fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: own%d}, data: {version: v%[1]d}}", n))
	d.repo.Write("web.yaml", deployment("web", 10, fmt.Sprintf("containers: [{name: c, image: v%d}]", n)))
	d.repo.Write("pad.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: pad}}")
	return d.repo.Commit(fmt.Sprint("v", n))
}

// checkOut moves the branch as git does, but far quicker.
func checkOut(gitDir, revision string) error {
	draft := filepath.Join(gitDir, "draft")
	if err := os.WriteFile(draft, []byte(revision+"\n"), 0o600); err != nil {
		return err
	}
	return os.Rename(draft, filepath.Join(gitDir, "refs/heads/main"))
}

func padPatch(key string) string {
	return fmt.Sprintf(`{"kind":"Secret","name":"pad","reason":"test","patch":{"stringData":{%q:"x"}}}`, key)
}

func TestKillsLoseNothing(t *testing.T) {
	t.Parallel()
	d := newDaemon(t, followRepo+"[history]\nlimit = 20\n")
	revisions := make([]string, 8)
	for n := range revisions {
		revisions[n] = d.commitVersion(n)
	}
	d.run(d.program, "--once")
	random := rand.New(rand.NewPCG(1, 1))
	acknowledged, pushed, syncs, overrides, midway := len(revisions)-1, len(revisions)-1, 0, 0, 0
	var kept []string // of the overrides that were acknowledged
	for round := range 100 {
		d.start()
		var work sync.WaitGroup
		synced := make(chan struct{}, 1000)
		work.Go(func() {
			defer close(synced)
			for {
				if code, _, err := d.send(http.MethodPost, "/v1/sync", ""); err != nil {
					return
				} else if code != http.StatusOK {
					t.Errorf("a sync answered %d", code)
				}
				acknowledged, pushed, syncs = pushed, (pushed+1)%len(revisions), syncs+1
				if err := checkOut(filepath.Join(d.repo.Dir, ".git"), revisions[pushed]); err != nil {
					t.Error(err)
				}
				synced <- struct{}{}
			}
		})
		work.Go(func() {
			for i := 0; ; i++ {
				key := fmt.Sprintf("key-%d-%d", round, i)
				if len(kept) > 20 { // keep the Secret small
					kept = nil
					if _, _, err := d.send(http.MethodPost, "/v1/revert", `{"kind":"Secret"}`); err != nil {
						return
					}
				}
				if code, answer, err := d.send(http.MethodPost, "/v1/overrides", padPatch(key)); err != nil {
					return
				} else if code != http.StatusCreated {
					t.Errorf("an override answered %d: %s", code, answer)
				}
				kept, overrides = append(kept, key), overrides+1
			}
		})
		// The moment is a share of how long a sync takes, so it falls anywhere in one on any machine.
		began, span := time.Now(), 20*time.Millisecond
		for range random.IntN(4) {
			<-synced
			began, span = time.Now(), time.Since(began)
		}
		time.Sleep(time.Duration(random.Float64() * 1.5 * float64(span)))
		d.kill()
		work.Wait()

		version := d.storedVersion(revisions, kept)
		if version != acknowledged && version != pushed {
			t.Fatalf("kill %d left version %d, after %d was acknowledged and %d pushed", round, version, acknowledged, pushed)
		} else if version != pushed {
			midway++
		}
	}
	if t.Logf("%d syncs and %d overrides were acknowledged, and %d kills cut a sync short", syncs, overrides, midway); min(syncs, overrides, midway) == 0 {
		t.Error("the kills met no work")
	}
}

// storedVersion checks that the store is wholly on one revision, with these overrides, and returns which.
func (d *daemon) storedVersion(revisions, overridden []string) int {
	store, err := state.Open(d.state(""))
	d.must(err)
	defer store.Close()
	snapshot := store.Read()
	source, _ := state.Apps.Get(snapshot, "default")
	versions := map[string]int{}
	for entry := range snapshot.List(object.ConfigMap, "") {
		versions[entry.Decode().(*corev1.ConfigMap).Data["version"]]++
	}
	for entry := range snapshot.List(object.Pod, "") {
		versions[entry.Decode().(*corev1.Pod).Spec.Containers[0].Image]++
	}
	if len(versions) != 1 || versions[source.Revision.Message] != parts+1+10 || state.Records.Len(snapshot) != parts+3 {
		d.Fatalf("at %s the store has %v, and %d records", source.Revision.Message, versions, state.Records.Len(snapshot))
	}
	pad, _ := snapshot.Secret("default", "pad")
	for _, key := range overridden {
		if pad.Data[key] == nil {
			d.Fatalf("the override of %s was lost", key)
		}
	}
	if state.Overrides.Len(snapshot) != len(pad.Data) {
		d.Fatalf("%d overrides explain %d fields", state.Overrides.Len(snapshot), len(pad.Data))
	}
	return slices.Index(revisions, source.Revision.ID)
}

func TestAFullDisk(t *testing.T) {
	t.Parallel()
	d := newDaemon(t, "[[source]]\nurl = \"REPO\"\ninterval = \"50ms\"\n")
	d.must(os.Mkdir(d.state(""), 0o700))
	mountMemory(t, d.state(""), "8m")
	first := d.commitVersion(1)
	d.start()
	d.awaitGet("/v1/status", first)
	fill := func() { _ = os.WriteFile(d.state("filler"), make([]byte, 8<<20), 0o600) } // it can't all fit
	fill()

	large := strings.Repeat("x", 200_000)
	d.commitVersion(2)
	d.expect(d.push(http.StatusUnprocessableEntity, "large.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: large}, data: {k: "+large+"}}"), "disk of .* is full")
	d.expect(d.call(http.StatusInternalServerError, http.MethodPost, "/v1/overrides", strings.Replace(padPatch("k"), `"x"`, `"`+large+`"`, 1)), "is full")
	d.expect(d.get("/v1/objects?name=part0"), `"version":"v1"`)
	d.expect(d.get("/"), "is full")
	d.expect(d.kubectl("get", "pods"), "Simulated")

	// It also starts with no room, and serves what it has.
	address := strings.TrimPrefix(d.url, "http://")
	d.stop()
	fill()
	d.launch("--listen", address)
	d.await("the old state", `"version":"v1"`, func() string {
		_, answer, _ := d.send(http.MethodGet, "/v1/objects?name=part0", "") // it may not listen yet
		return answer
	})

	d.must(os.Remove(d.state("filler")))
	d.awaitGet("/v1/objects?name=large", `"name":"large"`)
	d.expect(d.get("/v1/objects?name=part0"), `"version":"v2"`)
	d.stop()
	d.expect(d.run(d.program, "--once"), "no object changed")
}

func TestDamageBackupAndRestore(t *testing.T) {
	t.Parallel()
	d := newDaemon(t, followRepo)
	d.commitVersion(1)
	d.start()
	d.call(http.StatusOK, http.MethodPost, "/v1/sync", "")
	d.call(http.StatusCreated, http.MethodPost, "/v1/overrides", padPatch("before"))
	pods := d.get("/v1/objects?kind=Pod")

	ctx, stop := context.WithCancel(t.Context())
	var writer sync.WaitGroup
	writer.Go(func() {
		for i := 0; ctx.Err() == nil; i++ {
			if _, _, err := d.send(http.MethodPost, "/v1/overrides", padPatch(fmt.Sprint("during", i))); err != nil {
				t.Error(err)
			}
		}
	})
	d.run(d.program, "backup", "backup.db")
	stop()
	writer.Wait()
	refused := func(args ...string) string {
		out, err := d.command(d.program, args...).CombinedOutput()
		if err == nil || bytes.Contains(out, []byte("goroutine")) {
			t.Fatalf("syncd %v: %v\n%s", args, err, out)
		}
		return string(out)
	}
	d.run(d.program, "backup", "backup.db")
	d.expect(refused("backup", "config.toml"), "is no earlier backup")
	d.expect(refused("restore", "backup.db"), "another syncd is using .*; stop it first")
	d.expect(d.run("sh", "-c", "ls .syncd/*.db*; stat -c %a backup.db"), "^.syncd/store.db\n600\n$")
	d.stop()

	path := d.state(state.FileName)
	whole, err := os.ReadFile(path)
	d.must(err)
	page := os.Getpagesize()
	for name, damaged := range map[string][]byte{
		"empty": {}, "cut": whole[:6*page], "cut within a page": whole[:page/2], "zeroed": append(whole[:2*page:2*page], make([]byte, len(whole))...),
		"altered": bytes.ReplaceAll(whole, []byte("part7"), []byte("port7")), "not a store": bytes.Repeat([]byte("text\n"), 9000),
	} {
		d.must(os.WriteFile(path, damaged, 0o600))
		d.expect(name+": "+refused("--once"), "store.db is damaged .*: run `syncd restore BACKUP`")
		d.expect(name+": "+refused("restore", path), "is not a usable backup")
		if now, err := os.ReadFile(path); err != nil || !bytes.Equal(now, damaged) {
			t.Fatalf("%s: the damaged file was changed: %v", name, err)
		}
	}
	for _, header := range []int{40, page + 40} {
		damaged := bytes.Clone(whole)
		damaged[header]++
		d.must(os.WriteFile(path, damaged, 0o600))
		d.expect(refused("--once"), "its last commit may be lost")
		d.expect(refused("backup", "backup.db"), "its last commit may be lost")
		d.run(d.program, "restore", path)
		d.expect(d.run(d.program, "--once"), "no object changed")
	}

	d.must(os.WriteFile(path, nil, 0o600))
	d.expect(d.run(d.program, "restore", "backup.db"), "the store that was there is now")
	d.start()
	var overrides struct{ Items []json.RawMessage }
	d.must(json.Unmarshal([]byte(d.get("/v1/overrides")), &overrides))
	if d.expect(d.get("/v1/drift"), `data.before`); d.get("/v1/objects?kind=Pod") != pods || len(overrides.Items) == 0 {
		t.Error("the backup lacks the Pods or the overrides")
	}
}
