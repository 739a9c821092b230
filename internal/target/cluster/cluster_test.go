package cluster

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"syncd/internal/config"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// bench is a target whose watches the test plays, before a server that takes deletions and refuses every other write.
type bench struct {
	*testing.T
	target  *Target
	version int

	mu      sync.Mutex
	refused []*http.Request
}

var (
	configMaps = schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}
	apps       = schema.GroupVersion{Group: "apps", Version: "v1"}
)

func newBench(t *testing.T) *bench {
	target, err := New(config.Target{Kubeconfig: t.TempDir() + "/absent"}, state.InMemory())
	b := &bench{T: t, target: target}
	b.must(err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodDelete {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.refused = append(b.refused, r)
			http.Error(w, "a policy forbids it", http.StatusForbidden)
		}
	}))
	t.Cleanup(server.Close)
	t.Cleanup(target.Close)
	raw, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(&rest.Config{Host: server.URL, QPS: -1}))
	b.must(err)
	target.client = &client{DynamicClient: dynamic.New(raw), rest: raw, resources: &sync.Map{}}
	for _, gvk := range append([]schema.GroupVersionKind{apps.WithKind("Deployment"), apps.WithKind("StatefulSet"), apps.WithKind("DaemonSet")}, background...) {
		target.watches[gvk] = &watch{listed: true, stop: func() {}, used: time.Now()}
		target.client.resources.Store(gvk, metav1.APIResource{Name: strings.ToLower(gvk.Kind) + "s"})
	}
	return b
}

func (b *bench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bench) receiver(gvk schema.GroupVersionKind) receiver {
	return receiver{b.target, gvk, b.target.watches[gvk]}
}

// parse gives a manifest the next resource version.
func (b *bench) parse(manifest string) *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	b.must(yaml.Unmarshal([]byte(manifest), u))
	b.version++
	u.SetNamespace("default")
	u.SetResourceVersion(fmt.Sprint(b.version))
	return u
}

// see has a watch bring each object, which a source declares unless it has an owner.
func (b *bench) see(manifests ...string) {
	for _, manifest := range manifests {
		u := b.parse(manifest)
		b.must(b.receiver(u.GroupVersionKind()).Add(u))
		b.must(b.target.Update(func(txn *state.WriteTxn) error {
			state.Records.PutIf(txn, u.GetOwnerReferences() == nil, object.KeyOf(u).ID(), state.Record{})
			return nil
		}))
	}
}

func ignore(*state.WriteTxn, reconcile.Observation) {}

func apply(ctx context.Context, target *Target, changes ...reconcile.Change) (failure error) {
	err := target.Apply(ctx, reconcile.Write{
		Plan:   func(*state.ReadTxn) (reconcile.Step, error) { return reconcile.Step{Changes: changes}, nil },
		Intend: func(*state.WriteTxn) {},
		Record: func(_ *state.WriteTxn, result reconcile.Result) error {
			if result.Failure != nil {
				failure = result.Failure
			}
			return nil
		},
	})
	return cmp.Or(err, failure)
}

// tick returns the refusal of any restart that the target asks for.
func (b *bench) tick() (refusal error) {
	b.must(b.target.Observe(ignore))
	restarts, err := b.target.Tick(b.Context(), ignore)
	b.must(err)
	return apply(b.Context(), b.target, restarts...)
}

// tickAndRestart is tick where the target must ask for a restart, which the server refuses.
func (b *bench) tickAndRestart() {
	b.Helper()
	if err := b.tick(); err == nil || !strings.Contains(err.Error(), "a policy forbids it") {
		b.Errorf("got %v", err)
	}
}

func (b *bench) expectWrites(want int) {
	b.Helper()
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.refused) != want {
		b.Fatalf("got %d writes, want %d", len(b.refused), want)
	}
}

func configMap(value string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: config}, data: {A: " + value + "}}"
}

func podSpec(image string) string {
	return "{containers: [{name: c, image: " + image + `, envFrom: [{configMapRef: {name: config}}], env: [{name: ROLE, valueFrom: {fieldRef: {fieldPath: "metadata.labels['role']"}}}]}]}`
}

func ownedBy(kind string) string {
	return "ownerReferences: [{apiVersion: apps/v1, kind: " + kind + ", name: web, controller: true}]"
}

// workload has been given a new image at each generation, and its controller has seen the observed one.
func workload(kind string, generation, observed int) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: web, generation: %[2]d,
  annotations: {syncd/restart-on-config-change: "true", deprecated.daemonset.template.generation: "%[2]d"}},
  spec: {template: {spec: %s}}, status: {observedGeneration: %[4]d, updateRevision: r%[4]d}}`, kind, generation, podSpec(fmt.Sprint("v", generation)), observed)
}

func pod(owner, role string) string {
	return "{apiVersion: v1, kind: Pod, metadata: {name: p, " + ownedBy(owner) +
		", labels: {role: " + role + ", controller-revision-hash: r1, pod-template-generation: '1'}}, spec: " + podSpec("v1") + ", status: {phase: Running}}"
}

// run starts a workload of the first generation, with one Pod.
func (b *bench) run(kind string) {
	b.see(configMap("one"), workload(kind, 1, 1))
	if kind == "Deployment" {
		b.see("{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: web, " + ownedBy(kind) + "}, spec: {template: {metadata: {labels: {pod-template-hash: h}}, spec: " + podSpec("v1") + "}}}")
		kind = "ReplicaSet"
	}
	b.see(pod(kind, "first"))
	b.must(b.tick())
}

func TestARefusedRollIsReportedAndPostponed(t *testing.T) {
	b := newBench(t)
	b.run("Deployment")
	b.see(configMap("two"))
	b.tickAndRestart()
	b.expectStale(1)
	b.see(configMap("three"))
	b.must(b.tick())
	b.expectWrites(1)
	b.target.restarts[object.Deployment.Key("default", "web")] = restartAttempt{1, time.Now().Add(-time.Second)}
	b.tickAndRestart()
	b.expectWrites(2)
}

func TestOnlyPodsOfTheCurrentTemplateRollAWorkload(t *testing.T) {
	for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet"} {
		t.Run(kind, func(t *testing.T) {
			b := newBench(t)
			b.run(kind)
			for observed := 1; observed <= 2; observed++ {
				b.see(configMap("two"), workload(kind, 2, observed))
				b.must(b.tick())
				b.expectWrites(0)
			}
			b.see(workload(kind, 1, 1)) // the stale Pod is here to stay after all
			b.tickAndRestart()
			b.expectWrites(1)
		})
	}
}

func TestAPodsOwnFieldsRollNothing(t *testing.T) {
	b := newBench(t)
	b.run("StatefulSet")
	b.see(pod("StatefulSet", "leader"))
	b.must(b.tick())
	if b.expectWrites(0); state.StalePods.Len(b.target.Read()) != 1 {
		t.Error("the Pod is not stale")
	}
}

func TestAListReplacesTheMirror(t *testing.T) {
	key := object.ConfigMap.Key("default", "config")
	for name, test := range map[string]struct {
		listedAt, listed string // the ConfigMap's value, if the list has it
		writtenMeanwhile bool
		want             string
	}{
		"deleted":                    {listedAt: "109"},
		"lost in a restore":          {listedAt: "5"},
		"older after a restore":      {listedAt: "5", listed: "old", want: "old"},
		"older in a cluster gone on": {listedAt: "200", listed: "old", want: "old"},
		"created after the list":     {listedAt: "5", writtenMeanwhile: true, want: "new"},
		"changed after the list":     {listedAt: "5", listed: "old", writtenMeanwhile: true, want: "new"},
	} {
		b := newBench(t)
		b.version = 100
		b.see(configMap("new"))
		b.must(b.tick())
		b.target.watches[configMaps].asked = newListing()
		if test.writtenMeanwhile {
			b.target.noteWrite(reconcile.Change{Key: key, After: &object.Object{}})
		} else {
			b.see(configMap("newer"))
		}
		var items []any
		if test.listed != "" {
			b.version = 1
			items = append(items, b.parse(configMap(test.listed)))
		}
		b.must(b.receiver(configMaps).Replace(items, test.listedAt))
		b.must(b.tick())
		b.must(b.tick())
		var got string
		if found, ok := b.target.Read().ConfigMap(key.Namespace, key.Name); ok {
			got = found.Data["A"]
		}
		if got != test.want {
			t.Errorf("%s: the mirror has %q, want %q", name, got, test.want)
		}
	}
}

func TestAReplacementIsValidatedStrictly(t *testing.T) {
	b := newBench(t)
	b.see(configMap("one"))
	b.must(b.tick())
	entry := b.target.Read().Get(object.ConfigMap.Key("default", "config"))
	_, err := writer{Change: reconcile.Change{Key: entry.Key, Action: state.Replaced, Before: entry, After: &entry.Object}, target: b.target, client: b.target.client}.write(t.Context())
	if b.expectWrites(1); err == nil || b.refused[0].URL.Query().Get("fieldValidation") != metav1.FieldValidationStrict {
		t.Errorf("%s gave %v", b.refused[0].URL, err)
	}
}
