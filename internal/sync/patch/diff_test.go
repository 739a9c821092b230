package patch

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// gitApply checks that git, run in a folder of a work tree, turns before into after.
func gitApply(t *testing.T, folder, path, before, after string) string {
	t.Helper()
	diff, err := Diff(path, []byte(before), []byte(after))
	if err != nil || strings.Contains(diff, "hunter2") {
		t.Fatalf("got %v:\n%s", err, diff)
	}
	root := t.TempDir()
	file := filepath.Join(root, folder, path)
	if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(before), 0o600)); err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{{"-C", root, "init", "-q"}, {"-C", filepath.Join(root, folder), "apply"}} {
		git := exec.CommandContext(t.Context(), "git", args...)
		git.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
		git.Stdin = strings.NewReader(diff)
		if out, err := git.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s\n%s", err, out, diff)
		}
	}
	if got, err := os.ReadFile(file); string(got) != after || errors.Is(err, fs.ErrNotExist) != (after == "") {
		t.Fatalf("git made %q (%v) of:\n%s", got, err, diff)
	}
	return diff
}

func TestDiffPaths(t *testing.T) {
	for _, folder := range []string{".", "deploy/prod"} {
		for _, path := range []string{"a.yaml", "my apps/é b.yaml", `q"uote.yaml`} {
			gitApply(t, folder, path, head, other)
			gitApply(t, folder, path, head, "")
		}
	}
}

func TestDiffStopsShortOfSecrets(t *testing.T) {
	file := func(value string) string { return secret + "---\ndata: {k: " + value + "}\n" + head + "---\n" + secret }
	want := "--- a/f\n+++ b/f\n@@ -7,5 +7,5 @@\n ---\n-data: {k: v}\n+data: {k: w}\n apiVersion: v1\n kind: ConfigMap\n metadata:\n"
	if got := gitApply(t, ".", "f", file("v"), file("w")); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
	gitApply(t, ".", "f", head+"---\n"+secret+"---\n"+other, head+"data: {}\n---\n"+secret+"---\ndata: {}\n"+other)

	items := "apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {p: hunter2}}"
	const item = "\n- {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n"
	gitApply(t, ".", "f", items+item, items+strings.Replace(item, "name: a", "name: b", 1))

	oneLine := `{"apiVersion":"v1","kind":"List","items":[{"kind":"Secret","data":{"p":"hunter2"}},{"kind":"ConfigMap"}]}`
	for before, after := range map[string]string{secret: "", oneLine: strings.Replace(oneLine, "ConfigMap", "Pod", 1)} {
		if diff, err := Diff("f", []byte(before), []byte(after)); !errors.Is(err, errReveals) {
			t.Errorf("got %v:\n%s", err, diff)
		}
	}
}
