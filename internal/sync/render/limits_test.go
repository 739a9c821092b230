package render

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"syncd/internal/sync/render/worker"
	"syncd/internal/sync/source"
)

// withLimits gives a test workers of its own, whose limits are quicker to reach.
func withLimits(t *testing.T, memory int, duration time.Duration) {
	usual := workers
	workers = worker.NewPool(worker.Limits{Memory: memory, Stack: 1 << 20, Time: duration}, time.Second)
	t.Cleanup(func() { workers = usual })
}

func chartWith(code string) files {
	return files{"Chart.yaml": chartYAML, "values.yaml": "a: '{{ tpl .Values.a . }}'", "templates/a.yaml": configMap("a") + "# " + code}
}

func TestARunawayChartIsRefused(t *testing.T) {
	withLimits(t, 256<<20, maxTime)
	const memory, stack = "templates/a.yaml:0: Helm needs more than the limit of 256 MiB of memory", "templates/a.yaml:0: Helm recurses past the limit of 1 MiB of stack"
	for code, want := range map[string]string{
		`{{ $s := "x" }}{{ range until 60 }}{{ $s = print $s $s }}{{ end }}`: memory,
		`{{ until 2000000000 }}`:                               memory,
		`{{ tpl .Values.a . }}`:                                stack,
		`{{ $_ := set .Values "ctx" . }}{{ .Values | quote }}`: stack,
	} {
		if got := rendered(t, chartWith(code)); !strings.HasPrefix(got, want) {
			t.Errorf("%s\ngot  %s\nwant %s", code, got, want)
		}
		if got := rendered(t, chartWith("")); !strings.Contains(got, `"name":"a"`) {
			t.Errorf("after %s, got %s", code, got)
		}
	}
}

func TestASlowRenderingIsRefused(t *testing.T) {
	withLimits(t, maxMemory, 500*time.Millisecond)
	doubling := files{"kustomization.yaml": "resources: [./30]", "0/kustomization.yaml": "resources: [r.yaml]", "0/r.yaml": configMap("a")}
	for i := 1; i <= 30; i++ {
		doubling[fmt.Sprint(i, "/kustomization.yaml")] = "resources: [a, b]"
		for _, side := range []string{"a", "b"} {
			doubling[fmt.Sprint(i, "/", side, "/kustomization.yaml")] = fmt.Sprintf("namePrefix: %s\nresources: [../../%d]", side, i-1)
		}
	}
	for tool, given := range map[source.Tool]files{
		source.Kustomize: doubling,
		source.Helm:      chartWith("{{ $l := until 9000 }}{{ range $l }}{{ range $l }}{{ range $l }}{{ end }}{{ end }}{{ end }}"),
	} {
		r, _, err := render(t.Context(), jobFor(t, written(t, given).Dir, "", tool))
		if err != nil || !r.late || !strings.HasPrefix(r.err.Reason, string(tool)+" takes longer than the limit of 0.5 seconds") {
			t.Errorf("%s: got %+v, %v", tool, r, err)
		}
	}
}

func TestTooMuchOutputIsRefused(t *testing.T) {
	given := files{"Chart.yaml": chartYAML}
	for i := range 5 {
		given[fmt.Sprintf("templates/%d.yaml", i)] = fmt.Sprintf(`{{ repeat 27000000 "%d" }}`, i)
	}
	if got := rendered(t, given); !strings.Contains(got, "Helm renders more than the limit of 128 MiB") {
		t.Errorf("got %.200s", got)
	}
}

func TestTemplatesReachNoEnvironmentOrNetwork(t *testing.T) {
	for code, want := range map[string]string{
		`env "HOME"`: `function "env" not defined`, `expandenv "$HOME"`: `function "expandenv" not defined`, `getHostByName "localhost"`: `"k":""`,
	} {
		if got := rendered(t, files{"Chart.yaml": chartYAML, "templates/a.yaml": showing(code)}); !strings.Contains(got, want) {
			t.Errorf("%s: got %s", code, got)
		}
	}
}

// Files are fetched ahead and in batches. All that is read must still be an input, and nothing else.
func TestInputsAreWhatWasRead(t *testing.T) {
	large := "#" + strings.Repeat("x", maxBatch) + "\n"
	repo := written(t, files{
		"app/kustomization.yaml":  "resources: [../base]\npatches: [{path: p.yaml}]\nconfigMapGenerator: [{name: g, files: [k=data]}]",
		"base/kustomization.yaml": "resources: [a.yaml, b.yaml]", "base/a.yaml": large + configMap("a"), "base/b.yaml": configMap("b"),
		"app/p.yaml": configMap("b"), "app/data": "x", "app/unused.yaml": "", "base/unused.yaml": "",
	})
	r, _, err := render(t.Context(), jobFor(t, repo.Dir, "app", source.Kustomize))
	if err != nil || r.err != nil || len(r.files) != 3 {
		t.Fatal(err, r.err, len(r.files))
	}
	for _, name := range []string{"app/unused.yaml", "base/unused.yaml", "base/new.yaml", "base/b.yaml", "app/p.yaml", "app/data", "base/kustomization.yml"} {
		repo.Write(name, "# changed")
		read := !slices.Contains([]string{"app/unused.yaml", "base/unused.yaml", "base/new.yaml"}, name)
		if holds := jobFor(t, repo.Dir, "app", source.Kustomize).tree.Holds(r.inputs); holds == read {
			t.Errorf("after a change to %s, the inputs hold: %t", name, holds)
		}
		repo.Write("base/b.yaml", configMap("b"))
		repo.Write("app/p.yaml", configMap("b"))
		repo.Write("app/data", "x")
	}
}

// A worker is reused, and Kustomize keeps its schema in a global variable.
func TestASchemaStaysWithItsKustomization(t *testing.T) {
	pod := func(container string) string {
		return "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: " + container + ", image: i}]}}"
	}
	const kustomization = "resources: [r.yaml]\npatches: [{path: p.yaml}]\n"
	for _, schema := range []string{"", "openapi: {path: schema.json}", ""} {
		got := rendered(t, files{"kustomization.yaml": kustomization + schema, "r.yaml": pod("first"), "p.yaml": pod("second"), "schema.json": `{"definitions": {}}`})
		// Only the built-in schema says that containers are merged by name.
		if merged := strings.Contains(got, "first"); merged != (schema == "") || !strings.Contains(got, "second") {
			t.Errorf("with %q, got %s", schema, got)
		}
	}
}
