//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

const (
	stackFolder = "../examples/stack"
	stackURL    = "http://shop.example.com/"
)

// newStack returns a server whose repository holds the example, and that has its images.
func newStack(t *testing.T) *shop {
	// syncd takes an image that was built on the server in place of the registry's.
	images := []string{"localhost/postgres:17", "localhost/serversideup/php:8.4-cli"}
	builder := newDaemon(t, "")
	script, err := filepath.Abs("podman_stack_images.sh")
	builder.must(err)
	builder.run(script, images...)
	t.Cleanup(func() { builder.run("podman", append([]string{"rmi"}, images...)...) })

	s := &shop{server: newServer(t), http: freePort(t)}
	s.configure(onPodman + fmt.Sprintf("[podman]\nhttp_port = %d\n", s.http))
	s.must(os.CopyFS(s.repo.Dir, os.DirFS(stackFolder)))
	s.repo.Commit("the shop")
	return s
}

// edit replaces some text in a file of the repository.
func (s *shop) edit(file, old, replacement string) {
	s.Helper()
	text, err := os.ReadFile(filepath.Join(s.repo.Dir, file))
	s.must(err)
	if !strings.Contains(string(text), old) {
		s.Fatalf("%s has no %q", file, old)
	}
	s.repo.Write(file, strings.Replace(string(text), old, replacement, 1))
}

func (s *shop) order(item string) {
	s.Helper()
	request, err := http.NewRequest(http.MethodPost, fmt.Sprint("http://127.0.0.1:", s.http), strings.NewReader("item="+item))
	s.must(err)
	request.Host = "shop.example.com"
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := client.Do(request)
	s.must(err)
	defer response.Body.Close()
	s.expect(response.Status, "^200")
}

func (s *shop) query(sql string) string {
	return s.kubectl("exec", "db-0", "--", "psql", "--tuples-only", "--no-align", "--command", sql)
}

// browse keeps customers at the shop until stop is called, and fails the test for each request that fails.
func (s *shop) browse() (stop func()) {
	ctx, cancel := context.WithCancel(s.Context())
	var customers sync.WaitGroup
	for range 2 {
		customers.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(25 * time.Millisecond) {
				answer := s.visit(stackURL)
				if !strings.HasPrefix(answer, "200 ") || !strings.Contains(answer, "\nOrders: ") {
					s.Errorf("a request failed: %s", answer)
				}
			}
		})
	}
	return func() {
		cancel()
		customers.Wait()
	}
}

// TestPodmanStack follows the walk-through of docs/podman.md. It doesn't run beside the other tests:
// Podman's DNS server pauses whenever one of their containers starts, and the migration has only one try.
func TestPodmanStack(t *testing.T) {
	s := newStack(t)
	s.start()
	s.healthy()
	s.expect(s.visit(stackURL), "^200 The shop\nOrders: 0$")
	s.expect(s.visit("http://other.example.com/"), "^404")
	s.expect(s.kubectl("logs", "job/migrate"), "CREATE TABLE")
	s.expect(s.run(s.program, "status"), "Pods: 3, of which 3 ready")
	s.order("tea")

	stop := s.browse()
	defer stop()
	s.checkFailedMigration()
	s.checkRestartUnderLoad()
	s.checkBackup()
	stop()
	s.checkReboot()
}

func (s *shop) checkFailedMigration() {
	before := s.runs()
	s.edit("migration.yaml", "NOT NULL);\n", "NOT NULL);\n    ALTER TABLE ordres ADD COLUMN IF NOT EXISTS note text;\n")
	s.edit("web.yaml", "value: The shop", "value: The new shop")
	s.repo.Commit("add notes")
	out, err := s.command(s.program, "sync", "--wait", "--timeout", "60s").CombinedOutput()
	s.expect(fmt.Sprint(err, "\n", string(out)), "(?s)^exit status 1\n.*Job migrate")
	s.expect(s.get("/v1/apps"), `"state":"failed"`)
	const cause = `relation \S+ordres\S+ does not exist`
	page := "/app?source=" + s.status().Sources[0].Name + "&app=" + s.status().Sources[0].Name
	s.awaitGet(page, cause)
	s.expect(s.kubectl("logs", "job/migrate"), cause)
	s.expect(s.visit(stackURL), "^200 The shop\nOrders: 1$")
	s.expectRuns(before)

	s.edit("migration.yaml", "ordres", "orders")
	s.repo.Commit("mend the migration")
	s.healthy()
	s.expect(s.query("SELECT item, note IS NULL FROM orders"), `^tea\|t\n$`)
	s.await("the old Pods to stop", `^db-0\S+ .*\n(web-\S+ .*\n){2}$`, s.runs)
	s.expect(s.visit(stackURL), "^200 The new shop\nOrders: 1$")
}

func (s *shop) expectRuns(want string) {
	s.Helper()
	got := s.runs()
	if got != want {
		s.Fatalf("the containers changed:\n%s\n%s", want, got)
	}
}

func (s *shop) checkRestartUnderLoad() {
	const sessions = "SELECT pid FROM pg_stat_activity WHERE client_addr <<= '0/0' AND client_addr <> '127.0.0.1' ORDER BY pid"
	migration := func() string { return s.kubectl("get", "job", "migrate", "-o", "jsonpath={.metadata.uid}") }
	containers, connections, migrated := s.runs(), s.query(sessions), migration()
	s.expect(connections, `^(\d+\n){2}$`)
	s.expect(migrated, `^[0-9a-f-]{36}$`)
	for _, end := range []func(){s.stop, s.kill} {
		end()
		s.order("cake")
		s.start()
		s.healthy()
	}
	s.expectRuns(containers)
	s.expect(s.query(sessions), "^"+connections+"$")
	s.expect(migration(), "^"+migrated+"$")
}

func (s *shop) checkBackup() {
	const nightly, often = "0 3 * * *", "@every 2s"
	s.edit("backup.yaml", nightly, often)
	s.repo.Commit("back up often")
	s.healthy()
	s.awaitKubectl(`backup-\d+ +Complete`, "get", "jobs")
	s.edit("backup.yaml", often, nightly)
	s.repo.Commit("back up nightly")
	s.healthy()
	s.awaitKubectl("^$", "get", "cronjob", "backup", "-o", "jsonpath={.status.active}")

	// The newest dump brings back orders that were lost.
	s.expect(s.query("DELETE FROM orders"), "DELETE 3")
	s.run("sh", "-ec", `cd "$(podman volume inspect --format '{{.Mountpoint}}' "$0" 2>/dev/null)"
		kubectl --kubeconfig "$1" --cache-dir "$2" exec -i db-0 -- pg_restore --clean --single-transaction --dbname=shop < "$(ls shop-*.dump | tail -n 1)"`,
		"backups_default_"+s.owner(), s.state("kubeconfig"), filepath.Join(s.dir, "cache"))
	s.expect(s.visit(stackURL), "\nOrders: 3$")
}

// checkReboot ends all that a power cut would: syncd, Caddy, the containers and the kernel's rules.
func (s *shop) checkReboot() {
	s.order("jam")
	jobs := func() string {
		return s.kubectl("get", "jobs", "-o", "jsonpath={.items[*].metadata.uid} {.items[*].status.succeeded}")
	}
	before := jobs()
	s.kill()
	s.run("sh", "-ec", `kill -9 "$(cat "/run/$1/caddy.pid")" && flock -w 10 "/run/$1" rm -r "/run/$1"
		podman ps -q --filter "$0" | xargs podman kill
		podman pod ps -q --filter "$0" | xargs podman pod stop -t 0
		nft delete table ip "$1"`, s.owned(), "syncd-"+s.owner())
	s.expect(s.visit(stackURL), "connection refused")
	s.start()
	s.healthy()
	s.expect(s.visit(stackURL), "^200 The new shop\nOrders: 4$")
	s.expect(s.query("SELECT string_agg(item, ' ' ORDER BY id) FROM orders"), "^tea cake cake jam\n$")
	s.expect(jobs(), "^"+before+"$")
}
