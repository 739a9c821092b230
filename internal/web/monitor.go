package web

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"time"
)

// readyWithin bounds the wait for first looks, so that a remote that hangs can't hide the page that says so.
const readyWithin = 10 * time.Second

// readiness answers 200 once each source has been looked at, whatever came of it.
// It never goes back: the page is needed most when a source is in trouble.
func (s *server) readiness() http.HandlerFunc {
	var ready atomic.Bool
	started := time.Now()
	return func(w http.ResponseWriter, _ *http.Request) {
		if !ready.Load() && time.Since(started) < readyWithin && s.Engine.Starting() {
			http.Error(w, "starting", http.StatusServiceUnavailable)
			return
		}
		ready.Store(true)
		fmt.Fprintln(w, "ok")
	}
}

// forReaders gives a handler the API's rule for reads.
func (s *server) forReaders(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !s.mayRead(r, s.visitor(r)) {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, `send "Authorization: Bearer TOKEN"`, http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	}
}
