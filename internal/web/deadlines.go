package web

import (
	"errors"
	"net/http"
	"time"

	"syncd/internal/state"
	"syncd/internal/sync"
)

// The forms that only set a deadline. In place of a preview each shows today's deadline, and sends it back as "shown".

func (s *server) pauseForm(r *http.Request, actor string) (*page, error) {
	source := r.FormValue("source")
	p := formPage{Verb: "pause", Values: r.Form, Pause: s.pauseOf(source)}
	return deadlineForm(r, p, "Pause source "+source, s.Engine.DefaultTTL(), func(shown time.Time) error {
		if p.Pause != nil && !p.Pause.Expires.Equal(shown) {
			return sync.ErrOutdated
		}
		return s.Engine.Pause(r.Context(), actor, source, r.FormValue("reason"), r.FormValue("ttl"))
	}), nil
}

// pauseOf returns nil if the source is not paused. The name may be empty if there is only one.
func (s *server) pauseOf(name string) *state.Pause {
	for _, source := range s.Engine.Status().Sources {
		if source.Name == name || name == "" {
			return source.Pause
		}
	}
	return nil
}

func (s *server) extendForm(r *http.Request, actor string) (*page, error) {
	override, err := s.Engine.FindOverride(r.FormValue("override"))
	if err != nil {
		return nil, err
	}
	p := formPage{Verb: "extend", Values: r.Form, Override: &override}
	later := max(0, time.Until(override.Expires)).Round(time.Minute) + max(s.Engine.DefaultTTL(), time.Minute)
	return deadlineForm(r, p, "Extend override "+override.ID, later, func(shown time.Time) error {
		_, err := s.Engine.Extend(r.Context(), actor, override.ID, sync.Extension{TTL: r.FormValue("ttl"), Shorten: r.FormValue("shorten") != "", Expires: shown})
		return err
	}), nil
}

func deadlineForm(r *http.Request, p formPage, title string, suggested time.Duration, do func(shown time.Time) error) *page {
	form := &page{Template: "form", Title: title, Data: &p}
	if r.Method != http.MethodPost {
		p.Values.Set("ttl", sync.Span(suggested))
		return form
	}
	shown, _ := time.Parse(time.RFC3339Nano, r.PostFormValue("shown")) // zero if the form showed no deadline
	switch err := do(shown); {
	case err == nil:
		return &page{Redirect: "/"}
	case errors.Is(err, sync.ErrOutdated):
		p.Unapplied = "Nothing was applied: someone has set another deadline since you opened this form."
	default:
		form.Code, p.Problems = statusOf(err), problemsOf(err)
	}
	return form
}
