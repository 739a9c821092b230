package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"syncd/internal/sync"
)

// decode reads a request's JSON body, in which an unknown field is an error.
func decode[T any](r *http.Request) (body T, err error) {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&body); err != nil {
		return body, fmt.Errorf("%w: reading the body: %w", sync.ErrBadRequest, err)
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

func selection(r *http.Request) sync.Selection {
	return sync.Selection{
		Source: r.FormValue("source"), Kind: kindOf(r), Namespace: r.FormValue("namespace"),
		Name: r.FormValue("name"), Field: r.FormValue("field"), Override: r.FormValue("override"),
	}
}

func (s *server) drift(r *http.Request, _ string) (reply, error) {
	items, err := s.Engine.Drift(selection(r), "")
	return ok(map[string]any{"items": items}), err
}

func (s *server) unmanaged(r *http.Request, _ string) (reply, error) {
	query, err := objectQuery(r, 500)
	if err != nil {
		return reply{}, err
	}
	query.Unmanaged = true
	listing, err := s.Engine.List(query)
	return ok(listing), err
}

func (s *server) export(r *http.Request, _ string) (reply, error) {
	export, err := s.Engine.Export(r.Context(), selection(r))
	return ok(export), err
}

func (s *server) overrides(*http.Request, string) (reply, error) {
	return ok(map[string]any{"items": s.Engine.Overrides()}), nil
}

func (s *server) override(r *http.Request, actor string) (reply, error) {
	edit, err := decode[sync.Edit](r)
	if err != nil {
		return reply{}, err
	}
	effect, err := s.Engine.Override(r.Context(), actor, edit)
	if edit.DryRun {
		return ok(effect), err
	}
	return reply{http.StatusCreated, effect}, err
}

func (s *server) extend(r *http.Request, actor string) (reply, error) {
	body, err := decode[sync.Extension](r)
	if err != nil {
		return reply{}, err
	}
	override, err := s.Engine.Extend(r.Context(), actor, r.PathValue("id"), body)
	return ok(override), err
}

func (s *server) endOverride(r *http.Request, actor string) (reply, error) {
	confirm, err := boolParameter(r, "confirm")
	if err != nil {
		return reply{}, err
	}
	request := sync.Reversion{Selection: sync.Selection{Override: r.PathValue("id")}, Confirm: confirm, Digest: r.FormValue("digest")}
	effect, err := s.Engine.Revert(r.Context(), actor, request)
	return ok(effect), err
}

func (s *server) revert(r *http.Request, actor string) (reply, error) {
	body, err := decode[sync.Reversion](r)
	if err != nil {
		return reply{}, err
	}
	effect, err := s.Engine.Revert(r.Context(), actor, body)
	return ok(effect), err
}

func (s *server) pause(r *http.Request, actor string) (reply, error) {
	body, err := decode[sync.Pause](r)
	if err == nil {
		err = s.Engine.Pause(r.Context(), actor, body.Source, body.Reason, body.TTL)
	}
	return ok(s.Engine.Status()), err
}

func (s *server) resume(r *http.Request, actor string) (reply, error) {
	err := s.Engine.Resume(r.Context(), actor, r.FormValue("source"))
	return ok(s.Engine.Status()), err
}

func (s *server) rollback(r *http.Request, actor string) (reply, error) {
	request, err := decode[sync.Rollback](r)
	if err != nil {
		return reply{}, err
	}
	effect, err := s.Engine.Rollback(r.Context(), actor, request)
	return ok(effect), err
}

func (s *server) release(r *http.Request, actor string) (reply, error) {
	dryRun, badDryRun := boolParameter(r, "dryRun")
	confirm, badConfirm := boolParameter(r, "confirm")
	var results []sync.Result
	err := errors.Join(badDryRun, badConfirm)
	switch source, digest := r.FormValue("source"), r.FormValue("digest"); {
	case err != nil:
	case dryRun:
		effect, err := s.Engine.PreviewRelease(r.Context(), source)
		return ok(effect), err
	case digest != "":
		results, err = s.Engine.ReleaseAsPreviewed(r.Context(), actor, source, digest, confirm)
	case confirm:
		err = fmt.Errorf("%w: confirm needs the digest of a dry run", sync.ErrBadRequest)
	default:
		results, err = s.Engine.Release(r.Context(), actor, source)
	}
	return ok(map[string]any{"sources": results}), err
}
