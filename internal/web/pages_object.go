package web

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"syncd/internal/api"
	"syncd/internal/env"
	"syncd/internal/object"
	"syncd/internal/report"
)

type objectPage struct {
	report.Detail
	Overrides []api.OverrideStatus
	Drift     []api.Drift
	Env       []containerEnv
	// Logs is empty for a visitor who has not signed in, or may only read.
	HasLogs bool
	Logs    []containerLog
}

// containerEnv is a container's env with the namespace of what it reads.
type containerEnv struct {
	api.ContainerEnv
	Namespace string
}

// origin is where a value comes from. Link is empty unless that is an object.
type origin struct{ Text, Link string }

// Origin describes the From of a variable or a file.
func (c containerEnv) Origin(from any) origin {
	text := fmt.Sprint(from)
	key, ok := env.ConfigOf(c.Namespace, text)
	if !ok {
		return origin{Text: text}
	}
	return origin{text, link("/object", key)}
}

func (s *server) object(r *http.Request) (*page, error) {
	key := keyOf(r.URL.Query())
	detail, err := s.Reporter.Detail(key)
	if err != nil {
		return nil, err
	}
	p := objectPage{Detail: detail}
	p.Overrides = slices.DeleteFunc(s.Reporter.Overrides(), func(o api.OverrideStatus) bool { return o.Key() != key })
	if p.Drift, err = s.Reporter.Drift(api.Selection{Kind: key.Kind + "." + key.Group, Namespace: key.Namespace, Name: key.Name}, ""); err != nil {
		return nil, err
	}
	p.HasLogs = key.Is(object.Pod) && detail.Live != "" && s.Reporter.Runtime != nil
	if p.HasLogs && s.mayReadLogs(r) {
		p.Logs = s.logs(r.Context(), key, detail.Containers)
	}
	if p.EnvOf.Name != "" {
		var containers []api.ContainerEnv
		containers, err = s.Reporter.Env(r.Context(), s.Images, p.EnvOf)
		for _, container := range containers {
			p.Env = append(p.Env, containerEnv{container, key.Namespace})
		}
	}
	if errors.Is(err, api.ErrNotFound) {
		err = nil // a rollout has just replaced that Pod
	}
	return &page{Template: "object", Title: detail.Label, Data: p}, err
}
