package source

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"syncd/internal/gittest"
)

func TestADiffAffectsOnlyWhatWasRead(t *testing.T) {
	repo := gittest.New(t)
	write := func(path, content string) {
		file := filepath.Join(repo.Dir, path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(content), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	for _, path := range []string{"base/read.yaml", "base/unread.yaml", "listed/a.yaml", "linked/a.yaml"} {
		write(path, "one")
	}
	if err := os.Symlink("linked", filepath.Join(repo.Dir, "link")); err != nil {
		t.Fatal(err)
	}
	repo.Commit("first")
	git := NewGit(Options{URL: "file://" + repo.Dir})
	defer git.Close()
	snapshot := func() *Snapshot {
		s, err := git.Snapshot(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
	for _, change := range []struct {
		path    string
		affects bool
	}{
		{"base/read.yaml", true}, {"base/unread.yaml", false}, {"base/new.yaml", false}, {"README.md", false},
		{"listed/a.yaml", false}, {"listed/new.yaml", true}, {"listed/new/deep.yaml", true}, {"absent/optional.yaml", true},
	} {
		before := snapshot()
		direct, _ := git.Tree(before)
		_, _ = direct.Read("base/read.yaml")
		_, _ = direct.List("listed")
		direct.Stat("absent/optional.yaml")
		linked, _ := git.Tree(before)
		_, _ = linked.Read("link/a.yaml")
		write(change.path, "two")
		repo.Commit("change")
		if diff := git.Diff(before, snapshot()); diff.Affects(direct.Inputs()) != change.affects || !diff.Affects(linked.Inputs()) {
			t.Errorf("%s: affects the one that read plain paths: %t; the one that read through a link: %t", change.path, diff.Affects(direct.Inputs()), diff.Affects(linked.Inputs()))
		}
	}
}
