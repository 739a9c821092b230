package render

import (
	"fmt"
	"sync"
	"testing"

	"syncd/internal/gittest"
	"syncd/internal/sync/source"
)

// BenchmarkSmallApps renders 1,000 overlays of one base, all at once.
func BenchmarkSmallApps(b *testing.B) {
	repo := gittest.New(b)
	repo.Write("base/kustomization.yaml", "resources: [config.yaml, service.yaml, web.yaml]")
	repo.Write("base/config.yaml", configMap("web"))
	repo.Write("base/service.yaml", "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}")
	repo.Write("base/web.yaml", "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{name: web, image: web}]}}}}")
	const apps = 1000
	for i := range apps {
		repo.Write(fmt.Sprintf("apps/%d/kustomization.yaml", i), fmt.Sprintf("resources: [../../base]\nnamePrefix: a%d-\nimages: [{name: web, newTag: v%[1]d}]", i))
	}
	repo.Commit("apps")
	git := source.NewGit(source.Options{URL: repo.Dir})
	defer git.Close()
	snapshot, err := git.Snapshot(b.Context())
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		var group sync.WaitGroup
		for i := range apps {
			j := job{tool: source.Kustomize}
			j.settings.Path = fmt.Sprint("apps/", i)
			if j.tree, err = git.Tree(snapshot); err != nil {
				b.Fatal(err)
			}
			group.Go(func() {
				if r, _, err := render(b.Context(), j); err != nil || len(r.files) != 3 {
					b.Error(err, r)
				}
			})
		}
		group.Wait()
	}
}
