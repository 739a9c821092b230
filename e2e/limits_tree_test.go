//go:build e2e

package e2e

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"syncd/internal/api"
	"syncd/internal/inputtest"
)

// TestLimitsOfATree takes one capped daemon up to each limit of a tree, and then one past it. The tree only grows, and ends with 10,000 apps.
func TestLimitsOfATree(t *testing.T) {
	t.Parallel()
	mountMemory(t, filepath.Dir(t.TempDir()), "1g") // a slow disk takes minutes for 10,000 folders, and as many commits of the store
	charts := inputtest.NewRepository(t)
	d := newDaemon(t, followRepo+fmt.Sprintf("apps = [\"apps/*\"]\n[[credential]]\nurl = \"%s/\"\n", charts.URL))
	d.startCapped("apps/web")
	apps := 1
	// try lands a file that makes so many more apps, sees another version of it refused, and goes back.
	try := func(path, within, past string, more int, says string) {
		t.Helper()
		apps += more
		d.push(http.StatusOK, path, within)
		d.push(http.StatusUnprocessableEntity, path, past)
		d.expect(d.get("/v1/status"), says)
		d.push(http.StatusOK, path, within)
		if s := d.status(); s.Sources[0].Apps[api.Synced] != apps || s.Pods.Total != 2 {
			t.Fatalf("after %q there are %v apps and %d Pods, want %d and 2", says, s.Sources[0].Apps, s.Pods.Total, apps)
		}
	}

	const chartYAML = "apiVersion: v2\nname: c\nversion: 1.0.0\n"
	addChart := func(name string, files, bytes int) string {
		content := map[string]string{"Chart.yaml": chartYAML, "templates/a.yaml": versioned("{{ .Release.Name }}", 0)}
		bytes -= len(chartYAML) + len(content["templates/a.yaml"])
		for i := range files - len(content) {
			size := min(bytes, 4<<20)
			noise := numbered(size/4000, func(int) string { return rand.Text() }) // or else it would be taken for a bomb
			content[fmt.Sprint("files/", i)], bytes = noise+strings.Repeat("x", size-len(noise)), bytes-size
		}
		charts.Put(name+"/index.yaml", []byte("{entries: {c: [{version: 1.0.0, urls: [c.tgz]}]}}"))
		charts.Put(name+"/c.tgz", inputtest.Chart(t, "c", "1.0.0", content))
		return application("chart", fmt.Sprintf("repoURL: '%s/%s', chart: c, targetRevision: 1.0.0", charts.URL, name))
	}
	const largeChart = "more than 20000 files or 100 MiB"
	try("apps/chart/a.yaml", addChart("many", 20_000, 1<<20), addChart("more", 20_001, 1<<20), 2, largeChart)
	try("apps/chart/a.yaml", addChart("large", 30, 100<<20-1), addChart("larger", 30, 100<<20+1), 0, largeChart)

	link := func(n int) string { return kustomization(fmt.Sprint("link", n), fmt.Sprint("chain/", n), "") }
	d.repo.Write("apps/chain/a.yaml", link(1))
	for n := 1; n < 16; n++ {
		d.repo.Write(fmt.Sprintf("chain/%d/a.yaml", n), link(n+1))
	}
	d.repo.Write("chain/17/a.yaml", versioned("end", 0))
	try("chain/16/a.yaml", versioned("last", 0), versioned("last", 0)+link(17), 17, "more than 16 pointers")

	set := func(size int) string {
		return document("argoproj.io/v1alpha1", "ApplicationSet", "set", "argocd", fmt.Sprintf("generators: [{list: {elements: [%s]}}], template: {metadata: {name: '{{name}}'}, spec: {%s}}",
			numbered(size, func(i int) string { return fmt.Sprintf("{name: a%d},", i) }), applicationSpec("repoURL: ., path: generated")))
	}
	d.repo.Write("generated/README", "")
	try("apps/set/a.yaml", set(2000), set(2001), 2002, "limit of 2000 Applications")

	addFolders := func(name string, count int) {
		for i := range count {
			d.repo.Write(fmt.Sprintf("apps/%s%d/a.yaml", name, i), versioned(fmt.Sprint(name, i), 0))
		}
	}
	const ofPointers = 1 + 16 + 2001
	addFolders("a", 10_000-apps-1)
	try("apps/last/a.yaml", versioned("full", 0), versioned("full", 0)+link(17), 10_000-apps, "limit of 10000 apps")
	addFolders("b", ofPointers)
	d.push(http.StatusUnprocessableEntity, "apps/more/a.yaml", versioned("more", 0))
	d.expect(d.get("/v1/status"), "more than 10000 folders")
	d.logPeakMemory()
}
