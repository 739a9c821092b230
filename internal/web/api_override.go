package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"syncd/internal/api"
)

// decode reads a request's JSON body, in which an unknown field is an error.
func decode[T any](r *http.Request) (body T, err error) {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&body); err != nil {
		return body, fmt.Errorf("%w: reading the body: %w", api.ErrBadRequest, err)
	}
	return body, nil
}

// kindOf returns a request's kind, as KIND.GROUP if it has a group, even the empty one.
func kindOf(r *http.Request) string {
	kind := r.FormValue("kind")
	if kind != "" && r.Form.Has("group") {
		return kind + "." + r.FormValue("group")
	}
	return kind
}

// appName returns the whole name of the app that a request names.
func (s *server) appName(r *http.Request) string {
	return s.Reporter.WholeName(r.FormValue("source"), r.FormValue("app"))
}

func (s *server) selection(r *http.Request) api.Selection {
	return api.Selection{
		Source: r.FormValue("source"), App: s.appName(r), Kind: kindOf(r), Namespace: r.FormValue("namespace"),
		Name: r.FormValue("name"), Field: r.FormValue("field"), Override: r.FormValue("override"),
	}
}

func (s *server) drift(r *http.Request, _ string) (reply, error) {
	items, err := s.Reporter.Drift(s.selection(r), "")
	return ok(map[string]any{"items": items}), err
}

func (s *server) unmanaged(r *http.Request, _ string) (reply, error) {
	query, err := s.objectQuery(r, apiPageSize)
	if err != nil {
		return reply{}, err
	}
	query.Unmanaged = true
	listing, err := s.Reporter.List(query)
	return ok(listing), err
}

func (s *server) export(r *http.Request, _ string) (reply, error) {
	export, err := s.exportOf(r)
	return ok(export), err
}

func (s *server) exportOf(r *http.Request) (api.Export, error) {
	export, err := s.Overrides.Export(r.Context(), s.selection(r))
	if err != nil && statusOf(err) == http.StatusInternalServerError { // if the request is not at fault, only reading the source can fail
		err = fmt.Errorf("%w; %w", err, errSourceUnreadable)
	}
	return export, err
}

func (s *server) overrides(*http.Request, string) (reply, error) {
	return ok(map[string]any{"items": s.Reporter.Overrides()}), nil
}

func (s *server) override(r *http.Request, actor string) (reply, error) {
	edit, err := decode[api.Edit](r)
	if err != nil {
		return reply{}, err
	}
	effect, err := s.Overrides.Override(r.Context(), actor, edit)
	if edit.DryRun {
		return ok(effect), err
	}
	return reply{http.StatusCreated, effect}, err
}

func (s *server) extend(r *http.Request, actor string) (reply, error) {
	body, err := decode[api.Extension](r)
	if err != nil {
		return reply{}, err
	}
	override, err := s.Overrides.Extend(actor, r.PathValue("id"), body)
	return ok(override), err
}

func (s *server) endOverride(r *http.Request, actor string) (reply, error) {
	confirm, err := boolParameter(r, "confirm")
	if err != nil {
		return reply{}, err
	}
	request := api.Reversion{Selection: api.Selection{Override: r.PathValue("id")}, Confirm: confirm, Digest: r.FormValue("digest")}
	effect, err := s.Overrides.Revert(r.Context(), actor, request)
	return ok(effect), err
}

func (s *server) revert(r *http.Request, actor string) (reply, error) {
	body, err := decode[api.Reversion](r)
	if err != nil {
		return reply{}, err
	}
	effect, err := s.Overrides.Revert(r.Context(), actor, body)
	return ok(effect), err
}

func (s *server) pause(r *http.Request, actor string) (reply, error) {
	body, err := decode[api.Pause](r)
	if err == nil {
		err = s.Overrides.Pause(actor, body)
	}
	return ok(s.Reporter.Status()), err
}

func (s *server) resume(r *http.Request, actor string) (reply, error) {
	err := s.Overrides.Resume(actor, r.FormValue("source"), r.FormValue("app"))
	return ok(s.Reporter.Status()), err
}

func (s *server) rollback(r *http.Request, actor string) (reply, error) {
	request, err := decode[api.Rollback](r)
	if err != nil {
		return reply{}, err
	}
	effect, err := s.Overrides.Rollback(r.Context(), actor, request)
	return ok(effect), err
}

func (s *server) release(r *http.Request, actor string) (reply, error) {
	dryRun, badDryRun := boolParameter(r, "dryRun")
	confirm, badConfirm := boolParameter(r, "confirm")
	request := api.Release{Source: r.FormValue("source"), App: r.FormValue("app"), Digest: r.FormValue("digest"), Confirm: confirm}
	if err := errors.Join(badDryRun, badConfirm); err != nil {
		return reply{}, err
	} else if dryRun {
		effect, err := s.Overrides.PreviewRelease(r.Context(), request)
		return ok(effect), err
	}
	results, err := s.Overrides.Release(r.Context(), actor, request)
	s.Reporter.AddApp(results, request.App)
	return ok(map[string]any{"sources": results}), err
}
