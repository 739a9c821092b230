package input

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// tokenServices has the public registries whose logins are checked by another host of the same owner.
var tokenServices = map[string]string{
	"index.docker.io":      "auth.docker.io",
	"registry-1.docker.io": "auth.docker.io",
	"registry.gitlab.com":  "gitlab.com",
}

// registry is the connection to one repository of an OCI registry, for one resolution.
type registry struct {
	fetcher    *Fetcher
	route      Route
	repository name.Repository
	puller     *remote.Puller
	received   atomic.Int64 // bytes
	// withheld is a token service that asked for the registry's login, and has no credential of its own.
	withheld atomic.Pointer[string]
}

func (f *Fetcher) openRegistry(route Route, path string) (*registry, error) {
	var options []name.Option
	if IsLoopback(route.at.host) {
		options = append(options, name.Insecure)
	}
	host, err := name.NewRegistry(route.at.hostPort(), options...)
	if err == nil {
		_, err = name.NewRepository("example.com/" + path)
	}
	if err != nil || path == "" {
		return nil, errors.New("this is no repository of a registry; write oci://HOST/PATH, in lower case")
	}
	username, password, err := route.BasicAuth()
	if err != nil {
		return nil, err
	}
	login := authn.Anonymous
	if route.Remote.Given.IsBearer {
		login = &authn.Bearer{Token: password}
	} else if username+password != "" {
		login = &authn.Basic{Username: username, Password: password}
	}
	r := &registry{fetcher: f, route: route, repository: host.Repo(path)}
	r.puller, err = remote.NewPuller(remote.WithAuth(login), remote.WithTransport(r), remote.WithUserAgent("syncd"),
		remote.WithRetryPredicate(func(error) bool { return false }), remote.WithRetryStatusCodes()) // the next poll tries again
	return r, err
}

// RoundTrip sends the library's requests. That would give the login to any token service which the
// registry names, and would use plain HTTP for any private address.
func (r *registry) RoundTrip(original *http.Request) (*http.Response, error) {
	at, err := parseLocation(original.URL.String())
	if err != nil {
		return nil, err
	}
	if at.scheme != "https" && !IsLoopback(at.host) {
		return nil, errors.New("plain HTTP to a registry is used only on loopback; serve it over HTTPS, with ca_file if its CA is private")
	}
	request := original.Clone(original.Context())
	request.Header.Del("Referer")
	route := r.fetcher.routing().direct(at)
	home := r.repository.RegistryStr()
	isHome := at.hostPort() == home
	if isHome || route.Remote.CAFile == "" {
		route.Remote.CAFile, route.Remote.Given.CA = r.route.Remote.CAFile, r.route.Remote.Given.CA
	}
	mayLogIn := isHome || at.hostPort() == tokenServices[home]
	if original.Response != nil { // a redirect
		at.scheme, at.path = "oci", strings.TrimPrefix(at.path, "/v2")
		mayLogIn = isHome && (strings.HasPrefix(at.path, "/"+r.repository.RepositoryStr()+"/") && !at.climbs() ||
			r.route.Remote.Token.IsSet() && r.fetcher.routing().direct(at).Remote == r.route.Remote)
	}
	if !mayLogIn {
		request.Header.Del("Authorization")
		err = route.authorize(request)
		if err != nil {
			return nil, err
		}
		if original.Response == nil && original.Header.Get("Authorization") != "" && request.Header.Get("Authorization") == "" {
			r.withheld.Store(new(Redact(route.URL)))
		}
	}
	response, err := r.fetcher.send(request, route)
	if err == nil {
		response.Body = &countedBody{response.Body, &r.received}
	}
	return response, err
}

// countedBody limits all that a registry sends for one resolution, since a list of tags has any number of pages.
type countedBody struct {
	io.ReadCloser
	received *atomic.Int64
}

func (b *countedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.received.Add(int64(n)) > maxArchiveSize+MaxFileSize {
		return 0, tooLarge(maxArchiveSize)
	}
	return n, err
}

// explain replaces the library's errors that quote the server, or that name no remedy.
func (r *registry) explain(err error) error {
	refusal, isRefusal := errors.AsType[*transport.Error](err)
	service := r.withheld.Load()
	switch {
	case isRefusal && service != nil && (refusal.StatusCode == http.StatusUnauthorized || refusal.StatusCode == http.StatusForbidden):
		return fmt.Errorf("the registry has logins checked at %s, which its credential does not cover; if you trust that, add a [[credential]] for it", *service)
	case isRefusal:
		return &statusError{refusal.StatusCode, r.route}
	case strings.Contains(err.Error(), "error verifying") || strings.Contains(err.Error(), "does not match requested digest"): // neither has a type
		return fmt.Errorf("wrong digest: %w; it was damaged or replaced, so have it published again, or choose another version", err)
	}
	return err
}
