package input

import (
	"context"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"unicode"
)

// Error says why an input can't be had. Its text names the URL, the cause and the remedy, and holds no credential.
type Error struct {
	Ref    Ref
	Mirror string // where the URL led, if elsewhere
	Cause  error
}

func (e *Error) Error() string {
	name := e.Ref.URL
	if e.Ref.Name != "" {
		name = fmt.Sprintf("chart %s of %s", e.Ref.Name, name)
	}
	if e.Mirror != "" {
		name += " (mirrored at " + e.Mirror + ")"
	}
	return name + ": " + e.Cause.Error()
}

func (e *Error) Unwrap() error { return e.Cause }

// statusError is a server's refusal. What the server wrote is left out, since it may echo a login.
type statusError struct {
	status int
	route  Route
}

func (e *statusError) Error() string {
	answer := fmt.Sprintf("%s answers %d %s", Redact(e.route.URL), e.status, http.StatusText(e.status))
	refused := e.status == http.StatusUnauthorized || e.status == http.StatusForbidden
	switch {
	case refused && (e.route.Remote.Token.IsSet() || e.route.Login != nil):
		return "the login was refused: " + answer + "; check the credential's username and token, and that they may read this"
	case refused:
		return "a login is needed: " + answer + "; check the URL, and add a [[credential]] whose url covers it"
	case e.status == http.StatusNotFound:
		return answer + "; check the URL, and add a [[credential]] if it is private"
	case e.status == http.StatusTooManyRequests:
		return answer + "; syncd tries again, and a [[credential]] or a [[mirror]] may raise the limit"
	}
	return answer + "; syncd tries again, so check the server if this lasts"
}

var (
	urlQuery = regexp.MustCompile(`(://[^\s?"]*)\?[^\s"]*[^\s":;,]`)
	ownPort  = regexp.MustCompile(`\S+:\d+->`)
)

// WithoutOwnPort takes this machine's address out of a network error. Its port differs each time, which would make one failure look like many.
func WithoutOwnPort(text string) string { return ownPort.ReplaceAllString(text, "") }

// explain words a failure for the user, as one line without credentials.
func (f *Fetcher) explain(r request, err error) error {
	text := urlQuery.ReplaceAllString(WithoutOwnPort(withRemedy(err)), "$1")
	username, password, _ := r.route.BasicAuth()
	if username+password != "" {
		text = strings.ReplaceAll(text, base64.StdEncoding.EncodeToString([]byte(username+":"+password)), "***")
	}
	if password != "" {
		text = strings.ReplaceAll(text, password, "***")
	}
	text = strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")
	explained := &Error{Ref: r.public(), Cause: errors.New(text)}
	asked, _ := parseLocation(r.address()) // it has a route, so it parses
	if asked.String() != r.route.URL {
		explained.Mirror = Redact(r.route.URL)
	}
	return explained
}

func withRemedy(err error) string {
	text := err.Error()
	request, ok := errors.AsType[*url.Error](err)
	if ok { // it quotes the URL with its user
		text = strings.Replace(text, request.Error(), request.Err.Error(), 1)
	}
	refused, isRefused := errors.AsType[*addressError](err)
	_, unknownCA := errors.AsType[x509.UnknownAuthorityError](err)
	_, otherName := errors.AsType[x509.HostnameError](err)
	_, network := errors.AsType[*net.OpError](err)
	switch {
	case isRefused:
		return refused.Error()
	case unknownCA:
		return text + "; put the certificate of the server's CA in the ca_file of a [[credential]]"
	case otherName:
		return text + "; in the URL, use a name that the certificate has"
	case network || errors.Is(err, errStalled) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return "the server can't be reached: " + text + "; check the URL and the network, or add a [[mirror]]"
	}
	return text
}
