package manifest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"syncd/internal/object"
	"syncd/internal/sync/sops"
	"syncd/internal/sync/source"
)

func TestLoadKeepsOrder(t *testing.T) {
	contents := map[string]string{"z.yaml": "a: ["}
	for i := range 100 {
		contents[fmt.Sprintf("%d.yaml", i)] = configMap(fmt.Sprintf("c%d", i))
	}
	snap := source.Memory(source.Revision{ID: "v1"}, nil, contents)
	files, _ := snap.Changes(nil)
	last := 0
	loaded, err := LoadFor(t.Context(), "", snap, files, sops.Program{}, func() { last++ })
	if err != nil || last != 101 || len(loaded[100].Problems) != 1 {
		t.Fatalf("error %v after %d files", err, last)
	}
	for i, file := range loaded[:100] {
		if file.File != files[i] || "c"+file.Path != file.Manifests[0].Key.Name+".yaml" {
			t.Errorf("%v holds %+v", files[i], file)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := LoadFor(ctx, "", snap, files, sops.Program{}, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
}

func TestLoadReportsAFailedRead(t *testing.T) {
	dir := t.TempDir()
	write := func(name string) {
		if err := os.WriteFile(filepath.Join(dir, "a.yaml"), []byte(configMap(name)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("a")
	directory := source.NewDirectory(source.Options{URL: dir})
	defer directory.Close()
	snap, err := directory.Snapshot(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	files, _ := snap.Changes(nil)
	write("edited")
	if _, err := LoadFor(t.Context(), "", snap, files, sops.Program{}, nil); !errors.Is(err, source.ErrChanged) || !strings.Contains(err.Error(), "a.yaml") {
		t.Errorf("got %v", err)
	}
}

const deployment = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 3
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
        - name: web
          image: localhost/web:1.0
          ports:
            - containerPort: 8080
          env:
            - name: TIME
              value: "30"
          resources:
            requests:
              cpu: 100m
`

func TestAnOrdinaryManifestIsParsedOnce(t *testing.T) {
	doc := splitYAML([]byte("# web\n---\n" + deployment))[0]
	if tree, _ := new(parser).read(doc); tree == nil || doc.parsed {
		t.Errorf("tree %v, nodes parsed: %v", tree, doc.parsed)
	}
}

// BenchmarkRead shows what the shortcut of readPlain saves, for YAML and for the JSON that Kustomize renders.
func BenchmarkRead(b *testing.B) {
	asJSON, err := yaml.YAMLToJSON([]byte(deployment))
	if err != nil {
		b.Fatal(err)
	}
	for format, text := range map[string][]byte{"yaml": []byte(deployment), "json": asJSON} {
		for route, read := range map[string]func(*parser, *document) (object.Tree, string){"shortcut": (*parser).read, "checked": (*parser).readChecked} {
			b.Run(format+"/"+route, func(b *testing.B) {
				for b.Loop() {
					if tree, _ := read(newParser("web", text), &document{text: text, line: 1, json: format == "json"}); tree == nil {
						b.Fatal("no manifest")
					}
				}
			})
		}
	}
}
