package source

import (
	"cmp"
	"encoding/base64"
	"net/http"

	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"

	"syncd/internal/sync/input"
)

// This file keeps a credential under its prefix, wherever a redirect or an LFS server leads a request.

// loginAt returns the login for one request of a repository or an LFS server, or nil if it gets none.
func (o Options) loginAt(request *http.Request) (*githttp.BasicAuth, error) {
	if o.loginPrefix != "" {
		route := o.Fetcher.Direct(request.URL.String())
		if route.Prefix == "" {
			return nil, nil
		}
		if route.Prefix != o.loginPrefix {
			o.URL, o.Remote = withLogin(route.URL, route.Login), route.Remote
		}
	}
	return o.login()
}

// login returns the login for the options' own URL, or nil if there is none.
func (o Options) login() (*githttp.BasicAuth, error) {
	endpoint, err := parseEndpoint(o.URL)
	if err != nil { // its text quotes the URL
		return nil, errBadURL
	}
	return httpLogin(o.Remote, endpoint)
}

// prefixTransport chooses the login of each of git's requests. go-git alone would keep the first for the whole server.
type prefixTransport struct {
	next    http.RoundTripper
	options Options
	session *session
}

func (t prefixTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	login, err := t.options.loginAt(request)
	if err != nil {
		return nil, err
	}
	request = request.Clone(request.Context())
	request.Header.Del("Authorization")
	t.session.movedTo = ""
	if login == nil {
		t.session.movedTo = input.Redact(request.URL.String())
	} else {
		login.SetAuth(request)
		t.session.secrets = append(t.session.secrets, secretsOf(login)...)
	}
	return t.next.RoundTrip(request)
}

// secretsOf returns what no error may show. With no password, the user name is the token.
func secretsOf(login *githttp.BasicAuth) []string {
	return []string{base64.StdEncoding.EncodeToString([]byte(login.Username + ":" + login.Password)), cmp.Or(login.Password, login.Username)}
}

// carries reports whether a request has a login, which may be nil.
func carries(request *http.Request, login *githttp.BasicAuth) bool {
	username, password, ok := request.BasicAuth()
	return ok && login != nil && username == login.Username && password == login.Password
}
