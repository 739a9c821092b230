package sync_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"k8s.io/client-go/util/jsonpath"

	"syncd/internal/config"
	"syncd/internal/gittest"
	"syncd/internal/state"
	"syncd/internal/sync"
	"syncd/internal/target/embedded"
)

// world is an engine on a real store, fed by a real git repository.
type world struct {
	*testing.T
	*sync.Engine
	repo     *gittest.Repo
	settings *config.Config
	store    *state.Store
}

func newWorld(t *testing.T, adjust ...func(*config.Config)) *world {
	t.Parallel()
	w := &world{T: t, repo: gittest.New(t)}
	w.settings = &config.Config{
		State:    t.TempDir(),
		Sources:  []config.Source{{Name: "default", URL: "file://" + w.repo.Dir, Interval: time.Hour}},
		Prune:    config.Prune{MaxObjects: 10, MaxFraction: 0.5},
		History:  config.History{Limit: 100},
		Drift:    config.Drift{Hold: config.Hold{Duration: time.Hour}},
		Override: config.Override{TTL: time.Hour},
	}
	for _, change := range adjust {
		change(w.settings)
	}
	w.start()
	t.Cleanup(w.stop)
	return w
}

func (w *world) start() {
	var err error
	w.store, err = state.Open(w.settings.State)
	w.must(err)
	w.Engine = sync.New(w.settings, w.store, embedded.Target{}, zap.NewNop())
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
func (w *world) sync(request sync.Request, want sync.State) sync.Result {
	w.Helper()
	results, err := w.Sync(w.Context(), request)
	w.must(err)
	if results[0].State != want {
		w.Fatalf("state is %s, want %s; errors: %v", results[0].State, want, results[0].Errors)
	}
	before := w.store.Read()
	_, err = w.Sync(w.Context(), sync.Request{Source: request.Source})
	w.must(err)
	if w.store.Read() != before {
		w.Fatal("a second sync wrote to the store")
	}
	return results[0]
}

// push makes documents the content of app.yaml, which must apply.
func (w *world) push(documents ...string) sync.Result {
	w.Helper()
	return w.pushTo(sync.Synced, documents...)
}

func (w *world) pushTo(want sync.State, documents ...string) sync.Result {
	w.Helper()
	w.commit("app.yaml", "# app\n"+strings.Join(documents, "\n---\n")+"\n")
	return w.sync(sync.Request{}, want)
}

// get evaluates a JSONPath on each object that "Kind" or "Kind/name" selects.
func (w *world) get(what, path string) string {
	w.Helper()
	kind, name, _ := strings.Cut(what, "/")
	list, err := w.Objects(sync.Query{Kind: kind, Name: name, Limit: sync.MaxLimit})
	w.must(err)
	query := jsonpath.New("").AllowMissingKeys(true)
	w.must(query.Parse("{" + path + "}"))
	var values []string
	for _, item := range list.Items {
		var text strings.Builder
		w.must(query.Execute(&text, item))
		values = append(values, text.String())
	}
	return strings.Join(values, " ")
}

func (w *world) expect(what, path, want string) {
	w.Helper()
	if got := w.get(what, path); got != want {
		w.Errorf("%s %s is %s, want %s", what, path, got, want)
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
