//go:build e2e

package hook_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
	"golang.org/x/crypto/ssh/knownhosts"

	"syncd/internal/config"
	"syncd/internal/gittest"
	"syncd/internal/hook"
	"syncd/internal/report"
	"syncd/internal/state"
	"syncd/internal/sync"
	"syncd/internal/target/embedded"
)

const giteaSettings = `RUN_USER = %s
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %d
DOMAIN = 127.0.0.1
OFFLINE_MODE = true
LFS_START_SERVER = true
START_SSH_SERVER = true
BUILTIN_SSH_SERVER_USER = git
SSH_LISTEN_HOST = 127.0.0.1
SSH_LISTEN_PORT = %d
SSH_SERVER_HOST_KEYS = %s
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[cron.update_checker]
ENABLED = false
[webhook]
ALLOWED_HOST_LIST = loopback
[log]
LEVEL = warn
`

// gitea is a real Gitea on loopback, with one user named "test".
type gitea struct {
	t                      *testing.T
	url, token             string
	sshAddress, knownHosts string
}

func startGitea(t *testing.T) gitea {
	dir := t.TempDir()
	me, err := user.Current()
	must(t, err)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	freeSSH, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, free.Close())
	must(t, freeSSH.Close())
	hostKeyFile, hostKey := newSSHKey(t)
	settings := filepath.Join(dir, "app.ini")
	must(t, os.WriteFile(settings, fmt.Appendf(nil, giteaSettings, me.Username, free.Addr().(*net.TCPAddr).Port, freeSSH.Addr().(*net.TCPAddr).Port, hostKeyFile), 0o600))
	command := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), "gitea", append([]string{"--work-path", dir, "--config", settings}, args...)...)
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "USER=" + me.Username}
		cmd.Stderr, cmd.WaitDelay = t.Output(), time.Second
		return cmd
	}
	run := func(args ...string) string {
		out, err := command(args...).Output()
		if err != nil {
			t.Fatalf("gitea %v: %v\n%s", args, err, out)
		}
		return strings.TrimSpace(string(out))
	}
	run("migrate")
	run("admin", "user", "create", "--username", "test", "--email", "test@example.com", "--random-password", "--must-change-password=false")
	printed := run("admin", "user", "generate-access-token", "--username", "test", "--scopes", "all", "--raw")
	g := gitea{t: t, url: "http://" + free.Addr().String(), token: printed[strings.LastIndex(printed, "\n")+1:]} // log lines come first
	g.sshAddress = freeSSH.Addr().String()
	g.knownHosts = secretFile(t, knownhosts.Line([]string{g.sshAddress}, hostKey)).File

	server := command("web")
	server.Stdout = server.Stderr
	must(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // the test's context has killed it
	eventually(t, "Gitea answers", func() bool {
		response, err := http.Get(g.url + "/api/healthz")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
	return g
}

func (g gitea) create(path, body string) {
	request, err := http.NewRequest(http.MethodPost, g.url+"/api/v1"+path, strings.NewReader(body))
	must(g.t, err)
	request.Header = http.Header{"Authorization": {"token " + g.token}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	must(g.t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusCreated {
		g.t.Fatalf("POST %s: %s", path, response.Status)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func runEngine(t *testing.T, source config.Source) *sync.Engine {
	settings := &config.Config{State: t.TempDir(), Sources: []config.Source{source}, History: config.History{Limit: 10}}
	store, err := state.Open(settings.State)
	must(t, err)
	target, err := embedded.New(store)
	must(t, err)
	engine, done := sync.New(settings, target, zap.NewNop(), sync.Options{}), make(chan struct{})
	ctx, stop := context.WithCancel(t.Context())
	go func() { engine.Run(ctx); close(done) }()
	t.Cleanup(func() {
		stop()
		<-done
		must(t, engine.Close())
		must(t, store.Close())
	})
	return engine
}

type countingEngine struct {
	hook.Engine
	nudges atomic.Int32
}

func (c *countingEngine) Nudge(source string) {
	c.nudges.Add(1)
	c.Engine.Nudge(source)
}

func TestGitea(t *testing.T) {
	forge := startGitea(t)
	t.Run("a push lands", func(t *testing.T) { testPushLands(t, forge) })
	t.Run("LFS", func(t *testing.T) { testLFS(t, forge) })
}

func testPushLands(t *testing.T, forge gitea) {
	repo := gittest.New(t)
	forge.create("/user/repos", `{"name": "deploy", "private": true, "default_branch": "main"}`)
	url := forge.url + "/test/deploy.git"
	push := func(version string) string {
		repo.Write("app.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: app}\ndata: {version: "+version+"}\n")
		id := repo.Commit(version)
		repo.Git("push", "--quiet", strings.Replace(url, "://", "://test:"+forge.token+"@", 1), "main")
		return id
	}
	first, webhook := push("one"), secretFile(t, "another secret")
	engine := runEngine(t, config.Source{
		Name: "prod", URL: url, Interval: time.Hour, Webhook: webhook, Remote: config.Remote{Token: secretFile(t, forge.token)},
	})
	applied := func() string { return report.New(engine).Status().Sources[0].Revision }
	eventually(t, "the first revision lands", func() bool { return applied() == first })

	core, logged := observer.New(zap.WarnLevel)
	counted := &countingEngine{Engine: engine}
	receiver := httptest.NewServer(hook.New(counted, zap.New(core)))
	defer receiver.Close()
	addHook := func(contentType string) {
		forge.create("/repos/test/deploy/hooks", fmt.Sprintf(
			`{"type": "gitea", "active": true, "events": ["push"], "config": {"url": %q, "content_type": %q, "secret": %q}}`,
			receiver.URL+"/v1/hooks/prod", contentType, secret))
	}
	addHook("form")
	push("two")
	eventually(t, "the delivery is refused", func() bool { return logged.Len() > 0 })
	if applied() != first {
		t.Fatal("a delivery with the wrong secret caused a sync")
	}

	must(t, os.WriteFile(webhook.File, []byte(secret), 0o600))
	third := push("three")
	eventually(t, "the push lands", func() bool { return applied() == third })

	addHook("json")
	push("four")
	eventually(t, "both kinds of delivery are verified", func() bool { return counted.nudges.Load() >= 3 })
}
