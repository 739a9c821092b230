// Package kubeapi serves the Kubernetes API over the embedded store, so that
// kubectl and client-go work against it. It is a thin layer: reads come from a
// snapshot, and writes take the engine's one write path, where they become drift.
package kubeapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"syncd/internal/access"
	"syncd/internal/config"
	"syncd/internal/object"
	"syncd/internal/override"
	"syncd/internal/report"
	"syncd/internal/state"
)

// MaxBody is the size limit of a request's body, as in Kubernetes.
const MaxBody = object.MaxSize

type server struct {
	writer   *override.Service
	reporter *report.Reporter
	store    *state.Store
	tokens   access.Tokens
	runtime  Runtime // nil if the Pods are simulated
	pages    snapshots
}

// New returns the handler of every route. Exec and port-forward go to the reporter's runtime, if it has one.
func New(writer *override.Service, reporter *report.Reporter, store *state.Store, tokens access.Tokens) http.Handler {
	s := &server{writer: writer, reporter: reporter, store: store, tokens: tokens}
	s.runtime, _ = reporter.Runtime.(Runtime)
	return http.MaxBytesHandler(s, MaxBody)
}

// request is a call on objects, with its path taken apart.
type request struct {
	*http.Request
	kind        *object.Kind
	version     string
	namespace   string
	name        string
	subresource string
	actor       string
	token       config.Token
	store       *state.Store
	// inEventsGroup says that kind is the core Event, and the reply is to have those of events.k8s.io.
	inEventsGroup bool
}

func (r *request) key() object.Key { return r.kind.Key(r.namespace, r.name) }

func (r *request) gvk() schema.GroupVersionKind {
	if r.inEventsGroup {
		return eventsGroupKind
	}
	return schema.GroupVersionKind{Group: r.kind.Group, Version: r.version, Kind: r.kind.Kind}
}

func (r *request) resource() schema.GroupResource {
	return schema.GroupResource{Group: r.kind.Group, Resource: r.kind.Plural}
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	token, ok := s.tokens.Bearer(r.Header.Get("Authorization"))
	if !ok {
		fail(w, apierrors.NewUnauthorized("Unauthorized"))
		return
	}
	if r.ContentLength > MaxBody {
		fail(w, &http.MaxBytesError{Limit: MaxBody})
		return
	}
	actor := token.Name
	if program, _, _ := strings.Cut(r.UserAgent(), "/"); program != "" {
		actor += fmt.Sprintf(" (%.40s)", program)
	}
	if err := s.route(w, &request{Request: r, actor: actor, token: token, store: s.store}); err != nil {
		fail(w, err)
	}
}

func (s *server) route(w http.ResponseWriter, r *request) error {
	path := strings.Split(strings.Trim(r.URL.Path, "/"), "/")
	gv, rest := splitGroupVersion(path)
	if len(rest) == 0 {
		if r.Method != http.MethodGet {
			return notServed("%s of %s", r.Method, r.URL.Path)
		}
		return s.describeAPI(w, path, gv)
	}
	if len(rest) > 2 && rest[0] == "namespaces" && rest[2] != "status" && rest[2] != "finalize" {
		r.namespace, rest = rest[1], rest[2:]
	}
	rest = append(rest, "", "")
	r.kind, r.version, r.name, r.subresource = findKind(s.store.Read(), gv, rest[0]), gv.Version, rest[1], rest[2]
	if r.kind == nil || !r.kind.Namespaced && r.namespace != "" {
		return errNoSuchResource
	}
	if slices.Contains(reviewKinds, r.kind) {
		return s.review(w, r)
	}
	if err := r.authorize(); err != nil {
		return err
	}
	r.redirectToCoreEvents(s.store.Read())

	switch reads := r.Method == http.MethodGet; {
	case r.subresource == "scale" && r.kind.Scalable && (reads || r.Method == http.MethodPut || r.Method == http.MethodPatch):
		return s.scale(w, r)
	case r.subresource == "log" && reads && r.kind.GroupKind == object.Pod:
		return s.logs(w, r)
	case r.subresource == "exec" && (reads || r.Method == http.MethodPost) && r.kind.GroupKind == object.Pod:
		return s.exec(w, r)
	case r.subresource == "portforward" && (reads || r.Method == http.MethodPost) && r.kind.GroupKind == object.Pod:
		return s.portForward(w, r)
	case r.subresource == "status" && !reads:
		return notServed("writing status, which is its controllers' own")
	case r.subresource != "" && r.subresource != "status":
		return notServed("%s/%s", r.kind.Plural, r.subresource)
	case reads && isTrue(r.parameter("watch")):
		return s.watch(w, r)
	case reads && r.name == "":
		return s.list(w, r)
	case reads:
		return s.get(w, r)
	case r.Method == http.MethodPost && r.name == "":
		return s.create(w, r)
	case r.Method == http.MethodPut && r.name != "":
		return s.update(w, r)
	case r.Method == http.MethodPatch && r.name != "":
		return s.patch(w, r)
	case r.Method == http.MethodDelete:
		return s.delete(w, r)
	}
	return notServed("%s of %s", r.Method, r.URL.Path)
}

// splitGroupVersion takes /api/v1 or /apis/GROUP/VERSION off a path. For any other path both results are empty.
func splitGroupVersion(path []string) (schema.GroupVersion, []string) {
	switch {
	case path[0] == "api" && len(path) >= 2:
		return schema.GroupVersion{Version: path[1]}, path[2:]
	case path[0] == "apis" && len(path) >= 3:
		return schema.GroupVersion{Group: path[1], Version: path[2]}, path[3:]
	}
	return schema.GroupVersion{}, nil
}

func isTrue(parameter string) bool { return parameter == "true" || parameter == "1" }

func reply(w http.ResponseWriter, code int, body any) error {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // the client may have gone
	return nil
}

func (r *request) parameter(name string) string { return r.URL.Query().Get(name) }
