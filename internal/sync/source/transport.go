package source

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/transport"
	gitdaemon "github.com/go-git/go-git/v5/plumbing/transport/git"
	gitssh "github.com/go-git/go-git/v5/plumbing/transport/ssh"

	"syncd/internal/config"
	"syncd/internal/sync/input"
)

func (r *remote) connect(ctx context.Context, s *session, endpoint *transport.Endpoint) (transport.UploadPackSession, error) {
	err := checkTransport(r.options.Remote, endpoint.Protocol)
	if err != nil {
		return nil, err
	}
	var protocol transport.Transport
	var auth transport.AuthMethod
	switch endpoint.Protocol {
	case "http", "https":
		protocol, auth, err = r.prepareHTTP(s, endpoint)
	case "ssh":
		protocol = gitssh.DefaultClient
		if r.options.namedBy != nil {
			return dialPublished(ctx, r.options.Fetcher, input.Route{Remote: r.options.Remote}, endpoint)
		}
		auth, err = prepareSSH(ctx, r.options.Remote, endpoint)
	case "git":
		protocol = gitdaemon.DefaultClient
	default:
		err = fmt.Errorf("the scheme %q is not supported; use https, http, ssh, git or file", endpoint.Protocol)
	}
	if err != nil {
		return nil, err
	}

	// go-git dials ssh and git:// without a context, so the wait is made to have one.
	type outcome struct {
		upload transport.UploadPackSession
		err    error
	}
	done := make(chan outcome)
	go func() {
		upload, err := protocol.NewUploadPackSession(endpoint, auth)
		select {
		case done <- outcome{upload, err}:
		case <-ctx.Done():
			if err == nil {
				_ = upload.Close() // nobody is left to tell
			}
		}
	}()
	select {
	case result := <-done:
		return result.upload, result.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// checkTransport refuses the settings that a URL's protocol would ignore: who
// sets ca_file or known_hosts_file believes that the server is being checked.
// The protocol of a path on this machine is "file".
func checkTransport(r config.Remote, protocol string) error {
	for _, setting := range []struct {
		name      string
		set       bool
		protocols []string
		url       string
	}{
		{"token_file", r.Token.File != "", []string{"https", "http"}, "https://"},
		{"token_env", r.Token.Env != "", []string{"https", "http"}, "https://"},
		{"ca_file", r.CAFile != "", []string{"https"}, "https://"},
		{"ssh_key_file", r.SSHKeyFile != "", []string{"ssh"}, "ssh:// or git@HOST:PATH"},
		{"known_hosts_file", r.KnownHostsFile != "", []string{"ssh"}, "ssh:// or git@HOST:PATH"},
		{"username", r.Username != "", []string{"https", "http", "ssh"}, "https:// or ssh://"},
	} {
		if setting.set && !slices.Contains(setting.protocols, protocol) {
			return fmt.Errorf("%s is only for an %s url; remove it, or change the url", setting.name, setting.url)
		}
	}
	return nil
}

// isAzure reports whether a repository is on Azure DevOps, hosted or on premises.
func isAzure(host, path string) bool {
	return strings.Contains(path, "/_git/") || host == "ssh.dev.azure.com" || host == "vs-ssh.visualstudio.com"
}
