package web

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"syncd/internal/object"
	"syncd/internal/sync"
)

var verbTitles = map[sync.Verb]string{
	sync.Scale: "Scale", sync.SetImage: "Set the image of", sync.SetEnv: "Change the env of",
	sync.Replace: "Edit", sync.Restart: "Restart", sync.Delete: "Delete", sync.Create: "Create",
}

func (s *server) editForm(r *http.Request, actor string) (*page, error) {
	verb, key := sync.Verb(r.FormValue("action")), keyOf(r)
	if verbTitles[verb] == "" {
		return nil, fmt.Errorf("action %q %w", verb, sync.ErrNotFound)
	}
	p, title, next := formPage{Verb: string(verb), Values: r.Form}, "Create an object", "/objects?unmanaged=on"
	if verb != sync.Create {
		p.Object, _ = s.Engine.Detail(key) // if it has gone, the change says so, and the form keeps what was typed
		p.Object.Key, title, next = key, verbTitles[verb]+" "+key.String(), "/"
		if verb != sync.Delete && !key.Is(object.Pod) {
			next = link("/object", key)
		}
	}
	if r.Method != http.MethodPost {
		p.Values.Set("ttl", sync.Span(s.Engine.DefaultTTL()))
		if verb == sync.Replace {
			p.Values.Set("manifest", p.Object.Editable)
		} else if verb == sync.Scale && p.Object.Replicas != nil {
			p.Values.Set("replicas", strconv.FormatInt(*p.Object.Replicas, 10))
		}
		if verb != sync.Restart && verb != sync.Delete {
			return previewed(r, p, title, next, nil)
		}
	}
	return previewed(r, p, title, next, func(sent submission) (sync.Effect, error) {
		edit, err := editOf(r, verb, key)
		if edit.DryRun, edit.Confirm, edit.Digest = sent.dryRun, sent.confirm, sent.digest; err != nil {
			return sync.Effect{}, err
		}
		return s.Engine.Override(r.Context(), actor, edit)
	})
}

func editOf(r *http.Request, verb sync.Verb, key object.Key) (sync.Edit, error) {
	edit := sync.Edit{
		Action: verb, Kind: kindOf(r), Namespace: key.Namespace, Name: key.Name,
		Container: r.FormValue("container"), Image: strings.TrimSpace(r.FormValue("image")), Manifest: r.FormValue("manifest"),
		Orphan: r.FormValue("orphan") != "", Reason: r.FormValue("reason"), TTL: r.FormValue("ttl"),
		Set: map[string]string{}, Unset: strings.Fields(strings.ReplaceAll(r.FormValue("unset"), ",", " ")),
	}
	if verb == sync.Scale {
		replicas, err := strconv.ParseInt(strings.TrimSpace(r.FormValue("replicas")), 10, 32)
		if err != nil {
			return edit, &sync.Invalid{Problems: object.Problems{{Field: "replicas", Message: "is not a whole number"}}}
		}
		edit.Replicas = new(int32(replicas))
	}
	for line := range strings.Lines(r.FormValue("set")) {
		name, value, found := strings.Cut(strings.TrimRight(line, "\r\n"), "=")
		if name = strings.TrimSpace(name); found {
			edit.Set[name] = value
		} else if name != "" {
			return edit, &sync.Invalid{Problems: object.Problems{{Field: "set", Message: fmt.Sprintf("%q is not of the form NAME=value", name)}}}
		}
	}
	return edit, nil
}

func (s *server) revertForm(r *http.Request, actor string) (*page, error) {
	return previewed(r, formPage{Verb: "revert", Values: r.Form}, "Revert", "/drift", func(sent submission) (sync.Effect, error) {
		return s.Engine.Revert(r.Context(), actor, sync.Reversion{Selection: selection(r), DryRun: sent.dryRun, Confirm: sent.confirm, Digest: sent.digest})
	})
}

func (s *server) rollbackForm(r *http.Request, actor string) (*page, error) {
	request := sync.Rollback{Source: r.FormValue("source"), Revision: r.FormValue("revision"), Reason: r.FormValue("reason")}
	return previewed(r, formPage{Verb: "rollback", Values: r.Form}, "Roll back to "+sync.Short(request.Revision), "/", func(sent submission) (sync.Effect, error) {
		request.DryRun, request.Confirm, request.Digest = sent.dryRun, sent.confirm, sent.digest
		return s.Engine.Rollback(r.Context(), actor, request)
	})
}

func (s *server) releaseForm(r *http.Request, actor string) (*page, error) {
	source := r.FormValue("source")
	return previewed(r, formPage{Verb: "release", Values: r.Form}, "Release the rollback", "/", func(sent submission) (sync.Effect, error) {
		if sent.dryRun {
			return s.Engine.PreviewRelease(r.Context(), source)
		}
		_, err := s.Engine.ReleaseAsPreviewed(r.Context(), actor, source, sent.digest, sent.confirm)
		return sync.Effect{}, err
	})
}

func (s *server) syncNow(r *http.Request, actor string) error {
	request, err := syncRequest(r, actor)
	if err == nil {
		_, err = s.Engine.Sync(r.Context(), request)
	}
	return err
}

func (s *server) resumeNow(r *http.Request, actor string) error {
	return s.Engine.Resume(r.Context(), actor, r.FormValue("source"))
}
