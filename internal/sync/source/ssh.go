package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/user"
	"strconv"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/transport"
	gitssh "github.com/go-git/go-git/v5/plumbing/transport/ssh"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
	"golang.org/x/net/proxy"

	"syncd/internal/config"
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

// sshLogin hands go-git a finished configuration.
type sshLogin ssh.ClientConfig

func (l *sshLogin) Name() string   { return "ssh-public-keys" }
func (l *sshLogin) String() string { return l.Name() }

func (l *sshLogin) ClientConfig() (*ssh.ClientConfig, error) { return (*ssh.ClientConfig)(l), nil }

// prepareSSH bounds an endpoint's connection by ctx's deadline, and reads the user's keys and the host's.
func prepareSSH(ctx context.Context, r config.Remote, endpoint *transport.Endpoint) (gitssh.AuthMethod, error) {
	deadline, _ := ctx.Deadline()
	deadline = deadline.Add(time.Second) // so that the context ends first, and names the cause
	endpoint.Proxy.URL = fmt.Sprintf("%s://%d", deadlineScheme, deadline.UnixNano())

	keys, err := sshKeys(ctx, r)
	if err != nil {
		return nil, err
	}
	login := &sshLogin{User: cmp.Or(r.Username, endpoint.User), Auth: []ssh.AuthMethod{ssh.PublicKeys(keys...)}}
	if login.User == "" {
		current, err := user.Current()
		if err != nil {
			return nil, fmt.Errorf("%w; set username, or put one in the url", err)
		}
		login.User = current.Username
	}
	if r.Given.KnownHosts != "" {
		return login, login.trustGiven(sshAddress(endpoint), r.Given.KnownHosts)
	}
	// With no callback, go-git enforces the default known_hosts files.
	if r.KnownHostsFile != "" {
		if _, err := os.Stat(r.KnownHostsFile); err != nil {
			return nil, fmt.Errorf("reading known_hosts_file: %w", err)
		}
		err := login.trust(sshAddress(endpoint), r.KnownHostsFile)
		if err != nil {
			return nil, fmt.Errorf("reading known_hosts_file: %w; give lines as ssh-keyscan prints them", err)
		}
	}
	return login, nil
}

// trust has a host's key checked against known_hosts files. With none, it takes the default ones.
func (l *sshLogin) trust(address string, files ...string) error {
	hosts, err := gitssh.NewKnownHostsDb(files...)
	if err != nil {
		return err
	}
	// Without the algorithms, a host may show a key of another type than the listed one, and be refused.
	l.HostKeyCallback, l.HostKeyAlgorithms = hosts.HostKeyCallback(), hosts.HostKeyAlgorithms(address)
	return nil
}

// trustGiven is trust for the lines that a Secret has. The library reads them only from a file.
func (l *sshLogin) trustGiven(address, lines string) error {
	file, err := os.CreateTemp("", "syncd-known-hosts-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(lines)
	if err = cmp.Or(err, file.Close()); err != nil {
		return err
	}
	if l.trust(address, file.Name()) != nil {
		return errors.New("the known_hosts of its Secret can't be read; give lines as ssh-keyscan prints them")
	}
	return nil
}

// sshAddress returns the address that go-git dials, which ~/.ssh/config may change.
func sshAddress(endpoint *transport.Endpoint) string {
	host, port := endpoint.Host, strconv.Itoa(cmp.Or(endpoint.Port, gitssh.DefaultPort))
	if configured := gitssh.DefaultSSHConfig.Get(host, "Hostname"); configured != "" {
		host, port = configured, cmp.Or(gitssh.DefaultSSHConfig.Get(host, "Port"), port)
	}
	return net.JoinHostPort(host, port)
}

// sshRemedy returns what to append to the text of an SSH failure, or nothing.
func sshRemedy(err error) string {
	hostKey, ok := errors.AsType[*knownhosts.KeyError](err)
	switch {
	case ok && len(hostKey.Want) > 0:
		return "; the host's key differs from the one in known_hosts, so find out why before replacing it"
	case ok || strings.Contains(err.Error(), "valid known_hosts file"):
		return "; verify the host's key and add it to ~/.ssh/known_hosts, or to known_hosts_file if that is set"
	case strings.Contains(err.Error(), "ssh: unable to authenticate"):
		return "; give one of your SSH keys read access to the repository, or set ssh_key_file to one that has it"
	}
	return ""
}
