package input

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"syncd/internal/config"
	"syncd/internal/inputtest"
)

// subject is a fetcher with a clock that tests move.
type subject struct {
	*Fetcher
	t     *testing.T
	ahead atomic.Int64
}

// start returns a fetcher that may reach the given URLs' servers.
func start(t *testing.T, dir string, reachable ...string) *subject {
	s := &subject{Fetcher: New(dir, nil), t: t}
	s.now = func() time.Time { return time.Now().Add(time.Duration(s.ahead.Load())) }
	t.Cleanup(func() { must(t, s.Close()) })
	var sources []config.Source
	for _, url := range reachable {
		sources = append(sources, config.Source{URL: url})
	}
	s.SetSources(sources)
	return s
}

func (s *subject) wait(d time.Duration) { s.ahead.Add(int64(d)) }

func (s *subject) resolve(ref Ref) Pin {
	s.t.Helper()
	pin, err := s.Resolve(s.t.Context(), ref, 0)
	must(s.t, err)
	return pin
}

func (s *subject) text(url string) string {
	s.t.Helper()
	content, err := s.Read(s.resolve(Ref{Kind: File, URL: url}))
	must(s.t, err)
	return string(content)
}

// refuse returns the Pin that came with the error.
func (s *subject) refuse(ref Ref, parts ...string) Pin {
	s.t.Helper()
	pin, err := s.Resolve(s.t.Context(), ref, 0)
	wantError(s.t, err, parts...)
	if strings.Contains(err.Error(), secret) || strings.Contains(err.Error(), "Basic ") {
		s.t.Errorf("the error shows a login: %v", err)
	}
	return pin
}

const secret = "s3cr3t-token"

func login(t *testing.T, url string) config.Credential {
	t.Setenv("INPUT_TEST_TOKEN", secret)
	return config.Credential{URL: url, Remote: config.Remote{Username: "deploy", Token: config.Secret{Env: "INPUT_TEST_TOKEN"}}}
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("the error lacks %q: %v", part, err)
		}
	}
}

func TestWhenAServerIsAsked(t *testing.T) {
	repo, dir := inputtest.NewRepository(t), t.TempDir()
	repo.AddChart("web", "1.0.0", nil)
	exact, ranged := Ref{Kind: Chart, URL: repo.URL, Name: "web", Version: "1.0.0"}, Ref{Kind: Chart, URL: repo.URL, Name: "web", Version: "1.x"}
	s := start(t, dir, repo.URL)
	first := s.resolve(exact)
	equal(t, "the range's digest", s.resolve(ranged).Digest, first.Digest)
	equal(t, "requests for an index and an archive", repo.Requests(""), 2)

	repo.AddChart("web", "1.1.0", nil)
	s.wait(50 * time.Second)
	equal(t, "within a minute", s.resolve(ranged).Resolved, "1.0.0")
	s.wait(11 * time.Second)
	pin, err := s.Resolve(t.Context(), ranged, time.Hour)
	must(t, err)
	equal(t, "within maxAge", pin.Resolved, "1.0.0")
	equal(t, "after a minute", s.resolve(ranged).Resolved, "1.1.0")
	repo.AddChart("web", "1.2.0", nil)
	s.Refresh()
	equal(t, "after Refresh", s.resolve(ranged).Resolved, "1.2.0")

	repo.SetDown(true)
	before := repo.Requests("")
	s = start(t, dir, repo.URL)
	s.wait(time.Hour)
	s.Refresh()
	equal(t, "an exact version after a restart", s.resolve(exact), first)
	equal(t, "requests for it", repo.Requests(""), before)
	for range 3 {
		equal(t, "the Pin of an outage", s.refuse(ranged, "chart web of "+repo.URL, "503").Resolved, "1.2.0")
	}
	equal(t, "requests in an outage", repo.Requests(""), before+1)
	repo.SetDown(false)
	s.wait(firstRetry)
	equal(t, "after the outage", s.resolve(ranged).Resolved, "1.2.0")
	equal(t, "downloads", repo.Requests(".tgz"), 3)
}

func TestACommandResolvesAfreshAndOnce(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("HOME", t.TempDir())
	repo := inputtest.NewRepository(t)
	repo.AddChart("web", "1.0.0", nil)
	for _, step := range [][2]string{{"1.0.0", "1.1.0"}, {"1.1.0", "1.2.0"}} {
		s := &subject{Fetcher: NewForCommand(nil), t: t}
		s.SetSources([]config.Source{{URL: repo.URL}})
		s.resolve(Ref{Kind: Chart, URL: repo.URL, Name: "web", Version: "1.0.0"})
		equal(t, "the base", s.resolve(Ref{Kind: Chart, URL: repo.URL, Name: "web"}).Resolved, step[0])
		repo.AddChart("web", step[1], nil)
		s.Refresh()
		s.now = func() time.Time { return time.Now().Add(time.Hour) }
		equal(t, "the head", s.resolve(Ref{Kind: Chart, URL: repo.URL, Name: "web"}).Resolved, step[0])
		must(t, s.Close())
	}
	equal(t, "downloads of what the user's cache has", repo.Requests("web-1.0.0.tgz"), 1)
}

func TestManyAtATimeAndEachOnce(t *testing.T) {
	var requests, running, most atomic.Int64
	full := make(chan struct{})
	isFull := sync.OnceFunc(func() { close(full) })
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		now := running.Add(1)
		if now == perHost {
			time.AfterFunc(50*time.Millisecond, isFull) // time for one too many to arrive
		} else if now > perHost {
			most.Store(now)
		}
		select {
		case <-full:
		case <-r.Context().Done():
		}
		running.Add(-1)
		fmt.Fprint(w, r.URL.Path)
	})
	s := start(t, "", url)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	var callers sync.WaitGroup
	for i := range 60 {
		callers.Go(func() {
			pin, err := s.Resolve(ctx, Ref{Kind: File, URL: fmt.Sprintf("%s/%d", url, i%20)}, 0)
			equal(t, "error", err, nil)
			equal(t, "digest", pin.Digest, inputtest.Digest(fmt.Appendf(nil, "/%d", i%20)))
		})
	}
	callers.Wait()
	equal(t, "requests", requests.Load(), 20)
	equal(t, "requests past the host's limit", most.Load(), 0)
}

func TestACallerMayGiveUpAndCloseEndsTheFetch(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan struct{})
	url := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
		close(ended)
	})
	s := start(t, "", url)
	_, err := s.Resolve(ctx, Ref{Kind: File, URL: url}, 0)
	equal(t, "error", err, context.Canceled)
	must(t, s.Close())
	<-ended
}

func TestAFileIsCheckedAndFetchedAgain(t *testing.T) {
	repo := inputtest.NewRepository(t)
	repo.Put("a.yaml", []byte("one"))
	s := start(t, t.TempDir(), repo.URL)
	ref := Ref{Kind: File, URL: repo.URL + "/a.yaml"}
	pin := s.resolve(ref)
	s.Refresh()
	equal(t, "after a 304", s.resolve(ref), pin)

	must(t, os.WriteFile(s.cache.path(pin.Digest), []byte("two"), 0o600))
	_, err := s.Read(pin)
	equal(t, "damage is found", errors.Is(err, ErrNotCached), true)
	equal(t, "the repaired file", s.text(ref.URL), "one")

	repo.Put("a.yaml", []byte("three"))
	s.Refresh()
	equal(t, "the changed file", s.text(ref.URL), "three")
	s.refuse(Ref{Kind: File, URL: ref.URL, Version: pin.Digest}, "wrong digest")
	repo.Put("large", make([]byte, MaxFileSize+1))
	s.refuse(Ref{Kind: File, URL: repo.URL + "/large"}, "larger than 32 MiB")
	partial, _ := os.ReadDir(filepath.Join(s.cache.dir(), partialFolder))
	equal(t, "files left by failures", len(partial), 0)
}

func TestKeep(t *testing.T) {
	registry, dir := inputtest.NewRegistry(t), t.TempDir()
	s := start(t, dir, registry.URL)
	var pins []Pin
	for _, version := range []string{"1.0.0", "2.0.0"} {
		registry.PushChart("charts", "web", version, nil)
		pins = append(pins, s.resolve(Ref{Kind: Chart, URL: registry.URL + "/charts", Name: "web", Version: version}))
	}
	registry.SetDown(true)
	s = start(t, dir, registry.URL)
	must(t, s.Keep(nil))
	equal(t, "what was fetched today", s.holds(pins[1]), true)
	s.wait(25 * time.Hour)
	must(t, s.Keep(pins[:1]))
	equal(t, "what a revision uses", s.resolve(pins[0].Ref), pins[0])
	for folder, want := range map[string]int{contentFolder: 2, resolutionsFolder: 1} {
		files, _ := os.ReadDir(filepath.Join(dir, folder))
		equal(t, "files in "+folder, len(files), want)
	}
}
