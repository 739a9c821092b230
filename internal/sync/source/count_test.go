package source

import (
	"testing"

	"syncd/internal/gittest"
)

func TestCountingBelowAFolderFollowsNoLink(t *testing.T) {
	repo := gittest.New(t)
	for _, name := range []string{"apps/a.yaml", "apps/web/b.yaml", "apps/web/c.txt", "other/d.yaml"} {
		repo.Write(name, "")
	}
	repo.Symlink("apps/link", "../other")
	repo.Commit("files")
	git := NewGit(Options{URL: repo.Dir})
	defer git.Close()
	snapshot, err := git.Snapshot(t.Context())
	must(t, err)
	tree, err := git.Tree(snapshot)
	must(t, err)
	if !tree.HasMoreBelow("apps", 4) || tree.HasMoreBelow("apps", 5) || tree.HasMoreBelow("missing", 0) || len(tree.Inputs()) > 0 {
		t.Error("apps has five entries below it, and counting them is no input")
	}
}
