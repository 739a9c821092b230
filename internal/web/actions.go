package web

import (
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"syncd/internal/api"
	"syncd/internal/object"
)

var verbTitles = map[api.Verb]string{
	api.Scale: "Scale", api.SetImage: "Set the image of", api.SetEnv: "Change the env of",
	api.Replace: "Edit", api.Restart: "Restart", api.Run: "Run", api.Delete: "Delete", api.Create: "Create",
}

func (s *server) editForm(r *http.Request, actor string) (*page, error) {
	verb, key := api.Verb(r.FormValue("action")), keyOf(r.Form)
	if verbTitles[verb] == "" {
		return nil, fmt.Errorf("action %q %w", verb, api.ErrNotFound)
	}
	p, title, next := formPage{Verb: string(verb), Values: r.Form}, "Create an object", "/objects?unmanaged=on"
	if verb != api.Create {
		var err error
		p.Object, err = s.Reporter.Detail(key)
		if err != nil && r.Method != http.MethodPost { // once it is posted the change says so, and the form keeps what was typed
			return nil, err
		}
		p.Values.Set("from", s.openedFrom(r))
		p.Object.Key, title, next = key, verbTitles[verb]+" "+p.Object.Label, link("/object", key)
		isReplaced := verb == api.Restart && key.Is(object.Pod) && p.Object.Family != nil // by its owner, under another name
		if verb == api.Delete || isReplaced {
			next = afterRemoval(p.Values.Get("from"), p.Object)
		}
	}
	if r.Method != http.MethodPost {
		suggest(p.Values, "ttl", api.Span(s.Overrides.DefaultTTL()))
		if verb == api.Replace {
			suggest(p.Values, "manifest", p.Object.Editable)
		} else if verb == api.Scale && p.Object.Replicas != nil {
			suggest(p.Values, "replicas", strconv.FormatInt(*p.Object.Replicas, 10))
		}
		if verb != api.Restart && verb != api.Run && verb != api.Delete {
			return previewed(r, p, title, next, nil)
		}
	}
	return previewed(r, p, title, next, func(sent submission) (api.Effect, error) {
		edit, err := editOf(r, verb, key)
		if edit.DryRun, edit.Confirm, edit.Digest = sent.dryRun, sent.confirm, sent.digest; err != nil {
			return api.Effect{}, err
		}
		return s.Overrides.Override(r.Context(), actor, edit)
	})
}

// suggest fills in a field, unless the visitor did so before signing in.
func suggest(values url.Values, name, value string) {
	if !values.Has(name) {
		values.Set(name, value)
	}
}

func editOf(r *http.Request, verb api.Verb, key object.Key) (api.Edit, error) {
	edit := api.Edit{
		Action: verb, Kind: kindOf(r), Namespace: key.Namespace, Name: key.Name,
		Container: r.FormValue("container"), Image: strings.TrimSpace(r.FormValue("image")), Manifest: r.FormValue("manifest"),
		Orphan: r.FormValue("orphan") != "", Reason: r.FormValue("reason"), TTL: r.FormValue("ttl"),
		Set: map[string]string{}, Unset: strings.Fields(strings.ReplaceAll(r.FormValue("unset"), ",", " ")),
	}
	if verb == api.Scale {
		replicas, err := strconv.ParseInt(strings.TrimSpace(r.FormValue("replicas")), 10, 32)
		if err != nil {
			return edit, api.InvalidField("replicas", "is not a whole number")
		}
		edit.Replicas = new(int32(replicas))
	}
	for line := range strings.Lines(r.FormValue("set")) {
		name, value, found := strings.Cut(strings.TrimRight(line, "\r\n"), "=")
		name = strings.TrimSpace(name)
		if found {
			edit.Set[name] = value
		} else if name != "" {
			return edit, api.InvalidField("set", fmt.Sprintf("%q is not of the form NAME=value", name))
		}
	}
	return edit, nil
}

func (s *server) revertForm(r *http.Request, actor string) (*page, error) {
	title, next := "Revert", "/drift"
	if app := r.FormValue("app"); app != "" {
		title, next = "Revert app "+app, pageOf(r)
	}
	return previewed(r, formPage{Verb: "revert", Values: r.Form}, title, next, func(sent submission) (api.Effect, error) {
		return s.Overrides.Revert(r.Context(), actor, api.Reversion{Selection: s.selection(r), DryRun: sent.dryRun, Confirm: sent.confirm, Digest: sent.digest})
	})
}

func (s *server) rollbackForm(r *http.Request, actor string) (*page, error) {
	request := api.Rollback{Source: r.FormValue("source"), App: r.FormValue("app"), Revision: r.FormValue("revision"), Reason: r.FormValue("reason")}
	title := "Roll back to " + api.Short(request.Revision)
	if request.App != "" {
		title = "Roll back app " + request.App + " to " + api.Short(request.Revision)
	}
	return previewed(r, formPage{Verb: "rollback", Values: r.Form}, title, pageOf(r), func(sent submission) (api.Effect, error) {
		request.DryRun, request.Confirm, request.Digest = sent.dryRun, sent.confirm, sent.digest
		return s.Overrides.Rollback(r.Context(), actor, request)
	})
}

func (s *server) releaseForm(r *http.Request, actor string) (*page, error) {
	request := api.Release{Source: r.FormValue("source"), App: r.FormValue("app")}
	title := "Release the rollback"
	if request.App != "" {
		title += " of app " + request.App
	}
	return previewed(r, formPage{Verb: "release", Values: r.Form}, title, pageOf(r), func(sent submission) (api.Effect, error) {
		if sent.dryRun {
			return s.Overrides.PreviewRelease(r.Context(), request)
		}
		request.Digest, request.Confirm = sent.digest, sent.confirm
		if sent.digest == "" {
			return api.Effect{}, api.ErrOutdated
		}
		_, err := s.Overrides.Release(r.Context(), actor, request)
		return api.Effect{}, err
	})
}

// pageOf returns the page of the app that a form is about, or else the overview.
func pageOf(r *http.Request) string {
	if r.FormValue("app") == "" {
		return "/"
	}
	return appLink("/app", r.FormValue("source"), r.FormValue("app"))
}

func (s *server) syncNow(r *http.Request, actor string) error {
	request, err := syncRequest(r, actor)
	if err == nil {
		_, err = s.Overrides.Sync(r.Context(), request)
	}
	return err
}

func (s *server) resumeNow(r *http.Request, actor string) error {
	return s.Overrides.Resume(actor, r.FormValue("source"), r.FormValue("app"))
}
