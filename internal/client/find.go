package client

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"syncd/internal/access"
)

// addressFile is the file in the state folder that holds the running daemon's URL.
const addressFile = "address"

// Announce writes a daemon's URL to its state folder, and returns how to take it back.
func Announce(state, address string) (withdraw func(), err error) {
	path := filepath.Join(state, addressFile)
	if err := replaceFile(path, []byte(address+"\n")); err != nil {
		return nil, fmt.Errorf("writing the address: %w", err)
	}
	return func() { _ = os.Remove(path) }, nil
}

// replaceFile renames a file into place, so that no command reads half of it.
func replaceFile(path string, content []byte) error {
	if err := os.WriteFile(path+".new", content, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// Find returns a client of the daemon that uses a state folder. Server and token
// override what the folder holds, and may be empty. The folder's token goes to
// the folder's address only.
func Find(state, server, token string) (*Client, error) {
	announced, err := readLine(state, addressFile)
	switch {
	case server != "":
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("no daemon is running on the state folder %s; start one with 'syncd run SOURCE', or name another with --state, --config or --server", state)
	case err != nil:
		return nil, fmt.Errorf("reading the daemon's address: %w", err)
	}
	if server, err = baseURL(cmp.Or(server, announced)); err != nil {
		return nil, err
	}
	token = strings.TrimSpace(token)
	if token == "" && server == announced {
		token, _ = readLine(state, access.TokenFile) // reads may need none, and a refusal says what to do
	}
	c := &Client{server: server, token: token}
	if server == announced && strings.HasPrefix(server, "https:") {
		c.transport = &http.Transport{DialTLSContext: dialAnnounced(state)}
	}
	return c, nil
}

func readLine(folder, name string) (string, error) {
	content, err := os.ReadFile(filepath.Join(folder, name))
	return strings.TrimSpace(string(content)), err
}

func baseURL(server string) (string, error) {
	if !strings.Contains(server, "://") {
		server = "http://" + server
	}
	u, err := url.Parse(server)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		// The text is not repeated, since it may hold a credential.
		return "", errors.New("the server is not of the form HOST:PORT or https://HOST:PORT; a token goes in SYNCD_TOKEN")
	}
	return strings.TrimRight(u.String(), "/"), nil
}
