package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/transport"
)

// session is one connection to a remote: its refs, then at most one pack.
type session struct {
	upload transport.UploadPackSession
	refs   *packp.AdvRefs
	// multiACK is for a server that insists on it. go-git can't negotiate that
	// way, so such a server is never told what the cache holds.
	multiACK  bool
	secrets   []string // what no error may show
	movedTo   string   // where a redirect led, if that is beyond the login's host or prefix
	ofContent bool     // the URL is a submodule's
}

// exchange lists the remote's refs and calls use, all within the source's timeout.
// Its error holds no credentials.
func (r *remote) exchange(ctx context.Context, use func(context.Context, *session) error) error {
	o := r.options
	endpoint, err := parseEndpoint(o.URL)
	if err != nil || loginPassesForHost(o.URL) { // the error's text quotes the URL
		return fmt.Errorf("%s is not a valid git URL; check its port, and percent-encode any credentials, and any @ in its path", Redact(o.URL))
	}
	_, query, _ := strings.Cut(endpoint.Path, "?")
	s := &session{multiACK: isAzure(endpoint.Host, endpoint.Path), secrets: []string{endpoint.Password, query}, ofContent: o.namedBy != nil}

	limited, cancel := context.WithTimeout(ctx, o.Timeout)
	defer cancel()
	if s.upload, err = r.connect(limited, s, endpoint); err == nil {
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
		r.http.close() // or HTTP/2 would try the same dead connection again
		return fmt.Errorf("%s: timed out after %s; check the server, or raise the source's timeout", Redact(o.URL), o.Timeout)
	}
	// A server's reply may echo what it was sent.
	text := s.explain(err)
	for _, secret := range s.secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	return fmt.Errorf("%s: %s", Redact(o.URL), text)
}

// explain words a failure for the user.
func (s *session) explain(err error) string {
	refused := errors.Is(err, transport.ErrAuthenticationRequired) || errors.Is(err, transport.ErrAuthorizationFailed)
	unexpected, _ := errors.AsType[*packp.ErrUnexpectedData](err)
	switch {
	case unexpected != nil && bytes.Contains(unexpected.Data, []byte("object-format=sha256")):
		return "this is a SHA-256 repository, and syncd reads only SHA-1 ones; give it a SHA-1 copy, or watch a checkout as a directory"
	case s.refs == nil && errors.Is(err, pktline.ErrInvalidPktLen):
		return "the server does not answer as a git server does; give the URL to clone from, and check that no login page is in front of it"
	case errors.Is(err, transport.ErrEmptyRemoteRepository):
		return "the repository has no commits; push one"
	case refused && s.movedTo != "":
		return fmt.Sprintf("the server redirects to %s, which wants credentials and is sent none; if you trust it, put it in the url", s.movedTo)
	case refused && s.ofContent:
		return "the server refused access; add a [[credential]] whose url covers it, with a token that may read the repository"
	case refused:
		return "the server refused access; set token_file or token_env to a token that may read the repository, and username if the token needs one"
	case errors.Is(err, transport.ErrRepositoryNotFound):
		return "repository not found; check the url, and that its credentials may read it"
	}
	return strings.TrimSpace(err.Error()) + sshRemedy(err) + tlsRemedy(err)
}

func (s *session) request(wants ...plumbing.Hash) *packp.UploadPackRequest {
	if s.multiACK { // go-git has struck it from what the server offered
		_ = s.refs.Capabilities.Set(capability.MultiACKDetailed) // fails only for one that takes a value
	}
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
