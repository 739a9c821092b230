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

func TestExportPatchesThePlainFolderOfAPointer(t *testing.T) {
	argo := strings.Replace(application("web", "automated: {}"), "in-cluster, namespace: default", "in-cluster, namespace: shop", 1)
	for name, tt := range map[string]struct {
		pointer, namespace string
		patched            bool
	}{
		"Flux":             {plainKustomization(""), "  namespace: shop\n", true},
		"Argo CD":          {argo, "", true},
		"Flux with labels": {plainKustomization("commonMetadata: {labels: {a: b}}"), "  namespace: shop\n", false},
		"Flux with prefix": {plainKustomization("namePrefix: w"), "  namespace: shop\n", false},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, inCluster)
			text := "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: web\n" + tt.namespace + "data:\n  k: one # stays\n"
			w.land(api.Synced, "cluster/a.yaml", stream("{apiVersion: v1, kind: Namespace, metadata: {name: shop}}", tt.pointer), "web/a.yaml", text)
			w.override(api.Edit{Kind: "ConfigMap", Namespace: "shop", Name: w.get("ConfigMap", names), Patch: []byte(`{"data": {"k": "two"}}`)})
			export, err := w.Export(w.Context(), api.Selection{})
			w.must(err)
			if patched := strings.Contains(export.Patch, "+  k: two # stays"); patched != tt.patched || (len(export.Left) == 0) != patched {
				t.Errorf("got the patch %q, which leaves %q", export.Patch, export.Left)
			}
		})
	}
}
