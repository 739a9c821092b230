package cluster

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// oneObject is a server with one object of any shape, which it lists as it was at first, patches and deletes.
// Its watches bring nothing, so the mirror misses what the test changes.
type oneObject struct {
	*testing.T
	target *Target
	live   *unstructured.Unstructured
}

func serveOne(t *testing.T, manifest string) *oneObject {
	s := &oneObject{T: t, live: &unstructured.Unstructured{}}
	s.must(yaml.Unmarshal([]byte(manifest), s.live))
	s.live.SetResourceVersion("1")
	gvk, listed := s.live.GroupVersionKind(), state.JSON(s.live)
	s.target = connectedTo(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.URL.Path == apiPath(gvk):
			fmt.Fprintf(w, `{"resources":[{"name":"things","kind":%q,"namespaced":%t}]}`, gvk.Kind, s.live.GetNamespace() != "")
		case r.URL.Query().Has("watch"):
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		case r.URL.Path == apiPath(gvk)+"/things":
			fmt.Fprintf(w, `{"apiVersion":"v1","kind":"List","metadata":{"resourceVersion":"1"},"items":[%s]}`, listed)
		case strings.Contains(r.URL.Path, "/things/"):
			s.serveObject(w, r)
		default:
			http.NotFound(w, r)
		}
	})
	s.must(s.target.Watch(t.Context(), []schema.GroupVersionKind{gvk}))
	s.must(s.target.Observe(ignore))
	return s
}

func (s *oneObject) serveObject(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	reply := s.live
	switch r.Method {
	case http.MethodPatch:
		tree, _ := object.Patched(s.live.DeepCopy(), types.MergePatchType, body)
		if reply = (&unstructured.Unstructured{Object: tree}); !r.URL.Query().Has("dryRun") {
			s.live = reply
		}
	case http.MethodDelete:
		var options metav1.DeleteOptions
		_ = json.Unmarshal(body, &options)
		if version := options.Preconditions.ResourceVersion; version != nil && *version != s.live.GetResourceVersion() {
			w.WriteHeader(http.StatusConflict)
			fmt.Fprint(w, `{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"Conflict","code":409}`)
			return
		} else if options.DryRun == nil {
			s.live = nil
		}
	}
	_, _ = w.Write(state.JSON(reply))
}

func (s *oneObject) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *oneObject) entry() *state.Entry { return s.target.Read().Get(object.KeyOf(s.live)) }

func (s *oneObject) apply(changes ...reconcile.Change) error {
	return apply(s.Context(), s.target, changes...)
}

func TestDiscoveryGivesTheScopeOfAKindWithoutACRD(t *testing.T) {
	for metadata, want := range map[string]bool{"{name: a}": false, "{name: a, namespace: default}": true} {
		s := serveOne(t, "{apiVersion: example.com/v3, kind: Policy, metadata: "+metadata+"}")
		if got := reconcile.KindOf(s.target.Read(), object.KeyOf(s.live).GroupKind()).Namespaced; got != want {
			t.Errorf("%s: namespaced is %t", metadata, got)
		}
	}
}

func TestADeletionDoesNotRaceWithATakeover(t *testing.T) {
	for annotation, deleted := range map[string]bool{"unrelated": true, object.SourceAnnotation: false, reconcile.InstanceAnnotation: false} {
		s := serveOne(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: default, uid: u, annotations: {syncd/source: default}}}")
		entry := s.entry()
		object.Annotate(s.live, annotation, "other")
		s.live.SetResourceVersion("2")
		err := s.apply(reconcile.Change{Key: entry.Key, Action: state.Deleted, Before: entry})
		if (s.live == nil) != deleted || (err == nil) != deleted || !deleted && !strings.Contains(err.Error(), "taken it over") {
			t.Errorf("after a change of %s the server has %v, and the error is %v", annotation, s.live, err)
		}
	}
}

func TestAnUpdateKeepsFieldsOfANewerCluster(t *testing.T) {
	deployment := func(image, more string) string {
		return `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: default}, spec: {future: 1, selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, spec: {
    containers: [{name: c, image: ` + image + `, future: 2, env: [{name: A, valueFrom: {future: {key: a}}}]}],
    volumes: [{name: v, future: {size: 4}}` + more + `], tolerations: [{key: a, operator: Exists, future: 5}` + strings.Replace(more, "name: w, emptyDir: {}", "key: b", 1) + `]}}}}`
	}
	s, want := serveOne(t, deployment("old", "")), &unstructured.Unstructured{}
	s.must(yaml.Unmarshal([]byte(deployment("new", ", {name: w, emptyDir: {}}")), want))
	want.SetResourceVersion("1")
	after, err := decode(want)
	s.must(err)
	object.Default(after)
	s.must(s.apply(reconcile.Change{Key: s.entry().Key, Action: state.Configured, Before: s.entry(), After: object.Encode(after)}))
	for path, want := range map[string]string{
		"future": "1", "template.spec.volumes": `[{"future":{"size":4},"name":"v"},{"emptyDir":{},"name":"w"}]`,
		"template.spec.tolerations": `[{"future":5,"key":"a","operator":"Exists"},{"key":"b"}]`,
		"template.spec.containers":  `[{"env":[{"name":"A","valueFrom":{"future":{"key":"a"}}}],"future":2,"image":"new",`,
	} {
		value, _, _ := unstructured.NestedFieldNoCopy(s.live.Object, strings.Split("spec."+path, ".")...)
		if got := string(state.JSON(value)); !strings.HasPrefix(got, want) {
			t.Errorf("%s is %s, want %s", path, got, want)
		}
	}
}
