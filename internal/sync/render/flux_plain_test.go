package render

import (
	"maps"
	"strings"
	"testing"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"syncd/internal/app"
	"syncd/internal/gittest"
	"syncd/internal/sync/manifest"
	"syncd/internal/sync/source"
)

// FuzzSimpleResources checks both shortcuts against Kustomize itself: that of one object, and that of a plain folder's file.
func FuzzSimpleResources(f *testing.F) {
	const head = "apiVersion: v1\nkind: Thing\nmetadata:\n  name: a\n"
	for _, rest := range []string{
		"data: {a: yes, b: 0644, c: 1.10, d: 1e3, e: null, f: '~', g: 0o17, h: 1_000}", "  annotations: {a: 1, b: true}", "  annotations: {}", "  annotations:\n  labels:",
		"  annotations: hi", "  annotations: [a, b]", "  annotations: {a: {b: c}}", "  annotations: {a: [b]}", "  annotations: {a: null}", "  labels: hi", "  labels: [a, b]",
		"a: 2001-01-01\nb: {c: 2001-01-01T10:00:00Z}", "a: {b: }", "a: >\n  b\n    c\n\n  d\n", "a: |\n\n  b\n", "a: |+\n  b \n\n", "a: \"b\\n\\tc\"\nd: 'e\n\n  f'",
		"a: &x {b: 1}\nc: {<<: *x}", "1: a", "a: 1\na: 2", "a: [b, null]", "a: !!binary aGk=", "a: b # c\n# d\n---\n# e\n---\n" + head + "  namespace: b",
		"  annotations: {config.kubernetes.io/local-config: 'true'}", "---\nkind: List\napiVersion: v1\nitems: []",
	} {
		f.Add(head + rest)
	}
	f.Add("- ")
	f.Fuzz(func(t *testing.T, text string) {
		got, plain := renderPlainFile("a.yaml", []byte(text), &app.KustomizationRecipe{})
		defer func() {
			if cause := recover(); cause != nil && plain { // a worker refuses such a file
				t.Fatalf("rendered %s, and Kustomize panics: %v", got, cause)
			}
		}()
		screened, problems := manifest.Screen("a.yaml", []byte(text))
		resources, simple := readSimple(screened)
		if problems != nil || !simple {
			return
		}
		theirs, err := provider.NewDefaultDepProvider().GetResourceFactory().SliceFromBytes(screened)
		if err != nil || len(theirs) != len(resources) {
			t.Fatalf("read %d objects, and Kustomize %d: %v", len(resources), len(theirs), err)
		}
		for i := range resources {
			got, _ := resourceJSON(resources[i])
			if want, err := theirs[i].MarshalJSON(); string(got) != string(want) {
				t.Fatalf("got %s, and Kustomize %s: %v", got, want, err)
			}
		}
		want, err := builtByKustomize(screened)
		twins := err != nil && strings.Contains(err.Error(), "already registered") // the planner refuses those
		if plain && !twins && (err != nil || got != want) {
			t.Fatalf("rendered %s, and Kustomize %s: %v", got, want, err)
		}
	})
}

func builtByKustomize(content []byte) (string, error) {
	folder := filesys.MakeFsInMemory()
	_ = folder.WriteFile("a.yaml", content)
	_ = folder.WriteFile("kustomization.yaml", []byte("{resources: [a.yaml], buildMetadata: [originAnnotations]}"))
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(folder, ".")
	if err != nil {
		return "", err
	}
	var texts []string
	for _, o := range built.Resources() {
		_ = o.SetOrigin(nil)
		text, err := o.MarshalJSON()
		if err != nil {
			return "", err
		}
		texts = append(texts, string(text))
	}
	return strings.Join(texts, "\n"), nil
}

// After each commit, a plain folder must render to what a worker makes of it from nothing.
func TestAPlainFolderFollowsItsCommits(t *testing.T) {
	repo := gittest.New(t)
	git := source.NewGit(source.Options{URL: repo.Dir})
	defer git.Close()
	recipe := app.KustomizationRecipe{Path: "team", Metadata: app.CommonMetadata{Labels: map[string]string{"team": "a"}}}
	s := &Source{Files: git, Git: true}
	s.SetRecipe(&app.Recipe{Kustomization: &recipe})
	edited := recipe
	edited.Edits.Images = []app.FluxImage{{Name: "unused", NewTag: "1"}}
	for _, step := range []struct {
		file, content string // no content removes the file
		plain         bool
	}{
		{"team/a/one.yaml", configMap("one"), true},
		{"team/two.yml", configMap("two"), true},
		{"team/a/one.yaml", configMap("uno"), true},
		{"elsewhere.yaml", configMap("elsewhere"), true},
		{"team/a/one.yaml", "# nothing\n", true},
		{"team/a/one.yaml", configMap("one"), true},
		{"team/.sourceignore", "two.yml\n", true},
		{"team/.sourceignore", "a/\n", true},
		{"team/.sourceignore", "", true},
		{"team/two.yml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: &n two, labels: {a: *n}}}", false},
		{"team/two.yml", "", true},
		{"team/a/kustomization.yaml", "{resources: [one.yaml], namePrefix: a-}", false},
	} {
		if step.content == "" {
			repo.Remove(step.file)
		} else {
			repo.Write(step.file, step.content)
		}
		repo.Commit("edit")
		fresh := &Source{Files: git, Git: true}
		fresh.SetRecipe(&app.Recipe{Kustomization: &edited})
		for _, each := range []*Source{s, fresh} {
			if _, err := each.Snapshot(t.Context()); err != nil {
				t.Fatal(step, err)
			}
		}
		if !maps.Equal(s.kept.files, fresh.kept.files) || s.kept.isPlain != step.plain || fresh.kept.isPlain {
			t.Fatalf("after %v: got %v (plain: %t), want %v", step, s.kept.files, s.kept.isPlain, fresh.kept.files)
		}
	}
}
