package source

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/transport"
	"golang.org/x/crypto/ssh"

	"syncd/internal/sync/input"
)

// This file speaks Git LFS's batch API, with its basic transfer.

const (
	lfsMediaType = "application/vnd.git-lfs+json"
	maxLFSReply  = 1 << 20
)

// lfsAction is a URL, with the headers that authorize a request to it.
type lfsAction struct {
	Href   string            `json:"href"`
	Header map[string]string `json:"header"`
}

type lfsBatch struct {
	Operation string      `json:"operation"`
	Transfers []string    `json:"transfers"`
	Objects   []lfsObject `json:"objects"`
}

type lfsBatchReply struct {
	Objects []struct {
		Actions struct{ Download lfsAction }
		Error   *struct{ Code int }
	}
}

// downloadLFS returns an object, checked against its size and hash. Its error holds no credential and none of the server's words.
func downloadLFS(ctx context.Context, server lfsServer, object lfsObject) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(server.Timeout, defaultTimeout))
	defer cancel()
	client := &lfsClient{lfsServer: server}
	defer client.own.close()
	content, err := client.download(ctx, object)
	if request, ok := errors.AsType[*url.Error](err); ok { // it quotes a URL whose query may be a token
		err = request.Err
	}
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return nil, ctx.Err()
	case err != nil:
		return nil, fmt.Errorf("%s: %s%s", Redact(server.URL), input.WithoutOwnPort(err.Error()), tlsRemedy(err)+sshRemedy(err))
	}
	return content, nil
}

type lfsClient struct {
	lfsServer
	own connections
}

func (c *lfsClient) download(ctx context.Context, object lfsObject) ([]byte, error) {
	api, err := c.locate(ctx)
	if err != nil {
		return nil, err
	}
	batch, err := url.Parse(api.Href)
	if err != nil {
		return nil, errors.New("its LFS server's URL is not valid; name one in .lfsconfig")
	}
	batch.User = nil // RoundTrip adds it, and only on the server that it is for
	api.Href = batch.JoinPath("objects", "batch").String()
	question, _ := json.Marshal(lfsBatch{"download", []string{"basic"}, []lfsObject{object}}) // it is all text and numbers
	answer, err := c.request(ctx, http.MethodPost, api, question, maxLFSReply)
	if err != nil {
		return nil, err
	}
	var reply lfsBatchReply
	switch {
	case json.Unmarshal(answer, &reply) != nil || len(reply.Objects) != 1:
		return nil, errors.New("the server does not answer as a Git LFS server does; name one in .lfsconfig")
	case reply.Objects[0].Error != nil || reply.Objects[0].Actions.Download.Href == "":
		return nil, fmt.Errorf("the server does not have object %.12s; run `git lfs push --all`", object.OID)
	}
	content, err := c.request(ctx, http.MethodGet, reply.Objects[0].Actions.Download, nil, object.Size+1)
	if err == nil && !object.is(content) {
		err = fmt.Errorf("what the server sent does not match the size and the sha256 of object %.12s; have the server's copy repaired", object.OID)
	}
	return content, err
}

// locate returns the root of the server's API.
func (c *lfsClient) locate(ctx context.Context) (api lfsAction, err error) {
	endpoint, err := parseEndpoint(c.URL)
	switch {
	case err != nil: // its text quotes the URL
		return api, errBadURL
	case endpoint.Protocol == "ssh":
		return c.authenticate(ctx, endpoint)
	case !isHTTP(c.URL):
		return api, errors.New("only https and ssh lead to a Git LFS server; name one in .lfsconfig")
	case !c.isRepository:
		return lfsAction{Href: c.URL}, nil
	}
	repository, query, hasQuery := strings.Cut(c.URL, "?")
	api.Href = strings.TrimSuffix(strings.TrimRight(repository, "/"), ".git") + ".git/info/lfs"
	if hasQuery {
		api.Href += "?" + query
	}
	return api, nil
}

// authenticate asks a server over SSH for its LFS API's URL, and a token for it.
func (c *lfsClient) authenticate(ctx context.Context, endpoint *transport.Endpoint) (api lfsAction, err error) {
	session, err := openSSH(ctx, c.Options, endpoint)
	if err != nil {
		return api, err
	}
	answer, err := session.StdoutPipe()
	if err != nil {
		return api, err
	}
	err = session.Start("git-lfs-authenticate '" + strings.ReplaceAll(endpoint.Path, "'", `'\''`) + "' download")
	if err != nil || json.NewDecoder(io.LimitReader(answer, maxLFSReply)).Decode(&api) != nil || api.Href == "" {
		return api, errors.New("the server does not answer git-lfs-authenticate; switch LFS on there, or name an https server in .lfsconfig")
	}
	return api, nil
}

// openSSH returns a session whose connection ends with ctx.
func openSSH(ctx context.Context, o Options, endpoint *transport.Endpoint) (*ssh.Session, error) {
	auth, err := prepareSSH(ctx, o.Remote, endpoint)
	if err != nil {
		return nil, err
	}
	login, _ := auth.ClientConfig() // it is ready made
	address := sshAddress(endpoint)
	if login.HostKeyCallback == nil {
		err = (*sshLogin)(login).trust(address)
		if err != nil {
			return nil, err
		}
	}
	deadline, _ := ctx.Deadline()
	dial := deadlineDialer(deadline).DialContext
	if o.namedBy != nil {
		dial = o.Fetcher.Dial
	}
	conn, err := dial(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	client, channels, requests, err := ssh.NewClientConn(conn, address, login)
	if err != nil {
		return nil, err
	}
	return ssh.NewClient(client, channels, requests).NewSession()
}

// request returns at most limit bytes of the answer.
func (c *lfsClient) request(ctx context.Context, method string, action lfsAction, body []byte, limit int64) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, action.Href, bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("the server names a URL that is not valid; have it corrected")
	}
	if method == http.MethodPost {
		request.Header.Set("Accept", lfsMediaType)
		request.Header.Set("Content-Type", lfsMediaType)
	}
	for name, value := range action.Header {
		request.Header.Set(name, value)
	}
	response, err := (&http.Client{Transport: c}).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer := fmt.Sprintf("%s answers %d %s", input.Redact(action.Href), response.StatusCode, http.StatusText(response.StatusCode))
	switch response.StatusCode {
	case http.StatusOK:
		return io.ReadAll(io.LimitReader(response.Body, limit))
	case http.StatusUnauthorized, http.StatusForbidden:
		return nil, errors.New(answer + "; give the source, or a [[credential]], a token that may read it")
	}
	return nil, errors.New(answer + "; check that the server has Git LFS switched on")
}

// RoundTrip sends a login only where it is for. A request to another server gets the rules for content.
func (c *lfsClient) RoundTrip(request *http.Request) (*http.Response, error) {
	if !sameServer(c.URL, request.URL.String()) {
		return c.Fetcher.Client().Transport.RoundTrip(request)
	}
	first, err := c.login()
	if err != nil {
		return nil, err
	}
	login, err := c.loginAt(request)
	if err != nil {
		return nil, err
	}
	request = request.Clone(request.Context())
	if carries(request, first) { // a server may hand the login back as the header of a download
		request.Header.Del("Authorization")
	}
	if login != nil && request.Header.Get("Authorization") == "" {
		login.SetAuth(request)
	}
	own, err := c.own.of(c.Options)
	if err != nil {
		return nil, err
	}
	return own.RoundTrip(request)
}
