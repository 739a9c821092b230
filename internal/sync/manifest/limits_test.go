package manifest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"syncd/internal/object"
	"syncd/internal/sync/sops"
	"syncd/internal/sync/source"
)

func TestLimitsOfAFile(t *testing.T) {
	list := func(n int) string { return "[" + strings.Repeat("1,", n) + "1]\n" }
	for _, tt := range []struct{ name, content, says string }{
		{"nodes.yaml", widget + "a: " + list(maxDocumentSeparators), "limit of 600000 lines and separators"},
		{"lines.yaml", strings.Repeat("\n", maxFileSeparators+1), "limit of 5000000 lines and separators"},
		{"documents.yaml", strings.Repeat("--- a\n", maxDocuments+1), "limit of 100000 documents"},
		{"documents.json", strings.Repeat("1 ", maxDocuments+1), "limit of 100000 documents"},
		{"values.yaml", widget + "a: " + list(object.MaxValues), "limit of 100000 values"},
		{"size.yaml", widget + "a: " + strings.Repeat("x", object.MaxSize), "limit of 3 MiB"},
		{"aliases.yaml", widget + "a: &a " + list(1300) + "b: [" + strings.Repeat("*a,", 1000) + "]", "1200000 keys and values"},
		{"errors.yaml", strings.Repeat("---\napiVersion: v1\n", 5000), "more problems than the limit of 100"},
		{"fields.yaml", pod + "  containers: " + list(5000), "more problems than the limit of 100"},
	} {
		file := Parse(tt.name, []byte(tt.content))
		if len(file.Problems) > object.MaxProblems+1 || !strings.Contains(file.Problems.Error(), tt.says) {
			t.Errorf("%s: got %d problems, want %q in: %.500v", tt.name, len(file.Problems), tt.says, file.Problems)
		}
	}
}

func TestFullConfigMapOfNumbers(t *testing.T) {
	if file := Parse("f.yaml", []byte(configMap("a")+"data:\n  k: "+strings.Repeat("1,", 1<<19))); len(file.Manifests) != 1 {
		t.Error(file.Problems)
	}
}

func TestSyntaxErrorInLargeDocument(t *testing.T) {
	file := Parse("f.yaml", []byte("# a\n"+widget+"a: "+strings.Repeat("x", large)+"\nb: c: d\ne: f\n"))
	if len(file.Problems) != 1 || file.Problems[0].Line != 6 {
		t.Errorf("got %v, want line 6", file.Problems)
	}
}

// These documents lack a name, so parsing finds no object in them. Only the count that is made while reading can refuse them.
func TestTooManyObjectsAreRefusedUnparsed(t *testing.T) {
	for _, document := range []string{"---\napiVersion: v1\nkind: A\n", "---\n{apiVersion: v1, kind: A}\n", `{"apiVersion": "v1", "kind": "A"}` + "\n"} {
		snapshot := source.Memory(source.Revision{}, nil, map[string]string{"a.yaml": strings.Repeat(document, 1000)})
		files, _ := snapshot.Changes(nil)
		_, err := LoadFor(t.Context(), "", snapshot, slices.Repeat(files, MaxObjects/1000+1), sops.Program{}, nil)
		if !errors.Is(err, ErrTooManyObjects) {
			t.Errorf("got %v for %q", err, document)
		}
	}
}

func TestLoadLargeFiles(t *testing.T) {
	load := func(count int) ([]File, error) {
		contents, padding := map[string]string{"small.yaml": configMap("small")}, "# "+strings.Repeat("x", 2*large)+"\n"
		contents["large.yaml"] = padding + configMap("large")
		snapshot := source.Memory(source.Revision{}, nil, contents)
		files, _ := snapshot.Changes(nil)
		for range count - 1 {
			files = append(files, files[0])
		}
		return LoadFor(t.Context(), "", snapshot, files, sops.Program{}, nil)
	}
	if files, err := load(1); err != nil || fmt.Sprint(files[0].Manifests[0].Key.Name, files[1].Manifests[0].Key.Name) != "largesmall" {
		t.Errorf("got %v, want both files in order", err)
	}
	if _, err := load(MaxBytes / large / 2); !errors.Is(err, ErrTooManyBytes) {
		t.Errorf("got %v", err)
	}
}
