package web

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/sync"
)

// form guards a page that changes something: it needs a visitor who has signed
// in and, to be posted, the token that only this server's own forms carry.
func (s *server) form(handle func(r *http.Request, actor string) (*page, error)) http.Handler {
	return s.page(func(r *http.Request) (*page, error) {
		if err := r.ParseForm(); err != nil {
			return nil, errors.Join(sync.ErrBadRequest, err)
		}
		switch v := s.visitor(r); {
		case v.Name == "":
			next := r.URL.RequestURI()
			if r.Method == http.MethodPost {
				next = back(r)
			}
			return &page{Template: "signin", Title: "Sign in", Code: http.StatusUnauthorized, Data: signInPage{Next: next}}, nil
		case r.Method == http.MethodPost && subtle.ConstantTimeCompare([]byte(r.PostFormValue("csrf")), []byte(v.CSRF)) != 1:
			return &page{Template: "error", Title: "Forbidden", Code: http.StatusForbidden, Data: "The form is not from this page. Load it again."}, nil
		default:
			return handle(r, v.Name)
		}
	})
}

// back is the page from which a form was sent.
func back(r *http.Request) string {
	from, err := url.Parse(r.Referer())
	if err != nil {
		return "/"
	}
	return localPath(from.RequestURI())
}

// button is a form that does one thing and returns to its page.
func (s *server) button(do func(r *http.Request, actor string) error) http.Handler {
	return s.form(func(r *http.Request, actor string) (*page, error) { return &page{Redirect: back(r)}, do(r, actor) })
}

// formPage is a change that is shown before it is made.
type formPage struct {
	Verb     string
	Values   url.Values // as typed
	Object   sync.Detail
	Effect   *sync.Effect
	Problems object.Problems
	// Shown identifies the values that Effect is of.
	Shown string
}

// previewed runs a change as a dry run, unless its form was posted with "apply"
// after showing these very values, with an effect on the same objects. Then it goes to next.
func previewed(r *http.Request, p formPage, title, next string, change func(dryRun bool) (sync.Effect, error)) (*page, error) {
	shown := &page{Template: "form", Title: title, Data: &p}
	typed := url.Values{}
	for name, values := range p.Values {
		if name != "apply" && name != "shown" && name != "csrf" && name != "reason" && name != "ttl" && values[0] != "" {
			typed.Set(name, strings.ReplaceAll(values[0], "\r\n", "\n"))
		}
	}
	if change == nil {
		return shown, nil
	}
	effect, err := change(true)
	for _, c := range effect.Changes {
		typed.Add(" effect", string(c.Action)+" "+c.Key().ID())
	}
	p.Shown = reconcile.Fingerprint(fmt.Append(nil, typed.Encode(), effect.Holds))
	apply := err == nil && r.PostFormValue("apply") != "" && r.PostFormValue("shown") == p.Shown
	if apply {
		_, err = change(false)
	}
	switch invalid, isInvalid := errors.AsType[*sync.Invalid](err); {
	case isInvalid:
		shown.Code, p.Problems = statusOf(err), invalid.Problems
	case err != nil:
		shown.Code, p.Problems = statusOf(err), object.Problems{{Message: err.Error()}}
	case apply:
		return &page{Redirect: next}, nil
	default:
		p.Effect = &effect
	}
	return shown, nil
}
