package web

import (
	"net"
	"net/http"
	"net/url"
	"strings"

	"syncd/internal/access"
)

const sessionPurpose = "session"

// visitor is who made a request. Name is empty for someone who hasn't signed in.
type visitor struct {
	Name string
	CSRF string // what their forms must send back
}

func (s *server) visitor(r *http.Request) visitor {
	token, ok := s.Tokens.Bearer(r.Header.Get("Authorization"))
	if cookie, err := r.Cookie(s.cookieName()); !ok && err == nil {
		token, ok = s.Tokens.Derived(sessionPurpose, cookie.Value)
	}
	if !ok {
		return visitor{}
	}
	return visitor{Name: token.Name, CSRF: access.Derive(token.Token, "csrf")}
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
	s.setSession(w, r, access.Derive(token.Token, sessionPurpose), 30*24*60*60)
	http.Redirect(w, r, localPath(r.FormValue("next")), http.StatusSeeOther)
}

func (s *server) signOut(w http.ResponseWriter, r *http.Request) {
	s.setSession(w, r, "", -1)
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
