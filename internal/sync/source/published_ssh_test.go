//go:build e2e

package source

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"syncd/internal/app"
	"syncd/internal/config"
	"syncd/internal/gittest"
	"syncd/internal/sync/input"
)

func TestPublishedOverSSH(t *testing.T) {
	sshd, err := exec.LookPath("sshd")
	if err != nil {
		sshd, err = exec.LookPath("/usr/sbin/sshd")
	}
	must(t, err)
	if os.Getuid() == 0 {
		must(t, os.MkdirAll("/run/sshd", 0o755)) // sshd needs it when run by root
	}
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("SSH_AUTH_SOCK", "")
	t.Setenv("SSH_KNOWN_HOSTS", filepath.Join(home, ".ssh/known_hosts"))
	write(t, home, ".ssh/known_hosts", "")
	newKey(t, filepath.Join(home, ".ssh/id_ed25519"))
	_, deploy := newKey(t, filepath.Join(home, "deploy"))
	_, host := newKey(t, filepath.Join(home, "host"))
	write(t, home, "authorized", string(ssh.MarshalAuthorizedKey(deploy)))
	address := serveInetd(t, sshd, "-i", "-f", os.DevNull, "-E", filepath.Join(home, "log"), "-h", filepath.Join(home, "host"),
		"-o", "AuthorizedKeysFile="+filepath.Join(home, "authorized"), "-o", "StrictModes=no")
	write(t, home, "hosts", knownhosts.Line([]string{address}, host)+"\n")
	repo := gittest.New(t)
	repo.Symlink("link", "base")
	id, url, f := commitPublished(repo, "1"), "ssh://"+address+repo.Dir, newPublishedFetcher(t)

	wantUnpublished(t, f, url, "", ".", "is a loopback address")
	credential := config.Credential{URL: "ssh://" + address, Remote: config.Remote{KnownHostsFile: filepath.Join(home, "hosts")}}
	f.Configure(nil, []config.Credential{credential})
	wantUnpublished(t, f, url, "", ".", "ssh_key_file")
	key, err := os.ReadFile(filepath.Join(home, "deploy"))
	must(t, err)
	given := input.Ref{Kind: input.Git, URL: url, Login: app.Login{SSHKey: string(key), KnownHosts: knownhosts.Line([]string{address}, host)}}
	_, err = f.Resolve(t.Context(), given, 0)
	must(t, err)
	given.Login.KnownHosts = knownhosts.Line([]string{address}, deploy)
	if _, err = f.Resolve(t.Context(), given, 0); err == nil || !strings.Contains(err.Error(), "key differs") {
		t.Errorf("with another key for the host: %v", err)
	}
	credential.SSHKeyFile = filepath.Join(home, "deploy")
	f.Configure(nil, []config.Credential{credential})
	wantPublished(t, f, url, "", id, "1")
}
