package source

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"syncd/internal/gittest"
)

// eachTransport runs a test on a served repository, read in place and over HTTP.
func eachTransport(t *testing.T, test func(*testing.T, *gittest.Repo, *gittest.Server, func(Options) anySource)) {
	for _, name := range []string{"local", "http"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo := gittest.New(t)
			server := repo.Serve()
			test(t, repo, server, func(o Options) anySource {
				if o.URL = server.Dir; name == "http" {
					o.URL = server.URL
				}
				return open(t, o)
			})
		})
	}
}

func commitVersion(repo *gittest.Repo, version string) string {
	repo.Write("a.yaml", version)
	return repo.Commit("version " + version)
}

func wantVersion(t testing.TB, s anySource, id, version string) {
	t.Helper()
	snapshot := look(t, s)
	if r := snapshot.Revision; r.ID != id || r.Author != "Test" || r.Message != "version "+version || r.Time.IsZero() {
		t.Fatalf("revision is %+v, want %s", r, id)
	}
	wantFiles(t, snapshot, files{"a.yaml": version})
}

func TestForcePush(t *testing.T) {
	eachTransport(t, func(t *testing.T, repo *gittest.Repo, server *gittest.Server, source func(Options) anySource) {
		s := source(Options{})
		wantError(t, s, "no commits")
		first := commitVersion(repo, "1")
		second := commitVersion(repo, "2")
		server.Push()
		wantVersion(t, s, second, "2")

		repo.Git("reset", "--hard", first) // behind the first commit that was fetched
		server.Push()
		wantVersion(t, s, first, "1")

		repo.Git("update-ref", "-d", "HEAD")
		unrelated := commitVersion(repo, "3")
		server.Push()
		gittest.Run(t, server.Dir, "gc", "--prune=now")
		wantVersion(t, s, unrelated, "3")
	})
}

func TestRefs(t *testing.T) {
	eachTransport(t, func(t *testing.T, repo *gittest.Repo, server *gittest.Server, source func(Options) anySource) {
		old := commitVersion(repo, "0")
		first := commitVersion(repo, "1")
		repo.Git("tag", "-a", "-m", "release", "v1")
		repo.Git("branch", "team/stable")
		second := commitVersion(repo, "2")
		server.Push()
		for _, ref := range []string{"v1", "refs/tags/v1", "team/stable", first, first[:8]} {
			wantVersion(t, source(Options{Ref: ref}), first, "1")
		}
		for _, ref := range []string{old, strings.ToUpper(old[:7])} {
			wantVersion(t, source(Options{Ref: ref}), old, "0")
		}
		for _, ref := range []string{"nope", "team", "v1/x", "../HEAD", "abcdef12", strings.Repeat("1", 40)} {
			wantError(t, source(Options{Ref: ref}), "no branch, tag or commit")
		}

		tag, head := source(Options{Ref: "v1"}), source(Options{})
		wantVersion(t, tag, first, "1")
		wantVersion(t, head, second, "2")
		third := commitVersion(repo, "3")
		repo.Git("tag", "-f", "-a", "-m", "moved", "v1")
		repo.Git("reset", "--hard", second) // only the tag leads to it now
		server.Push()
		wantVersion(t, tag, third, "3")
		gittest.Run(t, server.Dir, "symbolic-ref", "HEAD", "refs/heads/team/stable")
		wantVersion(t, head, first, "1")
	})
}

func TestUndeclaredSubmodule(t *testing.T) {
	eachTransport(t, func(t *testing.T, repo *gittest.Repo, server *gittest.Server, source func(Options) anySource) {
		repo.Write("dev/a.yaml", "1")
		repo.Git("update-index", "--add", "--cacheinfo", "160000,"+repo.Commit("first")+",prod/vendor")
		repo.Git("commit", "-m", "submodule")
		server.Push()
		for _, path := range []string{"", "prod/vendor", "prod/vendor/deploy"} {
			content, ok := errors.AsType[*ContentError](failure(t, source(Options{Path: path}), "has no url in .gitmodules"))
			if !ok || content.Revision.Message != "submodule" {
				t.Errorf("path %q: got %#v", path, content)
			}
		}
		wantFiles(t, look(t, source(Options{Path: "dev"})), files{"dev/a.yaml": "1"})
		wantFiles(t, look(t, source(Options{Exclude: []string{"vendor"}})), files{"dev/a.yaml": "1"})
	})
}

func TestLocalLayoutsNeedNoGitProgram(t *testing.T) {
	repo, dir := gittest.New(t), t.TempDir()
	first := commitVersion(repo, "1")
	repo.Git("config", "core.repositoryFormatVersion", "1")
	repo.Git("config", "extensions.worktreeConfig", "true")
	repo.Git("worktree", "add", "-b", "side", filepath.Join(dir, "linked"))
	second := commitVersion(repo, "2")
	repo.Git("gc")
	repo.Git("clone", "--shared", ".", filepath.Join(dir, "shared clone"))
	repo.Git("init", "--object-format=sha256", filepath.Join(dir, "sha256"))
	repo.Write("a.yaml", "not committed")

	t.Setenv("PATH", "")
	wantVersion(t, open(t, Options{URL: repo.Dir, Ref: "main"}), second, "2")
	wantVersion(t, open(t, Options{URL: "file://" + dir + "/linked"}), first, "1")
	wantVersion(t, open(t, Options{URL: "file://" + dir + "/shared%20clone"}), second, "2")
	wantError(t, open(t, Options{URL: "file://" + dir + "/sha256"}), "objectFormat = sha256")
	wantError(t, open(t, Options{URL: "file://" + dir + "/gone"}), "does not exist")
}

func TestUnreadableTreeIsNotADeletion(t *testing.T) {
	repo := gittest.New(t)
	repo.Write("prod/a.yaml", "1")
	repo.Commit("first")
	tree := repo.Git("rev-parse", "HEAD:prod")
	must(t, os.Remove(filepath.Join(repo.Dir, ".git/objects", tree[:2], tree[2:])))
	wantError(t, open(t, Options{URL: repo.Dir, Ref: "main"}), "git fsck")
}
