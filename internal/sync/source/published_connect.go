package source

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
	gitssh "github.com/go-git/go-git/v5/plumbing/transport/ssh"
	"golang.org/x/net/proxy"

	"syncd/internal/sync/input"
)

// A proxy's URL is the only way to give go-git a dialer. Its host is a key of fetcherDialers.
const fetcherScheme = "syncd-fetcher"

var fetcherDialers sync.Map

func init() {
	proxy.RegisterDialerType(fetcherScheme, func(u *url.URL, _ proxy.Dialer) (proxy.Dialer, error) {
		dialer, ok := fetcherDialers.Load(u.Host)
		if !ok {
			return nil, context.Canceled
		}
		return dialer.(fetcherDialer), nil
	})
}

// fetcherDialer dials by a fetcher's rules. It closes the connection when ctx ends, which also ends a stalled handshake.
type fetcherDialer struct {
	ctx     context.Context
	fetcher *input.Fetcher
}

func (d fetcherDialer) Dial(network, address string) (net.Conn, error) {
	conn, err := d.fetcher.Dial(d.ctx, network, address)
	if err == nil {
		context.AfterFunc(d.ctx, func() { _ = conn.Close() })
	}
	return conn, err
}

func (d fetcherDialer) DialContext(_ context.Context, network, address string) (net.Conn, error) {
	return d.Dial(network, address)
}

// exchangePublished lists the refs of a repository that a source names, and calls use.
// It reaches the server only through the fetcher, which has the rules for credentials and addresses.
func exchangePublished(ctx context.Context, f *input.Fetcher, named string, route input.Route, use func(*session) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	location := route.URL
	if strings.HasPrefix(named, "http") && strings.HasPrefix(location, "http") { // the client applies the mirror itself
		location = named
	}
	endpoint, err := parseEndpoint(location)
	if err != nil { // its text quotes the URL
		return errors.New("this is not a valid git URL; check its host and port")
	}
	s := &session{multiACK: isAzure(endpoint.Host, endpoint.Path)}
	switch endpoint.Protocol {
	case "http", "https":
		s.upload, err = githttp.NewClient(f.Client()).NewUploadPackSession(endpoint, takeLogin(endpoint))
	case "ssh":
		s.upload, err = dialPublished(ctx, f, route, endpoint)
	default: // go-git can't be given a dialer for git://
		return fmt.Errorf("%s:// is not fetched; use https or ssh, or add a [[mirror]] that does", endpoint.Protocol)
	}
	if err == nil {
		defer s.upload.Close()
		s.refs, err = s.upload.AdvertisedReferencesContext(ctx)
	}
	if err == nil {
		err = use(s)
	}
	return explainPublished(ctx, s, route, err)
}

// takeLogin moves a login out of a URL, which go-git quotes in errors.
func takeLogin(endpoint *transport.Endpoint) transport.AuthMethod {
	login := githttp.BasicAuth{Username: endpoint.User, Password: endpoint.Password}
	endpoint.User, endpoint.Password = "", ""
	if login == (githttp.BasicAuth{}) {
		return nil
	}
	return &login
}

func dialPublished(ctx context.Context, f *input.Fetcher, route input.Route, endpoint *transport.Endpoint) (transport.UploadPackSession, error) {
	auth, err := prepareSSH(ctx, route.Remote, endpoint)
	if err != nil {
		return nil, err
	}
	key := rand.Text()
	fetcherDialers.Store(key, fetcherDialer{ctx, f})
	defer fetcherDialers.Delete(key)
	endpoint.Proxy.URL = fetcherScheme + "://" + key
	return gitssh.DefaultClient.NewUploadPackSession(endpoint, auth)
}

// explainPublished leaves failures of the network as they are, for the fetcher to word.
func explainPublished(ctx context.Context, s *session, route input.Route, err error) error {
	_, ofRequest := errors.AsType[*url.Error](err)
	_, ofNetwork := errors.AsType[*net.OpError](err)
	unexpected, ok := errors.AsType[*plumbing.UnexpectedError](err)
	if ok { // it has no Unwrap
		err = unexpected.Err
	}
	answer, isAnswer := errors.AsType[*githttp.Err](err)
	refused := errors.Is(err, transport.ErrAuthenticationRequired) || errors.Is(err, transport.ErrAuthorizationFailed)
	switch {
	case err == nil || ofRequest || ofNetwork:
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	case isAnswer:
		return fmt.Errorf("the server answers %d; syncd tries again, so check the server if this lasts", answer.StatusCode())
	case refused && (route.Remote.Token.IsSet() || route.Login != nil):
		return errors.New("the login was refused; check the credential's username and token, and that they may read this repository")
	case refused:
		return errors.New("a login is needed; check the URL, and add a [[credential]] whose url covers it")
	}
	return errors.New(s.explain(err))
}
