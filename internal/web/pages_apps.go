package web

import (
	"errors"
	"net/http"
	"slices"

	"syncd/internal/api"
	"syncd/internal/config"
	"syncd/internal/report"
)

// card is an app or a source, as the templates in standing.html show it with its buttons.
type card struct {
	api.Standing
	Source, App      string // App is empty for a source
	PausedWithSource bool
	// HasChildren says that it is a source's own folder, whose pointers' apps go on without it.
	HasChildren bool
	OnCluster   bool
	CSRF        string
}

// SourceCard returns the card of a source, apart from its apps.
func (p *page) SourceCard(source api.SourceStatus, target config.TargetKind) card {
	return card{Standing: source.Itself(), Source: source.Name, HasChildren: source.IsApp, OnCluster: target == config.Kubernetes, CSRF: p.Visitor.CSRF}
}

// AppCard returns the card of an app.
func (p *page) AppCard(app api.AppStatus, target config.TargetKind) card {
	return card{
		Standing: app.Standing, Source: app.Source, App: app.Name, PausedWithSource: app.PausedWithSource,
		OnCluster: target == config.Kubernetes, CSRF: p.Visitor.CSRF,
	}
}

type appsPage struct {
	api.AppList
	States  []api.State
	Sources []config.Source
}

func (s *server) appList(r *http.Request) (*page, error) {
	query, err := appQuery(r, pageSize)
	if err != nil {
		return nil, err
	}
	list, err := s.Reporter.Apps(query)
	return &page{Template: "apps", Title: "Apps", Data: appsPage{list, api.States, s.Engine.Sources()}, Paging: &list.Paging, Cursor: "continue"}, err
}

// appRows is the length of each list on an app's page.
const appRows = 20

type appPage struct {
	api.AppStatus
	Target    config.TargetKind
	Children  api.AppList
	Overrides []api.OverrideStatus
	Drifted   []api.Drift
	Workloads report.WorkloadList
	Listing   api.Listing
	History   historyPage
	HookLogs  []containerLog
}

func (s *server) app(r *http.Request) (*page, error) {
	app, err := s.Reporter.App(r.FormValue("source"), r.FormValue("app"))
	if err != nil {
		return nil, err
	}
	p := appPage{AppStatus: app, Target: s.Engine.Config().Target.Kind}
	if app.HasFailedHook() && s.mayReadLogs(r) {
		p.HookLogs = s.hookLogs(r.Context(), app.Hooks)
	}
	of, query := api.Selection{Source: app.Source, App: app.Name}, api.Query{Source: app.Source, App: app.Name, Limit: appRows}
	p.Overrides = first(slices.DeleteFunc(s.Reporter.Overrides(), func(o api.OverrideStatus) bool { return !of.PicksOverride(o) }), appRows)
	drift, driftErr := s.Reporter.Drift(of, "")
	workloads, workloadsErr := s.Reporter.Workloads(query)
	listing, listingErr := s.Reporter.List(query)
	history, historyErr := s.Reporter.History(of, 0, overviewRows)
	children, childrenErr := s.Reporter.Apps(report.AppQuery{Source: app.Source, Parent: app.Name, Limit: appRows})
	p.Children = children
	p.Drifted, p.Workloads, p.Listing, p.History = first(drift, appRows), workloads, listing, s.withRollbacks(history)
	return &page{Template: "app", Title: app.Name, Data: p}, errors.Join(driftErr, workloadsErr, listingErr, historyErr, childrenErr)
}
