package web

import (
	"cmp"
	"errors"
	"net/http"
	"slices"

	"syncd/internal/api"
	"syncd/internal/object"
	"syncd/internal/report"
)

const (
	glance   = 8 // rows of each list on the overview
	pageSize = 50
)

type overviewPage struct {
	api.Status
	Overrides []api.OverrideStatus
	Drift     []api.Drift // what no override explains
	Troubled  []report.Pod
	More      bool // overrides or drift than are shown
	Workloads report.WorkloadList
	Recent    api.History
	Inert     []string
	Trees     map[string]report.Tree
}

func (s *server) overview(*http.Request) (*page, error) {
	p := overviewPage{Status: s.Reporter.Status(), Troubled: s.Reporter.TroubledPods(glance), Inert: s.Reporter.InertKinds(), Trees: s.Reporter.Trees()}
	slices.SortStableFunc(p.Sources, func(a, b api.SourceStatus) int {
		return cmp.Or(a.State.Compare(b.State), cmp.Compare(b.UnhealthyCount, a.UnhealthyCount))
	})
	overrides := s.Reporter.Overrides()
	drift, err := s.Reporter.Drift(api.Selection{}, "")
	if err != nil {
		return nil, err
	}
	drift = slices.DeleteFunc(drift, func(d api.Drift) bool { return d.Override != "" })
	p.Overrides, p.Drift, p.More = first(overrides, glance), first(drift, glance), max(len(overrides), len(drift)) > glance
	if p.Recent, err = s.Reporter.History(api.Selection{}, 0, 4); err != nil {
		return nil, err
	}
	p.Workloads, err = s.Reporter.Workloads(api.Query{Limit: glance})
	return &page{Template: "overview", Title: "Overview", Data: p}, err
}

func first[T any](list []T, n int) []T { return list[:min(len(list), n)] }

type driftPage struct {
	Overrides []api.OverrideStatus
	Drift     []api.Drift
	Total     int
	Filtered  bool
	Next      int // the number of the next page, or zero
	Sources   []string
	Unmanaged api.Listing
}

func (s *server) driftReport(r *http.Request) (*page, error) {
	number, err := numberParameter(r, "page", 1)
	if err != nil {
		return nil, err
	}
	drift, err := s.Reporter.Drift(s.selection(r), r.FormValue("q"))
	if err != nil {
		return nil, err
	}
	of := api.Selection{Source: r.FormValue("source"), App: s.appName(r)}
	overrides := slices.DeleteFunc(s.Reporter.Overrides(), func(o api.OverrideStatus) bool { return !of.PicksOverride(o) })
	p := driftPage{Overrides: first(overrides, pageSize), Total: len(drift), Filtered: r.FormValue("q") != "" || s.selection(r) != api.Selection{}}
	for _, d := range drift {
		if !slices.Contains(p.Sources, d.SourceName) {
			p.Sources = append(p.Sources, d.SourceName)
		}
	}
	number = min(number, max(1, (len(drift)+pageSize-1)/pageSize)) // the last page may have been emptied
	drift = drift[(number-1)*pageSize:]
	if p.Drift = first(drift, pageSize); len(drift) > pageSize {
		p.Next = number + 1
	}
	p.Unmanaged, err = s.Reporter.List(api.Query{Unmanaged: true, App: of.App, Search: r.FormValue("q"), Limit: glance})
	return &page{Template: "drift", Title: "Drift", Data: p}, err
}

func (s *server) patch(r *http.Request) (*page, error) {
	export, err := s.Overrides.Export(r.Context(), s.selection(r))
	if err == nil && r.FormValue("download") != "" {
		return &page{Download: "syncd.patch", Data: export.Patch}, nil
	}
	return &page{Template: "patch", Title: "Back into git", Data: export}, err
}

func (s *server) workloads(r *http.Request) (*page, error) {
	query, err := s.objectQuery(r, pageSize)
	if err != nil {
		return nil, err
	}
	workloads, err := s.Reporter.Workloads(query)
	return &page{Template: "workloads", Title: "Workloads", Data: workloads}, err
}

type objectsPage struct {
	api.Listing
	Kinds []string
}

func (s *server) objectList(r *http.Request) (*page, error) {
	query, err := s.objectQuery(r, pageSize)
	if err != nil {
		return nil, err
	}
	query.Unmanaged = r.FormValue("unmanaged") != ""
	listing, err := s.Reporter.List(query)
	return &page{Template: "objects", Title: "Objects", Data: objectsPage{listing, s.Reporter.Kinds()}}, err
}

type objectPage struct {
	report.Detail
	Overrides []api.OverrideStatus
	Drift     []api.Drift
	Env       []api.ContainerEnv
	// Logs is empty for a visitor who has not signed in, or may only read.
	HasLogs bool
	Logs    []containerLog
}

func keyOf(r *http.Request) object.Key {
	return object.Key{Group: r.FormValue("group"), Kind: r.FormValue("kind"), Namespace: r.FormValue("namespace"), Name: r.FormValue("name")}
}

func (s *server) object(r *http.Request) (*page, error) {
	key := keyOf(r)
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
		p.Env, err = s.Reporter.Env(r.Context(), s.Images, p.EnvOf.Namespace, p.EnvOf.Name)
	}
	if errors.Is(err, api.ErrNotFound) {
		err = nil // a rollout has just replaced that Pod
	}
	return &page{Template: "object", Title: key.String(), Data: p}, err
}
