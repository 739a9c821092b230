package render

import (
	"testing"

	"syncd/internal/app"
	"syncd/internal/sync/source"
)

func TestARenderingIsContinuedWhileItsInputsAndItsRecipeHold(t *testing.T) {
	t.Parallel()
	rendered := func(earlier *Source, path string, content files) (*Source, *source.Rendering) {
		directory := source.NewDirectory(source.Options{URL: fluxCase{files: content}.folder(t)})
		defer directory.Close()
		s := &Source{Files: directory}
		if earlier != nil {
			s.Continue(earlier)
		}
		s.SetRecipe(&app.Recipe{Kustomization: &app.KustomizationRecipe{Path: path}})
		snapshot, err := s.Snapshot(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		return s, snapshot.Rendering
	}
	base, first := rendered(nil, "web", files{"web/a.yaml": configMap("a"), "db/a.yaml": configMap("b")})
	for name, c := range map[string]struct {
		path    string
		content files
		again   bool
	}{
		"another app's file": {"web", files{"web/a.yaml": configMap("a"), "db/a.yaml": configMap("c")}, false},
		"its own file":       {"web", files{"web/a.yaml": configMap("c"), "db/a.yaml": configMap("b")}, true},
		"its recipe":         {"db", files{"web/a.yaml": configMap("a"), "db/a.yaml": configMap("b")}, true},
	} {
		if _, next := rendered(base, c.path, c.content); (next != first) != c.again {
			t.Errorf("after a change to %s, it was rendered again: %t", name, !c.again)
		}
	}
}
