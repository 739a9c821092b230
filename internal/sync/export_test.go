package sync_test

import (
	"strings"
	"testing"

	"syncd/internal/api"
)

func TestExportNamesWhatItLeavesOnce(t *testing.T) {
	w := newWorld(t)
	w.push(deployment("replicas: &n 1\n  minReadySeconds: *n", "image: a"))
	w.override(scale(2, ""))
	export, err := w.Export(w.Context(), api.Selection{})
	w.must(err)
	if len(export.Left) != 1 || !strings.HasPrefix(export.Left[0], "Deployment web: a YAML anchor") {
		t.Errorf("left %q", export.Left)
	}
}
