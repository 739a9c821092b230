package source

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"syncd/internal/config"
	"syncd/internal/gittest"
)

func TestLFS(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	pointer, oid := gittest.LFSPointer("large")
	repo.Write("a.yaml", pointer)
	repo.Commit("pointer")
	git := repo.Serve()
	var stored atomic.Pointer[string]
	var batches atomic.Int64
	storage := strings.TrimSuffix(serveHandler(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" || r.Header.Get("X-Ticket") != "one" {
			t.Errorf("the storage got the headers %v", r.Header)
		}
		fmt.Fprint(w, *stored.Load())
	}), "/repo.git")
	url := serveHandler(t, func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/objects/batch") {
			git.ServeHTTP(w, r)
			return
		}
		batches.Add(1)
		_, password, _ := r.BasicAuth()
		switch {
		case password != "s3cret" || r.URL.Path != "/repo.git/info/lfs/objects/batch":
			w.WriteHeader(http.StatusForbidden)
		case stored.Load() == nil:
			fmt.Fprint(w, `{"objects": [{"error": {"code": 404}}]}`)
		default:
			fmt.Fprintf(w, `{"objects": [{"actions": {"download": {"href": "%s/x?signature=s3cret", "header": {"X-Ticket": "one"}}}}]}`, storage)
		}
	})
	refuses := func(s anySource, text string) {
		t.Helper()
		snapshot := look(t, s)
		listed, _ := snapshot.Changes(nil)
		content, err := snapshot.Read(listed[0])
		refusal, ok := errors.AsType[*ContentError](err)
		if !ok || content != nil || !refusal.Provisional || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "s3cret") {
			t.Fatalf("got %q and %v, want a refusal with %q", content, err, text)
		}
	}

	o := Options{URL: url, Remote: config.Remote{Token: tokenFile(t, "s3cret")}, CacheDir: t.TempDir()}
	o.Fetcher = fetcherFor(t, config.Config{Sources: []config.Source{{URL: url, Remote: o.Remote}}})
	s := open(t, o)
	look(t, s)
	if batches.Load() > 0 {
		t.Error("it was fetched before it was read")
	}
	refuses(s, "the server does not have object")
	stored.Store(new("larGe"))
	refuses(s, "loopback")
	o.Fetcher.Configure(nil, []config.Credential{{URL: storage}})
	refuses(s, "does not match")
	stored.Store(new("large"))
	wantFiles(t, look(t, s), files{"a.yaml": "large"})
	stored.Store(nil)
	wantFiles(t, look(t, open(t, o)), files{"a.yaml": "large"}) // from the cache

	local := open(t, Options{URL: repo.Dir, Ref: "main"})
	refuses(local, "git lfs fetch")
	repo.Write(".lfsconfig", "[lfs]\nurl = "+url+"/info/lfs\n")
	repo.Commit("server")
	refuses(local, "loopback")
	stored.Store(new("large"))
	wantFiles(t, look(t, open(t, Options{URL: repo.Dir, Ref: "main", Fetcher: o.Fetcher})), files{"a.yaml": "large"})
	repo.Write(fmt.Sprintf(".git/lfs/objects/%s/%s/%s", oid[:2], oid[2:4], oid), "large")
	wantFiles(t, look(t, local), files{"a.yaml": "large"})
}
