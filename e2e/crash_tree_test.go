//go:build e2e

package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/diff"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	batchv1 "k8s.io/client-go/kubernetes/typed/batch/v1"
	"k8s.io/client-go/tools/clientcmd"

	"syncd/internal/api"
	"syncd/internal/state"
)

var (
	kills    = flag.Int("kills", 0, "how many times each test of a tree kills syncd; 0 is a handful")
	killSeed = flag.Uint64("kill-seed", 1, "the seed of the moments at which they do")
)

// killedTree is a daemon that follows the revisions of commitTree, and what can be seen of its target.
type killedTree struct {
	*daemon
	revisions []string
	// live lists a kind in the namespace "default".
	live func(kind string) []unstructured.Unstructured
	// jobs returns the names of the Jobs that have run of late, by their UIDs, whether or not they still exist.
	jobs    func() map[types.UID]string
	counted map[types.UID]bool
}

func TestKillsOfATreeInTheStore(t *testing.T) {
	t.Parallel()
	k := &killedTree{daemon: newDaemon(t, "")}
	k.live = func(kind string) []unstructured.Unstructured {
		var list struct{ Items []unstructured.Unstructured }
		k.must(json.Unmarshal([]byte(k.get("/v1/objects?limit=10000&kind="+kind)), &list))
		return list.Items
	}
	// A watch would end with each kill. The Job controller's Events are stored with the Job, and outlast it.
	k.jobs = func() map[types.UID]string {
		jobs := map[types.UID]string{}
		for _, event := range k.live("Event") {
			if job := event.Object["involvedObject"].(map[string]any); event.Object["reason"] == "Completed" {
				jobs[types.UID(job["uid"].(string))] = job["name"].(string)
			}
		}
		return jobs
	}
	k.killDuringRevisions(cmp.Or(*kills, 16), "")
}

func TestKillsOfATreeOnACluster(t *testing.T) {
	t.Parallel()
	k := &killedTree{daemon: newDaemon(t, "")}
	kubeconfig := k.startCluster()
	settings, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	k.must(err)
	settings.QPS = -1
	cluster := dynamic.NewForConfigOrDie(settings)
	resources := map[string]dynamic.ResourceInterface{}
	for kind, group := range map[string]string{"ConfigMap": "", "Secret": "", "Pod": "", "Deployment": "apps", "Job": "batch"} {
		resources[kind] = cluster.Resource(schema.GroupVersionResource{Group: group, Version: "v1", Resource: strings.ToLower(kind) + "s"}).Namespace("default")
	}
	go reportPodsReady(t.Context(), resources["Pod"])
	go reportJobsComplete(t.Context(), batchv1.NewForConfigOrDie(settings).Jobs("default"))
	k.live = func(kind string) []unstructured.Unstructured {
		list, err := resources[kind].List(t.Context(), metav1.ListOptions{})
		k.must(err)
		return list.Items
	}
	k.jobs = k.watchCreations(resources["Job"])
	k.killDuringRevisions(cmp.Or(*kills, 4), fmt.Sprintf("[target]\nkind = \"kubernetes\"\nkubeconfig = %q\n", kubeconfig))
}

// watchCreations returns a function that gives the name of each object that has been created since, by its UID.
func (d *daemon) watchCreations(resource dynamic.ResourceInterface) func() map[types.UID]string {
	// The version 0 is whatever the server has cached, which is all there is before anything has been created.
	watcher, err := resource.Watch(d.Context(), metav1.ListOptions{ResourceVersion: "0", TimeoutSeconds: new(int64(24 * 60 * 60))})
	d.must(err)
	var mu sync.Mutex
	created := map[types.UID]string{}
	go func() {
		for event := range watcher.ResultChan() {
			if o, ok := event.Object.(metav1.Object); ok && event.Type == watch.Added {
				mu.Lock()
				created[o.GetUID()] = o.GetName()
				mu.Unlock()
			}
		}
	}()
	return func() map[types.UID]string {
		mu.Lock()
		defer mu.Unlock()
		return maps.Clone(created)
	}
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

// killDuringRevisions lands each revision without a kill. Then it goes round them again with kills, and expects the same end.
func (k *killedTree) killDuringRevisions(kills int, target string) {
	var credentials string
	k.revisions, credentials = k.commitTree()
	k.configure(followRepo + "apps = [\"apps/*\"]\nfollow = true\n" + credentials + target)
	k.counted = map[types.UID]bool{}
	k.start()
	k.awaitLanded(len(k.revisions) - 1)
	k.awaitHooks(hooksOfInstall)
	_, uids := k.describe(nil)

	want, spans := make([]string, len(k.revisions)), make([]time.Duration, len(k.revisions))
	for n := range k.revisions {
		began := time.Now()
		<-k.pushRevision(n)
		k.awaitLanded(n)
		spans[n] = time.Since(began)
		k.awaitHooks(hooksOfRevision[n])
		want[n], uids = k.describe(uids)
	}
	k.expect(want[1], `(?s)ConfigMap/cache .*ConfigMap/moving .*"v1".*ConfigMap/waves-only1 .*Deployment/web `)

	random, killed, midway := rand.New(rand.NewPCG(*killSeed, 1)), 0, 0
	for n := 0; killed < kills; n = (n + 1) % len(k.revisions) {
		answered := k.pushRevision(n)
		// One kill in three is followed by another, while syncd recovers from it.
		for again := true; again && killed < kills; again = random.IntN(3) == 0 {
			time.Sleep(time.Duration(random.Float64() * float64(spans[n]))) // anywhere in a revision, on any machine
			k.kill()
			<-answered
			killed++
			if k.isMidway(n) {
				midway++
			} else {
				spans[n] -= spans[n] / 10 // the first pass also had to fetch and to start workers
			}
			if random.IntN(4) == 0 { // so that later kills meet downloads
				k.must(os.RemoveAll(k.state("inputs")))
			}
			k.start()
		}
		k.awaitLanded(n)
		k.awaitHooks(hooksOfRevision[n])
		var got string
		got, uids = k.describe(uids)
		if got != want[n] {
			k.Fatalf("after kill %d, revision %d ends otherwise than without a kill:\n%s", killed, n, diff.Diff(want[n], got))
		}
	}
	k.Logf("%d of %d kills came between a revision's first write and its last, and %d hooks ran", midway, kills, len(k.counted))
	if midway == 0 {
		k.Error("the kills met no work")
	}
}

func (k *killedTree) pushRevision(n int) (answered chan struct{}) {
	k.must(checkOut(filepath.Join(k.repo.Dir, ".git"), k.revisions[n]))
	answered = make(chan struct{})
	go func() { _, _, _ = k.send(http.MethodPost, "/v1/sync", ""); close(answered) }() // a kill may cut it off
	return answered
}

// isMidway reports whether the store of a stopped daemon has some of a revision, and not all.
func (k *killedTree) isMidway(n int) bool {
	store, err := state.Open(k.state(""))
	k.must(err)
	defer store.Close()
	stepping := state.Intents.Len(store.Read()) > 0
	appsAt := map[string]int{}
	for _, stored := range state.Apps.All(store.Read(), "default:") {
		stepping = stepping || stored.Wait != nil || stored.Run != nil && !stored.Run.Done
		if stored.Pointer == nil || stored.Pointer.Key.Name != "still" {
			appsAt[stored.Revision.ID]++
		}
	}
	return stepping || appsAt[k.revisions[n]] > 0 && len(appsAt) > 1
}

// awaitLanded waits until the daemon, unasked, has applied all of a revision, with no drift and nothing unhealthy.
func (k *killedTree) awaitLanded(n int) {
	k.Helper()
	k.await("the source", fmt.Sprintf("^%s %s 0 unhealthy", api.Synced, k.revisions[n]), func() string {
		s := k.status().Sources[0]
		return fmt.Sprintf("%s %s %d unhealthy: %+v", s.State, s.Revision, s.UnhealthyCount, s)
	})
}

// generatedName matches the part that a hook's generateName adds.
var generatedName = regexp.MustCompile(`--\w{5}$`)

// awaitHooks expects that just these hooks have run since the last call, each of them once.
func (k *killedTree) awaitHooks(want string) {
	k.Helper()
	var ran []string
	wanted := slices.Sorted(strings.FieldsSeq(want))
	k.await("the hooks that ran", "^"+strings.Join(wanted, " ")+"$", func() string {
		for uid, name := range k.jobs() {
			if !k.counted[uid] {
				k.counted[uid], ran = true, append(ran, generatedName.ReplaceAllString(name, ""))
			}
		}
		slices.Sort(ran)
		if len(ran) > len(wanted) {
			k.Fatalf("these hooks ran:\n%s\nand these should have:\n%s", ran, wanted)
		}
		return strings.Join(ran, " ")
	})
}

// describe gives the apps, the hooks that are left and the content of each object, and apart from those the objects' UIDs.
// It fails the test if an object has another UID than before, since it was then deleted on the way.
func (k *killedTree) describe(before map[string]types.UID) (_ string, uids map[string]types.UID) {
	k.Helper()
	var lines []string
	uids = map[string]types.UID{}
	for _, o := range slices.Concat(k.live("ConfigMap"), k.live("Secret"), k.live("Deployment")) {
		name, annotations := o.GetKind()+"/"+o.GetName(), o.GetAnnotations()
		uids[name] = o.GetUID()
		if before[name] != "" && before[name] != o.GetUID() {
			k.Fatalf("%s was deleted and made again", name)
		}
		delete(annotations, "deployment.kubernetes.io/revision") // it counts the rollouts
		content, err := json.Marshal([]any{annotations, o.GetLabels(), o.Object["data"], o.Object["spec"]})
		k.must(err)
		lines = append(lines, name+" "+string(content))
	}
	for _, job := range k.live("Job") {
		if job.GetDeletionTimestamp() == nil && job.GetName() != "cache-delete" { // that one stays, and the first pass began without it
			lines = append(lines, "Job/"+generatedName.ReplaceAllString(job.GetName(), ""))
		}
	}
	var apps api.AppList
	k.must(json.Unmarshal([]byte(k.get("/v1/apps")), &apps))
	for _, a := range apps.Items {
		lines = append(lines, fmt.Sprintf("app %s of %q is %s with %d objects", a.Name, a.Parent, a.State, a.Objects))
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n"), uids
}
