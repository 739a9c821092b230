package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"syncd/internal/access"
	"syncd/internal/api"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/report"
)

// apiPageSize is how many items a list has if the request gives no limit.
const apiPageSize = 500

// reply is an API handler's answer.
type reply struct {
	code int
	body any
}

func ok(body any) reply { return reply{http.StatusOK, body} }

// failure is the body of an error.
type failure struct {
	Error string `json:"error"`
	// Problems has each field of an invalid change.
	Problems []api.Notice `json:"problems,omitempty"`
}

func (s *server) api(handle func(r *http.Request, actor string) (reply, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A write takes no cookie, so no other site can make a browser send one.
		token, signed := s.Tokens.Bearer(r.Header.Get("Authorization"))
		var answer reply
		var err error
		switch reads := r.Method == http.MethodGet || r.Method == http.MethodHead; {
		case token.ReadOnly && !reads:
			answer = reply{http.StatusForbidden, failure{Error: access.ReadOnlyRefusal(token.Name)}}
		case signed || reads && s.mayRead(r, s.visitor(r)):
			answer, err = handle(r, token.Name)
		default:
			w.Header().Set("WWW-Authenticate", "Bearer")
			answer = reply{http.StatusUnauthorized, failure{Error: `send "Authorization: Bearer TOKEN"; the token is in the file "token" of the state folder`}}
		}
		if err != nil {
			body := failure{Error: err.Error()}
			if invalid, ok := errors.AsType[*api.Invalid](err); ok {
				body.Problems = api.Notices(invalid.Problems)
			}
			answer = reply{statusOf(err), body}
		}
		answer.write(w)
	})
}

func (r reply) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(r.code)
	_ = json.NewEncoder(w).Encode(r.body) // the client may have gone
}

func statusOf(err error) int {
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		return http.StatusRequestEntityTooLarge
	case errors.As(err, new(*api.Invalid)):
		return http.StatusUnprocessableEntity
	case errors.Is(err, api.ErrConflict), errors.Is(err, api.ErrExists):
		return http.StatusConflict
	case errors.Is(err, api.ErrOutdated):
		return http.StatusPreconditionFailed
	case errors.Is(err, api.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, api.ErrBadRequest):
		return http.StatusBadRequest
	case errors.Is(err, reconcile.ErrUnreachable), errors.Is(err, errSourceUnreadable):
		return http.StatusBadGateway
	}
	return http.StatusInternalServerError
}

func (s *server) status(*http.Request, string) (reply, error) { return ok(s.Reporter.Status()), nil }

func (s *server) apps(r *http.Request, _ string) (reply, error) {
	query, err := appQuery(r, apiPageSize)
	if err != nil {
		return reply{}, err
	}
	list, err := s.Reporter.Apps(query)
	return ok(list), err
}

func appQuery(r *http.Request, size int) (report.AppQuery, error) {
	limit, err := numberParameter(r, "limit", size)
	attention, badAttention := boolParameter(r, "attention")
	return report.AppQuery{
		Source: r.FormValue("source"), Name: r.FormValue("name"), Folder: r.FormValue("folder"), Parent: r.FormValue("parent"), Search: r.FormValue("q"),
		State: api.State(r.FormValue("state")), Attention: attention, Limit: limit, Continue: r.FormValue("continue"),
	}, errors.Join(err, badAttention)
}

// syncCodes has the HTTP status with which a sync answers for each state. The first state that any source is in decides.
var syncCodes = []struct {
	state api.State
	code  int
}{
	{api.Partial, http.StatusBadGateway}, {api.Unreachable, http.StatusBadGateway},
	{api.Failed, http.StatusUnprocessableEntity}, {api.Refused, http.StatusUnprocessableEntity}, {api.Held, http.StatusConflict}, {api.Waiting, http.StatusAccepted},
}

func (s *server) sync(r *http.Request, actor string) (reply, error) {
	request, err := syncRequest(r, actor)
	if err != nil {
		return reply{}, err
	}
	results, err := s.Overrides.Sync(r.Context(), request)
	s.Reporter.AddApp(results, request.App)
	answer := ok(map[string]any{"sources": results})
	for _, level := range syncCodes {
		for _, result := range results {
			if answer.code == http.StatusOK && result.Requested().Has(level.state) {
				answer.code = level.code
			}
		}
	}
	return answer, err
}

func syncRequest(r *http.Request, actor string) (api.SyncRequest, error) {
	confirm, badConfirm := boolParameter(r, "confirm")
	revert, badRevert := boolParameter(r, "revert")
	return api.SyncRequest{
		Source: r.FormValue("source"), App: r.FormValue("app"), Actor: actor,
		Confirm: confirm, Revision: r.FormValue("revision"), Revert: revert, Retry: !confirm && !revert,
	}, errors.Join(badConfirm, badRevert)
}

func (s *server) backup(*http.Request, string) (reply, error) {
	name, err := s.Backup()
	return reply{http.StatusCreated, map[string]string{"file": name}}, err
}

func (s *server) objects(r *http.Request, _ string) (reply, error) {
	query, err := s.objectQuery(r, apiPageSize)
	if err != nil {
		return reply{}, err
	}
	list, err := s.Reporter.Objects(query)
	return ok(list), err
}

func (s *server) objectQuery(r *http.Request, size int) (api.Query, error) {
	limit, err := numberParameter(r, "limit", size)
	return api.Query{
		Kind: r.FormValue("kind"), Namespace: r.FormValue("namespace"), Name: r.FormValue("name"),
		Source: r.FormValue("source"), App: s.appName(r), Search: r.FormValue("q"), Limit: limit, Continue: r.FormValue("continue"),
	}, err
}

func (s *server) env(r *http.Request, _ string) (reply, error) {
	containers, err := s.Reporter.Env(r.Context(), s.Images, object.Pod.Key(r.PathValue("namespace"), r.PathValue("pod")))
	return ok(map[string]any{"containers": containers}), err
}

func boolParameter(r *http.Request, name string) (bool, error) {
	text := r.FormValue(name)
	value, err := strconv.ParseBool(text)
	if text != "" && err != nil {
		return false, fmt.Errorf("%w: %s is %q; write true or false", api.ErrBadRequest, name, text)
	}
	return value, nil
}

func numberParameter(r *http.Request, name string, otherwise int) (int, error) {
	text := r.FormValue(name)
	if text == "" {
		return otherwise, nil
	}
	value, err := strconv.Atoi(text)
	if err != nil || value < 1 {
		return 0, fmt.Errorf("%w: %s is %q; write a whole number from 1", api.ErrBadRequest, name, text)
	}
	return value, nil
}
