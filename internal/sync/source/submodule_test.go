package source

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"syncd/internal/config"
	"syncd/internal/gittest"
	"syncd/internal/sync/input"
)

func fetcherFor(t testing.TB, settings config.Config) *input.Fetcher {
	fetcher := input.New(t.TempDir(), nil)
	t.Cleanup(func() { must(t, fetcher.Close()) })
	fetcher.Configure(settings.Mirrors, settings.Credentials)
	fetcher.SetSources(settings.Sources)
	return fetcher
}

// recordSubmodule commits a repository's one submodule, without cloning it.
func recordSubmodule(repo *gittest.Repo, path, url, commit string) {
	repo.Write(".gitmodules", fmt.Sprintf("[submodule %q]\n\tpath = %s\n\turl = %s\n", "named-"+path, path, url))
	repo.Git("add", "--all")
	repo.Git("update-index", "--add", "--cacheinfo", "160000,"+commit+","+path)
	repo.Git("commit", "--message", "submodule")
}

func treeAt(t *testing.T, s anySource, snapshot *Snapshot) *Tree {
	t.Helper()
	tree, err := s.(*Git).Tree(snapshot)
	must(t, err)
	return tree
}

func TestSubmodules(t *testing.T) {
	t.Parallel()
	app, lib, inner := gittest.New(t), gittest.New(t), gittest.New(t)
	first := commitVersion(inner, "inner")
	commitVersion(inner, "not recorded")
	lib.Write("b.yaml", "1")
	recordSubmodule(lib, "inner", "../inner.git", first)
	app.Write("own/a.yaml", "own")
	app.Symlink("linked/b.yaml", "../lib/b.yaml")
	recordSubmodule(app, "lib", "../lib.git", lib.Git("rev-parse", "HEAD"))
	server := app.ServeTLS()
	server.RequireLogin(input.DefaultUsername, "s3cret")
	beside := func(name string) string { return filepath.Join(filepath.Dir(server.Dir), name) }
	lib.Git("clone", "--bare", ".", beside("lib.git"))
	inner.Git("clone", "--bare", ".", beside("inner.git"))
	private := Options{URL: server.URL, Remote: config.Remote{Token: tokenFile(t, "s3cret"), CAFile: server.CAFile}}

	// Nothing is fetched until a path leads into it.
	own := private
	own.Path = "own"
	s := open(t, own)
	before := look(t, s)
	if server.Fetches() != 1 {
		t.Errorf("%d fetches, want only the source's", server.Fetches())
	}
	server.SetDown(true)
	tree := treeAt(t, s, before)
	_, err := tree.Read("lib/b.yaml")
	if err == nil || tree.Fault() == nil || !strings.Contains(err.Error(), "submodule lib: ") {
		t.Errorf("an outage gave %v, and the fault %v", err, tree.Fault())
	}
	server.SetDown(false)
	tree = treeAt(t, s, look(t, s))
	content, err := tree.Read("lib/b.yaml")
	if string(content) != "1" {
		t.Fatalf("got %q, %v", content, err)
	}

	want := files{"own/a.yaml": "own", "linked/b.yaml": "1", "lib/b.yaml": "1", "lib/inner/a.yaml": "inner"}
	whole := open(t, private)
	wantFiles(t, look(t, whole), want)
	wantFiles(t, look(t, open(t, Options{URL: server.Dir})), want)
	wantFiles(t, look(t, open(t, Options{URL: server.Dir, Path: "lib/inner"})), files{"lib/inner/a.yaml": "inner"})

	// A commit that was not pushed is an error until it is.
	must(t, os.Mkdir(filepath.Join(lib.Dir, "inner"), 0o755))
	lib.Write("b.yaml", "2")
	recordSubmodule(app, "lib", "../lib.git", lib.Commit("second"))
	server.Push()
	wantError(t, whole, "has no branch, tag or commit")
	lib.Git("push", beside("lib.git"), "main")
	want["lib/b.yaml"], want["linked/b.yaml"] = "2", "2"
	wantFiles(t, look(t, whole), want)
	after := look(t, s)
	if !s.(*Git).Diff(before, after).Affects(tree.Inputs()) || treeAt(t, s, after).Holds(tree.Inputs()) {
		t.Error("a rendering that read the submodule would not run again")
	}
}

func TestSubmoduleURLIsContent(t *testing.T) {
	t.Parallel()
	app, lib := gittest.New(t), gittest.New(t)
	commit := commitVersion(lib, "1")
	libServer, server := lib.Serve(), app.Serve()
	var requests, logins atomic.Int64
	other := serveHandler(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if r.Header.Get("Authorization") != "" {
			logins.Add(1)
		}
		libServer.ServeHTTP(w, r)
	})
	o := Options{URL: server.URL, Remote: config.Remote{Token: tokenFile(t, "s3cret")}}
	with := func(settings config.Config) anySource {
		settings.Sources = []config.Source{{URL: o.URL, Remote: o.Remote}}
		o := o
		o.Fetcher = fetcherFor(t, settings)
		return open(t, o)
	}
	recordSubmodule(app, "lib", other, commit)
	server.Push()
	wantError(t, with(config.Config{}), "loopback")
	if requests.Load() > 0 {
		t.Error("the address was reached")
	}
	wantFiles(t, look(t, with(config.Config{Credentials: []config.Credential{{URL: other}}})), files{"lib/a.yaml": "1"})
	if logins.Load() > 0 {
		t.Error("the source's token went to another server")
	}

	recordSubmodule(app, "lib", libServer.Dir, commit)
	server.Push()
	wantError(t, with(config.Config{}), "can't read this machine's files")
	wantError(t, open(t, Options{URL: server.Dir}), "can't read this machine's files")
}

func TestSubmoduleOfAWorkTree(t *testing.T) {
	t.Parallel()
	app, lib := gittest.New(t), gittest.New(t)
	commitVersion(lib, "1")
	app.Git("-c", "protocol.file.allow=always", "submodule", "add", lib.Dir, "lib")
	app.Commit("submodule")
	must(t, os.RemoveAll(lib.Dir))
	app.Write("lib/a.yaml", "edited")
	wantFiles(t, look(t, open(t, Options{URL: app.Dir, Ref: "main"})), files{"lib/a.yaml": "1"})
	wantFiles(t, look(t, open(t, Options{URL: app.Dir})), files{"lib/a.yaml": "edited"})
	app.Git("submodule", "deinit", "--force", "lib")
	wantError(t, open(t, Options{URL: app.Dir}), "lib: this submodule is not checked out")
}

func TestOwnURLTakesMirrorsAndCredentials(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	id := commitVersion(repo, "1")
	server := repo.Serve()
	server.RequireLogin("reader", "s3cret")
	login := []config.Credential{{URL: server.URL, Remote: config.Remote{Username: "reader", Token: tokenFile(t, "s3cret")}}}
	wantVersion(t, open(t, Options{URL: server.URL, Fetcher: fetcherFor(t, config.Config{Credentials: login})}), id, "1")

	origin := gittest.New(t).Serve()
	o := Options{URL: origin.URL, Remote: login[0].Remote}
	o.Fetcher = fetcherFor(t, config.Config{Mirrors: []config.Mirror{{From: origin.URL, To: server.URL}}})
	s := open(t, o)
	wantError(t, s, "refused access") // the source's own token is not for the mirror
	o.Fetcher.Configure([]config.Mirror{{From: origin.URL, To: server.URL}}, login)
	wantVersion(t, s, id, "1")
	server.SetDown(true)
	o.Fetcher.Configure([]config.Mirror{{From: origin.URL, To: server.Dir}}, nil)
	wantVersion(t, s, id, "1")
}

func TestRelativeTo(t *testing.T) {
	for _, c := range [][3]string{
		{"https://u:p@example.com/team/app.git", "../lib.git", "https://u:p@example.com/team/lib.git"},
		{"https://example.com/team/app/", "./lib", "https://example.com/team/app/lib"},
		{"https://example.com/app", "../../../other.example/lib", "https://example.com/other.example/lib"},
		{"git@example.com:team/app.git", "../../ops/lib.git", "git@example.com:ops/lib.git"},
		{"git@[2001:db8::1]:team/app.git", "../lib.git", "git@[2001:db8::1]:team/lib.git"},
		{"file:///srv/app.git", "../lib.git", "/srv/lib.git"},
		{"/srv/app.git", "https://example.com/lib", "https://example.com/lib"},
	} {
		got := relativeTo(c[0], c[1])
		if got != c[2] {
			t.Errorf("%s from %s is %s, want %s", c[1], c[0], got, c[2])
		}
	}
}
