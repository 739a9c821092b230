package web

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"syncd/internal/api"
	"syncd/internal/object"
	"syncd/internal/report"
)

const (
	overviewRows = 8 // of each list
	pageSize     = 50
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

// HasUnhealthyApps reports whether the overview lists apps for their health, which makes a list of Pods a repetition.
func (p overviewPage) HasUnhealthyApps() bool {
	return slices.ContainsFunc(p.Sources, func(s api.SourceStatus) bool { return s.HasApps() && s.UnhealthyCount > 0 })
}

func (s *server) overview(*http.Request) (*page, error) {
	p := overviewPage{Status: s.Reporter.Status(), Troubled: s.Reporter.TroubledPods(overviewRows), Inert: s.Reporter.InertKinds(), Trees: s.Reporter.Trees()}
	slices.SortStableFunc(p.Sources, func(a, b api.SourceStatus) int {
		return cmp.Or(a.State.Compare(b.State), cmp.Compare(b.UnhealthyCount, a.UnhealthyCount))
	})
	overrides := s.Reporter.Overrides()
	drift, err := s.Reporter.Drift(api.Selection{}, "")
	if err != nil {
		return nil, err
	}
	drift = slices.DeleteFunc(drift, func(d api.Drift) bool { return d.Override != "" })
	p.Overrides, p.Drift, p.More = first(overrides, overviewRows), first(drift, overviewRows), max(len(overrides), len(drift)) > overviewRows
	if p.Recent, err = s.Reporter.History(api.Selection{}, 0, 4); err != nil {
		return nil, err
	}
	p.Workloads, err = s.Reporter.Workloads(api.Query{Limit: overviewRows, FirstPage: true})
	return &page{Template: "overview", Title: "Overview", Data: p}, err
}

func first[T any](list []T, n int) []T { return list[:min(len(list), n)] }

type driftPage struct {
	Overrides []api.OverrideStatus
	Drift     []api.Drift
	Total     int
	Filtered  bool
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
	search := report.ParseSearch(r.FormValue("q"))
	overrides := slices.DeleteFunc(s.Reporter.Overrides(), func(o api.OverrideStatus) bool {
		return !s.selection(r).PicksOverride(o) || !search.Matches(o.Key(), append([]string{o.Summary, o.Actor, o.Reason}, o.Fields...)...)
	})
	p := driftPage{Overrides: first(overrides, pageSize), Total: len(drift), Filtered: r.FormValue("q") != "" || s.selection(r) != api.Selection{}}
	for _, d := range drift {
		if !slices.Contains(p.Sources, d.SourceName) {
			p.Sources = append(p.Sources, d.SourceName)
		}
	}
	number = min(number, max(1, (len(drift)+pageSize-1)/pageSize)) // the last page may have been emptied
	drift = drift[(number-1)*pageSize:]
	p.Drift = first(drift, pageSize)
	paging := api.Paging{First: (number-1)*pageSize + 1, Last: (number-1)*pageSize + len(p.Drift), Total: p.Total, Previous: strconv.Itoa(number - 1)}
	if paging.Last < paging.Total {
		paging.Continue = strconv.Itoa(number + 1)
	}
	p.Unmanaged, err = s.Reporter.List(api.Query{Unmanaged: true, App: s.appName(r), Search: r.FormValue("q"), Limit: overviewRows})
	return &page{Template: "drift", Title: "Drift", Data: p, Paging: &paging, Cursor: "page"}, err
}

func (s *server) patch(r *http.Request) (*page, error) {
	export, err := s.exportOf(r)
	if err == nil && r.FormValue("download") != "" {
		return &page{Download: "syncd.patch", Data: export.Patch}, nil
	}
	return &page{Template: "patch", Title: "Back into git", Data: export}, err
}

// listQuery reads the query of a page that lists objects.
func (s *server) listQuery(r *http.Request) (api.Query, error) {
	query, err := s.objectQuery(r, pageSize)
	query.Unmanaged = r.FormValue("unmanaged") != ""
	for name, key := range map[string]*object.Key{"ownedBy": &query.OwnedBy, "selectedBy": &query.SelectedBy} {
		if id := r.FormValue(name); id != "" && key.UnmarshalText([]byte(id)) != nil {
			return query, fmt.Errorf("%w: %s is %q; write kind/group/namespace/name", api.ErrBadRequest, name, id)
		}
	}
	return query, errors.Join(err, s.checkSelection(r))
}

func (s *server) workloads(r *http.Request) (*page, error) {
	query, err := s.listQuery(r)
	if err != nil {
		return nil, err
	}
	workloads, err := s.Reporter.Workloads(query)
	return &page{Template: "workloads", Title: "Workloads", Data: workloads, Paging: &workloads.Paging, Cursor: "continue"}, err
}

type objectsPage struct {
	api.Listing
	Kinds []string
	Query api.Query
}

func (s *server) objectList(r *http.Request) (*page, error) {
	query, err := s.listQuery(r)
	if err != nil {
		return nil, err
	}
	listing, err := s.Reporter.List(query)
	return &page{Template: "objects", Title: "Objects", Data: objectsPage{listing, s.Reporter.Kinds(), query}, Paging: &listing.Paging, Cursor: "continue"}, err
}
