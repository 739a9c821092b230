package web

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"syncd/internal/api"
)

// errSourceUnreadable is wrapped by the error of an export that could not get its source's files.
var errSourceUnreadable = errors.New("a patch needs the source's newest files, so try again once syncd can read them")

func errorPage(err error) *page {
	p := &page{Template: "error", Title: http.StatusText(statusOf(err)), Code: statusOf(err), Data: err.Error()}
	if errors.Is(err, errSourceUnreadable) {
		p.Title = "The source can't be read"
	}
	return p
}

// orNotFound answers an address that no route has with a page, or under /v1/ with JSON. A wrong method is left to the mux.
func (s *server) orNotFound(mux *http.ServeMux) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		isRouted := func(method string) bool {
			_, pattern := mux.Handler(&http.Request{Method: method, Host: r.Host, URL: r.URL})
			return pattern != ""
		}
		if slices.ContainsFunc([]string{http.MethodGet, http.MethodPost, http.MethodPatch, http.MethodDelete}, isRouted) {
			mux.ServeHTTP(w, r)
			return
		}
		err := fmt.Errorf("address %s %w", r.URL.Path, api.ErrNotFound)
		if strings.HasPrefix(r.URL.Path, "/v1/") {
			reply{http.StatusNotFound, failure{Error: err.Error()}}.write(w)
		} else {
			s.render(w, r, errorPage(err))
		}
	})
}
