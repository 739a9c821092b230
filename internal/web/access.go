package web

import (
	"net"
	"net/http"
	"net/url"
	"strings"

	"syncd/internal/access"
)

// visitor is who made a request. Name is empty for someone who hasn't signed in.
type visitor struct {
	Name     string
	ReadOnly bool
	CSRF     string // what their forms must send back
}

func (s *server) visitor(r *http.Request) visitor {
	token, ok := s.Tokens.Bearer(r.Header.Get("Authorization"))
	if !ok {
		token, ok = s.sessions.Find(s.sessionID(r))
	}
	if !ok {
		return visitor{}
	}
	return visitor{Name: token.Name, ReadOnly: token.ReadOnly, CSRF: access.Derive(token.Token, "csrf")}
}

func (s *server) sessionID(r *http.Request) string {
	if cookie, err := r.Cookie(s.cookieName()); err == nil {
		return cookie.Value
	}
	return ""
}

// mayRead lets anyone on this machine read. The Host check keeps out a web page
// whose own name has been made to resolve to loopback.
func (s *server) mayRead(r *http.Request, v visitor) bool {
	host := (&url.URL{Host: r.Host}).Hostname()
	return v.Name != "" || s.Loopback && (strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback())
}

// cookieName differs between daemons, because cookies ignore ports.
func (s *server) cookieName() string {
	return "syncd-" + access.Derive(s.Tokens[0].Token, "cookie name")[:8]
}

type signInPage struct{ Next, Error string }

func (s *server) signInForm(w http.ResponseWriter, r *http.Request) {
	if r.URL.Query().Has("token") {
		s.signIn(w, r)
		return
	}
	s.render(w, r, &page{Template: "signin", Title: "Sign in", Data: signInPage{Next: r.FormValue("next")}})
}

func (s *server) signIn(w http.ResponseWriter, r *http.Request) {
	token, ok := s.Tokens.Find(r.FormValue("token"))
	if !ok {
		s.render(w, r, &page{Template: "signin", Title: "Sign in", Code: http.StatusUnauthorized,
			Data: signInPage{Next: r.FormValue("next"), Error: "That is not one of this daemon's tokens."}})
		return
	}
	_ = s.sessions.End(s.sessionID(r)) // its cookie is about to go, and Sign out could never reach it
	s.setSession(w, r, s.sessions.Begin(token), int(access.SessionLifetime.Seconds()))
	http.Redirect(w, r, localPath(r.FormValue("next")), http.StatusSeeOther)
}

func (s *server) signOut(w http.ResponseWriter, r *http.Request) {
	s.setSession(w, r, "", -1)
	if err := s.sessions.End(s.sessionID(r)); err != nil {
		s.render(w, r, &page{Template: "error", Title: "Signed out", Code: http.StatusInternalServerError, Data: err.Error()})
		return
	}
	http.Redirect(w, r, "/", http.StatusSeeOther)
}

func (s *server) setSession(w http.ResponseWriter, r *http.Request, value string, seconds int) {
	http.SetCookie(w, &http.Cookie{
		Name: s.cookieName(), Value: value, Path: "/", MaxAge: seconds,
		HttpOnly: true, Secure: r.TLS != nil, SameSite: http.SameSiteLaxMode,
	})
}

// localPath keeps a redirect on this server. A browser drops a tab from an address, and takes a backslash for a slash.
func localPath(target string) string {
	if !strings.HasPrefix(target, "/") || strings.HasPrefix(target, "//") || strings.ContainsFunc(target, func(r rune) bool { return r <= ' ' || r == '\\' }) {
		return "/"
	}
	return target
}
