package input

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"sync"
	"time"

	"syncd/internal/config"
)

const (
	// perHost is how many requests one server has under way.
	perHost = 8
	// stallTimeout is how long a server may send nothing.
	stallTimeout = 30 * time.Second
)

var errStalled = fmt.Errorf("the server sent nothing for %s", stallTimeout)

// roundTripper makes a function an http.RoundTripper.
type roundTripper func(*http.Request) (*http.Response, error)

func (rt roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return rt(request) }

// send makes one request as it stands, within the rules for addresses and the limits for a host.
func (f *Fetcher) send(request *http.Request, route Route) (*http.Response, error) {
	rules := f.rules.Load()
	proxy, err := f.proxyFor(request)
	if err == nil && proxy != nil {
		err = f.CheckAddress(request.Context(), route.at.address())
	}
	if err != nil {
		return nil, err
	}
	transport, err := rules.transport(route.Remote, proxy)
	if err != nil {
		return nil, err
	}
	release, err := f.hosts.take(request.Context(), route.at.address())
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(request.Context())
	body := &watchedBody{ctx: ctx, stall: time.AfterFunc(stallTimeout, func() { cancel(errStalled) })}
	body.finish = sync.OnceFunc(func() {
		body.stall.Stop()
		cancel(nil)
		release()
	})
	response, err := transport.RoundTrip(request.WithContext(ctx))
	if err != nil {
		defer body.finish()
		return nil, body.blame(err)
	}
	body.stall.Stop()
	context.AfterFunc(ctx, release) // also if nobody closes the body
	body.ReadCloser, response.Body = response.Body, body
	return response, nil
}

// watchedBody ends a download that has stalled, and frees its host's slot at the end.
type watchedBody struct {
	io.ReadCloser
	ctx    context.Context
	stall  *time.Timer
	finish func()
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.stall.Reset(stallTimeout)
	defer b.stall.Stop()
	n, err := b.ReadCloser.Read(p)
	return n, b.blame(err)
}

func (b *watchedBody) Close() error {
	defer b.finish()
	return b.ReadCloser.Close()
}

func (b *watchedBody) blame(err error) error {
	if err != nil && errors.Is(context.Cause(b.ctx), errStalled) {
		return errStalled
	}
	return err
}

// watchedConn fails when nothing has arrived for stallTimeout. It leaves deadlines to its user until then.
type watchedConn struct {
	net.Conn
	stall *time.Timer
}

func watch(conn net.Conn) *watchedConn {
	return &watchedConn{conn, time.AfterFunc(stallTimeout, func() {
		_ = conn.SetDeadline(time.Now()) // fails only if it is closed
	})}
}

func (c *watchedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.stall.Reset(stallTimeout)
	}
	return n, err
}

func (c *watchedConn) Close() error {
	c.stall.Stop()
	return c.Conn.Close()
}

// hostSlots holds a channel of perHost slots for each address.
type hostSlots struct{ sync.Map }

func (h *hostSlots) take(ctx context.Context, address string) (release func(), err error) {
	stored, _ := h.LoadOrStore(address, make(chan struct{}, perHost))
	slots := stored.(chan struct{})
	select {
	case slots <- struct{}{}:
		return sync.OnceFunc(func() { <-slots }), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

type transportKey struct {
	ca    string // the certificates that are trusted besides the system's
	proxy string
}

// transport returns the connections that trust the certificates which a credential has now. Those to a proxy are kept apart:
// it may be on loopback, where a source must not reach it by its own address.
func (r *rules) transport(remote config.Remote, proxy *url.URL) (*http.Transport, error) {
	caFile, key := remote.CAFile, transportKey{ca: remote.Given.CA}
	if proxy != nil {
		key.proxy = proxy.String()
	}
	if caFile != "" {
		ca, err := os.ReadFile(caFile)
		if err != nil {
			return nil, fmt.Errorf("reading ca_file: %w", err)
		}
		key.ca += "\n" + string(ca)
	}
	stored, ok := r.transports.Load(key)
	if ok {
		return stored.(*http.Transport), nil
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = perHost
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: stallTimeout / 2} // or a dead connection would be used again
	transport.Proxy = http.ProxyURL(proxy)
	if proxy == nil {
		transport.DialContext = r.dial
	}
	if key.ca != "" {
		roots, err := x509.SystemCertPool()
		if err != nil {
			roots = x509.NewCertPool() // the private CA may be all that is needed
		}
		holder := "the CA of its Secret"
		if caFile != "" {
			holder = "ca_file " + caFile
		}
		if !roots.AppendCertsFromPEM([]byte(key.ca)) {
			return nil, fmt.Errorf("%s holds no certificate; give it in PEM, which starts with -----BEGIN CERTIFICATE-----", holder)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	stored, _ = r.transports.LoadOrStore(key, transport)
	return stored.(*http.Transport), nil
}

func (r *rules) closeConnections() {
	for _, transport := range r.transports.Range {
		transport.(*http.Transport).CloseIdleConnections()
	}
}
