package source

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"syncd/internal/config"
	"syncd/internal/gittest"
)

type anySource interface {
	Snapshot(context.Context) (*Snapshot, error)
	Close() error
}

type files = map[string]string

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, o Options) anySource {
	if o.Fetcher == nil {
		o.Fetcher = fetcherFor(t, config.Config{Sources: []config.Source{{URL: o.URL, Remote: o.Remote}}})
	}
	var s anySource = NewDirectory(o)
	if IsGit(o.URL, o.Ref) {
		s = NewGit(o)
	}
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func look(t testing.TB, s anySource) *Snapshot {
	t.Helper()
	snapshot, err := s.Snapshot(t.Context())
	must(t, err)
	return snapshot
}

func wantFiles(t testing.TB, s *Snapshot, want files) {
	t.Helper()
	got := files{}
	listed, _ := s.Changes(nil)
	for _, file := range listed {
		content, err := s.Read(file)
		must(t, err)
		got[file.Path] = string(content)
	}
	if !maps.Equal(got, want) {
		t.Fatalf("files are %v, want %v", got, want)
	}
}

func wantError(t testing.TB, s anySource, text string) {
	t.Helper()
	_ = failure(t, s, text)
}

// failure returns the error of a look, which must hold text.
func failure(t testing.TB, s anySource, text string) error {
	t.Helper()
	_, err := s.Snapshot(t.Context())
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("error is %v, want one with %q", err, text)
	}
	return err
}

// eachKind runs a test on a directory, a local repository and a remote one.
// publish makes the work tree the source's newest revision.
func eachKind(t *testing.T, o Options, test func(t *testing.T, repo *gittest.Repo, publish func() anySource)) {
	for _, kind := range []string{"directory", "local", "http"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			o, repo := o, gittest.New(t)
			o.URL, o.CacheDir = repo.Dir, t.TempDir()
			push := func() {}
			switch kind {
			case "local":
				o.URL = "file://" + repo.Dir
			case "http":
				server := repo.Serve()
				o.URL, push = server.URL, server.Push
			}
			s := open(t, o)
			test(t, repo, func() anySource {
				repo.Commit("change")
				push()
				return s
			})
		})
	}
}

func TestSelection(t *testing.T) {
	o := Options{Path: "prod", Exclude: []string{"values.yaml", "charts/", "/top.yaml", "a/**/*.test.yml"}}
	eachKind(t, o, func(t *testing.T, repo *gittest.Repo, publish func() anySource) {
		want := files{}
		for _, path := range []string{"prod/a.YAML", "prod/a/top.yaml", "prod/b.json", "prod/tab\there.yml", "prod/x.yaml/y.yaml"} {
			repo.Write(path, path)
			want[path] = path
		}
		for _, path := range []string{
			"dev/a.yaml", "prod/README.md", "prod/.hidden.yaml", "prod/.ci/a.yaml",
			"prod/a/values.yaml", "prod/a/charts/b/c.yaml", "prod/top.yaml", "prod/a/b/c.test.yml",
		} {
			repo.Write(path, path)
		}
		wantFiles(t, look(t, publish()), want)
	})
}

func TestChanges(t *testing.T) {
	eachKind(t, Options{}, func(t *testing.T, repo *gittest.Repo, publish func() anySource) {
		for _, path := range []string{"a/edit.yaml", "gone/a.yaml", "same/a.yaml", "swap.yaml"} {
			repo.Write(path, "1")
		}
		s := publish()
		first := look(t, s)
		if look(t, s) != first {
			t.Error("an idle look made a new snapshot")
		}
		repo.Remove("gone")
		repo.Remove("swap.yaml")
		for _, path := range []string{"a/edit.yaml", "a.yaml", "a0.yaml", "swap.yaml/in.yaml"} {
			repo.Write(path, "2")
		}
		second := look(t, publish())
		changed, removed := second.Changes(first)
		hash := blobHash([]byte("2")).String()
		if want := []File{{"a.yaml", hash}, {"a/edit.yaml", hash}, {"a0.yaml", hash}, {"swap.yaml/in.yaml", hash}}; !slices.Equal(changed, want) {
			t.Errorf("changed %v, want %v", changed, want)
		}
		if want := []string{"gone/a.yaml", "swap.yaml"}; !slices.Equal(removed, want) {
			t.Errorf("removed %v, want %v", removed, want)
		}
		if first.root.child("same/").hash != second.root.child("same/").hash {
			t.Error("an untouched folder has a new hash")
		}
	})
}

func TestLinksAreFollowed(t *testing.T) {
	eachKind(t, Options{Path: "prod", Exclude: []string{"result"}}, func(t *testing.T, repo *gittest.Repo, publish func() anySource) {
		repo.Write("common/a.yaml", "1")
		repo.Write("text", "beside common")
		repo.Symlink("prod/shared", "../common")
		repo.Symlink("prod/b.yaml", "shared/../text")
		repo.Symlink("prod/README.md", "../../outside")
		repo.Symlink("prod/LICENSE", "nowhere")
		repo.Symlink("prod/result", "../../outside")
		wantFiles(t, look(t, publish()), files{"prod/shared/a.yaml": "1", "prod/b.yaml": "beside common"})

		repo.Write("common/a.yaml", "2") // prod's own tree stays as it was
		wantFiles(t, look(t, publish()), files{"prod/shared/a.yaml": "2", "prod/b.yaml": "beside common"})
	})
}

func TestBadLinksRefuseTheRevision(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "secret.yaml")
	must(t, os.WriteFile(outside, nil, 0o600))
	cases := []struct {
		link, target string
		want         fault
	}{
		{"prod/up", "..", errLinkLoop},
		{"prod/self.yaml", "self.yaml", errLinkLoop},
		{"prod/out", "../..", errLinkOutside},
		{"prod/out.yaml", outside, errLinkOutside},
		{"prod/conf.d", "../gone", errLinkDangling},
	}
	eachKind(t, Options{Path: "prod"}, func(t *testing.T, repo *gittest.Repo, publish func() anySource) {
		for _, c := range cases {
			repo.Symlink(c.link, c.target)
			content, ok := errors.AsType[*ContentError](failure(t, publish(), string(c.want)))
			if !ok || content.Path != c.link || len(content.Revision.ID) != 40 {
				t.Errorf("%s: got %#v", c.link, content)
			}
			repo.Remove(c.link)
		}
	})
}

func TestMissingPathIsAnError(t *testing.T) {
	eachKind(t, Options{Path: "prod"}, func(t *testing.T, repo *gittest.Repo, publish func() anySource) {
		repo.Write("prod/a.yaml", "1")
		look(t, publish())
		repo.Remove("prod")
		if _, ok := errors.AsType[*ContentError](failure(t, publish(), `path "prod" does not exist`)); ok {
			t.Error("a missing path is reported as a fault of content")
		}
		repo.Write("prod/a.yaml", "2")
		wantFiles(t, look(t, publish()), files{"prod/a.yaml": "2"})
	})
}

func TestFileTooLarge(t *testing.T) {
	eachKind(t, Options{}, func(t *testing.T, repo *gittest.Repo, publish func() anySource) {
		repo.Write("big.json", strings.Repeat(" ", MaxFileSize+1))
		snapshot, err := publish().Snapshot(t.Context())
		if err == nil {
			listed, _ := snapshot.Changes(nil)
			_, err = snapshot.Read(listed[0])
		}
		if content, ok := errors.AsType[*ContentError](err); !ok || content.Path != "big.json" || content.Reason != string(errTooLarge) {
			t.Errorf("got %v", err)
		}
	})
}

func TestBadOptions(t *testing.T) {
	dir := t.TempDir()
	wantError(t, open(t, Options{URL: dir, Path: ".."}), "leads out of the source")
	wantError(t, open(t, Options{URL: dir, Ref: "main"}), "not a git repository")
	wantError(t, open(t, Options{URL: "ftp://127.0.0.1/repo"}), "not supported")
}

func TestMemory(t *testing.T) {
	first, second := Memory(Revision{ID: "1"}, nil, files{"a/b.yaml": "1", "c.yaml": "1"}), Memory(Revision{ID: "2"}, nil, files{"a/b.yaml": "2"})
	wantFiles(t, second, files{"a/b.yaml": "2"})
	if changed, removed := second.Changes(first); len(changed) != 1 || !slices.Equal(removed, []string{"c.yaml"}) {
		t.Errorf("changed %v, removed %v", changed, removed)
	}
}
