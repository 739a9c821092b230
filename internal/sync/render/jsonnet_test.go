package render

import (
	"testing"

	"syncd/internal/gittest"
	"syncd/internal/sync/source"
)

func TestJsonnetIsEvaluatedAgainOnlyForWhatItRead(t *testing.T) {
	repo := gittest.New(t)
	const program = "{apiVersion: 'v1', kind: 'ConfigMap', metadata: {name: import "
	repo.Write("a.jsonnet", program+"'a.libsonnet'}}")
	repo.Write("b.jsonnet", program+"'b.libsonnet'}}")
	repo.Write("a.libsonnet", "'a'")
	repo.Write("b.libsonnet", "'b'")
	files := source.NewGit(source.Options{URL: repo.Dir})
	defer files.Close()
	s := &Source{Files: files, Git: true}
	commit := func() *source.Snapshot {
		repo.Commit("edit")
		snapshot, err := s.Snapshot(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		return snapshot
	}
	first := commit()
	ofA := s.jsonnet.entryPoints["a.jsonnet"].kept
	repo.Write("b.libsonnet", "'c'")
	changed, removed := commit().Changes(first)
	if len(changed) != 1 || changed[0].Path != "b.jsonnet" || removed != nil {
		t.Errorf("changed %v and removed %v, want only b.jsonnet changed", changed, removed)
	}
	if ofA == nil || s.jsonnet.entryPoints["a.jsonnet"].kept != ofA {
		t.Error("a.jsonnet was evaluated again")
	}
}
