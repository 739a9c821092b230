package cluster

import (
	"strings"
	"testing"

	"syncd/internal/state"
)

// mountingPod is a StatefulSet's Pod that mounts the ConfigMap "files", and a Secret that syncd doesn't see.
func mountingPod(mount string) string {
	return strings.Replace(pod("StatefulSet", "first"), "{containers: [{", `{volumes: [{name: v, configMap: {name: files}}, {name: s, secret: {secretName: unseen}}],
  containers: [{volumeMounts: [{name: v, mountPath: /v, `+mount+`}, {name: s, mountPath: /s}], `, 1)
}

func mountedFiles(value string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: files}, data: {note: " + value + "}}"
}

func (b *bench) expectStale(want int) {
	b.Helper()
	if got := state.StalePods.Len(b.target.Read()); got != want {
		b.Errorf("%d Pods are stale, want %d", got, want)
	}
}

func TestMountedFilesRollAWorkloadThatAsks(t *testing.T) {
	for mount, stale := range map[string]int{"": 0, "subPath: note": 1} {
		b := newBench(t)
		asking := workload("StatefulSet", 1, 1)
		b.see(configMap("one"), mountedFiles("one"), strings.Replace(asking, `"true"`, `"false"`, 1), mountingPod(mount))
		b.must(b.tick())
		b.expectStale(0)
		b.see(mountedFiles("two"))
		b.must(b.tick())
		b.expectStale(stale)
		b.expectWrites(0)
		b.see(asking)
		b.tickAndRestart()
		b.expectWrites(1)
	}
}

func TestARowWithoutMountsRollsOnlyAtTheNextChange(t *testing.T) {
	b := newBench(t)
	b.see(configMap("one"), mountedFiles("one"), workload("StatefulSet", 1, 1), mountingPod("subPath: note"))
	b.must(b.tick())
	b.must(b.target.Update(func(txn *state.WriteTxn) error { // as the first release left it
		for id, started := range state.PodEnv.All(txn.Before, "") {
			started[0].Mounts = nil
			state.PodEnv.Put(txn, id, started)
		}
		return nil
	}))
	b.target.swept = false
	b.must(b.tick())
	b.expectStale(0)
	b.expectWrites(0)
	b.see(mountedFiles("two"))
	b.tickAndRestart()
	b.expectWrites(1)
}
