package report

import (
	"testing"

	"syncd/internal/app"
)

func TestLastAwaited(t *testing.T) {
	waitsFor := map[app.ID]app.ID{"web": "db", "db": "storage", "a": "b", "b": "a", "c": "a"}
	for id, want := range map[app.ID]app.ID{"web": "storage", "storage": "storage", "a": "a", "c": "c"} {
		if got := lastAwaited(waitsFor, id); got != want {
			t.Errorf("%s waits for %s, want %s", id, got, want)
		}
	}
}
