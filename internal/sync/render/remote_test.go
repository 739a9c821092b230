package render

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"syncd/internal/config"
	"syncd/internal/inputtest"
)

func TestParseRemoteFolder(t *testing.T) {
	for entry, want := range map[string]string{
		"https://example.com/ops/base//a/b?ref=v1":          "https://example.com/ops/base v1 a/b",
		"https://example.com/x/y/z//a?version=v1&timeout=9": "https://example.com/x/y/z v1 a",
		"https://example.com/x/y/z.git/a?version=v1&ref=v2": "https://example.com/x/y/z.git v2 a",
		"https://example.com:8443/ops/base/a/b":             "https://example.com:8443/ops/base  a/b",
		"git::https://example.com/ops/base.git":             "https://example.com/ops/base.git  .",
		"https://dev.azure.com/org/project/_git/base/a/b":   "https://dev.azure.com/org/project/_git/base  a/b",
		"github.com/ops/base/a?ref=release/1":               "https://github.com/ops/base release/1 a",
		"GitHub.com:ops/base":                               "https://github.com/ops/base  .",
		"git@github.com/ops/base/a":                         "git@github.com:ops/base  a",
		"ssh://git@github.com:ops/base.git/a":               "git@github.com:ops/base.git  a",
		"git@example.com:ops/base.git//a?ref=main":          "git@example.com:ops/base.git main a",
		"ssh://git@example.com:2222/ops/base//a":            "ssh://git@example.com:2222/ops/base  a",
		"file:///srv/git/base//a":                           "file:///srv/git/base  a",
		"https://example.com/ops/base//../a":                "",
		"https://example.com/install":                       "",
		"s3://bucket/ops/base":                              "",
	} {
		got := ""
		if folder, ok := parseRemoteFolder(entry); ok {
			got = fmt.Sprint(folder.repository.URL, " ", folder.repository.Version, " ", folder.path)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", entry, got, want)
		}
	}
}

// served returns the URL of a git server with one commit, which is tagged v1.
func served(t *testing.T, given files) string {
	repo := written(t, given)
	repo.Commit("first")
	repo.Git("tag", "v1")
	return repo.Serve().URL
}

func expectParts(t *testing.T, got string, want ...string) {
	t.Helper()
	for _, part := range want {
		if !strings.Contains(got, part) {
			t.Errorf("got  %s\nwant %s", got, part)
		}
	}
}

func TestKustomizeFetches(t *testing.T) {
	const patch = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {patched: 'yes'}}"
	web := inputtest.NewRepository(t)
	for name, content := range (files{
		"a.yaml": configMap("a"), "get/latest": configMap("latest"), "patch.yaml": patch, "app.conf": "x=1", "empty.yaml": "", "ops/page": "<html>Sign in</html>",
		"transformer.yaml": "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: t}, path: 'https://files.test/patch.yaml'}",
	}) {
		web.Put(name, []byte(content))
	}
	fetcher := fetcherFor(t,
		config.Mirror{From: "https://files.test/", To: web.URL + "/"},
		config.Mirror{From: "https://git.test/ops/other", To: served(t, files{"kustomization.yaml": "resources: [r.yaml]", "r.yaml": configMap("other")})},
		config.Mirror{From: "https://git.test/ops/base", To: served(t, files{
			"app/kustomization.yaml":       "resources: [../common, 'https://git.test/ops/other']\nnamePrefix: p-",
			"common/kustomization.yaml":    "resources: [r.yaml]",
			"common/r.yaml":                configMap("common"),
			"component/kustomization.yaml": "kind: Component\ncommonAnnotations: {from: component}",
			"broken/kustomization.yaml":    "resources: [r.yaml]",
			"broken/r.yaml":                "a: 1\n\tb: 2\n",
			"loop/kustomization.yaml":      "resources: ['https://git.test/ops/base//loop']",
			"up/kustomization.yaml":        "resources: [../../../../own.yaml]",
			"absolute/kustomization.yaml":  "configMapGenerator: [{name: a, files: ['k=/[source]/own.yaml']}]",
			"plugin/kustomization.yaml":    "generators: ['{apiVersion: builtin, kind: ConfigMapGenerator, metadata: {name: a}, files: [../../../../own.yaml]}']",
			"linked/kustomization.yaml":    "resources: [r.yaml]",
			"linked/r.yaml":                link + "../../../../own.yaml",
		})},
	)
	const base, withA = "https://git.test/ops/base//", "resources: ['https://files.test/a.yaml']\n"
	const notOwn = "own.yaml is outside the repository that this file was fetched from"
	for kustomization, want := range map[string][]string{
		"resources: ['" + base + "app?ref=v1']\ncomponents: ['" + base + "component']":                                                                    {`"name":"p-common"`, `"name":"p-other"`, `"from":"component"`},
		"bases: ['" + base + "common?ref=v1']\nbuildMetadata: [originAnnotations]":                                                                        {`path: common/r.yaml\nrepo: https://git.test/ops/base\nref: v1`},
		"resources: ['https://files.test/get/latest']":                                                                                                    {`"name":"latest"`},
		withA + "patches: [{path: 'https://files.test/patch.yaml'}]":                                                                                      {`"patched":"yes"`},
		withA + "patchesStrategicMerge: ['https://files.test/patch.yaml']":                                                                                {`"patched":"yes"`},
		withA + "transformers: ['https://files.test/transformer.yaml']":                                                                                   {`"patched":"yes"`},
		"configMapGenerator: [{name: g, files: ['https://files.test/app.conf', 'k=https://files.test/app.conf'], envs: ['https://files.test/app.conf']}]": {`{"app.conf":"x=1","k":"x=1","x":"1"}`},

		"resources:\n- own.yaml\n- https://files.test/gone.yaml": {"kustomization.yaml:3: https://files.test/gone.yaml can't be fetched", "404"},
		"resources: ['https://files.test/empty.yaml']":           {"empty.yaml is empty"},
		"resources: ['https://files.test/ops/page']":             {"ops/page can't be fetched"},
		"resources: ['" + base + "app?ref=v9']":                  {"kustomization.yaml:1:", "v9"},
		"resources: ['" + base + "nope']":                        {"names the folder nope"},
		"resources: ['" + base + "broken?ref=v1']":               {"[git.test/ops/base@v1]/broken/r.yaml:2: not valid YAML"},
		"resources: ['" + base + "loop']":                        {"cycle detected"},
		"resources: ['" + base + "up']":                          {"[git.test/ops/base]/up/kustomization.yaml:0:", notOwn},
		"resources: ['" + base + "absolute']":                    {notOwn},
		"resources: ['" + base + "plugin']":                      {notOwn},
		"resources: ['" + base + "linked']":                      {"[git.test/ops/base]/linked/r.yaml:0: a symbolic link leads out"},
	} {
		expectParts(t, renderedWith(t, files{"kustomization.yaml": kustomization, "own.yaml": configMap("own")}, fetcher), want...)
	}
}

func TestSlowFetchesRunTogetherAndHoldNoWorker(t *testing.T) {
	apps := runtime.GOMAXPROCS(0) + 1 // more than there are workers
	var arrived sync.WaitGroup
	arrived.Add(2 * apps)
	all := make(chan struct{})
	go func() { arrived.Wait(); close(all) }()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		arrived.Done()
		select {
		case <-all:
			fmt.Fprint(w, configMap(strings.TrimSuffix(r.URL.Path[1:], ".yaml")))
		case <-time.After(15 * time.Second):
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	fetcher := fetcherFor(t, config.Mirror{From: "https://files.test/", To: server.URL + "/"})
	var running sync.WaitGroup
	for i := range apps {
		running.Go(func() {
			got := renderedWith(t, files{"kustomization.yaml": fmt.Sprintf("resources: ['https://files.test/a%d.yaml', 'https://files.test/b%[1]d.yaml']", i)}, fetcher)
			expectParts(t, got, fmt.Sprintf(`"a%d"`, i), fmt.Sprintf(`"b%d"`, i))
		})
	}
	running.Wait()
}

// sayVersion is a template whose object is named after its chart and version.
var sayVersion = files{"templates/a.yaml": configMap("{{ .Chart.Name }}-{{ .Chart.Version }}")}

func TestChartDependencies(t *testing.T) {
	repository, registry := inputtest.NewRepository(t), inputtest.NewRegistry(t)
	for _, version := range []string{"1.0.0", "1.1.0", "2.0.0"} {
		repository.AddChart("sub", version, sayVersion)
		registry.PushChart("charts", "sub", version, sayVersion)
	}
	repository.AddChart("broken", "1.0.0", files{"templates/a.yaml": "\n{{ fail `no` }}"})
	repository.AddChart("outer", "1.0.0", files{
		"Chart.yaml":                    "{apiVersion: v2, name: outer, version: 1.0.0, dependencies: [{name: inner, version: 3.0.0, repository: '@elsewhere'}]}",
		"charts/inner/Chart.yaml":       "{apiVersion: v2, name: inner, version: 3.0.0}",
		"charts/inner/templates/a.yaml": sayVersion["templates/a.yaml"],
	})
	copyAt := func(folder, name, version, more string) files {
		return files{folder + "/Chart.yaml": "apiVersion: v2\nname: " + name + "\nversion: " + version + "\n" + more, folder + "/templates/a.yaml": configMap("own-{{ .Chart.Version }}")}
	}
	const from = "repository: 'https://charts.test'"
	// The digest is the one that `helm dependency update` wrote for the range 1.x, with a repository at this URL.
	const lockedURL = "http://127.0.0.1:18931"
	lock := files{"Chart.lock": "dependencies: [{name: sub, version: 1.0.0, repository: '" + lockedURL + "'}]\ndigest: sha256:0bd6c1dc327f7e55c2bfa3d283636b23928af7dfa85129679f89dbef64d51e85"}
	fetcher := fetcherFor(t,
		config.Mirror{From: "https://charts.test", To: repository.URL}, config.Mirror{From: lockedURL, To: repository.URL}, config.Mirror{From: "oci://registry.test", To: registry.URL})
	for _, tt := range []struct {
		list  string
		files files
		want  string // the names of the objects, or a part of the refusal
	}{
		{"{name: sub, version: 1.x, " + from + "}", nil, "sub-1.1.0"},
		{"{name: sub, version: ~1.0, repository: 'oci://registry.test/charts'}", nil, "sub-1.0.0"},
		{"{name: sub, version: 1.x, repository: '" + lockedURL + "'}", lock, "sub-1.0.0"},
		{"{name: sub, version: 2.x, repository: '" + lockedURL + "'}", lock, "Chart.lock:0: is out of sync with Chart.yaml"},
		{"{name: sub, version: 1.x, " + from + "}", copyAt("charts/sub", "sub", "1.0.5", ""), "own-1.0.5"},
		{"{name: sub, version: 2.0.0, " + from + "}", copyAt("charts/sub", "sub", "1.0.5", ""), "sub-2.0.0"},
		{"{name: sub, version: 2.0.0}", copyAt("charts/sub", "sub", "1.0.5", ""), "Chart.yaml:5: the dependency sub 2.0.0 is not in charts/, which has 1.0.5"},
		{"{name: sub, alias: a, version: 1.0.0, " + from + "}\n- {name: sub, alias: b, version: '*', " + from + "}", nil, "a-1.0.0 b-2.0.0"},
		{"{name: outer, version: 1.0.0, " + from + "}", nil, "inner-3.0.0"},
		{"{name: lib, version: 4.x, repository: 'file://lib'}", copyAt("lib", "lib", "4.0.0", "dependencies: [{name: sub, version: 2.0.0, "+from+"}]"), "sub-2.0.0 own-4.0.0"},
		{"{name: lib, version: 5.x, repository: 'file://lib'}", copyAt("lib", "lib", "4.0.0", ""), "is not what lib holds, which is lib 4.0.0"},
		{"{name: c, version: 1.0.0, repository: 'file://.'}", nil, "the dependency c 1.0.0 depends on itself"},
		{"{name: lib, version: 1.0.0, repository: 'file://../lib'}", nil, "read: file://../lib is outside the source"},
		{"{name: sub, version: 1.0.0, repository: '@stable'}", nil, "has the repository @stable, a name that only"},
		{"{name: sub, version: 9.0.0, " + from + "}", nil, "Chart.yaml:5: the dependency sub 9.0.0 can't be fetched: chart sub of https://charts.test"},
		{"{name: broken, version: 1.0.0, " + from + "}", nil, "(this is templates/a.yaml of the chart broken 1.0.0 from https://charts.test)"},
	} {
		given := files{"Chart.yaml": chartYAML + "dependencies:\n- " + tt.list}
		maps.Copy(given, tt.files)
		got := renderedWith(t, given, fetcher)
		if names := namesIn(got); names != "" && names != tt.want || names == "" && !strings.Contains(got, tt.want) {
			t.Errorf("%s\ngot  %s\nwant %s", tt.list, got, tt.want)
		}
	}
}

var renderedName = regexp.MustCompile(`"name":"([^"]+)"`)

func namesIn(objects string) string {
	var names []string
	for _, match := range renderedName.FindAllStringSubmatch(objects, -1) {
		names = append(names, match[1])
	}
	return strings.Join(names, " ")
}
