package source

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/transport"
	gitssh "github.com/go-git/go-git/v5/plumbing/transport/ssh"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"
	"golang.org/x/net/proxy"
)

// A proxy's URL is the only way to give go-git a dialer, and a deadline on the
// connection is the only way to end a stalled handshake.
const deadlineScheme = "syncd-deadline"

func init() {
	proxy.RegisterDialerType(deadlineScheme, func(u *url.URL, _ proxy.Dialer) (proxy.Dialer, error) {
		nanoseconds, err := strconv.ParseInt(u.Host, 10, 64)
		return deadlineDialer(time.Unix(0, nanoseconds)), err
	})
}

type deadlineDialer time.Time

func (d deadlineDialer) Dial(network, address string) (net.Conn, error) {
	return d.DialContext(context.Background(), network, address)
}

func (d deadlineDialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	ctx, cancel := context.WithDeadline(ctx, time.Time(d))
	defer cancel()
	conn, err := proxy.Dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return conn, conn.SetDeadline(time.Time(d))
}

// sshLogin leaves the host key callback unset. Only then does go-git take both
// the keys and their algorithms from known_hosts, for the host that it dials.
type sshLogin struct {
	user string
	keys []ssh.Signer
}

func (l sshLogin) Name() string   { return "ssh-public-keys" }
func (l sshLogin) String() string { return l.Name() }

func (l sshLogin) ClientConfig() (*ssh.ClientConfig, error) {
	return &ssh.ClientConfig{User: l.user, Auth: []ssh.AuthMethod{ssh.PublicKeys(l.keys...)}}, nil
}

// prepareSSH bounds an endpoint's connection by ctx's deadline and gathers the user's keys.
func prepareSSH(ctx context.Context, endpoint *transport.Endpoint) (gitssh.AuthMethod, error) {
	deadline, _ := ctx.Deadline()
	deadline = deadline.Add(time.Second) // so that the context ends first, and names the cause
	endpoint.Proxy.URL = fmt.Sprintf("%s://%d", deadlineScheme, deadline.UnixNano())

	login := sshLogin{user: endpoint.User, keys: append(agentKeys(ctx), fileKeys()...)}
	if len(login.keys) == 0 {
		return nil, errors.New("no SSH key found; add one to ssh-agent, or put one without a passphrase in ~/.ssh/id_ed25519")
	}
	if login.user == "" {
		current, err := user.Current()
		if err != nil {
			return nil, fmt.Errorf("%w; put a user name in the url", err)
		}
		login.user = current.Username
	}
	return login, nil
}

// agentKeys returns the keys of ssh-agent, if one answers. They sign until ctx ends.
func agentKeys(ctx context.Context) []ssh.Signer {
	socket := os.Getenv("SSH_AUTH_SOCK")
	if socket == "" {
		return nil
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return nil
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	keys, _ := agent.NewClient(conn).Signers() // like ssh, go on to the key files
	return keys
}

// fileKeys returns those default key files that need no passphrase.
func fileKeys() (keys []ssh.Signer) {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil
	}
	for _, name := range []string{"id_ed25519", "id_ecdsa", "id_rsa"} {
		if pem, err := os.ReadFile(filepath.Join(home, ".ssh", name)); err == nil {
			if key, err := ssh.ParsePrivateKey(pem); err == nil {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// sshRemedy returns what to append to the text of an SSH failure, or nothing.
func sshRemedy(err error) string {
	hostKey, ok := errors.AsType[*knownhosts.KeyError](err)
	switch {
	case ok && len(hostKey.Want) > 0:
		return "; the host's key differs from the one in known_hosts, so find out why before replacing it"
	case ok || strings.Contains(err.Error(), "valid known_hosts file"):
		return "; verify the host's key and add it to ~/.ssh/known_hosts"
	case strings.Contains(err.Error(), "ssh: unable to authenticate"):
		return "; give one of your SSH keys read access to the repository"
	}
	return ""
}
