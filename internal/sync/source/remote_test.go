package source

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"syncd/internal/gittest"
)

func cached(t *testing.T, dir, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "objects", "pack", pattern))
	must(t, err)
	if len(paths) == 0 {
		t.Fatalf("the cache has no %s", pattern)
	}
	return paths
}

func TestCacheRepairsItself(t *testing.T) {
	t.Parallel()
	truncate := func(pattern string) func(*testing.T, string) {
		return func(t *testing.T, dir string) {
			for _, path := range cached(t, dir, pattern) {
				must(t, os.Chmod(path, 0o600))
				must(t, os.Truncate(path, 20))
			}
		}
	}
	for name, damage := range map[string]func(*testing.T, string){
		"truncated pack":  truncate("*.pack"),
		"truncated index": truncate("*.idx"),
		"removed":         func(t *testing.T, dir string) { must(t, os.RemoveAll(dir)) },
		"garbled tip":     func(t *testing.T, dir string) { write(t, dir, "tip", "\x00") },
		"stale lock": func(t *testing.T, dir string) {
			write(t, dir, "shallow.lock", "")
			write(t, dir, "objects/pack/tmp_pack_1", "PACK")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo := gittest.New(t)
			id := commitVersion(repo, "1")
			server := repo.Serve()
			o := Options{URL: server.URL, CacheDir: t.TempDir()}
			s := open(t, o)
			snapshot := look(t, s)
			damage(t, o.CacheDir)
			wantFiles(t, snapshot, files{"a.yaml": "1"}) // found by Read
			must(t, s.Close())

			look(t, open(t, o))
			damage(t, o.CacheDir)
			wantVersion(t, open(t, o), id, "1") // found at start-up

			damage(t, o.CacheDir)
			id = commitVersion(repo, "2")
			server.Push()
			wantVersion(t, open(t, o), id, "2") // found by a fetch
		})
	}
}

func TestCacheStaysBounded(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	server := repo.Serve()
	o := Options{URL: server.URL, CacheDir: t.TempDir()}
	s := open(t, o)
	for i := range maxPacks + 2 {
		id := commitVersion(repo, strconv.Itoa(i))
		server.Push()
		wantVersion(t, s, id, strconv.Itoa(i))
	}
	if packs := len(cached(t, o.CacheDir, "*.pack")); packs != 2 {
		t.Errorf("the cache holds %d packs, want 2", packs)
	}
}

func TestPollingFetchesNothing(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	id := commitVersion(repo, "1")
	server := repo.Serve()
	o := Options{URL: server.URL, CacheDir: t.TempDir()}
	s, absent := open(t, o), open(t, Options{URL: server.URL, Ref: "abcdef12"})
	for range 2 {
		wantVersion(t, s, id, "1")
		wantError(t, absent, "no branch, tag or commit")
	}
	server.SetDown(true)
	wantError(t, s, "503")
	server.SetDown(false)
	wantVersion(t, open(t, o), id, "1") // as after a restart
	if server.Fetches() != 2 {
		t.Errorf("%d fetches, want one for each source", server.Fetches())
	}
}

func TestCredentials(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	id := commitVersion(repo, "1")
	server := repo.Serve()
	server.RequireLogin("me", "s3cret/")
	as := func(login, url string) anySource {
		return open(t, Options{URL: strings.Replace(url, "://", "://"+login+"@", 1)})
	}
	wantVersion(t, as("me:s3cret%2F", server.URL), id, "1")

	broken := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		http.Error(w, user+":"+password, http.StatusBadGateway)
	}))
	defer broken.Close()
	for _, url := range []string{server.URL, broken.URL} {
		for _, login := range []string{"me:s3cret", "s3cret", "me:s3cret/"} {
			if err := failure(t, as(login, url), url); strings.Contains(err.Error(), "s3cret") {
				t.Errorf("credentials in %q", err)
			}
		}
	}
}

func TestPasswordThatPassesForAPort(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was sent", r.URL) }))
	defer server.Close()
	url := server.URL + "/s3cret@" + server.Listener.Addr().String() + "/a.git"
	if err := failure(t, open(t, Options{URL: url}), "percent-encode"); strings.Contains(err.Error(), "s3cret") {
		t.Errorf("credentials in %q", err)
	}
}

// listen returns a loopback port that accepts connections and says nothing.
func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// serveInetd runs a program for each connection to a loopback port, and returns the address.
func serveInetd(t *testing.T, program string, args ...string) string {
	listener := listen(t)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			if socket, err := conn.(*net.TCPConn).File(); err == nil {
				cmd := exec.CommandContext(t.Context(), program, args...)
				cmd.Stdin, cmd.Stdout = socket, socket
				_ = cmd.Run() // the client reports a failure
				_ = socket.Close()
			}
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}

func TestGitProtocol(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	s := open(t, Options{URL: "git://" + serveInetd(t, "git", "daemon", "--inetd", "--export-all", "--log-destination=none") + repo.Dir})
	for _, version := range []string{"1", "2"} {
		id := commitVersion(repo, version)
		wantVersion(t, s, id, version)
		wantVersion(t, s, id, version)
	}
}

func TestStalledServerTimesOut(t *testing.T) {
	t.Parallel()
	for _, scheme := range []string{"http", "https", "git"} {
		url := fmt.Sprintf("%s://%s/repo.git", scheme, listen(t).Addr())
		wantError(t, open(t, Options{URL: url, Timeout: 50 * time.Millisecond}), "timed out after 50ms")
	}
}
