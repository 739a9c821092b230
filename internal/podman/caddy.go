package podman

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"syncd/internal/config"
	"syncd/internal/ingress"
)

// caddy is the process that serves this daemon's Ingresses. Like a container it outlives
// syncd, and the next run takes it up. It gets its keys through a socket, and writes none of them down.
type caddy struct {
	ingress.Caddy
	runFolder string // only root may enter it, and a reboot empties it
	accepted  []byte // the configuration that it is known to have
}

func newCaddy(settings config.Podman, owner, stateFolder string) *caddy {
	run := "/run/syncd-" + owner
	return &caddy{runFolder: run, Caddy: ingress.Caddy{Settings: settings, Socket: filepath.Join(run, "caddy.sock"), Folder: filepath.Join(realPath(stateFolder), "caddy")}}
}

// lock takes the lock that Caddy inherits, and so holds for as long as it runs.
func (c *caddy) lock() (*os.File, error) {
	file, err := os.Open(c.runFolder)
	if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if err != nil {
		_ = file.Close() // nothing was written to it
		return nil, err
	}
	return file, nil
}

func (c *caddy) running() bool {
	file, err := c.lock()
	if err == nil {
		_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN) // a command that is being started may share the file for a moment
		_ = file.Close()
	}
	return errors.Is(err, syscall.EWOULDBLOCK)
}

// serve has Caddy listen at some ports with a configuration. If Caddy has that already, it keeps its connections.
func (c *caddy) serve(ctx context.Context, configuration []byte, ports []int) error {
	if !c.running() {
		c.accepted = nil
		err := c.start(ctx)
		if err != nil {
			return err
		}
	}
	if bytes.Equal(configuration, c.accepted) {
		return nil
	}
	c.accepted = nil
	err := c.checkPorts(ctx, ports)
	if err == nil {
		err = c.call(ctx, http.MethodPost, "/load", configuration, nil)
	}
	if err == nil {
		c.accepted = configuration
	}
	return err
}

func (c *caddy) start(ctx context.Context) error {
	program, err := exec.LookPath("caddy")
	if err != nil {
		return errors.New("the caddy program is not on syncd's PATH; run `apt-get install caddy` and `systemctl disable --now caddy`")
	}
	err = errors.Join(os.MkdirAll(c.runFolder, 0o700), os.MkdirAll(c.Folder, 0o700), os.RemoveAll(c.Socket))
	if err != nil {
		return err
	}
	lock, err := c.lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	said, err := os.Create(filepath.Join(c.Folder, "caddy.out"))
	if err != nil {
		return err
	}
	defer said.Close()
	command := exec.Command(program, "run", "--config", "-", "--pidfile", filepath.Join(c.runFolder, "caddy.pid"))
	command.Stdin, command.Stdout, command.Stderr, command.ExtraFiles = bytes.NewReader(c.Idle()), said, said, []*os.File{lock}
	command.Dir, command.Env = "/", []string{"HOME=" + c.Folder} // syncd's own may hold credentials
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	err = command.Start()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	go func() {
		_ = command.Wait() // what it said is in the file
		cancel()
	}()
	for c.call(ctx, http.MethodGet, "/config/admin", nil, nil) != nil {
		if !sleep(ctx, 20*time.Millisecond) {
			return fmt.Errorf("caddy did not start; see %s", said.Name())
		}
	}
	return nil
}

// checkPorts fails if a port that Caddy doesn't have yet is taken. Caddy
// itself would share a port with another Caddy, and get half of its connections.
func (c *caddy) checkPorts(ctx context.Context, ports []int) error {
	var has struct {
		Apps struct {
			HTTP struct {
				Servers map[string]struct{ Listen []string }
			}
		}
	}
	err := c.call(ctx, http.MethodGet, "/config/", nil, &has)
	if err != nil {
		return err
	}
	own := map[string]bool{}
	for _, server := range has.Apps.HTTP.Servers {
		for _, address := range server.Listen {
			_, port, _ := net.SplitHostPort(address) // syncd wrote it
			own[port] = true
		}
	}
	for _, port := range ports {
		if own[fmt.Sprint(port)] {
			continue
		}
		listener, err := net.Listen("tcp", net.JoinHostPort(c.Settings.Address, fmt.Sprint(port)))
		if err != nil {
			return fmt.Errorf("%w; stop what has the port (Debian's own Caddy: `systemctl disable --now caddy`), or change http_port or https_port in [podman]", err)
		}
		_ = listener.Close() // it has accepted nothing
	}
	return nil
}

// stop ends Caddy, which lets its requests finish.
func (c *caddy) stop(ctx context.Context) error {
	c.accepted = nil
	if !c.running() {
		return nil
	}
	return c.call(ctx, http.MethodPost, "/stop", nil, nil)
}

// call makes one request of the admin endpoint, and decodes the answer unless into is nil.
func (c *caddy) call(ctx context.Context, method, path string, body []byte, into any) error {
	client := http.Client{Timeout: commandTimeout, Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", c.Socket)
		},
	}}
	request, err := http.NewRequestWithContext(ctx, method, "http://localhost"+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return fmt.Errorf("caddy doesn't answer: %w", errors.Unwrap(err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		var refusal struct{ Error string }
		_ = json.NewDecoder(response.Body).Decode(&refusal) // the status says enough otherwise
		return fmt.Errorf("caddy answers %s: %.300s", response.Status, refusal.Error)
	}
	if into == nil {
		return nil
	}
	return json.NewDecoder(response.Body).Decode(into)
}

// hasCertificate reports whether ACME has given Caddy a certificate for a host.
func (c *caddy) hasCertificate(host string) bool {
	found, _ := fs.Glob(os.DirFS(c.Folder), "certificates/*/"+host+"/"+host+".crt") // a host that breaks the pattern has none
	return found != nil
}
