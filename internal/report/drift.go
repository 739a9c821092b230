package report

import (
	"maps"
	"slices"
	"time"

	"syncd/internal/api"
	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
	"syncd/internal/sync"
	"syncd/internal/sync/manifest"
	"syncd/internal/sync/source"
)

// DriftReport is all drift and all overrides of one snapshot. It is shared, and must not be changed.
type DriftReport struct {
	Drift     []api.Drift
	Overrides []api.OverrideStatus // the first to end first
	Next      *time.Time           // the first deadline

	view  reconcile.View
	byApp map[app.ID]int // drifted fields
}

// DriftReport returns that of a committed snapshot. It is built only once, and costs what has drifted, not what is stored.
func (r *Reporter) DriftReport(view reconcile.View) *DriftReport {
	last := r.lastDrift.Load()
	if last == nil || last.view.Store != view.Store || !maps.Equal(last.view.Sources, view.Sources) {
		last = buildDriftReport(r.engine, view)
		r.lastDrift.Store(last)
	}
	return last
}

func buildDriftReport(engine *sync.Engine, view reconcile.View) *DriftReport {
	r := &DriftReport{view: view, Drift: []api.Drift{}, Overrides: []api.OverrideStatus{}, byApp: map[app.ID]int{}}
	deadlines, policy := map[string]*time.Time{}, engine.Policy()
	note := func(deadline *time.Time) {
		if deadline != nil && (r.Next == nil || deadline.Before(*r.Next)) {
			r.Next = deadline
		}
	}
	for _, override := range state.Overrides.All(view.Store, "") {
		r.Overrides, deadlines[override.ID] = append(r.Overrides, OverrideStatusOf(view, override)), &override.Expires
		note(&override.Expires)
	}
	slices.SortFunc(r.Overrides, func(a, b api.OverrideStatus) int { return a.Expires.Compare(b.Expires) })

	for id, rows := range state.Drifts.All(view.Store, "") {
		key, _ := object.ParseID(id)
		record := view.Record(key)
		if record == nil {
			continue
		}
		unhealed := whyUnhealed(view.Store.App(record.App).Pointer, key)
		for _, row := range rows {
			if deadlines[row.Override] == nil && policy.Ignores(key, row.Path) {
				continue
			}
			d := api.Drift{
				Reference: api.Reference(key), Field: row.Path.String(), Change: row.Change, Source: row.Source, Live: row.Live, Actor: row.Actor,
				Reason: row.Reason, Since: row.Since, Stuck: row.Stuck, SourceName: record.App.Source(), App: record.App.ChildName(),
				File: record.File, Line: record.Line, Path: row.Path, Added: row.Added,
			}
			d.Source, d.Live = hidePair(view.Store.Hidden(key), d.Source, d.Live)
			d.Stuck = view.Store.Hidden(key).Text(d.Stuck)
			heals, ever := engine.Config().Drift.Hold.Deadline(row.Since)
			retries := row.Stuck != "" && view.Store.Shared
			if retries {
				heals = row.StuckAt.Add(sync.RetryRefusedAfter)
			}
			switch deadline := deadlines[row.Override]; {
			case deadline != nil:
				d.Override, d.Expires = row.Override, deadline
			case unhealed != "":
				d.Unhealed = unhealed
			case !ever || row.Change == state.Added || row.Stuck != "" && !retries || policy.Observe: // it never heals
			case engine.PauseOf(view.Store, record.App) != nil:
				d.HealsAfterPause = true
			default:
				d.Expires = &heals
			}
			note(d.Expires)
			r.Drift = append(r.Drift, d)
			r.byApp[record.App]++
		}
	}
	markAmbiguous(view.Store, r.Drift)
	return r
}

func markAmbiguous(live *state.ReadTxn, drift []api.Drift) {
	if len(drift) == 0 {
		return
	}
	kinds := kindNames(live)
	for _, d := range drift {
		kinds.Add(d.Key().GroupKind()) // a missing object may have been the last of its kind
	}
	for i, d := range drift {
		drift[i].Ambiguous = kinds.IsAmbiguous(d.Key())
	}
}

// whyUnhealed says why a pointer, which may be nil, keeps an object's drift from healing. It is empty if it doesn't.
func whyUnhealed(pointer *state.Pointer, key object.Key) string {
	switch {
	case pointer == nil:
		return ""
	case pointer.Rules.Skipped != "":
		return "its " + pointer.Key.Kind + " is skipped"
	case pointer.Rules.Suspended:
		return "its " + pointer.Key.Kind + " is suspended"
	case pointer.Rules.Refused:
		return "its " + pointer.Key.Kind + " is refused"
	case pointer.Rules.Forbids(key) != "":
		return "its project or its cluster no longer allows it"
	case !pointer.Rules.NoHeal:
		return ""
	case pointer.Key.Is(app.HelmRelease):
		return "its HelmRelease doesn't have driftDetection enabled"
	}
	return "its " + pointer.Key.Kind + " doesn't have selfHeal"
}

// locatedDrift is how many items of a report get the line of their field rather than of their object.
const locatedDrift = 200

// Drift returns the selected drift whose object, field, actor or reason holds the search text, in key order.
func (r *Reporter) Drift(s api.Selection, search string) ([]api.Drift, error) {
	view, found := r.engine.View(), []api.Drift{}
	if err := r.CheckSelection(view, s); err != nil {
		return nil, err
	}
	words := ParseSearch(search)
	for _, d := range r.DriftReport(view).Drift {
		if s.PicksDrift(d) && words.Matches(d.Key(), d.Field, d.Actor, d.Reason) {
			found = append(found, d)
		}
	}
	r.locateDrift(view, found[:min(len(found), locatedDrift)])
	return found, nil
}

// locateDrift moves each item from its object's line to its field's.
func (r *Reporter) locateDrift(view reconcile.View, drift []api.Drift) {
	type file struct {
		app  app.ID
		path string
	}
	byFile := map[file][]*api.Drift{}
	for i, d := range drift {
		if record := view.Record(d.Key()); record != nil {
			byFile[file{record.App, d.File}] = append(byFile[file{record.App, d.File}], &drift[i])
		}
	}
	for file, items := range byFile {
		applied := r.engine.AppliedFiles(file.app)
		stored, ok := state.Files.Get(view.Store, file.app.Row(file.path))
		if applied == nil || !ok {
			continue
		}
		if content, err := applied.Read(source.File{Path: file.path, Hash: stored.Hash}); err == nil {
			locate := manifest.Locator(content)
			for _, d := range items {
				d.Line = locate(d.Line, d.Field)
			}
		}
	}
}
