package object

import (
	"os"
	"strings"
	"testing"
)

func documents(t *testing.T, file string) []string {
	t.Helper()
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(string(data), "\n---\n")
}

func TestDefaultsAreThoseOfKubernetes(t *testing.T) {
	declared, defaulted := documents(t, "testdata/declared.yaml"), documents(t, "testdata/defaulted.yaml")
	if len(declared) != len(defaulted) {
		t.Fatalf("%d declared and %d defaulted objects", len(declared), len(defaulted))
	}
	for i, text := range declared {
		m := parseManifest(t, text)
		want, problems := FromTree(parseTree(t, defaulted[i]))
		if problems != nil {
			t.Fatal(problems)
		}
		if !m.Object.Same(Encode(want)) {
			t.Errorf("%s\ngot  %v\nwant %v", m.Key, m.Object.Tree(), Encode(want).Tree())
		}
		again := m.Object.Decode()
		Default(again)
		if !m.Object.Same(Encode(again)) {
			t.Errorf("%s changes when defaulted twice", m.Key)
		}
	}
}
