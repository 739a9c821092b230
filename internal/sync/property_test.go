package sync_test

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"syncd/internal/sync"
)

func TestRevertingOverridesInAnyOrderRestoresTheObject(outer *testing.T) {
	w := newWorld(outer)
	w.push(deployment("replicas: 1", "image: a, env: [{name: A, value: a}, {name: B, valueFrom: {fieldRef: {fieldPath: metadata.name}}}, {name: C}]"))
	original := w.get("Deployment", ".spec")
	edits := []sync.Edit{
		scale(1, ""), scale(2, ""), debug("1", ""), debug("2", ""),
		{Action: sync.SetImage, Image: "b"},
		{Action: sync.SetEnv, Set: map[string]string{"A": "x", "B": "x"}},
		{Action: sync.SetEnv, Unset: []string{"A"}},
		{Action: sync.SetEnv, Unset: []string{"DEBUG"}},
		{Patch: []byte(`{"spec":{"strategy":{"type":"Recreate","rollingUpdate":null}}}`)},
		{Patch: []byte(`{"spec":{"strategy":{"rollingUpdate":{"maxSurge":3}}}}`)},
		{Patch: []byte(inMain(`"readinessProbe":{"exec":{"command":["true"]}}`))},
		{Patch: []byte(inMain(`"readinessProbe":{"periodSeconds":3}`))},
		{Action: sync.Delete},
	}
	rapid.Check(outer, func(t *rapid.T) {
		var story []string
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(edits)-1), 1, 5).Draw(t, "edits") {
			effect, err := w.try(edits[i]) // some don't apply after others
			story = append(story, fmt.Sprint(effect.Summary, err))
		}
		for left := w.Overrides(); len(left) > 0; left = w.Overrides() {
			id := left[rapid.IntRange(0, len(left)-1).Draw(t, "revert")].ID
			if _, err := w.Revert(w.Context(), "ana", sync.Selection{Override: id}, false); err != nil {
				t.Fatal(err)
			}
		}
		got := w.get("Deployment", ".spec")
		_, _ = w.Revert(w.Context(), "ana", sync.Selection{}, false) // so that one failure doesn't spoil the next run
		if got != original {
			t.Fatalf("after %s\ngot  %s\nwant %s", strings.Join(story, "; "), got, original)
		}
	})
}

// TestMain seeds the properties. -rapid.seed on the command line still wins.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}
