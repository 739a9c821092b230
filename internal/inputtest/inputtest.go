// Package inputtest serves Helm repositories, OCI registries and files on loopback, for tests.
// Every failure ends the test, and the servers stop after it.
package inputtest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// Archive returns a .tgz of files, given as path and content. Content that starts with "-> " makes a symbolic link.
func Archive(t testing.TB, files map[string]string) []byte {
	t.Helper()
	var packed bytes.Buffer
	compressed := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		content := files[name]
		header := &tar.Header{Name: name, Mode: 0o644, Size: int64(len(content))}
		target, isLink := strings.CutPrefix(content, "-> ")
		if isLink {
			header.Typeflag, header.Linkname, header.Size, content = tar.TypeSymlink, target, 0, ""
		}
		check(t, archive.WriteHeader(header))
		_, err := archive.Write([]byte(content))
		check(t, err)
	}
	check(t, archive.Close())
	check(t, compressed.Close())
	return packed.Bytes()
}

// Chart returns a chart's archive, as `helm package` lays it out. It has a Chart.yaml even if files, which may be nil, has none.
func Chart(t testing.TB, name, version string, files map[string]string) []byte {
	t.Helper()
	all := map[string]string{name + "/Chart.yaml": fmt.Sprintf("apiVersion: v2\nname: %s\nversion: %q\n", name, version)}
	for path, content := range files {
		all[name+"/"+path] = content
	}
	return Archive(t, all)
}

// Digest returns "sha256:" and the hash of content.
func Digest(content []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(content)) }

// server is what a repository and a registry have in common.
type server struct {
	// Host is 127.0.0.1:PORT. A source reaches it only if the configuration names it, as a mirror or a credential does.
	Host string

	t     testing.TB
	down  atomic.Bool
	login atomic.Pointer[[2]string]

	mu       sync.Mutex
	requests []string
}

func (s *server) start(t testing.TB, serve http.HandlerFunc) {
	listening := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.requests = append(s.requests, r.Method+" "+r.URL.Path)
		s.mu.Unlock()
		if s.down.Load() {
			http.Error(w, "down", http.StatusServiceUnavailable)
			return
		}
		serve(w, r)
	}))
	t.Cleanup(listening.Close)
	s.t, s.Host = t, listening.Listener.Addr().String()
}

// SetDown makes the server answer 503, or work again.
func (s *server) SetDown(down bool) { s.down.Store(down) }

// RequireLogin makes the server demand these credentials.
func (s *server) RequireLogin(user, password string) { s.login.Store(&[2]string{user, password}) }

func (s *server) isLoggedIn(r *http.Request) bool {
	user, password, _ := r.BasicAuth()
	login := s.login.Load()
	return login == nil || *login == [2]string{user, password}
}

// Requests counts the requests so far whose "METHOD /path" contains a text. The empty text counts all.
func (s *server) Requests(containing string) (count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, request := range s.requests {
		if strings.Contains(request, containing) {
			count++
		}
	}
	return count
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
