//go:build e2e

package e2e

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

func (d *daemon) metric(name string) float64 {
	d.Helper()
	match := regexp.MustCompile(`(?m)^` + name + ` (\S+)`).FindStringSubmatch(d.get("/metrics"))
	if match == nil {
		d.Fatalf("there is no metric %s", name)
	}
	value, err := strconv.ParseFloat(match[1], 64)
	d.must(err)
	return value
}

func TestAGitServerThatMisbehaves(t *testing.T) {
	t.Parallel()
	d := newDaemon(t, "")
	revision := d.commitVersion(0)
	git := d.repo.Serve()
	var behaviour atomic.Pointer[http.HandlerFunc]
	behave := func(handler http.HandlerFunc) { behaviour.Store(&handler) }
	behave(git.ServeHTTP)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*behaviour.Load())(w, r) }))
	defer front.Close()
	d.configure(fmt.Sprintf("[[source]]\nurl = \"%s/repo.git\"\ninterval = \"1h\"\ntimeout = \"3s\"\n[[source]]\nname = \"other\"\nurl = \"other\"\n", front.URL))
	d.must(os.Mkdir(filepath.Join(d.dir, "other"), 0o755))
	d.start()
	d.call(http.StatusOK, http.MethodPost, "/v1/sync", "")

	// halfway sends the first half of each pack, and then does something else.
	halfway := func(then func(*http.Request)) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet {
				git.ServeHTTP(w, r)
				return
			}
			whole := httptest.NewRecorder()
			git.ServeHTTP(whole, r)
			_, _ = w.Write(whole.Body.Bytes()[:whole.Body.Len()/2])
			_ = http.NewResponseController(w).Flush()
			then(r)
		}
	}
	hang, drop := func(r *http.Request) { <-r.Context().Done() }, func(*http.Request) { panic(http.ErrAbortHandler) }
	faults := []http.HandlerFunc{
		func(_ http.ResponseWriter, r *http.Request) { hang(r) }, halfway(hang),
		func(_ http.ResponseWriter, r *http.Request) { drop(r) }, halfway(drop), halfway(func(*http.Request) {}),
		http.NotFound, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Sign in to the network</html>") },
	}
	for i, fault := range faults {
		behave(fault)
		next := d.commitVersion(i + 1)
		git.Push()
		failed := make(chan string)
		go func() {
			code, answer, err := d.send(http.MethodPost, "/v1/sync?source=default", "")
			failed <- fmt.Sprint(code, err, answer)
		}()
		d.must(os.WriteFile(filepath.Join(d.dir, "other", "a.yaml"), fmt.Appendf(nil, "{apiVersion: v1, kind: Secret, metadata: {name: other%d}}", i), 0o644))
		d.awaitGet("/v1/objects?kind=Secret", fmt.Sprint("other", i))
		d.expect(<-failed, `^502.*"revision":"`+revision+`".*"state":"unreachable"`)
		d.expect(d.get("/v1/objects?name=part0"), fmt.Sprintf(`"version":"v%d"`, i))
		behave(git.ServeHTTP)
		d.expect(d.call(http.StatusOK, http.MethodPost, "/v1/sync?source=default", ""), next)
		revision = next
	}

	front.Close()
	d.kill()
	d.start()
	d.expect(d.call(http.StatusBadGateway, http.MethodPost, "/v1/sync", ""), `"revision":"`+revision+`".*connection refused`)
	d.expect(d.get("/v1/status"), `"total":10,"ready":10`)
}

func TestAStormOfFileEvents(t *testing.T) {
	t.Parallel()
	d := newDaemon(t, "[[source]]\nurl = \"files\"\ninterval = \"1h\"\n")
	const files, rounds = 100, 100
	write := func(round int) {
		for i := range files { // as an editor saves: the file is never half written
			path := filepath.Join(d.dir, "files", fmt.Sprintf("%d.yaml", i))
			d.must(os.WriteFile(path+"~", fmt.Appendf(nil, "{apiVersion: v1, kind: ConfigMap, metadata: {name: c%d}, data: {round: r%d}}", i, round), 0o644))
			d.must(os.Rename(path+"~", path))
		}
	}
	d.must(os.Mkdir(filepath.Join(d.dir, "files"), 0o755))
	write(0)
	d.start()
	d.awaitGet("/v1/status", `"objects":100`)
	uids, goroutines := d.kubectl("get", "cm", "-o", "jsonpath={..uid}"), d.metric("go_goroutines")
	for round := range rounds {
		write(round + 1)
	}
	d.awaitGet("/v1/objects?kind=ConfigMap", fmt.Sprintf(`("round":"r%d".*){%d}`, rounds, files))
	if revisions := strings.Count(d.get("/v1/history?limit=500"), `"type":"revision"`); revisions > rounds/4 {
		t.Errorf("%d saves made %d revisions", files*rounds, revisions)
	}
	if d.kubectl("get", "cm", "-o", "jsonpath={..uid}") != uids || d.metric("go_goroutines") > goroutines+10 {
		t.Error("an object was deleted on the way, or goroutines were left")
	}
}

func TestAThousandCommitsStayBounded(t *testing.T) {
	t.Parallel()
	d := newDaemon(t, "")
	d.commitVersion(0)
	var script strings.Builder
	for i := range 1000 {
		text := deployment("web", 3, fmt.Sprintf("containers: [{name: c, image: image%d}]", i))
		fmt.Fprintf(&script, "commit refs/heads/all\ncommitter Test <test@example.com> %d +0000\ndata 1\nx\n", 1_000_000_000+i)
		if i == 0 {
			script.WriteString("from refs/heads/main\n")
		}
		fmt.Fprintf(&script, "M 644 inline web.yaml\ndata %d\n%s\n", len(text), text)
	}
	history := d.command("git", "-C", d.repo.Dir, "fast-import", "--quiet")
	history.Stdin = strings.NewReader(script.String())
	d.must(history.Run())
	git := d.repo.Serve()
	d.configure(fmt.Sprintf("[[source]]\nurl = %q\ninterval = \"1h\"\n[history]\nlimit = 50\n", git.URL))
	d.start()

	// Each half's peak is compared, since the cache and the change feed fill and empty in turn.
	peaks := [2]map[string]float64{{}, {}}
	for i, revision := range strings.Fields(d.repo.Git("rev-list", "--reverse", "main..all")) {
		d.must(checkOut(git.Dir, revision))
		if d.expect(d.call(http.StatusOK, http.MethodPost, "/v1/sync", ""), revision); i%20 != 0 {
			continue
		}
		now := map[string]float64{}
		for _, name := range []string{"go_goroutines", "process_open_fds", "go_memstats_next_gc_bytes"} {
			now[name] = d.metric(name)
		}
		for _, name := range []string{"store.db", "git"} {
			now[name], _ = strconv.ParseFloat(strings.Fields(d.run("du", "-sk", d.state(name)))[0], 64)
		}
		for name, value := range now {
			peaks[i/500][name] = max(peaks[i/500][name], value)
		}
	}
	t.Log(peaks)
	for name, early := range peaks[0] {
		if late := peaks[1][name]; early == 0 || late > 1.4*early {
			t.Errorf("%s peaked at %g in the first half, and %g in the second", name, early, late)
		}
	}
}

func TestFiftyClientsUnderTheRaceDetector(t *testing.T) {
	t.Parallel()
	d := newDaemon(t, followRepo)
	var err error
	d.program, err = build("syncd-race", "-race")
	d.must(err)
	d.commitVersion(0)
	d.start()
	d.call(http.StatusOK, http.MethodPost, "/v1/sync", "")
	settings, err := clientcmd.BuildConfigFromFlags("", d.state("kubeconfig"))
	d.must(err)
	kube, err := rest.HTTPClientFor(settings)
	d.must(err)

	ctx, stop := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()
	var reads, writes, events atomic.Int64
	must := func(want int, method, path, body string) string {
		code, answer, err := d.send(method, path, body)
		if err != nil || code != want {
			t.Errorf("%s %s: %d, %v: %.300s", method, path, code, err, answer)
			stop()
		}
		return answer
	}
	read := func(n int) {
		pages := []string{"/", "/drift", "/workloads", "/history", "/metrics", "/v1/status", "/v1/patch", "/object?group=apps&kind=Deployment&namespace=default&name=web"}
		must(http.StatusOK, http.MethodGet, pages[n%len(pages)], "")
		versions := regexp.MustCompile(`"version":"v\d+"`).FindAllString(must(http.StatusOK, http.MethodGet, "/v1/objects?kind=ConfigMap", ""), -1)
		if len(versions) != parts+1 || len(slices.Compact(versions)) != 1 {
			t.Errorf("a reader saw a part of a revision: %v", versions)
		}
		reads.Add(1)
	}
	override := func(n int) {
		var made struct{ ID string }
		_ = json.Unmarshal([]byte(must(http.StatusCreated, http.MethodPost, "/v1/overrides", padPatch(fmt.Sprint("key", n)))), &made) // must has reported it
		must(http.StatusOK, http.MethodDelete, "/v1/overrides/"+made.ID, "")
		writes.Add(1)
	}
	watch := func(int) {
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, settings.Host+"/api/v1/pods?watch=true", nil) // the URL is sound
		response, err := kube.Do(request)
		if err != nil {
			return // the test has ended, or the count of events shows it
		}
		defer response.Body.Close()
		for lines := bufio.NewScanner(response.Body); lines.Scan(); {
			if strings.HasPrefix(lines.Text(), `{"type":"DELETED"`) || strings.HasSuffix(lines.Text(), `"type":"DELETED"}`) {
				events.Add(1)
			}
		}
	}
	for n := range 50 {
		clients.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
				[]func(int){read, read, read, override, watch}[n%5](n)
			}
		})
	}
	for n := range 10 {
		d.commitVersion(n + 1)
		d.call(http.StatusOK, http.MethodPost, "/v1/sync", "")
	}
	stop()
	clients.Wait()
	d.expect(d.get("/v1/status"), `"state":"synced"`)
	if t.Logf("%d reads, %d overrides, %d deletions watched", reads.Load(), writes.Load(), events.Load()); min(reads.Load(), writes.Load(), events.Load()) == 0 {
		t.Error("some clients did nothing")
	}
	d.stop() // a race makes the exit status 66
}
