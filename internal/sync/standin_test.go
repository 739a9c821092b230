package sync_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	gosync "sync"
	"sync/atomic"
	"testing"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"syncd/internal/config"
	"syncd/internal/object"
)

// standIn is an API server of a Kubernetes that doesn't exist yet. It stores
// whatever it is sent, but for the word "typo", and gives each Deployment a default.
type standIn struct {
	kubeconfig string
	kinds      map[string][]metav1.APIResource // by the path of their API version

	// beforeWrite, if set, sees the name of each object that is about to be written, dry runs aside. It may wait, or refuse.
	beforeWrite atomic.Pointer[func(name string) (allowed bool)]

	mu      gosync.Mutex
	minor   string
	objects map[string]*unstructured.Unstructured // by path
	events  []standInEvent                        // the nth has resource version n+1
	grown   chan struct{}
}

type standInEvent struct {
	Type   string                     `json:"type"`
	Object *unstructured.Unstructured `json:"object"`
	plural string
}

func newStandIn(t *testing.T, minor string) *standIn {
	s := &standIn{minor: minor, objects: map[string]*unstructured.Unstructured{}, grown: make(chan struct{}), kinds: map[string][]metav1.APIResource{
		"/apis/autoscaling/v3": {{Name: "horizontalpodautoscalers", Kind: "HorizontalPodAutoscaler", Namespaced: true}},
		"/apis/policy/v1":      {{Name: "fences", Kind: "Fence"}},
	}}
	for _, kind := range object.Kinds() {
		api := strings.Replace("/apis/"+kind.Group+"/"+kind.Versions[0], "/apis//", "/api/", 1)
		s.kinds[api] = append(s.kinds[api], metav1.APIResource{Name: kind.Plural, Kind: kind.Kind, Namespaced: kind.Namespaced})
	}
	for _, name := range []string{"kube-system", "default"} {
		s.store("/api/v1/namespaces/"+name, fmt.Appendf(nil, `{"apiVersion":"v1","kind":"Namespace","metadata":{"name":%q}}`, name), false)
	}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.kubeconfig = filepath.Join(t.TempDir(), "kubeconfig")
	if err := os.WriteFile(s.kubeconfig, fmt.Appendf(nil,
		"{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}", server.URL), 0o600); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *standIn) configure(settings *config.Config) {
	settings.Target = config.Target{Kind: config.Kubernetes, Kubeconfig: s.kubeconfig}
}

var collectionPath = regexp.MustCompile(`^(/api/v1|/apis/[^/]+/[^/]+)/(\w+)$`)

func (s *standIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	if r.URL.Query().Has("watch") {
		s.watch(w, r)
		return
	}
	body, _ := io.ReadAll(r.Body)
	at, dry := r.URL.Path, r.URL.Query().Has("dryRun") || strings.Contains(string(body), `"dryRun"`)
	if r.Method == http.MethodPost {
		var sent unstructured.Unstructured
		_ = sent.UnmarshalJSON(body)
		at = path.Join(at, sent.GetName())
	}
	intercept := s.beforeWrite.Load()
	allowed := intercept == nil || dry || r.Method == http.MethodGet || (*intercept)(path.Base(at))
	s.mu.Lock()
	defer s.mu.Unlock()
	var reply any = s.objects[at]
	fail := func(code int, reason, message string) {
		w.WriteHeader(code)
		reply = object.Tree{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code, "reason": reason, "message": message}
	}
	switch {
	case at == "/version":
		reply = object.Tree{"major": "1", "minor": s.minor}
	case s.kinds[at] != nil:
		reply = metav1.APIResourceList{APIResources: s.kinds[at]}
	case strings.Contains(string(body), "typo"):
		fail(400, "BadRequest", `strict decoding error: unknown field "typo"`)
	case !allowed:
		fail(403, "Forbidden", "a policy forbids it")
	case r.Method == http.MethodPost:
		reply = s.store(at, body, dry)
	case collectionPath.MatchString(at):
		items := []any{}
		for stored, o := range s.objects {
			if path.Base(path.Dir(stored)) == path.Base(at) {
				items = append(items, o)
			}
		}
		api := path.Dir(at)
		kind := s.kinds[api][slices.IndexFunc(s.kinds[api], func(r metav1.APIResource) bool { return r.Name == path.Base(at) })].Kind
		reply = object.Tree{"apiVersion": strings.SplitN(api, "/", 3)[2], "kind": kind + "List", "metadata": object.Tree{"resourceVersion": strconv.Itoa(len(s.events))}, "items": items}
	case s.objects[at] == nil:
		fail(404, "NotFound", "not found")
	case r.Method == http.MethodPatch:
		reply = s.patch(at, body, dry)
	case r.Method == http.MethodDelete && !dry:
		last := s.objects[at].DeepCopy()
		last.SetResourceVersion(strconv.Itoa(len(s.events) + 1))
		delete(s.objects, at)
		s.announce("DELETED", at, last)
	}
	_ = json.NewEncoder(w).Encode(reply)
}

func (s *standIn) patch(at string, patch []byte, dry bool) *unstructured.Unstructured {
	before, _ := s.objects[at].MarshalJSON()
	after, _ := jsonpatch.MergePatch(before, patch)
	return s.store(at, after, dry)
}

func (s *standIn) store(at string, body []byte, dry bool) *unstructured.Unstructured {
	o := &unstructured.Unstructured{}
	_ = o.UnmarshalJSON(body)
	o.SetResourceVersion(strconv.Itoa(len(s.events) + 1))
	_ = unstructured.SetNestedField(o.Object, at, "metadata", "uid")
	if o.GetKind() == "Deployment" {
		_ = unstructured.SetNestedField(o.Object, "Gentle", "spec", "futureDefault")
	}
	if !dry {
		s.objects[at] = o
		s.announce("MODIFIED", at, o)
	}
	return o
}

func (s *standIn) announce(event, at string, o *unstructured.Unstructured) {
	s.events = append(s.events, standInEvent{event, o, path.Base(path.Dir(at))})
	close(s.grown)
	s.grown = make(chan struct{})
}

func (s *standIn) watch(w http.ResponseWriter, r *http.Request) {
	for seen, _ := strconv.Atoi(r.URL.Query().Get("resourceVersion")); r.Context().Err() == nil; {
		s.mu.Lock()
		events, grown := s.events[seen:], s.grown
		s.mu.Unlock()
		for _, event := range events {
			if seen++; event.plural == path.Base(r.URL.Path) {
				_ = json.NewEncoder(w).Encode(event)
			}
		}
		_ = http.NewResponseController(w).Flush()
		select {
		case <-grown:
		case <-r.Context().Done():
		}
	}
}

// spec returns that of a stored object, as JSON.
func (s *standIn) spec(at string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.objects[at] == nil {
		return "absent"
	}
	text, _ := json.Marshal(s.objects[at].Object["spec"])
	return string(text)
}
