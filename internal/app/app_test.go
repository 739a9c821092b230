package app

import (
	"strings"
	"testing"
)

func TestAnIDGivesBackItsParts(t *testing.T) {
	for _, name := range []string{"apps/web", "a:b", "100%/é x", "shop"} {
		id := Child("shop", name)
		gotID, file := SplitRow(id.Row("dir/file.yaml"))
		if id.Source() != "shop" || id.Name() != name || id.IsRoot() || gotID != id || file != "dir/file.yaml" {
			t.Errorf("%q gives %q, %q and row %q of %q", name, id.Source(), id.Name(), file, gotID)
		}
	}
	if root := Root("shop"); !root.IsRoot() || root.Label() != "source shop" || root.ChildName() != "" {
		t.Errorf("the root is %q", root.Label())
	}
	if strings.HasPrefix(Child("shop", "apps/web").Row(""), Child("shop", "apps").Row("")) {
		t.Error("a nested app's rows pass for those of the app around it")
	}
}

func TestWaveOf(t *testing.T) {
	for manifest, want := range map[string]int{
		`{"metadata":{}}`: 0,
		`{"metadata":{"annotations":{"argocd.argoproj.io/sync-wave":"-2"}}}`:                      -2,
		`{"metadata":{"annotations":{"argocd.argoproj.io/sync-wave":" 3 "}}}`:                     3,
		`{"spec":{"template":{"metadata":{"annotations":{"argocd.argoproj.io/sync-wave":"1"}}}}}`: 0,
	} {
		if got, err := WaveOf([]byte(manifest)); got != want || err != nil {
			t.Errorf("%s is in wave %d (%v), want %d", manifest, got, err, want)
		}
	}
	if _, err := WaveOf([]byte(`{"metadata":{"annotations":{"argocd.argoproj.io/sync-wave":"first"}}}`)); err == nil {
		t.Error("a word passed for a wave")
	}
}
