package inputtest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
)

const bearerToken = "token-of-the-test-registry"

// Registry is an OCI registry. After RequireLogin it hands out bearer tokens at /token, as most public ones do.
type Registry struct {
	server
	URL string // oci://127.0.0.1:PORT
	// Realm, if set before the first request, is the token service that the registry names in place of its own.
	Realm string

	backend http.Handler
}

// NewRegistry starts an empty registry.
func NewRegistry(t testing.TB) *Registry {
	r := &Registry{backend: registry.New(registry.Logger(log.New(io.Discard, "", 0)))}
	r.start(t, r.serve)
	r.URL = "oci://" + r.Host
	return r
}

// PushChart does what `helm push` does with Chart(name, version, files) and oci://HOST/folder. It returns the manifest's digest.
func (r *Registry) PushChart(folder, name, version string, files map[string]string) string {
	r.t.Helper()
	config := r.pushBlob("application/vnd.cncf.helm.config.v1+json", fmt.Appendf(nil, `{"apiVersion":"v2","name":%q,"version":%q}`, name, version))
	layer := r.pushBlob("application/vnd.cncf.helm.chart.content.v1.tar+gzip", Chart(r.t, name, version, files))
	return r.pushManifest(folder+"/"+name, strings.ReplaceAll(version, "+", "_"), config, layer)
}

// PushArtifact does what `flux push artifact` does with Archive(files). It returns the manifest's digest.
func (r *Registry) PushArtifact(repository, tag string, files map[string]string) string {
	r.t.Helper()
	config := r.pushBlob("application/vnd.cncf.flux.config.v1+json", []byte("{}"))
	return r.pushManifest(repository, tag, config, r.pushBlob("application/vnd.cncf.flux.content.v1.tar+gzip", Archive(r.t, files)))
}

// pushBlob returns the blob's descriptor. The registry shares blobs between its repositories.
func (r *Registry) pushBlob(mediaType string, content []byte) any {
	r.t.Helper()
	r.push(http.MethodPost, "/v2/any/blobs/uploads/?digest="+Digest(content), "application/octet-stream", content)
	return map[string]any{"mediaType": mediaType, "size": len(content), "digest": Digest(content)}
}

func (r *Registry) pushManifest(repository, tag string, config, layer any) string {
	r.t.Helper()
	const mediaType = "application/vnd.oci.image.manifest.v1+json"
	manifest, err := json.Marshal(map[string]any{"schemaVersion": 2, "mediaType": mediaType, "config": config, "layers": []any{layer}})
	check(r.t, err)
	r.push(http.MethodPut, "/v2/"+strings.TrimPrefix(repository, "/")+"/manifests/"+tag, mediaType, manifest)
	return Digest(manifest)
}

// push goes round the listener, so that it needs no login and is not counted.
func (r *Registry) push(method, path, contentType string, content []byte) {
	r.t.Helper()
	request, reply := httptest.NewRequest(method, path, bytes.NewReader(content)), httptest.NewRecorder()
	request.Header.Set("Content-Type", contentType)
	r.backend.ServeHTTP(reply, request)
	if reply.Code != http.StatusCreated {
		r.t.Fatalf("%s %s: %d %s", method, path, reply.Code, reply.Body)
	}
}

func (r *Registry) serve(w http.ResponseWriter, request *http.Request) {
	switch {
	case request.URL.Path == "/token" && r.isLoggedIn(request):
		fmt.Fprintf(w, `{"token":%q}`, bearerToken)
	case r.login.Load() != nil && request.Header.Get("Authorization") != "Bearer "+bearerToken:
		w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm=%q,service="test"`, cmp.Or(r.Realm, "http://"+r.Host+"/token")))
		http.Error(w, "wrong credentials: "+request.Header.Get("Authorization"), http.StatusUnauthorized)
	default:
		r.backend.ServeHTTP(w, request)
	}
}
