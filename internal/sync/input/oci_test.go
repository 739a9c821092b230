package input

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"syncd/internal/config"
	"syncd/internal/inputtest"
)

func TestArtifacts(t *testing.T) {
	registry := inputtest.NewRegistry(t)
	digests := map[string]string{}
	for _, tag := range []string{"1.0.0", "1.1.0", "1.0", "main", "20240131"} {
		digests[tag] = registry.PushArtifact("ops/shop", tag, map[string]string{"./apps/tag": tag})
	}
	s := start(t, "")
	s.Configure([]config.Mirror{{From: "oci://", To: registry.URL + "/none/"}, {From: "oci://example.com/team/", To: registry.URL + "/ops"}}, nil)
	const url = "oci://example.com/team/shop"
	tagOf := func(ref Ref) string {
		t.Helper()
		ref.Kind = Artifact
		pin := s.resolve(ref)
		files, err := s.Files(pin)
		must(t, err)
		tag, err := fs.ReadFile(files, "apps/tag")
		must(t, err)
		equal(t, "the digest", pin.Digest, digests[string(tag)])
		return string(tag)
	}
	for version, want := range map[string]string{"": "1.1.0", ">=1": "1.1.0", "1.0": "1.0", "1.1": "1.1.0", "main": "main", "20240131": "20240131", digests["1.0.0"]: "1.0.0"} {
		equal(t, version, tagOf(Ref{URL: url, Version: version}), want)
	}
	equal(t, "a tag in the URL", tagOf(Ref{URL: url + ":main"}), "main")
	equal(t, "a digest in the URL", tagOf(Ref{URL: url + ":main@" + digests["1.0"]}), "1.0")

	digests["moved"] = registry.PushArtifact("ops/shop", "1.0.0", map[string]string{"apps/tag": "moved"})
	digests["latest"] = registry.PushArtifact("ops/shop", "latest", map[string]string{"apps/tag": "latest"})
	s.wait(time.Minute)
	before, downloads := registry.Requests(""), registry.Requests("GET /v2/ops/shop/")
	equal(t, "a digest", tagOf(Ref{URL: url, Version: digests["1.0.0"]}), "1.0.0")
	equal(t, "requests for a digest", registry.Requests(""), before)
	equal(t, "an unmoved tag", tagOf(Ref{URL: url, Version: "main"}), "main")
	equal(t, "downloads for it", registry.Requests("GET /v2/ops/shop/"), downloads)
	equal(t, "a moved tag", tagOf(Ref{URL: url, Version: "1.0.0"}), "moved")
	equal(t, "no version", tagOf(Ref{URL: url}), "latest")

	s.refuse(Ref{Kind: Artifact, URL: url, Version: "sha256:abc"}, "not a digest")
	s.refuse(Ref{Kind: Artifact, URL: url, Version: "a/b"}, "no tag, digest or semver range")
	s.refuse(Ref{Kind: Artifact, URL: url, Version: inputtest.Digest(nil)}, url, "no version matches", "1.1.0")
	s.refuse(Ref{Kind: Chart, URL: url, Version: "main"}, "no Helm chart")
}

func TestNoPlainHTTPToARegistryOffLoopback(t *testing.T) {
	s := start(t, "")
	s.proxyFor = func(*http.Request) (*url.URL, error) { return nil, errors.New("about to be sent") }
	route, err := s.Route("oci://registry.test/app")
	must(t, err)
	registry, err := s.openRegistry(route, "app")
	must(t, err)
	for scheme, want := range map[string]string{"http": "only on loopback", "https": "about to be sent"} {
		_, err = registry.RoundTrip(httptest.NewRequest(http.MethodGet, scheme+"://registry.test/v2/", nil)) //nolint:bodyclose // there is no response
		wantError(t, err, want)
	}
}

func TestRegistryLogins(t *testing.T) {
	registry := inputtest.NewRegistry(t)
	for i := range 3 * perHost {
		registry.PushChart("ops", "web", fmt.Sprintf("1.0.%d", i), nil)
	}
	registry.PushChart("ops-old", "web", "1.0.0", nil)
	registry.RequireLogin("deploy", secret)
	ref := Ref{Kind: Chart, URL: registry.URL + "/ops", Name: "web", Version: "1.0.0"}
	s := start(t, "", registry.URL)
	s.refuse(ref, ref.URL, "a login is needed", "[[credential]]")

	credential := login(t, registry.URL+"/ops")
	s.Configure(nil, []config.Credential{credential})
	var callers sync.WaitGroup
	for i := range 3 * perHost { // none may wait for a token while it holds one of the host's slots
		callers.Go(func() {
			_, err := s.Resolve(t.Context(), Ref{Kind: Chart, URL: ref.URL, Name: "web", Version: fmt.Sprintf("1.0.%d", i)}, 0)
			equal(t, "error", err, nil)
		})
	}
	callers.Wait()
	s.refuse(Ref{Kind: Chart, URL: registry.URL + "/ops-old", Name: "web", Version: "1.0.0"}, "a login is needed")
	registry.RequireLogin("deploy", "another")
	s.refuse(Ref{Kind: Chart, URL: ref.URL, Name: "web", Version: "1.x"}, ref.URL, "the login was refused", "401")
}

func TestATokenServiceElsewhereNeedsItsOwnCredential(t *testing.T) {
	registry, service := inputtest.NewRegistry(t), inputtest.NewRegistry(t)
	realm := "http://" + strings.Replace(service.Host, "127.0.0.1", "localhost", 1)
	registry.Realm = realm + "/token"
	registry.PushChart("ops", "web", "1.0.0", nil)
	registry.RequireLogin("deploy", secret)
	service.RequireLogin("deploy", secret)
	ref, s := Ref{Kind: Chart, URL: registry.URL + "/ops", Name: "web", Version: "1.0.0"}, start(t, "")
	s.Configure(nil, []config.Credential{login(t, registry.URL)})
	s.refuse(ref, "loopback address")
	equal(t, "requests to the service", service.Requests(""), 0)
	s.Configure(nil, []config.Credential{login(t, registry.URL), {URL: realm}})
	s.refuse(ref, "logins checked at "+registry.Realm, "add a [[credential]] for it")
	s.Configure(nil, []config.Credential{login(t, registry.URL), login(t, realm)})
	s.resolve(ref)
}

func TestBlobsFromElsewhere(t *testing.T) {
	registry := inputtest.NewRegistry(t)
	registry.PushChart("ops", "web", "1.0.0", nil)
	content := inputtest.Chart(t, "web", "1.0.0", nil)
	blob := bytes.Clone(content)
	blob[4]++ // the time in gzip's header, so that it is still an archive
	storage := serve(t, func(w http.ResponseWriter, r *http.Request) {
		equal(t, "the login that storage gets", r.Header.Get("Authorization"), "")
		_, _ = w.Write(blob)
	})
	backend := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: registry.Host})
	front := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case r.URL.Path == "/v2/other/blob":
			equal(t, "the login outside its prefix", password, "")
			http.Redirect(w, r, storage+"/blob?signature="+secret, http.StatusFound)
		case password != secret:
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
		case strings.Contains(r.URL.Path, "/blobs/"):
			http.Redirect(w, r, "/v2/other/blob", http.StatusFound)
		default:
			backend.ServeHTTP(w, r)
		}
	})
	ref, s := Ref{Kind: Chart, URL: "oci" + strings.TrimPrefix(front, "http") + "/ops", Name: "web", Version: "1.0.0"}, start(t, "")
	s.Configure(nil, []config.Credential{login(t, ref.URL)})
	s.refuse(ref, "loopback address")
	s.SetSources([]config.Source{{URL: storage}})
	s.refuse(ref, "wrong digest")
	blob = content
	s.Refresh()
	s.resolve(ref)
}
