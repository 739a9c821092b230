package sync

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"syncd/internal/object"
	"syncd/internal/object/fields"
	"syncd/internal/reconcile"
	"syncd/internal/state"
	"syncd/internal/sync/manifest"
	"syncd/internal/sync/source"
)

// Reference is an object's key as the JSON API gives it.
type Reference struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// Key returns the key that is referred to.
func (r Reference) Key() object.Key { return object.Key(r) }

// Drift is one field that differs from its source.
type Drift struct {
	Reference
	Field  string            `json:"field"` // empty for a missing object
	Change state.DriftChange `json:"change"`
	Source json.RawMessage   `json:"source"`
	Live   json.RawMessage   `json:"live"`
	Actor  string            `json:"actor"`
	Reason string            `json:"reason"`
	Since  time.Time         `json:"since"`
	// Expires is when it heals, or nil if it won't by itself. Stuck says why, if it was tried.
	Expires    *time.Time `json:"expires"`
	Stuck      string     `json:"stuck,omitempty"`
	Override   string     `json:"override,omitempty"`
	SourceName string     `json:"sourceName"`
	File       string     `json:"file"`
	Line       int        `json:"line"`

	path  fields.Path
	added []state.OverrideField
}

// healRetry is how long after a cluster refused to heal something it is asked again.
const healRetry = 30 * time.Second

// report is all drift and all overrides of one snapshot. It costs what has drifted, not what is stored.
type report struct {
	books     *state.ReadTxn
	sources   map[string]bool
	drift     []Drift
	overrides []OverrideStatus
	bySource  map[string]int // drifted fields
	next      *time.Time     // the first deadline
}

// report returns the survey of a committed snapshot, which is made only once.
func (e *Engine) report(view reconcile.View) *report {
	r := e.lastReport.Load()
	if r == nil || r.books != view.Store || !maps.Equal(r.sources, view.Sources) {
		r = e.survey(view)
		e.lastReport.Store(r)
	}
	return r
}

func (e *Engine) survey(view reconcile.View) *report {
	r := &report{books: view.Store, sources: view.Sources, drift: []Drift{}, overrides: []OverrideStatus{}, bySource: map[string]int{}}
	deadlines, paused, policy := map[string]*time.Time{}, map[string]bool{}, e.policy()
	note := func(deadline *time.Time) {
		if deadline != nil && (r.next == nil || deadline.Before(*r.next)) {
			r.next = deadline
		}
	}
	for _, override := range state.Overrides.All(view.Store, "") {
		r.overrides, deadlines[override.ID] = append(r.overrides, overrideStatus(view, override)), &override.Expires
		note(&override.Expires)
	}
	slices.SortFunc(r.overrides, func(a, b OverrideStatus) int { return a.Expires.Compare(b.Expires) })
	for name, known := range state.Sources.All(view.Store, "") {
		paused[name] = known.Pause != nil
	}

	for id, rows := range state.Drifts.All(view.Store, "") {
		key, _ := object.ParseID(id)
		record := view.Record(key)
		for _, row := range rows {
			if record == nil || deadlines[row.Override] == nil && policy.Ignores(key, row.Path) {
				continue
			}
			d := Drift{
				Reference: Reference(key), Field: row.Path.String(), Change: row.Change, Source: row.Source, Live: row.Live, Actor: row.Actor,
				Reason: row.Reason, Since: row.Since, Stuck: row.Stuck, SourceName: record.Source, File: record.File, Line: record.Line, path: row.Path, added: row.Added,
			}
			d.Source, d.Live = hidePair(view.Store.Hidden(key), d.Source, d.Live)
			d.Stuck = view.Store.Hidden(key).Text(d.Stuck)
			heals, ever := e.config.Drift.Hold.Deadline(row.Since)
			retries := row.Stuck != "" && view.Store.Mirrors()
			if retries {
				heals = row.StuckAt.Add(healRetry)
			}
			if deadline := deadlines[row.Override]; deadline != nil {
				d.Override, d.Expires = row.Override, deadline
			} else if ever && row.Change != state.Added && (row.Stuck == "" || retries) && !paused[record.Source] && !policy.Observe {
				d.Expires = &heals
			}
			note(d.Expires)
			r.drift = append(r.drift, d)
			r.bySource[record.Source]++
		}
	}
	return r
}

// locatedDrift is how many items of a report get the line of their field rather than of their object.
const locatedDrift = 200

// Drift returns the selected drift whose object, field, actor or reason holds the search text, in key order.
func (e *Engine) Drift(s Selection, search string) ([]Drift, error) {
	view, found := e.View(), []Drift{}
	if err := e.checkSelection(view, s); err != nil {
		return nil, err
	}
	search = strings.ToLower(strings.TrimSpace(search))
	for _, d := range e.report(view).drift {
		if s.picks(d.SourceName, d.Reference, d.Field, d.Override) &&
			(search == "" || strings.Contains(strings.ToLower(d.Key().String()+" "+d.Field+" "+d.Actor+" "+d.Reason), search)) {
			found = append(found, d)
		}
	}
	e.locateDrift(view, found[:min(len(found), locatedDrift)])
	return found, nil
}

// locateDrift moves each item from its object's line to its field's.
func (e *Engine) locateDrift(view reconcile.View, drift []Drift) {
	type file struct{ source, path string }
	byFile := map[file][]*Drift{}
	for i, d := range drift {
		byFile[file{d.SourceName, d.File}] = append(byFile[file{d.SourceName, d.File}], &drift[i])
	}
	for file, items := range byFile {
		l, err := e.loop(file.source)
		if err != nil {
			continue // it has just left the configuration
		}
		if content, ok := l.appliedFile(view, file.path); ok {
			locate := manifest.Locator(content)
			for _, d := range items {
				d.Line = locate(d.Line, d.Field)
			}
		}
	}
}

// appliedFile reads a file of the applied revision, if that can be done without waiting.
func (l *loop) appliedFile(view reconcile.View, path string) ([]byte, bool) {
	if !l.reading.TryLock() {
		return nil, false
	}
	defer l.reading.Unlock()
	known, ok := state.Files.Get(view.Store, state.FileKey(l.settings.Name, path))
	if !ok || l.applied == nil {
		return nil, false
	}
	content, err := l.applied.Read(source.File{Path: path, Hash: known.Hash})
	return content, err == nil
}
