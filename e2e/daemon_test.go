//go:build e2e

// Package e2e tests the real binary, with real git, kubectl and Podman.
package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"syncd/internal/api"
	"syncd/internal/gittest"
)

var (
	built  string // the folder of the binaries
	binary = sync.OnceValues(func() (string, error) { return build("syncd") })
)

func build(name string, flags ...string) (string, error) {
	path := filepath.Join(built, name)
	command := exec.Command("go", append(append([]string{"build", "-ldflags=-s -w"}, flags...), "-o", path, "../cmd/syncd")...)
	if slices.Contains(flags, "-race") {
		command.Env = append(os.Environ(), "CGO_ENABLED=1")
	}
	if out, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, out)
	}
	return path, nil
}

func TestMain(m *testing.M) {
	var err error
	if built, err = os.MkdirTemp("", "syncd-e2e-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(built)
	m.Run()
}

// daemon is a syncd process that follows a git repository.
type daemon struct {
	*testing.T
	program string
	dir     string
	repo    *gittest.Repo
	env     []string
	process *exec.Cmd
	url     string
}

// newDaemon prepares one. In its configuration, REPO stands for the repository's URL.
func newDaemon(t *testing.T, config string) *daemon {
	d := &daemon{T: t, dir: t.TempDir(), repo: gittest.New(t)}
	var err error
	d.program, err = binary()
	d.must(err)
	d.configure(config)
	t.Cleanup(func() {
		if d.process != nil {
			d.kill()
		}
		if log := d.log(); t.Failed() {
			t.Log(log[max(0, len(log)-6000):])
		}
	})
	return d
}

const followRepo = "[[source]]\nurl = \"REPO\"\ninterval = \"1h\"\n"

func (d *daemon) configure(config string) {
	config = "listen = \"127.0.0.1:0\"\nkube_listen = \"127.0.0.1:0\"\nimages.lookup = false\n" + strings.ReplaceAll(config, "REPO", "file://"+d.repo.Dir)
	d.must(os.WriteFile(filepath.Join(d.dir, "config.toml"), []byte(config), 0o600))
}

func (d *daemon) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *daemon) state(name string) string { return filepath.Join(d.dir, ".syncd", name) }

func (d *daemon) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Dir, command.Env = d.dir, append(os.Environ(), d.env...)
	return command
}

// run returns all that a program prints, and fails the test if it fails.
func (d *daemon) run(program string, args ...string) string {
	d.Helper()
	out, err := d.command(program, args...).CombinedOutput()
	if err != nil {
		d.Fatalf("%s %v: %v\n%s", program, args, err, out)
	}
	return string(out)
}

// kubectl returns what it prints, errors included.
func (d *daemon) kubectl(args ...string) string {
	out, err := d.kubectlCommand(args...).CombinedOutput()
	if _, exited := err.(*exec.ExitError); !exited { //nolint:errorlint // exec doesn't wrap it
		d.must(err)
	}
	return string(out)
}

func (d *daemon) kubectlCommand(args ...string) *exec.Cmd {
	return d.command("kubectl", append([]string{"--kubeconfig", d.state("kubeconfig"), "--cache-dir", filepath.Join(d.dir, "cache")}, args...)...)
}

// mountMemory puts a file system in memory, of a size such as "8m", at a folder for the rest of the test.
func mountMemory(t *testing.T, folder, size string) {
	out, err := exec.Command("mount", "-t", "tmpfs", "-o", "size="+size, "syncd-test", folder).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	t.Cleanup(func() { _ = exec.Command("umount", "--lazy", folder).Run() }) // a failure shows when the folder is removed
}

// startCluster starts a control plane for the rest of the test, and returns the path of its kubeconfig.
func (d *daemon) startCluster() string {
	folder := d.TempDir()
	refcluster, err := filepath.Abs("bin/refcluster")
	d.must(err)
	d.Cleanup(func() { d.run(refcluster, "down", folder) })
	d.run(refcluster, "up", folder)
	return filepath.Join(folder, "kubeconfig")
}

// launch starts the process, and doesn't wait for it to serve.
func (d *daemon) launch(flags ...string) {
	d.Helper()
	d.must(os.RemoveAll(d.state("address")))
	log, err := os.OpenFile(filepath.Join(d.dir, "log"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	d.must(err)
	defer log.Close()
	d.process = d.command(d.program, flags...)
	d.process.Stderr = log
	d.must(d.process.Start())
}

func (d *daemon) start() {
	d.Helper()
	d.launch()
	d.await("the daemon's address", "^http", func() string {
		address, _ := os.ReadFile(d.state("address")) // it is absent at first
		d.url = strings.TrimSpace(string(address))
		return d.url
	})
}

func (d *daemon) kill() {
	_ = d.process.Process.Kill() // it may have died
	_ = d.process.Wait()
	d.process = nil
}

// stop ends the daemon as systemd would, and expects a clean exit.
func (d *daemon) stop() {
	d.Helper()
	d.must(d.process.Process.Signal(syscall.SIGTERM))
	err := d.process.Wait()
	d.process = nil
	d.must(err)
}

func (d *daemon) log() string {
	log, _ := os.ReadFile(filepath.Join(d.dir, "log")) // it may never have started
	return string(log)
}

// send makes a signed request. It is safe for concurrent use.
func (d *daemon) send(method, path, body string) (int, string, error) {
	token, err := os.ReadFile(d.state("token"))
	if err != nil {
		return 0, "", err
	}
	return fetch(method, d.url+path, body, "Bearer "+strings.TrimSpace(string(token)))
}

var client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 2 * time.Minute}

func fetch(method, url, body, authorization string) (int, string, error) {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	request.Header.Set("Authorization", authorization)
	response, err := client.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	return response.StatusCode, string(answer), err
}

func (d *daemon) call(want int, method, path, body string) string {
	d.Helper()
	code, answer, err := d.send(method, path, body)
	if err != nil || code != want {
		d.Fatalf("%s %s: got %d, %v, want %d\n%.2000s", method, path, code, err, want, answer)
	}
	return answer
}

func (d *daemon) get(path string) string {
	d.Helper()
	return d.call(http.StatusOK, http.MethodGet, path, "")
}

func (d *daemon) status() (status api.Status) {
	d.Helper()
	d.must(json.Unmarshal([]byte(d.get("/v1/status")), &status))
	return status
}

// push commits one file and syncs, expecting an answer of this code.
func (d *daemon) push(want int, path, content string) string {
	d.Helper()
	d.repo.Write(path, content)
	d.repo.Commit(path)
	return d.call(want, http.MethodPost, "/v1/sync", "")
}

// await waits for a result that matches.
func (d *daemon) await(what, pattern string, result func() string) {
	d.Helper()
	wanted := regexp.MustCompile(pattern)
	for deadline, pause := time.Now().Add(60*time.Second), time.Millisecond; ; pause = min(pause+pause/4, 300*time.Millisecond) {
		asked := time.Now()
		got := result()
		if wanted.MatchString(got) {
			return
		} else if time.Now().After(deadline) {
			d.Fatalf("%s never matched %s; it is:\n%.4000s", what, pattern, got)
		}
		time.Sleep(max(pause, min(2*time.Since(asked), time.Second))) // kubectl and podman are costly to ask
	}
}

func (d *daemon) awaitKubectl(pattern string, args ...string) {
	d.Helper()
	d.await("kubectl "+strings.Join(args, " "), pattern, func() string { return d.kubectl(args...) })
}

func (d *daemon) awaitGet(path, pattern string) {
	d.Helper()
	d.await(path, pattern, func() string { return d.get(path) })
}

func (d *daemon) expect(got, pattern string) {
	d.Helper()
	if !regexp.MustCompile(pattern).MatchString(got) {
		d.Fatalf("no match for %s in:\n%.4000s", pattern, got)
	}
}
