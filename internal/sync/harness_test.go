package sync_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	gosync "sync"
	"testing"
	"time"

	"go.uber.org/zap"
	"k8s.io/client-go/util/jsonpath"

	"syncd/internal/api"
	"syncd/internal/config"
	"syncd/internal/gittest"
	"syncd/internal/override"
	"syncd/internal/report"
	"syncd/internal/state"
	"syncd/internal/sync"
	"syncd/internal/target/cluster"
	"syncd/internal/target/embedded"
)

// tester is a *testing.T, or the *rapid.T of one run of a property.
type tester interface {
	Helper()
	Context() context.Context
	Cleanup(func())
	Logf(string, ...any)
	Errorf(string, ...any)
	Fatal(...any)
	Fatalf(string, ...any)
}

// world is an engine on a real store, fed by a real git repository.
type world struct {
	tester
	*sync.Engine
	*report.Reporter
	*override.Service
	repo     *gittest.Repo
	settings *config.Config
	store    *state.Store
	cluster  realCluster // nil for the embedded target
	embedded *embedded.Target
	// hasRuntime has the embedded target's Pods wait for the test to report on them.
	hasRuntime bool
}

// realCluster is what a test does around syncd when its target is a cluster.
type realCluster interface {
	configure(*world)
	patch(w *world, patch string)
	endJob(t tester, name string, succeeds bool)
}

// onCluster is set while the suite runs on a real control plane, where tests take turns.
var onCluster realCluster

func newWorld(t *testing.T, adjust ...func(*config.Config)) *world {
	w := &world{tester: t, cluster: onCluster}
	if w.cluster == nil {
		t.Parallel()
	}
	w.repo = gittest.New(t)
	w.settings = settingsFor(w.repo.Dir, t.TempDir())
	if w.cluster != nil {
		w.cluster.configure(w)
	}
	for _, change := range adjust {
		change(w.settings)
	}
	w.start()
	t.Cleanup(w.stop)
	return w
}

func settingsFor(repository, stateFolder string) *config.Config {
	return &config.Config{
		State:    stateFolder,
		Sources:  []config.Source{{Name: "default", URL: "file://" + repository, Interval: time.Hour}},
		Prune:    config.Prune{MaxObjects: 10, MaxFraction: 0.5},
		History:  config.History{Limit: 100},
		Drift:    config.Drift{Hold: config.Hold{Duration: time.Hour}},
		Override: config.Override{TTL: time.Hour},
	}
}

func (w *world) start() {
	var err error
	w.store, err = state.Open(w.settings.State)
	w.must(err)
	var target sync.Target
	if w.cluster == nil {
		w.embedded, err = embedded.New(w.store)
		target = w.embedded
		if err == nil && w.hasRuntime {
			err = w.embedded.HandToRuntime()
		}
	} else {
		target, err = cluster.New(w.settings.Target, w.store)
	}
	w.must(err)
	w.Engine = sync.New(w.settings, target, zap.NewNop(), sync.Options{})
	w.Reporter = report.New(w.Engine)
	w.Service = override.New(w.Engine, w.Reporter)
}

// These are the user's calls, where the engine has one of the same name.

func (w *world) Sync(ctx context.Context, request api.SyncRequest) ([]api.Result, error) {
	return w.Service.Sync(ctx, request)
}

func (w *world) Rollback(ctx context.Context, actor string, request api.Rollback) (api.Effect, error) {
	return w.Service.Rollback(ctx, actor, request)
}

// Tick does all the timed work of a running daemon.
func (w *world) Tick(ctx context.Context, now time.Time) error {
	return errors.Join(w.Observe(), w.Engine.Tick(ctx, now), w.Service.Tick(ctx, now))
}

// eventually reports whether a condition holds: at once in the embedded store, and in a cluster once its controllers have acted.
func (w *world) eventually(holds func() bool) bool {
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(20 * time.Millisecond) {
		if w.cluster == nil || time.Now().After(deadline) {
			return false
		}
		_ = w.Tick(w.Context(), time.Now()) // a cluster that is down shows in the condition
	}
	return true
}

// runInBackground has the engine watch and poll by itself until the test ends.
func (w *world) runInBackground() {
	ctx, cancel := context.WithCancel(w.Context())
	var running gosync.WaitGroup
	running.Go(func() { w.Engine.Run(ctx) })
	running.Go(func() { w.Service.Run(ctx) })
	w.Cleanup(func() { cancel(); running.Wait() })
}

// await waits for something that a running engine does by itself.
func (w *world) await(what string, happened func() bool) {
	w.Helper()
	for deadline := time.Now().Add(8 * time.Second); !happened(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.Fatalf("%s did not come; the source is %+v", what, w.Status().Sources[0])
		}
	}
}

// wrote returns what tells whether anything has been written since. A cluster's controllers write by themselves, so there only the journal counts.
func (w *world) wrote() func() bool {
	before := w.View().Store
	return func() bool {
		after := w.View().Store
		return w.cluster == nil && after != before || state.Journal.Len(after) != state.Journal.Len(before)
	}
}

func (w *world) stop() {
	w.must(w.Close())
	w.must(w.store.Close())
}

func (w *world) restart() {
	w.stop()
	w.start()
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// commit writes files, given as pairs of path and content. Empty content removes a file.
func (w *world) commit(files ...string) string {
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(w.repo.Dir, files[i])
		if files[i+1] == "" {
			w.must(os.RemoveAll(path))
			continue
		}
		w.must(os.MkdirAll(filepath.Dir(path), 0o755))
		w.must(os.WriteFile(path, []byte(files[i+1]), 0o644))
	}
	return w.repo.Commit("change")
}

// sync syncs, and checks the state of the first source and that a second sync writes nothing.
func (w *world) sync(request api.SyncRequest, want api.State) api.Result {
	w.Helper()
	results, err := w.Sync(w.Context(), request)
	w.must(err)
	if results[0].State != want {
		w.Fatalf("state is %s, want %s; errors: %v", results[0].State, want, results[0].Errors)
	}
	wrote := w.wrote()
	_, err = w.Sync(w.Context(), api.SyncRequest{Source: request.Source})
	w.must(err)
	if wrote() {
		w.Fatal("a second sync wrote to the store")
	}
	return results[0]
}

// push makes documents the content of app.yaml, which must apply.
func (w *world) push(documents ...string) api.Result {
	w.Helper()
	return w.pushTo(api.Synced, documents...)
}

func (w *world) pushTo(want api.State, documents ...string) api.Result {
	w.Helper()
	w.commit("app.yaml", "# app\n"+strings.Join(documents, "\n---\n")+"\n")
	return w.sync(api.SyncRequest{}, want)
}

// get evaluates a JSONPath on each object that "Kind" or "Kind/name" selects.
func (w *world) get(what, path string) string {
	w.Helper()
	kind, name, _ := strings.Cut(what, "/")
	list, err := w.Objects(api.Query{Kind: kind, Name: name, Limit: api.MaxLimit})
	w.must(err)
	query := jsonpath.New("").AllowMissingKeys(true)
	w.must(query.Parse("{" + path + "}"))
	var values []string
	for _, item := range list.Items {
		if metadata := item["metadata"].(map[string]any); w.cluster != nil && (metadata["namespace"] == "kube-system" || metadata["name"] == "kubernetes") {
			continue
		}
		var text strings.Builder
		w.must(query.Execute(&text, item))
		values = append(values, text.String())
	}
	return strings.Join(values, " ")
}

func (w *world) expect(what, path, want string) {
	w.Helper()
	if !w.eventually(func() bool { return w.get(what, path) == want }) {
		w.Errorf("%s %s is %s, want %s", what, path, w.get(what, path), want)
	}
}

func (w *world) mentions(value any, parts ...string) {
	w.Helper()
	data, err := json.Marshal(value)
	w.must(err)
	for _, part := range parts {
		if !strings.Contains(string(data), part) && !strings.Contains(fmt.Sprint(value), part) {
			w.Errorf("%q is not in %s", part, data)
		}
	}
}

const (
	uid   = ".metadata.uid"
	names = ".metadata.name"
	main0 = ".spec.template.spec.containers[0]"
)

func configMap(name, data string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {%s}}", name, data)
}

func configMaps(n int) (documents []string) {
	for i := range n {
		documents = append(documents, configMap(fmt.Sprint("c", i), "k: v"))
	}
	return documents
}

// deployment is "web" with extra fields for its spec, and those of its container "main".
func deployment(spec, container string) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: main, %s}]
  %s`, container, spec)
}

func service(spec string) string {
	return "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {" + spec + "}}"
}
