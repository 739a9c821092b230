package cluster

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

var (
	widgets = schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Widget"}
	widget  = kindOf(widgets).Key("default", "w")
)

// widgetServer serves one Widget, once it has been told to.
type widgetServer struct {
	serves  atomic.Bool
	watches atomic.Int32 // that are open
}

func (s *widgetServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	switch {
	case !s.serves.Load() || !strings.HasPrefix(r.URL.Path, "/apis/example.com/v1"):
		http.NotFound(w, r)
	case path.Base(r.URL.Path) == "v1":
		fmt.Fprint(w, `{"resources":[{"name":"widgets","kind":"Widget","namespaced":true}]}`)
	case r.URL.Query().Has("watch"):
		s.watches.Add(1)
		defer s.watches.Add(-1)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	default:
		fmt.Fprint(w, `{"apiVersion":"example.com/v1","kind":"WidgetList","metadata":{"resourceVersion":"1"},"items":[
			{"apiVersion":"example.com/v1","kind":"Widget","metadata":{"name":"w","namespace":"default","resourceVersion":"1"}}]}`)
	}
}

func (b *bench) serveWidgets() *widgetServer {
	s := &widgetServer{}
	server := httptest.NewServer(s)
	b.Cleanup(server.Close)
	b.Cleanup(b.target.Close)
	raw, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(&rest.Config{Host: server.URL, QPS: -1}))
	b.must(err)
	b.target.client = &client{DynamicClient: dynamic.New(raw), rest: raw, resources: &sync.Map{}}
	return s
}

func (b *bench) watchWidgets() {
	b.must(b.target.Watch(b.Context(), []schema.GroupVersionKind{widgets}))
	b.must(b.target.Observe(ignore))
}

func (s *widgetServer) awaitWatches(t *testing.T, want int32) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); s.watches.Load() != want; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d watches are open, want %d", s.watches.Load(), want)
		}
	}
}

func TestAWatchEndsOnceNothingNeedsIt(t *testing.T) {
	record := state.Record{Manifest: []byte(`{"apiVersion":"example.com/v1"}`)}
	override := state.Override{ID: "1", Object: widget}
	for name, c := range map[string]struct {
		row   func(*state.WriteTxn)
		stays bool
	}{
		"nothing":       {func(*state.WriteTxn) {}, false},
		"a record":      {func(txn *state.WriteTxn) { state.Records.Put(txn, widget.ID(), record) }, true},
		"an intent":     {func(txn *state.WriteTxn) { state.Intents.Put(txn, widget.ID(), state.Intent{Version: "v1"}) }, true},
		"a hand intent": {func(txn *state.WriteTxn) { state.HandIntents.Put(txn, widget.ID(), state.HandIntent{Version: "v1"}) }, true},
		"a deletion":    {func(txn *state.WriteTxn) { state.Deletions.Put(txn, widget.ID(), state.Deletion{Version: "v1"}) }, true},
		"drift":         {func(txn *state.WriteTxn) { state.Drifts.Put(txn, widget.ID(), []state.Drift{{}}) }, true},
		"an override":   {func(txn *state.WriteTxn) { state.Overrides.Put(txn, override.Key(), override) }, true},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			server := b.serveWidgets()
			server.serves.Store(true)
			b.watchWidgets()
			server.awaitWatches(t, 1)
			b.must(b.target.Update(func(txn *state.WriteTxn) error { c.row(txn); return nil }))
			b.target.mu.Lock()
			b.target.watches[widgets].used = time.Now().Add(-keepUnneeded)
			b.target.mu.Unlock()
			b.must(b.target.Observe(func(_ *state.WriteTxn, seen reconcile.Observation) {
				if len(seen.Departures) > 0 {
					t.Errorf("it reports as deleted: %v", seen.Departures)
				}
			}))
			if mirrored, watched := b.target.Read().Get(widget) != nil, b.target.WatchError(kindOf(widgets)) == nil; mirrored != c.stays || watched != c.stays {
				t.Fatalf("mirrored is %t and watched is %t", mirrored, watched)
			}
			if !c.stays {
				server.awaitWatches(t, 0)
			}
			if b.watchWidgets(); b.target.Read().Get(widget) == nil {
				t.Error("asking for the kind again doesn't list it")
			}
		})
	}
}

func TestAnUnservedKindIsLookedUpOnlyWhenAskedFor(t *testing.T) {
	b := newBench(t)
	server := b.serveWidgets()
	b.watchWidgets()
	b.target.running.Wait() // its reflector is the only one, and has returned
	if err := b.target.WatchError(kindOf(widgets)); !meta.IsNoMatchError(err) {
		t.Fatalf("got %v", err)
	}
	server.serves.Store(true)
	if b.watchWidgets(); b.target.Read().Get(widget) == nil || b.target.WatchError(object.ConfigMap) != nil {
		t.Error("the kind is not listed once it is served")
	}
}
