package input

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
)

// DefaultUsername is the name that a GitHub App's token needs. Most other tokens go with any name.
const DefaultUsername = "x-access-token"

// Client returns a client for the URLs that a source names. Each request, and each redirect, goes to its mirror,
// with the credential of the URL that is contacted, within the rules for addresses. A request that has an
// Authorization of its own keeps it, unless it is mirrored or redirected to another server.
// The caller sets a deadline, and limits what it reads.
func (f *Fetcher) Client() *http.Client { return &http.Client{Transport: roundTripper(f.roundTrip)} }

func (f *Fetcher) roundTrip(original *http.Request) (*http.Response, error) {
	if original.URL.Scheme != "https" && original.URL.Scheme != "http" {
		return nil, errors.New("only an https:// or http:// URL can be downloaded")
	}
	route, err := f.Route(original.URL.String())
	if err != nil {
		return nil, err
	}
	if route.Local {
		return serveFile(original, route.URL)
	}
	request := original.Clone(original.Context())
	request.Host = ""
	request.URL, err = url.Parse(route.URL)
	if err != nil {
		return nil, errBadURL
	}
	request.Header.Del("Referer") // its query may be a token
	first := original
	for first.Response != nil && first.Response.Request != nil {
		first = first.Response.Request
	}
	asked, _ := parseLocation(first.URL.String())
	if original.URL.User != nil || asked.scheme != route.at.scheme || asked.address() != route.at.address() {
		request.Header.Del("Authorization")
	}
	if request.Header.Get("Authorization") == "" {
		err = route.authorize(request)
		if err != nil {
			return nil, err
		}
	}
	response, err := f.send(request, route)
	if err != nil {
		return nil, err
	}
	response.Request = original
	next, err := request.URL.Parse(response.Header.Get("Location")) // from the URL that answered, which may be a mirror's
	if err == nil && response.StatusCode/100 == 3 && response.Header.Get("Location") != "" {
		if route.at.scheme == "https" && next.Scheme == "http" {
			response.Body.Close()
			return nil, fmt.Errorf("the server redirects from https to %s, which anyone on the way could alter; if you trust that, name it instead", Redact(next.String()))
		}
		response.Header.Set("Location", next.String())
	}
	return response, nil
}

// BasicAuth returns the route's login over HTTP. Both are empty if it has none.
func (r Route) BasicAuth() (username, password string, err error) {
	password, err = r.Remote.Token.Read()
	switch {
	case err != nil:
		return "", "", fmt.Errorf("reading the token_file or token_env of its credential: %w", err)
	case password != "":
		username = cmp.Or(r.Remote.Username, r.Login.Username(), DefaultUsername)
	case r.Login != nil:
		username = cmp.Or(r.Remote.Username, r.Login.Username())
		password, _ = r.Login.Password()
	}
	if username+password != "" && r.at.scheme == "http" && !IsLoopback(r.at.host) {
		return "", "", errors.New("credentials are not sent over plain http; use an https:// URL, with ca_file if its CA is private")
	}
	return username, password, nil
}

func (r Route) authorize(request *http.Request) error {
	username, password, err := r.BasicAuth()
	if password != "" && r.Remote.Given.IsBearer {
		request.Header.Set("Authorization", "Bearer "+password)
	} else if username+password != "" {
		request.SetBasicAuth(username, password)
	}
	return err
}

// serveFile answers a request that a mirror leads to this machine.
func serveFile(request *http.Request, path string) (*http.Response, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("%w; put the file there, or correct the [[mirror]]", err)
	}
	if !info.Mode().IsRegular() || request.Method != http.MethodGet {
		return nil, fmt.Errorf("%s is not a file to download; correct the URL or the [[mirror]]", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: file, ContentLength: info.Size(), Request: request}, nil
}

// validators let a server answer that nothing has changed.
type validators struct {
	ETag         string `json:"etag,omitempty"`
	LastModified string `json:"lastModified,omitempty"`
}

// get downloads a URL and calls read, unless the server says that the known content still stands.
func (f *Fetcher) get(ctx context.Context, url string, known validators, read func(io.Reader) error) (validators, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return known, errBadURL
	}
	request.Header.Set("User-Agent", "syncd")
	if isArchiveName(request.URL.Path) { // some servers call an archive's own compression an encoding, which Go would undo
		request.Header.Set("Accept-Encoding", "identity")
	}
	if known.ETag != "" {
		request.Header.Set("If-None-Match", known.ETag)
	} else if known.LastModified != "" {
		request.Header.Set("If-Modified-Since", known.LastModified)
	}
	response, err := f.Client().Do(request)
	if err != nil {
		return known, err
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode == http.StatusNotModified && known != validators{}:
		return known, nil
	case response.StatusCode != http.StatusOK:
		route, _ := f.Route(response.Request.URL.String()) // it has just been taken
		return known, &statusError{response.StatusCode, route}
	}
	next := validators{ETag: response.Header.Get("ETag"), LastModified: response.Header.Get("Last-Modified")}
	if next.LastModified == response.Header.Get("Date") { // it may change again within this second
		next.LastModified = ""
	}
	return next, read(response.Body)
}
