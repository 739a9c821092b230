package web

import (
	"errors"
	"net/http"
	"time"

	"syncd/internal/api"
)

// The forms that only set a deadline. In place of a preview each shows today's deadline, and sends it back as "shown".

func (s *server) pauseForm(r *http.Request, actor string) (*page, error) {
	request := api.Pause{Source: r.FormValue("source"), App: r.FormValue("app"), Reason: r.FormValue("reason"), TTL: r.FormValue("ttl")}
	app, err := s.Reporter.App(request.Source, request.App)
	if err != nil {
		return nil, err
	}
	p, title := formPage{Verb: "pause", Values: r.Form}, "Pause source "+app.Source
	if request.App != "" {
		title = "Pause app " + app.Name
	}
	if !app.PausedWithSource {
		p.Pause = app.Pause
	}
	return deadlineForm(r, p, title, s.Overrides.DefaultTTL(), func(shown time.Time) error {
		if p.Pause != nil && !p.Pause.Expires.Equal(shown) {
			return api.ErrOutdated
		}
		return s.Overrides.Pause(actor, request)
	}), nil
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
		suggest(p.Values, "ttl", api.Span(suggested))
		return form
	}
	shown, _ := time.Parse(time.RFC3339Nano, r.PostFormValue("shown")) // zero if the form showed no deadline
	switch err := do(shown); {
	case err == nil:
		return &page{Redirect: pageOf(r)}
	case errors.Is(err, api.ErrOutdated):
		p.Unapplied = "Nothing was applied: someone has set another deadline since you opened this form."
	default:
		form.Code, p.Problems = statusOf(err), problemsOf(err)
	}
	return form
}
