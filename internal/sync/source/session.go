package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/transport"
	"github.com/go-git/go-git/v5/plumbing/transport/client"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
)

// session is one connection to a remote: its refs, then at most one pack.
type session struct {
	upload transport.UploadPackSession
	refs   *packp.AdvRefs
}

// exchange lists a remote's refs and calls use, all within the source's timeout.
// Its error holds no credentials.
func exchange(ctx context.Context, o Options, use func(context.Context, *session) error) error {
	endpoint, err := transport.NewEndpoint(o.URL)
	if err != nil { // its text quotes the URL
		return fmt.Errorf("%s is not a valid git URL; check its port, and percent-encode any credentials", Redact(o.URL))
	}
	_, query, _ := strings.Cut(endpoint.Path, "?")
	secrets := []string{endpoint.Password, query}
	if endpoint.Password == "" && endpoint.Protocol != "ssh" {
		secrets = append(secrets, endpoint.User)
	}

	limited, cancel := context.WithTimeout(ctx, o.Timeout)
	defer cancel()
	s := &session{}
	if s.upload, err = connect(limited, endpoint); err == nil {
		defer s.upload.Close()
		if s.refs, err = s.upload.AdvertisedReferencesContext(limited); err == nil {
			err = use(limited, s)
		}
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case limited.Err() != nil:
		return fmt.Errorf("%s: timed out after %s", Redact(o.URL), o.Timeout)
	}
	return fmt.Errorf("%s: %s", Redact(o.URL), explain(err, secrets))
}

// explain words a failure for the user. A server's reply may echo what it was sent.
func explain(err error, secrets []string) string {
	switch {
	case errors.Is(err, transport.ErrEmptyRemoteRepository):
		return "the repository has no commits; push one"
	case errors.Is(err, transport.ErrAuthenticationRequired), errors.Is(err, transport.ErrAuthorizationFailed):
		return "the server refused access; put a valid user and token in the url"
	case errors.Is(err, transport.ErrRepositoryNotFound):
		return "repository not found; check the url, and that its credentials may read it"
	}
	text := err.Error()
	for _, secret := range secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	return strings.TrimSpace(text) + sshRemedy(err)
}

func connect(ctx context.Context, endpoint *transport.Endpoint) (transport.UploadPackSession, error) {
	var auth transport.AuthMethod
	switch endpoint.Protocol {
	case "http", "https":
		if endpoint.User != "" || endpoint.Password != "" {
			auth = &githttp.BasicAuth{Username: endpoint.User, Password: endpoint.Password}
		}
		endpoint.User, endpoint.Password = "", "" // go-git quotes the endpoint in errors
	case "ssh":
		var err error
		if auth, err = prepareSSH(ctx, endpoint); err != nil {
			return nil, err
		}
	case "git":
	default:
		return nil, fmt.Errorf("the scheme %q is not supported; use https, http, ssh, git or file", endpoint.Protocol)
	}
	protocol, err := client.NewClient(endpoint)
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

func (s *session) request(wants ...plumbing.Hash) *packp.UploadPackRequest {
	request := packp.NewUploadPackRequestFromCapabilities(s.refs.Capabilities)
	request.Wants = wants
	return request
}

// fetch returns the pack that answers a request.
func (s *session) fetch(ctx context.Context, request *packp.UploadPackRequest) (io.ReadCloser, error) {
	response, err := s.upload.UploadPack(ctx, request)
	if err != nil {
		return nil, err
	}
	var pack io.Reader = response
	if request.Capabilities.Supports(capability.Sideband64k) {
		pack = sideband.NewDemuxer(sideband.Sideband64k, response)
	} else if request.Capabilities.Supports(capability.Sideband) {
		pack = sideband.NewDemuxer(sideband.Sideband, response)
	}
	return struct {
		io.Reader
		io.Closer
	}{pack, response}, nil
}
