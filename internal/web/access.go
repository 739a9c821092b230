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
