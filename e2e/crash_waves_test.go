//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"

	"syncd/internal/api"
	"syncd/internal/app"
	"syncd/internal/state"
)

var killScale = flag.Int("kill-scale", 1, "kill syncd in this many times more revisions with waves")

const followApps = followRepo + "apps = [\"apps/*\"]\n[prune]\nmax_objects = 10000\n"

// waveRevisions is how many there are. An object moves from one app to the other in each.
const waveRevisions = 4

// commitWaves commits a revision of two apps. Each has three waves, in which every object says n, and prunes an object.
func (d *daemon) commitWaves(n int) string {
	configMap := func(name string, wave int) string {
		return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, annotations: {argocd.argoproj.io/sync-wave: '%d'}}, data: {version: v%d}}\n", name, wave, n)
	}
	for i, app := range []string{"a", "b"} {
		manifests := configMap(app+"-first", -1) + configMap(fmt.Sprint(app, "-only", n), -1) + configMap(app+"-last", 1)
		if n%2 == i {
			manifests += configMap("moving", n/2*2-1) // in the first wave, or in the last
		}
		d.repo.Write("apps/"+app+"/config.yaml", manifests)
		d.repo.Write("apps/"+app+"/web.yaml", deployment(app, 1, fmt.Sprintf("containers: [{name: c, image: v%d}]", n)))
	}
	return d.repo.Commit(fmt.Sprint("v", n))
}

// liveObjects lists a kind in the namespace "default".
type liveObjects func(kind string) []unstructured.Unstructured

func TestKillsBetweenWavesInTheStore(t *testing.T) {
	t.Parallel()
	d := newDaemon(t, followApps)
	d.killDuringWaves(24**killScale, func(kind string) []unstructured.Unstructured {
		var list struct{ Items []unstructured.Unstructured }
		d.must(json.Unmarshal([]byte(d.get("/v1/objects?kind="+kind)), &list))
		return list.Items
	})
}

func TestKillsBetweenWavesOnACluster(t *testing.T) {
	t.Parallel()
	d := newDaemon(t, "")
	kubeconfig := d.startCluster()
	d.configure(followApps + fmt.Sprintf("[target]\nkind = \"kubernetes\"\nkubeconfig = %q\n", kubeconfig))
	settings, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	d.must(err)
	settings.QPS = -1
	cluster := dynamic.NewForConfigOrDie(settings)
	resources := map[string]dynamic.ResourceInterface{}
	for kind, group := range map[string]string{"ConfigMap": "", "Pod": "", "Deployment": "apps"} {
		resources[kind] = cluster.Resource(schema.GroupVersionResource{Group: group, Version: "v1", Resource: strings.ToLower(kind) + "s"}).Namespace("default")
	}
	go reportPodsReady(t.Context(), resources["Pod"])
	d.killDuringWaves(12**killScale, func(kind string) []unstructured.Unstructured {
		list, err := resources[kind].List(t.Context(), metav1.ListOptions{})
		d.must(err)
		return list.Items
	})
}

// reportPodsReady stands in for the kubelet, which the control plane lacks.
func reportPodsReady(ctx context.Context, pods dynamic.ResourceInterface) {
	for ; ctx.Err() == nil; time.Sleep(30 * time.Millisecond) {
		pending, err := pods.List(ctx, metav1.ListOptions{FieldSelector: "status.phase=Pending"})
		for i := 0; err == nil && i < len(pending.Items); i++ {
			_, _ = pods.Patch(ctx, pending.Items[i].GetName(), types.MergePatchType, // the Pod may have gone
				[]byte(`{"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"}]}}`), metav1.PatchOptions{}, "status")
		}
	}
}

// killDuringWaves lands each revision without a kill. Then it goes round them again with one, and expects the same objects.
func (d *daemon) killDuringWaves(kills int, live liveObjects) {
	revisions := make([]string, waveRevisions)
	for n := range revisions {
		revisions[n] = d.commitWaves(n)
	}
	d.start()
	d.awaitLanded(revisions[waveRevisions-1])
	push := func(n int) (answered chan struct{}) {
		d.must(checkOut(filepath.Join(d.repo.Dir, ".git"), revisions[n]))
		answered = make(chan struct{})
		go func() { _, _, _ = d.send(http.MethodPost, "/v1/sync", ""); close(answered) }() // a kill may cut it off
		return answered
	}
	var want [waveRevisions]string
	var firstPass, whole []time.Duration
	for n := range revisions {
		began := time.Now()
		<-push(n)
		firstPass = append(firstPass, time.Since(began))
		d.awaitLanded(revisions[n])
		whole, want[n] = append(whole, time.Since(began)), d.describeObjects(live)
	}
	d.expect(want[1], `(?s)a-only1 .*b-only1 .*moving .*"v1"`)

	random, midway := rand.New(rand.NewPCG(1, 1)), 0
	for round := range kills {
		// The moment is a share of how long a revision takes. A cluster's is mostly waiting, so two kills in three come before the first wait.
		n, span := round%waveRevisions, slices.Min(firstPass)
		if round%3 == 0 {
			span = slices.Min(whole)
		}
		answered := push(n)
		time.Sleep(time.Duration(random.Float64() * float64(span)))
		d.kill()
		<-answered
		if d.isMidway(revisions[n]) {
			midway++
		}
		d.start()
		d.awaitLanded(revisions[n])
		if got := d.describeObjects(live); got != want[n] {
			d.Fatalf("after kill %d the objects are\n%s\nand without a kill\n%s", round, got, want[n])
		}
	}
	if d.Logf("%d of %d kills came between a revision's first write and its last", midway, kills); midway == 0 {
		d.Error("the kills met no work")
	}
}

// isMidway reports whether the store of a stopped daemon has some of a revision, and not all.
func (d *daemon) isMidway(revision string) bool {
	store, err := state.Open(d.state(""))
	d.must(err)
	defer store.Close()
	a, b := store.Read().App(app.Child("default", "apps/a")), store.Read().App(app.Child("default", "apps/b"))
	return a.Wait != nil || b.Wait != nil || state.Intents.Len(store.Read()) > 0 || (a.Revision.ID == revision) != (b.Revision.ID == revision)
}

// awaitLanded waits until the daemon, unasked, has applied all of a revision, with no drift and nothing unhealthy.
func (d *daemon) awaitLanded(revision string) {
	d.Helper()
	d.await("the source", fmt.Sprintf("^%s %s 9 objects, 0 unhealthy", api.Synced, revision), func() string {
		s := d.status().Sources[0]
		return fmt.Sprintf("%s %s %d objects, %d unhealthy: %+v", s.State, s.Revision, s.Objects, s.UnhealthyCount, s)
	})
}

// describeObjects gives the content of each object, and the UID of those that are in every revision.
func (d *daemon) describeObjects(live liveObjects) string {
	var lines []string
	for _, o := range slices.Concat(live("ConfigMap"), live("Deployment")) {
		if strings.Contains(o.GetName(), "-only") {
			o.SetUID("")
		}
		annotations := o.GetAnnotations()
		delete(annotations, "deployment.kubernetes.io/revision") // it counts the rollouts
		content, err := json.Marshal([]any{o.GetUID(), annotations, o.GetLabels(), o.Object["data"], o.Object["spec"]})
		d.must(err)
		lines = append(lines, o.GetName()+" "+string(content))
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}
