//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// memoryCap is what the kernel lets the daemon allocate. Past it the daemon dies, and the test fails.
const memoryCap = 1 << 30

func replicated(name string, replicas int, value string) string {
	return fmt.Sprintf(`{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": %[1]q}, "spec": {"replicas": %[2]d, "selector": {"matchLabels": {"app": %[1]q}},
  "template": {"metadata": {"labels": {"app": %[1]q}}, "spec": {"containers": [{"name": "c", "image": "i", "env": [{"name": "A", "value": %[3]q}]}]}}}}
`, name, replicas, value)
}

func numbered(count int, text func(i int) string) string {
	var all strings.Builder
	for i := range count {
		all.WriteString(text(i))
	}
	return all.String()
}

// startCapped returns a daemon that has applied one Deployment of two Pods.
func startCapped(t *testing.T) *daemon { return newDaemon(t, followRepo).startCapped(".") }

func (d *daemon) startCapped(folder string) *daemon {
	d.repo.Write(folder+"/web.yaml", replicated("web", 2, ""))
	d.repo.Commit("web")
	d.start()
	d.run("prlimit", fmt.Sprint("--data=", memoryCap), "--pid", strconv.Itoa(d.process.Process.Pid))
	d.call(http.StatusOK, http.MethodPost, "/v1/sync", "")
	return d
}

// expectUnharmed checks that the daemon serves the revision that it did, and takes another.
func (d *daemon) expectUnharmed(revision string, remove ...string) {
	d.Helper()
	if status := d.status(); status.Sources[0].Revision != revision || status.Pods.Total != 2 {
		d.Fatalf("got %+v, want revision %s and 2 Pods", status, revision)
	}
	for _, name := range remove {
		d.repo.Remove(name)
	}
	d.push(http.StatusOK, "web.yaml", replicated("web", 3, ""))
	d.logPeakMemory()
}

func (d *daemon) logPeakMemory() {
	usage, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", d.process.Process.Pid))
	d.must(err)
	d.Log(regexp.MustCompile(`VmHWM:.*`).FindString(string(usage)))
}

func TestLimitsOfARevision(t *testing.T) {
	type files = map[string]string
	const widget = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}\n"
	spread := func(count int, text func(i int) string) files {
		all := files{}
		for i := range count {
			all[fmt.Sprint(i, ".yaml")] = text(i)
		}
		return all
	}
	widgets := func(file int) string {
		return numbered(12_000, func(i int) string {
			return fmt.Sprintf(`{"apiVersion":"a.example/v1","kind":"W","metadata":{"name":"w%d-%d"}}`+"\n", file, i)
		})
	}
	chart := func(code string) files {
		return files{"Chart.yaml": "apiVersion: v2\nname: c\nversion: 1.0.0\n", "values.yaml": "a: '{{ tpl .Values.a . }}'", "templates/a.yaml": code}
	}
	one := func(content string) files { return files{"a.yaml": content} }
	padding := "#" + strings.Repeat("x", 8<<20)
	for _, tt := range []struct {
		name  string
		files files
		says  string
	}{
		{"replicas", one(replicated("a", 2_000_000_000, "")), "limit of 10000"},
		{"many workloads", one(numbered(500, func(i int) string { return replicated(fmt.Sprint("a", i), 10_000, "") })), "limit of 200000 Pods"},
		{"huge template", one(replicated("a", 10_000, strings.Repeat("x", 1<<20))), "limit of 1 GiB"},
		{"many large templates", one(numbered(12, func(i int) string { return replicated(fmt.Sprint("a", i), 1000, strings.Repeat("x", 100_000)) })), "limit of 1 GiB"},
		{"file size", one(strings.Repeat("#", 33<<20)), "larger than 32 MiB"},
		{"tiny nodes", one(widget + "a: [" + strings.Repeat("1,", 15<<20) + "]"), "limit of 5000000 lines and separators"},
		{"crowded document", one(widget + "a: [" + strings.Repeat("1,", 4<<20) + "]"), "limit of 600000 lines and separators"},
		{"most crowded document", one(widget + "a: &a {" + strings.Repeat("a,", 599_000) + "}\nb: *a"), "aliases expand"},
		{"values", one(widget + "a: [" + strings.Repeat("{},", 290_000) + "]"), "limit of 100000 values"},
		{"documents", one(strings.Repeat("--- a\n", 2<<20)), "limit of 100000 documents"},
		{"errors", one(strings.Repeat("---\n]\n", 100_000)), "limit of 100 that are listed"},
		{"one object many times", one(strings.Repeat("---\n"+widget, 30_000)), "a.yaml"},
		{"object size", one(widget + "a: " + strings.Repeat("x", 30<<20)), "limit of 3 MiB"},
		{"nesting", one(widget + "a: " + strings.Repeat("[", 5000) + strings.Repeat("]", 5000)), "200 levels"},
		{"aliases", one(widget + "a0: &a0 x\n" + numbered(60, func(i int) string { return fmt.Sprintf("a%[1]d: &a%[1]d [*a%[2]d, *a%[2]d]\n", i+1, i) })), "aliases expand"},
		{"objects", spread(21, widgets), "limit of 250000 objects"},
		{"bytes", spread(100, func(int) string { return padding }), "limit of 256 MiB"},
		{"text that doubles", chart(`{{ $s := "x" }}{{ range until 60 }}{{ $s = print $s $s }}{{ end }}`), "limit of 1024 MiB of memory"},
		{"one huge allocation", chart(`{{ repeat 999999 (repeat 999999 "x") }}`), "limit of 1024 MiB of memory"},
		{"tpl of itself", chart("{{ tpl .Values.a . }}"), "limit of 32 MiB of stack"},
		{"values that hold themselves", chart(`{{ $_ := set .Values "ctx" . }}{{ .Values | quote }}`), "limit of 32 MiB of stack"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			d := startCapped(t)
			revision := d.status().Sources[0].Revision
			var names []string
			for name, content := range tt.files {
				d.repo.Write(name, content)
				names = append(names, name)
			}
			d.repo.Commit(tt.name)
			d.call(http.StatusUnprocessableEntity, http.MethodPost, "/v1/sync", "")
			d.expect(d.get("/v1/status"), tt.says)
			d.expectUnharmed(revision, names...)
		})
	}
}

func TestLimitsCountEarlierRevisions(t *testing.T) {
	d := startCapped(t)
	grow := func(folder string) {
		for i := range 20 {
			d.repo.Write(fmt.Sprintf("%s/%d.yaml", folder, i), "#"+strings.Repeat("x", 8<<20))
		}
	}
	grow("a")
	d.push(http.StatusOK, "web.yaml", replicated("web", 2, ""))
	grow("b")
	d.push(http.StatusUnprocessableEntity, "web.yaml", replicated("web", 2, ""))
	d.expect(d.get("/v1/status"), "limit of 256 MiB")
	d.repo.Git("rm", "-rq", "a")
	d.push(http.StatusOK, "web.yaml", replicated("web", 2, ""))
}

func TestLimitsOfAChangeByHand(t *testing.T) {
	d := startCapped(t)
	revision := d.status().Sources[0].Revision
	override := func(patch string) string {
		return d.call(http.StatusUnprocessableEntity, http.MethodPost, "/v1/overrides",
			`{"kind": "Deployment", "namespace": "default", "name": "web", "reason": "load", "patch": `+patch+`}`)
	}
	create := func(manifest string) string {
		command := d.kubectlCommand("create", "--validate=false", "-f", "-")
		command.Stdin = strings.NewReader(manifest)
		out, _ := command.CombinedOutput() // it is to fail
		return string(out)
	}
	d.expect(override(`{"spec": {"replicas": 2000000000}}`), "limit of 10000")
	d.expect(override(replicated("web", 10_000, strings.Repeat("x", 1<<20))), "limit of 1 GiB")
	d.expect(d.kubectl("scale", "deployment/web", "--replicas=2000000000"), "limit of 10000")
	d.expect(d.kubectl("patch", "deployment/web", "-p", `{"spec": {"replicas": 2000000000}}`), "limit of 10000")
	d.expect(create(replicated("a", 2_000_000_000, "")), "limit of 10000")
	d.expect(create(replicated("a", 10_000, strings.Repeat("x", 1<<20))), "limit of 1 GiB")
	d.expect(create(`{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": {"containers": [`+strings.Repeat("{},", 900_000)+`{}]}}`), "limit of 100000 values")
	d.expectUnharmed(revision)
}
