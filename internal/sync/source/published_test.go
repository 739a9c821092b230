package source

import (
	"io/fs"
	"strings"
	"testing"

	"syncd/internal/config"
	"syncd/internal/gittest"
	"syncd/internal/sync/input"
)

func newPublishedFetcher(t *testing.T) *input.Fetcher {
	f := input.New(t.TempDir(), ReadPublished)
	t.Cleanup(func() { must(t, f.Close()) })
	return f
}

func readPublished(t *testing.T, f *input.Fetcher, url, ref, name string) (commit, content string, err error) {
	pin, err := f.Resolve(t.Context(), input.Ref{Kind: input.Git, URL: url, Version: ref}, 0)
	if err != nil {
		return "", "", err
	}
	files, err := f.Files(pin)
	must(t, err)
	read, err := fs.ReadFile(files, name)
	return pin.Resolved, string(read), err
}

func wantPublished(t *testing.T, f *input.Fetcher, url, ref, commit, content string) {
	t.Helper()
	gotCommit, got, err := readPublished(t, f, url, ref, "link/version")
	if err != nil || gotCommit != commit || got != content {
		t.Errorf("%s at %q: got %s, %q, %v; want %s, %q", url, ref, gotCommit, got, err, commit, content)
	}
}

func wantUnpublished(t *testing.T, f *input.Fetcher, url, ref, name, want string) {
	t.Helper()
	_, _, err := readPublished(t, f, url, ref, name)
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cr3t") {
		t.Errorf("%s at %q: got %v, want %q", url, ref, err, want)
	}
}

func commitPublished(repo *gittest.Repo, version string) string {
	repo.Write("base/version", version)
	return repo.Commit(version)
}

func TestPublishedCommits(t *testing.T) {
	repo := gittest.New(t)
	repo.Symlink("link", "base")
	repo.Symlink("out", "../x")
	repo.Write("large", "version https://git-lfs.github.com/spec/v1\n")
	repo.Write("module/.keep", "")
	gittest.Run(t, repo.Dir+"/module", "init", "--quiet")
	gittest.Run(t, repo.Dir+"/module", "commit", "--quiet", "--allow-empty", "--message", "empty")
	first, second := commitPublished(repo, "1"), commitPublished(repo, "2")
	repo.Git("tag", "--annotate", "--message", "two", "v2")
	third := commitPublished(repo, "3")
	server := repo.ServeTLS()
	server.RequireLogin("deploy", "s3cr3t")
	f := newPublishedFetcher(t)
	wantUnpublished(t, f, server.URL, "", ".", "is a loopback address")
	wantUnpublished(t, f, "file://"+repo.Dir, "", ".", "can't read this machine's files")

	// Whatever its form, a URL of forge.test leads to a mirror.
	mirrors := []config.Mirror{
		{From: "https://forge.test/served", To: server.URL}, {From: "git@forge.test:served", To: server.URL},
		{From: "https://forge.test/disk", To: strings.TrimSuffix(server.Dir, ".git")},
	}
	credential := config.Credential{URL: server.URL, Remote: config.Remote{CAFile: server.CAFile}}
	f.Configure(mirrors, []config.Credential{credential})
	wantUnpublished(t, f, server.URL, "", ".", "a login is needed")
	wantUnpublished(t, f, strings.Replace(server.URL, "//", "//other:s3cr3t@", 1), "", ".", "the login was refused")
	t.Setenv("PUBLISHED_TOKEN", "s3cr3t")
	credential.Username, credential.Token.Env = "deploy", "PUBLISHED_TOKEN"
	f.Configure(mirrors, []config.Credential{credential})
	const served = "https://forge.test/served.git"
	for _, url := range []string{served, "https://forge.test/disk"} {
		for ref, want := range map[string][2]string{"": {third, "3"}, "main": {third, "3"}, "v2": {second, "2"}, ">=1.0.0": {second, "2"}, first: {first, "1"}, first[:8]: {first, "1"}} {
			wantPublished(t, f, url, ref, want[0], want[1])
		}
		wantUnpublished(t, f, url, "v9", ".", `no branch, tag or commit "v9"`)
		wantUnpublished(t, f, url, "^3", ".", "no version matches")
		wantUnpublished(t, f, url, "", "out", "leads out")
		wantUnpublished(t, f, url, "", "large", "Git LFS file of a fetched repository")
		wantUnpublished(t, f, url, "", "module/a.yaml", "submodule of a fetched repository")
	}
	wantPublished(t, f, "git@forge.test:served.git", "v2", second, "2")

	fetches := server.Fetches()
	f.Refresh()
	wantPublished(t, f, served, "main", third, "3")
	wantPublished(t, f, served, first[:8], first, "1")
	if server.Fetches() != fetches {
		t.Error("a commit that had not moved was downloaded again")
	}
	fourth := commitPublished(repo, "4")
	server.Push()
	f.Refresh()
	wantPublished(t, f, served, "main", fourth, "4")
	gittest.Run(t, server.Dir, "config", "uploadpack.allowReachableSHA1InWant", "true")
	wantPublished(t, f, served, third, third, "3")
	server.SetDown(true)
	f.Refresh()
	wantPublished(t, f, served, first, first, "1")
	wantUnpublished(t, f, served, "main", ".", "the server answers 503")
}
