package render

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"syncd/internal/app"
	"syncd/internal/app/argo"
	"syncd/internal/sync/manifest"
)

// FuzzApplicationSet checks that a set is refused, or makes the same well-named Applications each time, in its own namespace.
func FuzzApplicationSet(f *testing.F) {
	const list = "{list: {elements: [{a: x, values: {v: u}}, {a: z}]}}"
	for _, seed := range []string{
		"generators: [" + list + "]\ntemplate: {metadata: {name: '{{a}}', namespace: other, labels: {'{{a}}': b}}, spec: {}}",
		"goTemplate: true\ngenerators: [{matrix: {generators: [" + list + ", {list: {elementsYaml: '[{b: {{.a}}}]'}}]}}]\n" +
			"template: {metadata: {name: '{{slugify 9 .b}}'}, spec: {}}\ntemplatePatch: 'metadata: {finalizers: [{{.a}}]}'",
		"generators: [{merge: {mergeKeys: [name], generators: [{clusters: {values: {a: '{{name}}'}}}, {list: {elements: [{name: prod}]}}]},\n" +
			"  selector: {matchExpressions: [{key: name, operator: In, values: [prod]}]}}]\ntemplate: {metadata: {name: '{{values.a}}'}, spec: {}}",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, spec string) {
		text, err := yaml.YAMLToJSON([]byte(spec))
		if err != nil || bytes.Contains(bytes.ToLower(text), []byte(`"git"`)) { // that generator needs a daemon
			return
		}
		resolved := argo.Resolve(&app.Declaration{Key: app.ApplicationSet.Key("argocd", "set"), JSON: []byte(`{"spec":` + string(text) + "}")}, argoTree{})
		first, second := newBuild(task{}, &daemon{}, nil), newBuild(task{}, &daemon{}, nil)
		if resolved.Problems != nil || first.argoSet(resolved.Recipe.Set) != nil {
			return
		}
		if err = second.argoSet(resolved.Recipe.Set); err != nil || !maps.Equal(first.files, second.files) {
			t.Fatalf("got %v, and then %v, %v", first.files, second.files, err)
		}
		names := map[string]bool{}
		for _, file := range first.files {
			for _, made := range manifest.Objects(file) {
				id := nameOf(made)
				if id.Kind != "Application" || id.Namespace != "argocd" || validation.IsDNS1123Subdomain(id.Name) != nil || names[id.Name] {
					t.Errorf("it made %s", file)
				}
				names[id.Name] = true
			}
		}
	})
}

// FuzzSubstitute checks that doubling each $ keeps a text as it is, and that no error shows a variable's value.
func FuzzSubstitute(f *testing.F) {
	for _, seed := range []string{"www.${A}", "${B:=5Gi} $A $$", "${A:2:3} ${A//e/: } ${#A} ${A^^}", "${A", `\${A}\\`, "${A:3:-9}"} {
		f.Add(seed)
	}
	const value = "secret: *value"
	f.Fuzz(func(t *testing.T, text string) {
		s := substitution{Substitution: &app.Substitution{Variables: map[string]string{"A": value}}, used: map[string]string{}}
		holding := func(text string) built {
			encoded, _ := json.Marshal(map[string]string{"k": text})
			return built{json: string(encoded)}
		}
		_, err := s.apply(holding(text))
		if err != nil && strings.Contains(err.Error(), "secret") && !strings.Contains(text, "secret") {
			t.Errorf("the error is %v", err)
		}
		want, err := s.apply(holding(strings.ReplaceAll(text, "$", "§")))
		if err != nil || strings.Contains(text, "§") {
			return
		}
		got, err := s.apply(holding(strings.ReplaceAll(text, "$", "$$")))
		if want = strings.ReplaceAll(want, "§", "$"); got != want {
			t.Errorf("got %s, %v, want %s", got, err, want)
		}
	})
}

// filesInMemory is an artifact that needs no daemon.
type filesInMemory fstest.MapFS

func (m filesInMemory) find(name string) artifactEntry {
	info, err := fstest.MapFS(m).Stat(path.Clean(name))
	if err != nil || info.IsDir() {
		return artifactEntry{folder: err == nil}
	}
	return artifactEntry{files: []string{name}}
}

func (m filesInMemory) list(folder string) (names []string) {
	entries, _ := fs.ReadDir(fstest.MapFS(m), path.Clean(folder))
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func (filesInMemory) needs(string, bool) []fileQuery { return nil }

// FuzzArtifact ignores some files and copies the rest. A walk then finds each file that can be
// opened by its name and no other, and a copy never brings back a file that is ignored.
func FuzzArtifact(f *testing.F) {
	f.Add("/*\n!/a/b/", "a/**", "out/", "*.md")
	f.Add("*.md\n# c", "a/*/c.yaml", "", "")
	f.Add("", "a", "x/y", "b/**")
	f.Add("b/", "e.yaml", "../f.yaml", "[")
	all := filesInMemory{"a/b/c.yaml": {}, "a/b/d.md": {}, "a/e.yaml": {}, "a/p.png": {}, "e.yaml": {}, "b/c.yaml": {}}
	f.Fuzz(func(t *testing.T, ignore, from, to, exclude string) {
		d := &daemon{}
		var walk func(a artifact, name string, found map[string]string) map[string]string
		walk = func(a artifact, name string, found map[string]string) map[string]string {
			if entry := a.find(name); entry.files != nil {
				found[name] = entry.files[0]
			} else if entry.folder {
				for _, member := range d.membersOf(a, name) {
					walk(a, path.Join(name, member), found)
				}
			}
			return found
		}
		unignored := newUnignoredFiles(d, all, app.FluxArtifact{Ignore: ignore})
		kept := walk(unignored, "", map[string]string{})
		for name := range all {
			if unignored.find(name).exists() != (kept[name] != "") {
				t.Errorf("the walk and a look-up differ on %s", name)
			}
		}
		copies := &copiedFiles{daemon: d}
		if copies.add(unignored, app.FluxCopy{From: from, To: to, Exclude: strings.Fields(exclude)}) != "" {
			return
		}
		for name, original := range walk(copies, "", map[string]string{}) {
			if kept[original] == "" || !strings.HasPrefix(name, app.FluxPath(to)) || slices.Contains(strings.Fields(exclude), original) && fs.ValidPath(original) {
				t.Errorf("%s was copied to %s", original, name)
			}
		}
	})
}

// FuzzResplit checks that YAML's separators cut the result into the documents that Helm finds in the text.
func FuzzResplit(f *testing.F) {
	for _, seed := range []string{"a: 1\n---\nb: 2", "  ---a: 1\n--- \n\n  b: |+\n   x\n\n---", "a: 1\n----\n---\t# c\n", "\n ---a: 1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var got, want []string
		byHelm := releaseutil.SplitManifests(text)
		for _, name := range slices.SortedFunc(maps.Keys(byHelm), func(a, b string) int { return strings.Compare(pad(a), pad(b)) }) {
			want = append(want, strings.TrimSpace(byHelm[name]))
		}
		if slices.ContainsFunc(want, func(document string) bool { return strings.HasPrefix(document, "---") }) {
			return // Helm's YAML parser then splits once more
		}
		out := resplit(text, asHelm42, func(string) bool { return true })
		for document := range strings.SplitSeq(strings.ReplaceAll("\n"+out, "\n---\n", "\n\n---\n\n"), "\n---\n") {
			if document = strings.TrimSpace(document); document != "" && document != "---" {
				got = append(got, document)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func pad(name string) string { return strings.Repeat(" ", 20-len(name)) + name }

// FuzzRemoteFolder checks that a base's folder is within its repository, and that its plainest spelling means the same.
func FuzzRemoteFolder(f *testing.F) {
	for _, seed := range []string{
		"https://example.com/ops/apps//base?ref=v1", "git@example.com:ops/apps.git/a/../b", "github.com/ops/apps/base?version=v1",
		"git::ssh://git@github.com:ops/apps", "https://example.com/ops/_git/apps/base", "file:///srv/apps//..",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, entry string) {
		folder, ok := parseRemoteFolder(entry)
		if !ok {
			return
		}
		if !filepath.IsLocal(folder.path) || strings.Contains(folder.repository.URL, "?") {
			t.Fatalf("got %+v", folder)
		}
		again, ok := parseRemoteFolder(folder.repository.URL + "//inner")
		if strings.HasSuffix(folder.repository.URL, ".git") && (!ok || again.repository.URL != folder.repository.URL || again.path != "inner") {
			t.Errorf("%+v became %+v", folder, again)
		}
	})
}

// FuzzChartLock checks that a lock with Helm's digest is current only while it has the dependencies that Helm wrote.
func FuzzChartLock(f *testing.F) {
	listed := []*chart.Dependency{{Name: "db", Version: "1.x", Repository: "oci://example.com/charts"}}
	locked := []*chart.Dependency{{Name: "db", Version: "1.2.0", Repository: "oci://example.com/charts"}}
	f.Add("[{name: db, version: 1.2.0, repository: 'oci://example.com/charts'}]")
	f.Add("[{name: db, version: 1.3.0, repository: '@charts'}]")
	f.Add("[null]")
	f.Fuzz(func(t *testing.T, dependencies string) {
		lock := &chart.Lock{Digest: digestOfJSON([2][]*chart.Dependency{listed, locked})}
		if yaml.Unmarshal([]byte(dependencies), &lock.Dependencies) != nil {
			return
		}
		written, _ := yaml.Marshal(locked)
		now, _ := yaml.Marshal(lock.Dependencies)
		if got := lockIsCurrent(&chart.Chart{Metadata: &chart.Metadata{Dependencies: listed}, Lock: lock}); got != bytes.Equal(now, written) {
			t.Errorf("got %t", got)
		}
	})
}

// FuzzHelmRelease checks that a release's Secret which is cut short is never taken for another release.
func FuzzHelmRelease(f *testing.F) {
	f.Add(`{"namespace":"a","version":2,"info":{"status":"deployed"},"config":{"a":{"b":null}},"chart":{"values":{"a":1},
		"metadata":{"name":"c","version":"1+2","dependencies":[null,{"enabled":true}]},"templates":[{"name":"b","data":"YQ=="},{"name":"a"}]}}`, uint(9))
	f.Add(`{"chart":{"metadata":{},"templates":[null]}}`, uint(0))
	f.Fuzz(func(t *testing.T, stored string, cut uint) {
		var packed bytes.Buffer
		compressed, _ := gzip.NewWriterLevel(&packed, gzip.NoCompression)
		_, _ = compressed.Write([]byte(stored)) // a buffer takes all
		_ = compressed.Close()
		value := base64.StdEncoding.AppendEncode(nil, packed.Bytes())
		whole, _ := ReadHelmRelease(value)
		part, err := ReadHelmRelease(value[:cut%uint(len(value))])
		if err == nil && (!reflect.DeepEqual(part, whole) || part.Sum == "") {
			t.Errorf("got %+v of a part, and %+v of the whole", part, whole)
		}
	})
}
