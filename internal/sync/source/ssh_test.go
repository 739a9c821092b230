//go:build e2e

package source

import (
	"crypto/ed25519"
	"encoding/pem"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"

	"syncd/internal/config"
	"syncd/internal/gittest"
)

func newKey(t *testing.T, path string) (ed25519.PrivateKey, ssh.PublicKey) {
	_, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	block, err := ssh.MarshalPrivateKey(private, "")
	must(t, err)
	must(t, os.WriteFile(path, pem.EncodeToMemory(block), 0o600))
	public, err := ssh.NewPublicKey(private.Public())
	must(t, err)
	return private, public
}

func serveAgent(t *testing.T, key ed25519.PrivateKey) string {
	keyring, socket := agent.NewKeyring(), filepath.Join(t.TempDir(), "agent")
	must(t, keyring.Add(agent.AddedKey{PrivateKey: key}))
	listener, err := net.Listen("unix", socket)
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			_ = agent.ServeAgent(keyring, conn) // ends when the client hangs up
			_ = conn.Close()
		}
	}()
	return socket
}

func TestSSH(t *testing.T) {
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
	keyFile := filepath.Join(home, ".ssh/id_ed25519")
	private, public := newKey(t, keyFile)
	_, host := newKey(t, filepath.Join(home, "host"))
	// The client prefers this second host key, which known_hosts will not list.
	must(t, exec.Command("ssh-keygen", "-q", "-t", "ecdsa", "-N", "", "-f", filepath.Join(home, "ecdsa")).Run())
	write(t, home, "authorized", string(ssh.MarshalAuthorizedKey(public)))
	address := serveInetd(t, sshd, "-i", "-f", os.DevNull, "-E", filepath.Join(home, "log"),
		"-h", filepath.Join(home, "host"), "-h", filepath.Join(home, "ecdsa"),
		"-o", "AuthorizedKeysFile="+filepath.Join(home, "authorized"), "-o", "StrictModes=no")

	repo := gittest.New(t)
	id := commitVersion(repo, "1")
	s := open(t, Options{URL: "ssh://" + address + repo.Dir})
	wantError(t, s, "add it to ~/.ssh/known_hosts")
	write(t, home, ".ssh/known_hosts", knownhosts.Line([]string{address}, public)+"\n")
	wantError(t, s, "differs from the one in known_hosts")
	write(t, home, ".ssh/known_hosts", knownhosts.Line([]string{address}, host)+"\n")
	wantVersion(t, s, id, "1")
	wantError(t, open(t, Options{URL: "ssh://" + listen(t).Addr().String() + "/repo", Timeout: 100 * time.Millisecond}), "timed out")

	newKey(t, keyFile)
	wantError(t, s, "give one of your SSH keys read access")
	must(t, os.Remove(keyFile))
	wantError(t, s, "no SSH key found")
	t.Setenv("SSH_AUTH_SOCK", serveAgent(t, private))
	wantVersion(t, s, commitVersion(repo, "2"), "2")

	// The settings stand in for the agent and the default known_hosts, both of which would do.
	me, err := user.Current()
	must(t, err)
	settings := config.Remote{Username: me.Username, SSHKeyFile: filepath.Join(home, "deploy"), KnownHostsFile: filepath.Join(home, "hosts")}
	s = open(t, Options{URL: address + ":" + repo.Dir, Remote: settings}) // scp's form, with a port
	wantError(t, s, "reading ssh_key_file")
	write(t, home, "deploy", string(ssh.MarshalAuthorizedKey(public)))
	wantError(t, s, "not its .pub")
	locked, err := ssh.MarshalPrivateKeyWithPassphrase(private, "", []byte("words"))
	must(t, err)
	write(t, home, "deploy", string(pem.EncodeToMemory(locked)))
	wantError(t, s, "has a passphrase")
	_, deploy := newKey(t, settings.SSHKeyFile)
	wantError(t, s, "reading known_hosts_file")
	write(t, home, "hosts", "")
	wantError(t, s, "or to known_hosts_file")
	write(t, home, "hosts", knownhosts.Line([]string{address}, public)+"\n")
	wantError(t, s, "differs from the one in known_hosts")
	write(t, home, "hosts", knownhosts.Line([]string{address}, host)+"\n")
	wantError(t, s, "set ssh_key_file to one that has it")
	write(t, home, "authorized", string(ssh.MarshalAuthorizedKey(deploy)))
	wantVersion(t, s, commitVersion(repo, "3"), "3")
}
