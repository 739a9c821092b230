package sync_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5"
	gitobject "github.com/go-git/go-git/v5/plumbing/object"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"syncd/internal/api"
	"syncd/internal/object"
	"syncd/internal/override"
	"syncd/internal/reconcile"
	"syncd/internal/report"
	"syncd/internal/state"
)

// trial is the world of one run of a property. Its target is embedded, and it
// commits through go-git: hundreds of runs would spend their time starting git.
type trial struct {
	*world
	folder string
	tree   *git.Worktree
	files  map[string]string
	// unordered has a summary leave out where elements that were added by hand stand in their lists.
	unordered bool
}

func newTrial(t *rapid.T) *trial {
	w := &trial{world: &world{tester: t}}
	root, err := os.MkdirTemp("", "trial")
	w.must(err)
	t.Cleanup(func() { w.must(os.RemoveAll(root)) })
	w.folder = filepath.Join(root, "repo")
	repository, err := git.PlainInit(w.folder, false)
	w.must(err)
	w.tree, err = repository.Worktree()
	w.must(err)
	w.settings = settingsFor(w.folder, filepath.Join(root, "state"))
	w.settings.Sources[0].Ref = "master"
	w.start()
	t.Cleanup(w.stop)
	return w
}

// publish commits a revision that has these files and no others.
func (w *trial) publish(files map[string]string) {
	for path := range w.files {
		if _, stays := files[path]; !stays {
			_, err := w.tree.Remove(path)
			w.must(err)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if files[path] != w.files[path] {
			w.Logf("%s:\n%s", path, files[path])
			w.must(os.MkdirAll(filepath.Dir(filepath.Join(w.folder, path)), 0o755))
			w.must(os.WriteFile(filepath.Join(w.folder, path), []byte(files[path]), 0o644))
			w.must(w.tree.AddWithOptions(&git.AddOptions{Path: path, SkipStatus: true}))
		}
	}
	w.files = files
	_, err := w.tree.Commit("change", &git.CommitOptions{AllowEmptyCommits: true, Author: &gitobject.Signature{Name: "Test", When: time.Now()}})
	w.must(err)
}

func (w *trial) publishDraft(d draft) {
	w.publish(map[string]string{"app.yaml": "# app\n" + d.String()})
}

// look syncs, whatever comes of it.
func (w *trial) look(request api.SyncRequest) api.Result {
	results, err := w.Sync(w.Context(), request)
	w.must(err)
	return results[0]
}

// land syncs a revision that must apply.
func (w *trial) land(request api.SyncRequest) api.Result {
	w.Helper()
	result := w.look(request)
	if result.State != api.Synced && result.State != api.Drifted {
		w.Fatalf("state is %s: %v", result.State, result.Errors)
	}
	return result
}

func (w *trial) key(d draft) object.Key {
	key, err := report.Find(w.View().Store, d.kind, "default", d.name)
	w.must(err)
	return key
}

func (d draft) patchType() types.PatchType {
	if d.kind == "Gadget" {
		return types.MergePatchType
	}
	return types.StrategicMergePatchType
}

// patch changes an object around syncd.
func (w *trial) patch(d draft, patch []byte) error {
	_, err := w.Write(w.Context(), override.Write{Key: w.key(d), Actor: "kubectl", Mutate: func(live *state.Entry) (object.Typed, error) {
		tree, err := object.Patched(live.Decode(), d.patchType(), patch)
		if err != nil {
			return nil, err
		}
		typed, problems := object.FromTree(tree)
		if problems != nil {
			return nil, problems
		}
		return typed, nil
	}})
	w.Logf("patched with %s: %v", patch, err)
	return err
}

// describe is an object as YAML, less what a server numbers, allocates or notes for itself.
func (w *trial) describe(tree object.Tree) string {
	tree = object.Content(tree)
	metadata := tree["metadata"].(object.Tree)
	annotations, _ := metadata["annotations"].(object.Tree)
	delete(annotations, object.RevisionAnnotation)
	delete(annotations, object.LastAppliedAnnotation)
	for _, name := range []string{"annotations", "labels"} {
		if entries, _ := metadata[name].(object.Tree); len(entries) == 0 {
			delete(metadata, name)
		}
	}
	text, err := yaml.Marshal(tree)
	w.must(err)
	return allocated.ReplaceAllString(string(text), "${1}allocated")
}

var allocated = regexp.MustCompile(`([nN]odePort: )\d+|\d+\.\d+\.\d+\.\d+`)

// sortElements leaves only the orders that hold after changes by hand: of initContainers, and of the declared env.
func sortElements(tree object.Tree, manifest string) {
	for field, value := range tree {
		if inner, ok := value.(object.Tree); ok {
			sortElements(inner, manifest)
		}
		if !slices.Contains([]string{"containers", "volumes", "ports", "env"}, field) {
			continue
		}
		rank := func(element any) string {
			members := element.(object.Tree)
			if name, _ := members["name"].(string); field == "env" && (strings.Contains(manifest, "{name: "+name+",") || strings.Contains(manifest, "{name: "+name+"}")) {
				return ""
			}
			return fmt.Sprint(members["name"], members["containerPort"])
		}
		elements := value.([]any)
		slices.SortStableFunc(elements, func(a, b any) int { return strings.Compare(rank(a), rank(b)) })
		for _, element := range elements {
			sortElements(element.(object.Tree), manifest)
		}
	}
}

// summary is all that should follow from a revision alone, whatever came before it.
func (w *trial) summary() string {
	var text strings.Builder
	snapshot, status := w.View().Store, w.Status()
	source := status.Sources[0]
	fmt.Fprintln(&text, source.State, source.Objects, source.Drift, source.Skipped, source.Errors, status.Pods.Total, status.Pods.Ready)
	for id, record := range state.Records.All(snapshot, "") {
		fmt.Fprintf(&text, "%s at %s:%d: %s\n", id, record.File, record.Line, record.Manifest)
	}
	for path, file := range state.Files.All(snapshot, "") {
		warnings, _ := state.Warnings.Get(snapshot, path)
		fmt.Fprintln(&text, path, file, warnings)
	}
	for entry := range snapshot.From(object.Key{}) {
		if reconcile.MadeByHand(w.View().Store, entry) {
			tree := entry.Tree()
			if w.unordered {
				sortElements(tree, w.files["app.yaml"])
			}
			fmt.Fprintln(&text, entry.Decode().GetAnnotations()[object.LastAppliedAnnotation], w.describe(tree))
		}
	}
	return text.String()
}

// same fails on the first line that differs.
func (w *trial) same(what, got, want string) {
	w.Helper()
	a, b := strings.Split(got+"\n(end)", "\n"), strings.Split(want+"\n(end)", "\n")
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			w.Logf("got\n%s\nwant\n%s", got, want)
			w.Fatalf("%s: got %q, want %q", what, a[i:min(i+3, len(a))], b[i:min(i+3, len(b))])
		}
	}
}
