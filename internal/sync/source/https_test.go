package source

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing/transport"

	"syncd/internal/config"
	"syncd/internal/gittest"
	"syncd/internal/sync/input"
)

func tokenFile(t *testing.T, token string) config.Secret {
	dir := t.TempDir()
	write(t, dir, "token", token+"\n")
	return config.Secret{File: filepath.Join(dir, "token")}
}

// serveHandler returns the URL of a repository behind a handler.
func serveHandler(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL + "/repo.git"
}

func TestTokenAndPrivateCA(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	id := commitVersion(repo, "1")
	server := repo.ServeTLS()
	server.RequireLogin(input.DefaultUsername, "first")
	token := tokenFile(t, "first")
	with := func(r config.Remote) anySource { return open(t, Options{URL: server.URL, Remote: r}) }

	wantError(t, with(config.Remote{Token: token}), "CA in ca_file")
	wantError(t, with(config.Remote{Token: token, CAFile: token.File}), "holds no certificate")
	wantError(t, with(config.Remote{CAFile: server.CAFile}), "set token_file or token_env")
	s := with(config.Remote{Token: token, CAFile: server.CAFile})
	wantVersion(t, s, id, "1")

	server.RequireLogin(input.DefaultUsername, "second")
	wantError(t, s, "refused access")
	write(t, filepath.Dir(token.File), "token", "second")
	id = commitVersion(repo, "2")
	server.Push()
	wantVersion(t, s, id, "2")

	server.RequireLogin("deploy", "second")
	wantVersion(t, with(config.Remote{Username: "deploy", Token: token, CAFile: server.CAFile}), id, "2")
	write(t, filepath.Dir(server.CAFile), "ca.pem", "")
	wantError(t, s, "holds no certificate")
}

func TestHTTPLogin(t *testing.T) {
	t.Parallel()
	token := config.Remote{Token: tokenFile(t, "t")}
	for _, c := range []struct {
		url    string
		remote config.Remote
		want   string // the login, or a part of the error
	}{
		{"https://git.example/r", token, "x-access-token:t"},
		{"https://org@git.example/r", token, "org:t"},
		{"http://localhost:3000/r", token, "x-access-token:t"},
		{"http://[::1]:3000/r", token, "x-access-token:t"},
		{"http://git.example/r", config.Remote{}, "anonymous"},
		{"http://git.example/r", token, "not sent over plain http"},
		{"http://localhost.example/r", token, "not sent over plain http"},
		{"http://me:t@git.example/r", config.Remote{}, "not sent over plain http"},
		{"https://me:t@git.example/r", token, "keep one of the two"},
		{"https://git.example/r", config.Remote{Username: "me"}, "without a token"},
		{"https://git.example/r", config.Remote{Token: tokenFile(t, "")}, "is empty"},
	} {
		endpoint, err := transport.NewEndpoint(c.url)
		must(t, err)
		got := "anonymous"
		if login, err := httpLogin(c.remote, endpoint); err != nil {
			got = err.Error()
		} else if login != nil {
			got = login.Username + ":" + login.Password
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.url, got, c.want)
		}
	}
}

func TestSettingsMustFitTheURL(t *testing.T) {
	t.Parallel()
	address := listen(t).Addr().String()
	for _, c := range []struct {
		url     string
		remote  config.Remote
		setting string
	}{
		{"git@" + address + ":repo", config.Remote{Token: config.Secret{Env: "T"}}, "token_env"},
		{"http://" + address, config.Remote{CAFile: "ca"}, "ca_file"},
		{"https://" + address, config.Remote{SSHKeyFile: "key"}, "ssh_key_file"},
		{"git://" + address, config.Remote{Username: "me"}, "username"},
		{"file://" + t.TempDir(), config.Remote{KnownHostsFile: "hosts"}, "known_hosts_file"},
	} {
		wantError(t, open(t, Options{URL: c.url, Remote: c.remote}), c.setting+" is only for")
	}
}

func TestTokenStaysWithItsHost(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	id := commitVersion(repo, "1")
	server := repo.Serve()
	elsewhere := serveHandler(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Errorf("%s %s followed the redirect with credentials", r.Method, r.URL)
		}
		server.ServeHTTP(w, r)
	})
	remote := config.Remote{Token: tokenFile(t, "s3cret")}
	s := open(t, Options{Remote: remote, URL: serveHandler(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, elsewhere+"/info/refs?"+r.URL.RawQuery, http.StatusMovedPermanently)
	})})
	wantVersion(t, s, id, "1")
	server.RequireLogin(input.DefaultUsername, "s3cret")
	wantError(t, s, "the server redirects to 127.0.0.1")

	echo := serveHandler(t, func(w http.ResponseWriter, r *http.Request) {
		if _, token, _ := r.BasicAuth(); !strings.HasPrefix(r.URL.Path, "/login") {
			http.Redirect(w, r, "/login/"+token, http.StatusFound)
		}
	})
	wantError(t, open(t, Options{URL: echo, Remote: remote}), "/login/***")
}

func TestServerThatInsistsOnMultiACK(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	server := repo.Serve()
	url := serveHandler(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a short one is refused below
		if r.Method == http.MethodPost && (!bytes.Contains(body, []byte("multi_ack")) || bytes.Contains(body, []byte("have "))) {
			http.Error(w, "clients must support multi-ack", http.StatusBadRequest)
			return
		}
		r.URL.Path, r.Body = strings.TrimPrefix(r.URL.Path, "/_git"), io.NopCloser(bytes.NewReader(body))
		server.ServeHTTP(w, r)
	})
	s := open(t, Options{URL: strings.Replace(url, "/repo.git", "/_git/repo.git", 1)})
	for _, version := range []string{"1", "2"} {
		id := commitVersion(repo, version)
		server.Push()
		wantVersion(t, s, id, version)
	}
}
