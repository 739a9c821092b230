package sync

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"syncd/internal/api"
	"syncd/internal/app"
	"syncd/internal/config"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
	"syncd/internal/sync/manifest"
)

// This file tells the read models what only the engine knows.

// SourceState is how a source stands.
type SourceState struct {
	Settings  config.Source
	Git       bool
	CheckedAt time.Time
	Activity  string
	// NotFollowed counts its pointers, if it doesn't follow them.
	NotFollowed int
	// Root stands for the whole source, and Children are the apps that its globs and its pointers make.
	Root     AppState
	Children []AppState
}

// AppState is how an app stands. Its State is Synced whether or not it has drifted.
type AppState struct {
	ID app.ID
	// Pointer and Parent, which declares it, are empty unless a pointer makes the app.
	Pointer object.Key
	Parent  app.ID
	Kind    api.AppKind
	Path    string
	Stored  *state.App // shared, and not to be changed
	// Revision is the one that it runs.
	Revision   state.Revision
	State      api.State
	Pause      *state.Pause
	Errors     object.Problems
	Warnings   object.Problems // those that are not stored
	NotActedOn object.Problems
	// WaitingFor also says why it is skipped or suspended.
	WaitingFor string
	PruneWaits bool // the rest of its revision has landed
}

// States returns how the sources stand in a snapshot.
func (e *Engine) States(view reconcile.View) (states []SourceState) {
	for _, s := range e.sources.Load().all {
		found := SourceState{Settings: s.settings, Git: s.git != nil, Activity: s.activity(), Root: s.root.state(view), NotFollowed: s.countNotFollowed(view.Store)}
		if checked := s.checked.Load(); checked != nil {
			found.CheckedAt = *checked
		}
		children := *s.children.Load()
		found.Children = make([]AppState, len(children))
		for i, a := range children {
			found.Children[i] = a.state(view)
		}
		states = append(states, found)
	}
	return states
}

// activity says what long work the source is at, or is empty. A rollback comes first, since someone is waiting for it.
func (s *sourceSyncer) activity() string {
	for _, a := range s.allApps() {
		doing := a.rollbackProgress.String()
		if doing != "" {
			return "Rolling back " + a.id.Label() + ". " + doing
		}
		doing = a.rollbackCheckProgress.String()
		if doing != "" {
			return "Dry run of a rollback of " + a.id.Label() + ". " + doing
		}
	}
	return s.progress.String()
}

// SourceFault says why a source could not be synced for no fault of its revision, or is nil.
func (e *Engine) SourceFault(name string) error {
	s, err := e.source(name)
	if err != nil {
		return err
	}
	for _, a := range s.allApps() {
		if failing := cmp.Or(s.fault.Load(), a.status().fault); failing != nil {
			return failing.err
		}
	}
	return nil
}

func (a *appSyncer) state(view reconcile.View) AppState {
	s := a.stateAlone(view)
	if s.Stored.Wait != nil && (s.State == api.Waiting || s.State == api.Failed) && s.WaitingFor == "" {
		s.WaitingFor = fmt.Sprintf("revision %s waits for %s", api.Short(s.Stored.Wait.Revision.ID), a.waitingFor(view, s.Stored.Wait))
	}
	return s
}

// stateAlone is state without the words for what the app's next step waits for. Those need the states of other apps, which may in turn ask for this one's.
func (a *appSyncer) stateAlone(view reconcile.View) AppState {
	e, status := a.source.engine, a.status()
	stored := e.stored(view.Store, a.id)
	s := AppState{ID: a.id, Kind: status.kind, Path: a.path(), Stored: stored, Revision: a.revision(view.Store), State: api.Synced, Pause: e.PauseOf(view.Store, a.id)}
	s.Warnings = status.unresolved
	failing := cmp.Or(a.source.fault.Load(), status.fault)
	if err := e.Fault(); err != nil {
		failing = &fault{api.Unreachable, unreachable(err)}
	}
	partial := stored.Rejected != nil && stored.Rejected.Outcome == state.Partial
	switch {
	case s.Pause != nil:
		s.State = api.Paused
	case failing != nil && !partial:
		s.State, s.Errors = failing.state, object.Problems{{Message: failing.err.Error()}}
	case status.directoryWait != nil && !partial:
		s.State, s.WaitingFor = api.Waiting, status.directoryWait.reason
	case stored.Rejected != nil && stored.Rejected.Lacks:
		s.State, s.WaitingFor = api.Waiting, stored.Rejected.Problems[0].Error()
	case stored.Rejected != nil:
		s.State, s.Errors = api.State(stored.Rejected.Outcome), stored.Rejected.Problems
	case stored.Wait != nil:
		s.State = api.Waiting
		if stored.Wait.Failure != "" {
			s.State, s.Errors = api.Failed, object.Problems{{Message: stored.Wait.Failure}}
		}
	case stored.Revision.ID == "":
		s.State = api.Pending
	case isRolledBackUpgrade(stored):
		s.State, s.Errors = api.Failed, object.Problems{{Message: "it was rolled back, since " + stored.Pin.Reason + "; push a fix"}}
	case stored.Pin != nil:
		s.State = api.Pinned
	case len(stored.PruneWaitsFor) > 0:
		s.State, s.PruneWaits = api.Waiting, true
		s.WaitingFor = fmt.Sprintf("the objects that left this app are kept until %s can be read, since they may be moving there", stored.PruneWaitsFor[0].Label())
	case stored.Objects == 0 && !e.options.Preview: // a plan says more itself
		s.Errors = onlyUnevaluated(view.Store, a.id)
		if s.Errors != nil {
			s.State = api.Refused
		}
	}
	a.describePointer(&s, status)
	return s
}

// onlyUnevaluated says why an app without objects is not in sync if it has CUE or the like, which is most likely what should declare them.
func onlyUnevaluated(snapshot *state.ReadTxn, id app.ID) object.Problems {
	for row, reason := range state.SkippedFiles.All(snapshot, id.Row("")) {
		if _, file := app.SplitRow(row); strings.HasPrefix(reason, manifest.NotEvaluated) {
			return object.Problems{{File: file, Message: "no objects are declared, since " + reason}}
		}
	}
	return nil
}
