package source

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strconv"

	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"

	"syncd/internal/config"
	"syncd/internal/sync/input"
)

func (r *remote) prepareHTTP(s *session, endpoint *transport.Endpoint) (transport.Transport, transport.AuthMethod, error) {
	login, err := httpLogin(r.options.Remote, endpoint)
	if err != nil {
		return nil, nil, err
	}
	endpoint.User, endpoint.Password = "", "" // go-git quotes the endpoint in errors
	trusting, err := r.http.of(r.options)
	if err != nil {
		return nil, nil, err
	}
	if r.options.loginPrefix != "" {
		trusting = prefixTransport{trusting, r.options, s}
	}
	client := githttp.NewClient(&http.Client{Transport: trusting, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if next.URL.Host != via[0].URL.Host {
			s.movedTo = next.URL.Host
		}
		return nil
	}})
	if login == nil {
		return client, nil, nil
	}
	s.secrets = append(s.secrets, secretsOf(login)...)
	return client, login, nil
}

// httpLogin returns the credentials for an endpoint, or nil if there are none.
// go-git drops them when a redirect leads to another host or port.
func httpLogin(r config.Remote, endpoint *transport.Endpoint) (*githttp.BasicAuth, error) {
	login := &githttp.BasicAuth{Username: cmp.Or(r.Username, endpoint.User), Password: endpoint.Password}
	switch {
	case r.Token.IsSet() && login.Password != "":
		return nil, errors.New("the url holds a password, and token_file or token_env is set too; keep one of the two")
	case r.Token.IsSet():
		token, err := r.Token.Read()
		if err != nil {
			return nil, fmt.Errorf("reading token_file or token_env: %w", err)
		}
		login.Username, login.Password = cmp.Or(login.Username, input.DefaultUsername), token
	case r.Username != "" && login.Password == "":
		return nil, errors.New("username is set without a token; set token_file or token_env")
	case *login == githttp.BasicAuth{}:
		return nil, nil
	}
	if endpoint.Protocol == "http" && !input.IsLoopback(endpoint.Host) {
		return nil, errors.New("credentials are not sent over plain http; use an https:// url, with ca_file if its CA is private")
	}
	return login, nil
}

// connections keeps a remote's HTTP connections from one poll to the next.
// Given a CA, go-git would open new ones for each poll, and leave them open.
type connections struct {
	transport *http.Transport
	ca        []byte                                                               // what transport trusts besides the system's roots
	dial      func(ctx context.Context, network, address string) (net.Conn, error) // nil for any address
}

// of returns the transport for a repository. If content named its URL, every request obeys the rules for addresses.
func (c *connections) of(o Options) (http.RoundTripper, error) {
	if o.namedBy == nil {
		return c.trusting(o.Remote.CAFile)
	}
	c.dial = o.Fetcher.Dial
	direct, err := c.trusting(o.Remote.CAFile)
	return checkedTransport{direct, o.Fetcher}, err
}

// checkedTransport makes direct connections, whose addresses are checked as they are dialled.
type checkedTransport struct {
	direct  *http.Transport
	fetcher *input.Fetcher
}

func (t checkedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	proxy, err := http.ProxyFromEnvironment(request)
	if err != nil || proxy == nil {
		return t.direct.RoundTrip(request)
	}
	port := cmp.Or(request.URL.Port(), strconv.Itoa(usualPorts[request.URL.Scheme]))
	err = t.fetcher.CheckAddress(request.Context(), net.JoinHostPort(request.URL.Hostname(), port))
	if err != nil {
		return nil, err
	}
	proxied := t.direct.Clone() // the proxy itself may be on loopback
	proxied.DialContext, proxied.DisableKeepAlives = nil, true
	return proxied.RoundTrip(request)
}

// trusting returns a transport that trusts what caFile holds now.
func (c *connections) trusting(caFile string) (_ *http.Transport, err error) {
	var ca []byte
	if caFile != "" {
		if ca, err = os.ReadFile(caFile); err != nil {
			return nil, fmt.Errorf("reading ca_file: %w", err)
		}
	}
	if c.transport != nil && bytes.Equal(ca, c.ca) {
		return c.transport, nil
	}
	next := http.DefaultTransport.(*http.Transport).Clone()
	if c.dial != nil {
		next.DialContext = c.dial
	}
	if caFile != "" {
		roots, err := x509.SystemCertPool()
		if err != nil {
			roots = x509.NewCertPool() // the private CA may be all that is needed
		}
		if !roots.AppendCertsFromPEM(ca) {
			return nil, fmt.Errorf("ca_file %s holds no certificate; give it in PEM, which starts with -----BEGIN CERTIFICATE-----", caFile)
		}
		next.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	c.close()
	c.transport, c.ca = next, ca
	return next, nil
}

func (c *connections) close() {
	if c.transport != nil {
		c.transport.CloseIdleConnections()
	}
}

// tlsRemedy returns what to append to the text of a TLS failure, or nothing.
func tlsRemedy(err error) string {
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return "; put the certificate of the server's CA in ca_file"
	}
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return "; in the url, use a name that the certificate has"
	}
	return ""
}
