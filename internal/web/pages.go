package web

import (
	"cmp"
	"errors"
	"net/http"
	"slices"

	"syncd/internal/object"
	"syncd/internal/sync"
)

const (
	glance   = 8 // rows of each list on the overview
	pageSize = 50
)

type overviewPage struct {
	sync.Status
	Overrides []sync.OverrideStatus
	Drift     []sync.Drift // what no override explains
	Troubled  []sync.Pod
	More      bool // overrides or drift than are shown
	Workloads sync.WorkloadList
	Recent    sync.History
	Inert     []string
}

// urgency puts first the sources that need someone.
var urgency = []sync.State{sync.Partial, sync.Refused, sync.Held, sync.Unreachable, sync.Waiting, sync.Paused, sync.Pinned, sync.Drifted, sync.Deleting, sync.Pending, sync.Synced}

func (s *server) overview(*http.Request) (*page, error) {
	p := overviewPage{Status: s.Engine.Status(), Troubled: s.Engine.TroubledPods(glance), Inert: s.Engine.InertKinds()}
	slices.SortStableFunc(p.Sources, func(a, b sync.SourceStatus) int {
		return cmp.Or(cmp.Compare(slices.Index(urgency, a.State), slices.Index(urgency, b.State)), cmp.Compare(b.UnhealthyCount, a.UnhealthyCount))
	})
	overrides := s.Engine.Overrides()
	drift, err := s.Engine.Drift(sync.Selection{}, "")
	if err != nil {
		return nil, err
	}
	drift = slices.DeleteFunc(drift, func(d sync.Drift) bool { return d.Override != "" })
	p.Overrides, p.Drift, p.More = first(overrides, glance), first(drift, glance), max(len(overrides), len(drift)) > glance
	if p.Recent, err = s.Engine.History("", 0, 4); err != nil {
		return nil, err
	}
	p.Workloads, err = s.Engine.Workloads(sync.Query{Limit: glance})
	return &page{Template: "overview", Title: "Overview", Data: p}, err
}

func first[T any](list []T, n int) []T { return list[:min(len(list), n)] }

type driftPage struct {
	Overrides []sync.OverrideStatus
	Drift     []sync.Drift
	Total     int
	Filtered  bool
	Next      int // the number of the next page, or zero
	Sources   []string
	Unmanaged sync.Listing
}

func (s *server) driftReport(r *http.Request) (*page, error) {
	number, err := numberParameter(r, "page", 1)
	if err != nil {
		return nil, err
	}
	drift, err := s.Engine.Drift(selection(r), r.FormValue("q"))
	if err != nil {
		return nil, err
	}
	p := driftPage{Overrides: first(s.Engine.Overrides(), pageSize), Total: len(drift), Filtered: r.FormValue("q") != "" || selection(r) != sync.Selection{}}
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
	p.Unmanaged, err = s.Engine.List(sync.Query{Unmanaged: true, Search: r.FormValue("q"), Limit: glance})
	return &page{Template: "drift", Title: "Drift", Data: p}, err
}

func (s *server) patch(r *http.Request) (*page, error) {
	export, err := s.Engine.Export(r.Context(), selection(r))
	if err == nil && r.FormValue("download") != "" {
		return &page{Download: "syncd.patch", Data: export.Patch}, nil
	}
	return &page{Template: "patch", Title: "Back into git", Data: export}, err
}

func (s *server) workloads(r *http.Request) (*page, error) {
	query, err := objectQuery(r, pageSize)
	if err != nil {
		return nil, err
	}
	workloads, err := s.Engine.Workloads(query)
	return &page{Template: "workloads", Title: "Workloads", Data: workloads}, err
}

type objectsPage struct {
	sync.Listing
	Kinds []string
}

func (s *server) objectList(r *http.Request) (*page, error) {
	query, err := objectQuery(r, pageSize)
	if err != nil {
		return nil, err
	}
	query.Unmanaged = r.FormValue("unmanaged") != ""
	listing, err := s.Engine.List(query)
	return &page{Template: "objects", Title: "Objects", Data: objectsPage{listing, s.Engine.Kinds()}}, err
}

type objectPage struct {
	sync.Detail
	Overrides []sync.OverrideStatus
	Drift     []sync.Drift
	Env       []sync.ContainerEnv
	// Logs is empty for a visitor who has not signed in, or may only read.
	HasLogs bool
	Logs    []containerLog
}

func keyOf(r *http.Request) object.Key {
	return object.Key{Group: r.FormValue("group"), Kind: r.FormValue("kind"), Namespace: r.FormValue("namespace"), Name: r.FormValue("name")}
}

func (s *server) object(r *http.Request) (*page, error) {
	key := keyOf(r)
	detail, err := s.Engine.Detail(key)
	if err != nil {
		return nil, err
	}
	p := objectPage{Detail: detail}
	p.Overrides = slices.DeleteFunc(s.Engine.Overrides(), func(o sync.OverrideStatus) bool { return o.Key() != key })
	if p.Drift, err = s.Engine.Drift(sync.Selection{Kind: key.Kind + "." + key.Group, Namespace: key.Namespace, Name: key.Name}, ""); err != nil {
		return nil, err
	}
	p.HasLogs = key.Is(object.Pod) && detail.Live != "" && s.Engine.Runtime != nil
	if v := s.visitor(r); p.HasLogs && v.Name != "" && !v.ReadOnly {
		p.Logs = s.logs(r.Context(), key, detail.Containers)
	}
	if p.EnvOf.Name != "" {
		p.Env, err = s.Engine.Env(r.Context(), s.Images, p.EnvOf.Namespace, p.EnvOf.Name)
	}
	if errors.Is(err, sync.ErrNotFound) {
		err = nil // a rollout has just replaced that Pod
	}
	return &page{Template: "object", Title: key.String(), Data: p}, err
}
