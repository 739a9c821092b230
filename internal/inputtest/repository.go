package inputtest

import (
	"bytes"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"sigs.k8s.io/yaml"
)

// Repository is a Helm repository, which also serves any other file.
type Repository struct {
	server
	URL string // http://127.0.0.1:PORT

	files   sync.Map
	entries map[string][]map[string]any
}

// NewRepository starts a repository with no index.
func NewRepository(t testing.TB) *Repository {
	r := &Repository{entries: map[string][]map[string]any{}}
	r.start(t, r.serve)
	r.URL = "http://" + r.Host
	return r
}

// Put serves content at a path, which has no leading slash.
func (r *Repository) Put(path string, content []byte) { r.files.Store("/"+path, content) }

// AddChart publishes Chart(name, version, files) at charts/NAME-VERSION.tgz, lists it in index.yaml, and returns its digest.
func (r *Repository) AddChart(name, version string, files map[string]string) string {
	r.t.Helper()
	archive, path := Chart(r.t, name, version, files), "charts/"+name+"-"+version+".tgz"
	r.Put(path, archive)
	r.entries[name] = append(r.entries[name], map[string]any{
		"apiVersion": "v2", "name": name, "version": version, "urls": []string{path}, "digest": strings.TrimPrefix(Digest(archive), "sha256:"),
	})
	index, err := yaml.Marshal(map[string]any{"apiVersion": "v1", "entries": r.entries})
	check(r.t, err)
	r.Put("index.yaml", index)
	return Digest(archive)
}

func (r *Repository) serve(w http.ResponseWriter, request *http.Request) {
	content, found := r.files.Load(request.URL.Path)
	switch {
	case !r.isLoggedIn(request):
		http.Error(w, "wrong credentials: "+request.Header.Get("Authorization"), http.StatusUnauthorized)
	case !found:
		http.NotFound(w, request)
	default:
		w.Header().Set("ETag", `"`+Digest(content.([]byte))+`"`)
		http.ServeContent(w, request, "", time.Time{}, bytes.NewReader(content.([]byte)))
	}
}
