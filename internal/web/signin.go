package web

import (
	"net/http"
	"net/url"
	"strings"

	"syncd/internal/access"
)

// typedPrefix starts the names under which the sign-in form carries the fields of the form that it interrupted.
const typedPrefix = "typed."

type signInPage struct {
	Next, Error string
	Typed       url.Values // with typedPrefix
}

// signInFirst asks for a token, and then leads to what the request was for. What was typed into a form is kept.
func (s *server) signInFirst(r *http.Request) *page {
	data := signInPage{Next: r.URL.RequestURI()}
	isForm := s.forms[r.URL.Path] != nil
	switch {
	case r.Method == http.MethodPost && isForm:
		data.Next, data.Typed = formAddress(r), url.Values{}
		for name, values := range r.PostForm {
			data.Typed[typedPrefix+name] = values
		}
	case r.Method == http.MethodPost:
		data.Next = referringPage(r)
	case isForm:
		query := r.URL.Query()
		query.Set("from", s.openedFrom(r))
		data.Next = r.URL.Path + "?" + query.Encode()
	}
	return &page{Template: "signin", Title: "Sign in", Code: http.StatusUnauthorized, Data: data}
}

func (s *server) signInForm(w http.ResponseWriter, r *http.Request) {
	if r.URL.Query().Has("token") {
		s.signIn(w, r)
		return
	}
	s.render(w, r, &page{Template: "signin", Title: "Sign in", Data: signInPage{Next: r.FormValue("next")}})
}

func (s *server) signIn(w http.ResponseWriter, r *http.Request) {
	data := signInPage{Next: localPath(r.FormValue("next")), Typed: url.Values{}}
	for name, values := range r.PostForm {
		if strings.HasPrefix(name, typedPrefix) {
			data.Typed[name] = values
		}
	}
	token, ok := s.Tokens.Find(r.FormValue("token"))
	if !ok {
		data.Error = "That is not one of this daemon's tokens."
		s.render(w, r, &page{Template: "signin", Title: "Sign in", Code: http.StatusUnauthorized, Data: data})
		return
	}
	_ = s.sessions.End(s.sessionID(r)) // its cookie is about to go, and Sign out could never reach it
	session := s.sessions.Begin(token)
	s.setSession(w, r, session, int(access.SessionLifetime.Seconds()))
	path, _, _ := strings.Cut(data.Next, "?")
	if len(data.Typed) == 0 || s.forms[path] == nil {
		http.Redirect(w, r, data.Next, http.StatusSeeOther)
		return
	}

	// The form is the answer, since a redirect would put what was typed, perhaps a Secret, into an address.
	// It is asked for with GET, so that signing in applies nothing.
	form := r.Clone(r.Context())
	form.Method, form.URL, form.Form, form.PostForm = http.MethodGet, &url.URL{Path: path}, url.Values{}, url.Values{}
	for name, values := range data.Typed {
		form.Form[strings.TrimPrefix(name, typedPrefix)] = values
	}
	form.Header.Set("Cookie", s.cookieName()+"="+session)
	s.forms[path].ServeHTTP(w, form)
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
