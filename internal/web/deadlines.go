package web

import (
	"errors"
	"net/http"
	"time"

	"syncd/internal/api"
	"syncd/internal/state"
)

// The forms that only set a deadline. In place of a preview each shows today's deadline, and sends it back as "shown".

func (s *server) pauseForm(r *http.Request, actor string) (*page, error) {
	source := r.FormValue("source")
	p := formPage{Verb: "pause", Values: r.Form, Pause: s.pauseOf(source)}
	return deadlineForm(r, p, "Pause source "+source, s.Overrides.DefaultTTL(), func(shown time.Time) error {
		if p.Pause != nil && !p.Pause.Expires.Equal(shown) {
			return api.ErrOutdated
		}
		return s.Overrides.Pause(actor, api.Pause{Source: source, App: r.FormValue("app"), Reason: r.FormValue("reason"), TTL: r.FormValue("ttl")})
	}), nil
}

// pauseOf returns nil if the source is not paused. The name may be empty if there is only one.
func (s *server) pauseOf(name string) *state.Pause {
	for _, source := range s.Reporter.Status().Sources {
		if source.Name == name || name == "" {
			return source.Pause
		}
	}
	return nil
}

func (s *server) extendForm(r *http.Request, actor string) (*page, error) {
	override, err := s.Reporter.FindOverride(r.FormValue("override"))
	if err != nil {
		return nil, err
	}
	p := formPage{Verb: "extend", Values: r.Form, Override: &override}
	later := max(0, time.Until(override.Expires)).Round(time.Minute) + max(s.Overrides.DefaultTTL(), time.Minute)
	return deadlineForm(r, p, "Extend override "+override.ID, later, func(shown time.Time) error {
		_, err := s.Overrides.Extend(actor, override.ID, api.Extension{TTL: r.FormValue("ttl"), Shorten: r.FormValue("shorten") != "", Expires: shown})
		return err
	}), nil
}

func deadlineForm(r *http.Request, p formPage, title string, suggested time.Duration, do func(shown time.Time) error) *page {
	form := &page{Template: "form", Title: title, Data: &p}
	if r.Method != http.MethodPost {
		p.Values.Set("ttl", api.Span(suggested))
		return form
	}
	shown, _ := time.Parse(time.RFC3339Nano, r.PostFormValue("shown")) // zero if the form showed no deadline
	switch err := do(shown); {
	case err == nil:
		return &page{Redirect: "/"}
	case errors.Is(err, api.ErrOutdated):
		p.Unapplied = "Nothing was applied: someone has set another deadline since you opened this form."
	default:
		form.Code, p.Problems = statusOf(err), problemsOf(err)
	}
	return form
}
