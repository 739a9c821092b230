package web

import (
	"cmp"
	"crypto/subtle"
	"errors"
	"net/http"
	"net/url"

	"syncd/internal/access"
	"syncd/internal/api"
	"syncd/internal/object"
	"syncd/internal/report"
	"syncd/internal/state"
)

// formHandler shows a form, or takes what was posted to it.
type formHandler func(r *http.Request, actor string) (*page, error)

// ofKnownSubject opens no form about a source, an app or an override that doesn't exist.
// A form that is posted is shown again even so, with what was typed.
func (s *server) ofKnownSubject(handle formHandler) formHandler {
	return func(r *http.Request, actor string) (*page, error) {
		if r.Method != http.MethodPost {
			if err := s.checkSelection(r); err != nil {
				return nil, err
			}
		}
		return handle(r, actor)
	}
}

func (s *server) checkSelection(r *http.Request) error {
	return s.Reporter.CheckSelection(s.Engine.View(), s.selection(r))
}

// form guards a page that changes something: it needs a visitor who has signed in with a token
// that may write and, to be posted, the token that only this server's own forms carry.
func (s *server) form(handle formHandler) http.Handler {
	return s.page(func(r *http.Request) (*page, error) {
		if err := r.ParseForm(); err != nil {
			return nil, errors.Join(api.ErrBadRequest, err)
		}
		switch v := s.visitor(r); {
		case v.Name == "":
			return s.signInFirst(r), nil
		case v.ReadOnly:
			return &page{Template: "error", Title: "Forbidden", Code: http.StatusForbidden, Data: "Nothing can be changed: " + access.ReadOnlyRefusal(v.Name) + "."}, nil
		case r.Method == http.MethodPost && subtle.ConstantTimeCompare([]byte(r.PostFormValue("csrf")), []byte(v.CSRF)) != 1:
			return &page{Template: "error", Title: "Forbidden", Code: http.StatusForbidden, Data: "The form is not from this page. Load it again."}, nil
		default:
			return handle(r, v.Name)
		}
	})
}

// referringPage is the page from which a form was sent.
func referringPage(r *http.Request) string {
	from, err := url.Parse(r.Referer())
	if err != nil {
		return "/"
	}
	return localPath(from.RequestURI())
}

// button is a form that does one thing and returns to its page.
func (s *server) button(do func(r *http.Request, actor string) error) http.Handler {
	return s.form(func(r *http.Request, actor string) (*page, error) {
		return &page{Redirect: referringPage(r)}, do(r, actor)
	})
}

// formPage is a change that is shown before it is made.
type formPage struct {
	Verb     string
	Values   url.Values // as typed
	Object   report.Detail
	Effect   *api.Effect
	Problems object.Problems
	// Unapplied says why Apply led to another preview.
	Unapplied string
	// Override is the one to extend, and Pause the one that a new pause would replace.
	Override *api.OverrideStatus
	Pause    *state.Pause
}

// DeadlineLabel is the label of the form's ttl.
func (p *formPage) DeadlineLabel() string {
	switch {
	case p.Verb == "pause":
		return "Resume after"
	case p.Verb == "extend":
		return "End it this long from now"
	case p.Effect != nil && len(p.Effect.Holds) > 0:
		return "End the override after"
	}
	return "Undo it after"
}

// Describe words a problem. If it is about an input of the form, it calls that by its label.
func (p *formPage) Describe(problem object.Problem) string {
	labels := map[string]string{
		"ttl": p.DeadlineLabel(), "reason": "Reason", "replicas": "Replicas", "container": "Container", "set": "Set", "unset": "Unset these names", "manifest": "YAML",
	}
	if problem.Object == "" {
		problem.Field = cmp.Or(labels[problem.Field], problem.Field)
	}
	return problem.Error()
}

// submission is what a form's buttons and checkbox ask for.
type submission struct {
	dryRun, confirm bool
	digest          string
}

const outdated = "Nothing was applied: the form or the objects have changed since the preview. This is what it would do now."

// previewed makes a change if its form was posted with "apply", and its effect is the one that the
// form showed. Then it goes to next. Otherwise it shows a dry run. Change is nil for a form that is still empty.
func previewed(r *http.Request, p formPage, title, next string, change func(submission) (api.Effect, error)) (*page, error) {
	shown := &page{Template: "form", Title: title, Data: &p}
	if change == nil {
		return shown, nil
	}
	var refusal error
	if digest := r.PostFormValue("shown"); r.PostFormValue("apply") != "" && digest != "" {
		_, refusal = change(submission{confirm: r.PostFormValue("confirm") != "", digest: digest})
		if refusal == nil {
			return &page{Redirect: next}, nil
		} else if errors.Is(refusal, api.ErrOutdated) {
			p.Unapplied, refusal = outdated, nil
		}
		// A cluster may take a part of a revert or a restart, which write several objects.
		if errors.As(refusal, new(*api.Invalid)) && p.Verb != "revert" && p.Verb != string(api.Restart) {
			p.Unapplied = "Nothing was applied."
		}
	}
	effect, err := change(submission{dryRun: true})
	if err == nil {
		p.Effect = &effect
	} else if p.Unapplied != "" {
		p.Unapplied = "Nothing was applied."
	}
	if err = cmp.Or(refusal, err); err != nil {
		shown.Code, p.Problems = statusOf(err), problemsOf(err)
	}
	return shown, nil
}

func problemsOf(err error) object.Problems {
	if invalid, ok := errors.AsType[*api.Invalid](err); ok {
		return invalid.Problems
	}
	return object.Problems{{Message: err.Error()}}
}
