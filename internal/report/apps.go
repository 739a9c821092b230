package report

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strings"

	"syncd/internal/api"
	"syncd/internal/app"
	"syncd/internal/health"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
	"syncd/internal/sync"
)

// AppQuery selects a page of apps. An empty part matches anything.
type AppQuery struct {
	Source    string
	Name      string
	Folder    string // the one that an app's own folder is in
	Parent    string // the app that declares it
	Search    string // words of its name
	State     api.State
	Attention bool // only those that are not synced or not healthy
	Limit     int
	Continue  string // from the page before
}

// Apps returns a page of apps, source by source and by name.
func (r *Reporter) Apps(query AppQuery) (api.AppList, error) {
	view, list := r.engine.View(), api.AppList{Items: []api.AppStatus{}}
	from, err := base64.RawURLEncoding.DecodeString(query.Continue)
	if err != nil {
		return list, fmt.Errorf("%w: continue is not from an earlier page", api.ErrBadRequest)
	} else if query.State != "" && !slices.Contains(api.States, query.State) {
		return list, fmt.Errorf("%w: %q is not a state; the states are %q", api.ErrBadRequest, query.State, api.States)
	}
	if query.Name != "" && (query.Source != "" || len(r.engine.Sources()) == 1) {
		_, err = r.engine.FindApp(query.Source, query.Name)
		if errors.As(err, new(*api.Invalid)) { // the end of several names
			return list, err
		}
	}
	query.Name, query.Parent = r.WholeName(query.Source, query.Name), r.WholeName(query.Source, query.Parent)
	states := r.engine.States(view)
	facts := r.gather(view, states)
	cautions := r.cautions(view)
	var apps []sync.AppState
	for _, s := range states {
		for _, a := range appsOf(s) {
			if query.picks(a, facts.stateOf(a)) && (!query.Attention || facts.needsAttention(a, s)) {
				apps = append(apps, a)
			}
		}
	}
	slices.SortFunc(apps, func(a, b sync.AppState) int { return compareApps(a.ID, b.ID) })
	start, _ := slices.BinarySearchFunc(apps, app.ID(from), func(a sync.AppState, id app.ID) int { return compareApps(a.ID, id) })
	apps, list.Paging = pageFrom(apps, start, query.Limit, func(a sync.AppState) string { return base64.RawURLEncoding.EncodeToString([]byte(a.ID)) })
	for _, a := range apps {
		status := facts.appStatus(a)
		addCautions(&status.Standing, cautions[a.ID])
		list.Items = append(list.Items, status)
	}
	return list, r.CheckSelection(view, api.Selection{Source: query.Source})
}

// WholeName returns the name of the app that "plex" or "media/plex" means. Any other text is returned as it is.
func (r *Reporter) WholeName(source, name string) string {
	if name == "" {
		return ""
	}
	id, err := r.engine.FindApp(source, name)
	if err != nil {
		return name
	}
	return id.Name()
}

func (q AppQuery) picks(a sync.AppState, state api.State) bool {
	name := a.ID.Name()
	return (q.Source == "" || q.Source == a.ID.Source()) && (q.State == "" || q.State == state) && (q.Parent == "" || q.Parent == a.Parent.Name()) &&
		(q.Name == "" || path.Clean(q.Name) == name) && (q.Folder == "" || q.Folder == path.Dir(name)) &&
		ParseSearch(q.Search).Matches(a.Pointer, name)
}

// appsOf returns a source's apps. With globs, the root counts only while it has objects from before it had any.
func appsOf(s sync.SourceState) []sync.AppState {
	if len(s.Settings.Apps) > 0 && s.Root.Stored.Objects == 0 {
		return s.Children
	}
	return append(slices.Clip(s.Children), s.Root)
}

func compareApps(a, b app.ID) int {
	return cmp.Or(strings.Compare(a.Source(), b.Source()), strings.Compare(a.ChildName(), b.ChildName()))
}

// App returns one app, named as for sync.Engine.FindApp.
func (r *Reporter) App(source, name string) (api.AppStatus, error) {
	id, err := r.engine.FindApp(source, name)
	if err != nil {
		return api.AppStatus{}, err
	}
	view := r.engine.View()
	states := r.engine.States(view)
	for _, s := range states {
		for _, a := range append(s.Children, s.Root) {
			if a.ID == id {
				status := r.gather(view, states).appStatus(a)
				addCautions(&status.Standing, r.cautions(view)[id])
				return status, nil
			}
		}
	}
	return api.AppStatus{}, fmt.Errorf("%s %w", id.Label(), api.ErrNotFound)
}

// appFacts is what the tables say of each app. It costs what is wrong, not what is stored.
type appFacts struct {
	view      reconcile.View
	drift     map[app.ID]int
	unhealthy map[app.ID][]health.Finding
	warnings  map[app.ID]object.Problems
	skipped   map[app.ID][]api.SkippedFile
	deleting  map[app.ID]bool // a finalizer holds an object that has left it
	// mostUnhealthy, if set, is how many unhealthy objects of an app are described.
	mostUnhealthy int
}

func (r *Reporter) gather(view reconcile.View, sources []sync.SourceState) *appFacts {
	live := view.Store
	f := &appFacts{
		view: view, drift: r.DriftReport(view).byApp, unhealthy: map[app.ID][]health.Finding{}, warnings: reconcile.Contested(view),
		skipped: map[app.ID][]api.SkippedFile{}, deleting: map[app.ID]bool{},
	}
	// What an app that is gone has left behind is its source's to tell of.
	owner := func(id app.ID) app.ID {
		if state.Apps.Has(live, string(id)) {
			return id
		}
		return app.Root(id.Source())
	}
	for _, s := range sources {
		for _, finding := range health.OfSource(view, s.Settings.Name) {
			f.unhealthy[owner(finding.App)] = append(f.unhealthy[owner(finding.App)], finding)
		}
	}
	for id, deletion := range state.Deletions.All(live, "") {
		if len(deletion.Finalizers) > 0 && !state.Records.Has(live, id) {
			f.deleting[owner(deletion.App)] = true
		}
	}
	for id, deferred := range state.DeferredPrunes.All(live, "") {
		if key, _ := object.ParseID(id); !state.Records.Has(live, id) {
			f.warnings[owner(deferred.App)] = append(f.warnings[owner(deferred.App)], deferredWarning(key, deferred))
		}
	}
	r.addRuntimeWarnings(f)
	for row, warnings := range state.Warnings.All(live, "") {
		id, _ := app.SplitRow(row)
		f.warnings[id] = append(f.warnings[id], warnings...)
	}
	for row, reason := range state.SkippedFiles.All(live, "") {
		id, file := app.SplitRow(row)
		f.skipped[id] = append(f.skipped[id], api.SkippedFile{File: file, Reason: reason})
	}
	return f
}

func deferredWarning(key object.Key, deferred state.DeferredPrune) object.Problem {
	message := "left the source, and is deleted once no old Pod needs it"
	if deferred.Error != "" {
		message = "left the source, but could not be deleted: " + deferred.Error
	} else if len(deferred.Users) > 0 {
		message = fmt.Sprintf("left the source, and is deleted once the old Pods of %s are gone", deferred.Users[0])
	}
	return object.Problem{Object: key.String(), Message: message}
}

// addRuntimeWarnings places each at its object's manifest.
func (r *Reporter) addRuntimeWarnings(f *appFacts) {
	var warnings map[object.Key]object.Problems
	if r.Runtime != nil {
		warnings = r.Runtime.Warnings()
	} else if r.RuntimeWarnings != nil {
		warnings = r.RuntimeWarnings(f.view.Store)
	}
	for _, key := range slices.SortedFunc(maps.Keys(warnings), object.Key.Compare) {
		if record := f.view.Record(key); record != nil {
			for _, warning := range warnings[key] {
				warning.File, warning.Line = record.File, record.Line
				f.warnings[record.App] = append(f.warnings[record.App], warning)
			}
		}
	}
}

func (f *appFacts) stateOf(a sync.AppState) api.State {
	switch {
	case !a.State.IsApplied():
		return a.State
	case f.drift[a.ID] > 0:
		return api.Drifted
	case f.deleting[a.ID]:
		return api.Deleting
	}
	return a.State
}

// inherits reports whether a child's state only follows from its source's pause or outage. That is said once, of the source.
func inherits(a sync.AppState, s sync.SourceState) bool {
	return !a.ID.IsRoot() && a.State == s.Root.State && (a.State == api.Unreachable || a.State == api.Paused && a.Stored.Pause == nil)
}

// needsAttention passes over an app that is skipped: it is another cluster's, and nothing here can change that.
func (f *appFacts) needsAttention(a sync.AppState, s sync.SourceState) bool {
	return f.stateOf(a) != api.Synced && a.State != api.Skipped && !inherits(a, s) || len(f.unhealthy[a.ID]) > 0
}

func (f *appFacts) warningsOf(a sync.AppState) object.Problems {
	warnings := slices.Concat(a.Warnings, a.Stored.Warnings, f.warnings[a.ID])
	if taker := a.Stored.HandsOverTo; taker != "" {
		warnings = append(warnings, object.Problem{Message: "what left it stays until " + taker.Label() + " has taken it over"})
	}
	return warnings
}

func (f *appFacts) appStatus(a sync.AppState) api.AppStatus {
	rules := a.Stored.Rules()
	status := api.AppStatus{
		Name: a.ID.Name(), Source: a.ID.Source(), Parent: a.Parent.Name(), Kind: a.Kind, Path: a.Path, Standing: f.standing(a),
		PausedWithSource: a.Pause != nil && a.Stored.Pause == nil, Manual: rules.Manual, Root: a.ID.IsRoot(),
	}
	if a.Pointer.Name != "" {
		status.Pointer = new(api.Reference(a.Pointer))
	}
	for _, pointer := range rules.DependsOn {
		status.DependsOn = append(status.DependsOn, app.OfPointer(status.Source, pointer).Name())
	}
	return status
}

func (f *appFacts) standing(a sync.AppState) api.Standing {
	stored := a.Stored
	s := api.Standing{
		State: f.stateOf(a), Revision: a.Revision.ID, Author: a.Revision.Author, Message: a.Revision.Message, AppliedAt: stored.AppliedAt,
		WaitingFor: a.WaitingFor, PruneWaits: a.PruneWaits, Objects: stored.Objects, Drift: f.drift[a.ID], Pause: a.Pause, Pin: stored.Pin, Inputs: stored.Inputs,
		Unhealthy: health.Describe(f.view.Store, health.First(f.unhealthy[a.ID], cmp.Or(f.mostUnhealthy, math.MaxInt))), UnhealthyCount: len(f.unhealthy[a.ID]),
		Hooks: hooksOf(f.view.Store, stored.Run), NotActedOn: api.Notices(a.NotActedOn),
		Errors: api.Notices(a.Errors), Warnings: api.Notices(f.warningsOf(a)), Skipped: append([]api.SkippedFile{}, f.skipped[a.ID]...),
	}
	if rejected := stored.Rejected; rejected != nil && a.State == api.State(rejected.Outcome) {
		s.Rejected, s.Prunes, s.Landed = rejected.Revision.ID, names(rejected.Prunes), names(rejected.Landed)
		s.Unlanded = unlanded(f.view.Store, a.ID, rejected)
	}
	if stored.Wait != nil {
		s.Landing = stored.Wait.Revision.ID
	}
	return s
}
