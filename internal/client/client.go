// Package client finds a running daemon and calls its JSON API.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"syscall"

	"syncd/internal/api"
)

// Client calls one daemon.
type Client struct {
	server, token string
	transport     http.RoundTripper // nil for the default
}

// The API never redirects, and following a redirect could hand the token to another port.
func refuseRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// call sends one request. The body may be nil.
func call[T any](ctx context.Context, c *Client, method, path string, body any) (answer T, err error) {
	var payload []byte
	if body != nil {
		if payload, err = json.Marshal(body); err != nil {
			return answer, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.server+path, bytes.NewReader(payload))
	if err != nil {
		return answer, err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := (&http.Client{Transport: c.transport, CheckRedirect: refuseRedirect}).Do(request)
	if errors.Is(err, syscall.ECONNREFUSED) {
		return answer, fmt.Errorf("no daemon is running at %s; start one with 'syncd run SOURCE', or name another with --state, --config or --server", c.server)
	} else if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		return answer, fmt.Errorf("reading the answer of %s: %w", c.server, err)
	}
	if err := c.refusal(response, content); err != nil {
		return answer, err
	}
	if err := json.Unmarshal(content, &answer); err != nil {
		return answer, fmt.Errorf("%s doesn't answer as syncd does: %w", c.server, err)
	}
	return answer, nil
}

func (c *Client) refusal(response *http.Response, content []byte) error {
	if response.StatusCode/100 == 2 {
		return nil
	}
	var body struct {
		Error   string
		Sources []json.RawMessage
	}
	_ = json.Unmarshal(content, &body) // what is not JSON is reported by its status
	switch {
	case response.StatusCode == http.StatusUnauthorized && c.token == "":
		return fmt.Errorf(`%s needs a token; set SYNCD_TOKEN to a named token, or to what the file "token" in its state folder holds`, c.server)
	case response.StatusCode == http.StatusUnauthorized:
		return fmt.Errorf("%s refused the token; set SYNCD_TOKEN to one of that daemon's tokens", c.server)
	case response.StatusCode == http.StatusBadRequest && bytes.HasPrefix(content, []byte("Client sent an HTTP request to an HTTPS server")):
		return fmt.Errorf("%s serves TLS; write https:// before its address", c.server)
	case response.StatusCode == http.StatusPreconditionFailed && body.Error != "":
		return api.ErrOutdated
	case body.Error != "":
		return errors.New(body.Error)
	case body.Sources != nil: // a sync that didn't apply still has results
		return nil
	}
	return fmt.Errorf("%s answered %s; check that it is a syncd daemon of this version", c.server, response.Status)
}

// withQuery adds pairs of name and value to a path, leaving out empty values.
func withQuery(path string, pairs ...string) string {
	query := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	return path + "?" + query.Encode()
}
