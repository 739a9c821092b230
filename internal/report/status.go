package report

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"syncd/internal/api"
	"syncd/internal/config"
	"syncd/internal/health"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
	"syncd/internal/sync"
	"syncd/internal/sync/source"
)

const (
	// attentionListed is how many apps that need attention a source's status has.
	attentionListed = 50
	// noticesListed bounds each list in the status of a source with apps.
	noticesListed = 1000
)

// Status returns how the sources and the Pods stand.
func (r *Reporter) Status() api.Status {
	view, target := r.engine.View(), r.engine.Config().Target
	status := api.Status{
		Pods:   api.PodCounts{Total: view.Store.ActivePods(), Ready: view.Store.ReadyPods(), Stale: state.StalePods.Len(view.Store)},
		Target: cmp.Or(target.Kind, config.Embedded), Observe: target.Observe, Sources: r.sources(view),
		Overrides: len(r.DriftReport(view).Overrides), Unobserved: health.UnobservedKinds(view.Store),
	}
	r.addCautions(view, status.Sources)
	if r.Runtime != nil {
		status.Runtime = &api.RuntimeStatus{Name: target.Runtime}
		if err := r.Runtime.Fault(); err != nil {
			status.Runtime.Error = err.Error()
		}
	}
	return status
}

// Results returns how the sources stand that a sync has changed or left as they were.
func (r *Reporter) Results(outcomes map[string][]api.Outcome) (results []api.Result) {
	for _, source := range r.sources(r.engine.View()) {
		if changes, synced := outcomes[source.Name]; synced {
			results = append(results, api.Result{SourceStatus: source, Changes: changes})
		}
	}
	return results
}

// AddApp adds to the result of a request for one app how that app stands. The name may be empty.
func (r *Reporter) AddApp(results []api.Result, name string) {
	for i, result := range results {
		if name == "" || !result.HasApps() {
			continue
		}
		app, err := r.App(result.Name, name)
		if err != nil { // the sync pruned the last of an app that has left the source
			app = api.AppStatus{Name: path.Clean(name), Source: result.Name, Standing: result.Itself()}
		} else if id, _ := r.engine.FindApp(result.Name, name); id.IsRoot() {
			continue // the source's own name stands for all of it
		}
		results[i].App = &app
	}
}

func (r *Reporter) sources(view reconcile.View) (sources []api.SourceStatus) {
	states := r.engine.States(view)
	facts := r.gather(view, states)
	for _, s := range states {
		status := api.SourceStatus{
			Name: s.Settings.Name, URL: source.Redact(s.Settings.URL), Ref: s.Settings.Ref, Path: s.Settings.Path, Git: s.Git, Chart: s.Settings.Chart,
			CheckedAt: s.CheckedAt, Activity: s.Activity, NotFollowed: s.NotFollowed, Standing: facts.standing(s.Root),
		}
		if hasApps(s) {
			facts.addChildren(&status, s)
		}
		sources = append(sources, status)
	}
	return sources
}

func hasApps(s sync.SourceState) bool { return len(s.Settings.Apps)+len(s.Children) > 0 }

// addChildren turns the status of a source's root into that of the whole source.
// It describes only the apps that have something to say, since there may be thousands.
func (f *appFacts) addChildren(status *api.SourceStatus, s sync.SourceState) {
	status.Apps, status.IsApp = api.StateCounts{}, len(s.Settings.Apps) == 0
	unhealthy, attention := slices.Clip(f.unhealthy[s.Root.ID]), []sync.AppState(nil)
	if status.IsApp {
		status.Apps[status.State]++
		for _, notices := range [][]api.Notice{status.Errors, status.Warnings, status.NotActedOn} {
			for i := range notices {
				notices[i].App = status.Name
			}
		}
	}
	switch {
	case status.State == api.Synced && status.UnhealthyCount == 0:
	case status.IsApp && status.State.IsApplied():
		attention = append(attention, s.Root)
	default:
		status.Own = new(f.standing(s.Root))
	}
	for _, child := range s.Children {
		state := f.stateOf(child)
		status.Apps[state]++
		if state.Compare(status.State) < 0 {
			status.State = state
		}
		status.Objects, status.Drift = status.Objects+child.Stored.Objects, status.Drift+f.drift[child.ID]
		if child.Stored.AppliedAt.After(status.AppliedAt) {
			status.AppliedAt = child.Stored.AppliedAt
		}
		unhealthy = append(unhealthy, f.unhealthy[child.ID]...)
		if f.needsAttention(child, s) {
			attention = append(attention, child)
		}
		if !inherits(child, s) {
			f.addNotices(&status.Standing, child)
		}
	}
	status.Unhealthy, status.UnhealthyCount = health.Describe(f.view.Store, unhealthy), len(unhealthy)
	slices.SortStableFunc(attention, func(a, b sync.AppState) int { return compareNeed(f.brief(a), f.brief(b)) })
	status.AttentionCount = len(attention)
	short := *f
	short.mostUnhealthy = 10 // the app's own status has more
	for _, child := range attention[:min(len(attention), attentionListed)] {
		status.Attention = append(status.Attention, short.appStatus(child))
	}
	if len(s.Children) == 0 && status.Revision != "" {
		status.Warnings = append(status.Warnings, api.Notice{File: s.Settings.Path, Message: "no folder with files in it matches apps = " + strings.Join(s.Settings.Apps, ", ")})
	}
}

// addNotices adds to a source's standing what one of its children has to say.
func (f *appFacts) addNotices(source *api.Standing, child sync.AppState) {
	add := func(list []api.Notice, problems object.Problems) []api.Notice {
		for _, notice := range api.Notices(problems[:min(len(problems), max(0, noticesListed-len(list)))]) {
			notice.App = child.ID.Name()
			list = append(list, notice)
		}
		return list
	}
	source.Errors, source.Warnings = add(source.Errors, child.Errors), add(source.Warnings, f.warningsOf(child))
	source.NotActedOn = add(source.NotActedOn, child.NotActedOn)
	if skipped := f.skipped[child.ID]; len(source.Skipped) < noticesListed {
		source.Skipped = append(source.Skipped, skipped...)
	}
	if child.WaitingFor != "" && !child.State.IsLeftOut() && source.WaitingFor == "" {
		source.WaitingFor = child.ID.Label() + ": " + child.WaitingFor
	}
	if rejected := child.Stored.Rejected; rejected != nil && child.State == api.State(rejected.Outcome) {
		source.Prunes, source.Landed = append(source.Prunes, names(rejected.Prunes)...), append(source.Landed, names(rejected.Landed)...)
		source.Rejected = cmp.Or(source.Rejected, rejected.Revision.ID)
	}
}

func names(keys []object.Key) []string { return object.Labels(keys) }
