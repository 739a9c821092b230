package sync

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"syncd/internal/config"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
	"syncd/internal/sync/source"
)

// State is how a source stands.
type State string

// The states of a source.
const (
	Pending     State = "pending"
	Synced      State = "synced"
	Drifted     State = "drifted"
	Deleting    State = "deleting"
	Pinned      State = "pinned"
	Waiting     State = "waiting"
	Paused      State = "paused"
	Refused     State = "refused"
	Partial     State = "partial"
	Held        State = "held"
	Unreachable State = "unreachable"
)

// Status is how everything stands.
type Status struct {
	Sources   []SourceStatus    `json:"sources"`
	Pods      PodCounts         `json:"pods"`
	Target    config.TargetKind `json:"target"`
	Observe   bool              `json:"observe"`
	Overrides int               `json:"overrides"`
	// Runtime is nil unless syncd itself runs the Pods.
	Runtime *RuntimeStatus `json:"runtime,omitempty"`
	// Unobserved names the declared kinds that nothing here gives a status. A wait passes over them.
	Unobserved []string `json:"unobserved,omitempty"`
}

// PodCounts counts the Pods.
type PodCounts struct {
	Total int `json:"total"`
	Ready int `json:"ready"`
	Stale int `json:"stale"`
}

// SourceStatus is how one source stands.
type SourceStatus struct {
	Name string `json:"name"`
	URL  string `json:"url"`
	Ref  string `json:"ref,omitempty"`
	Path string `json:"path,omitempty"`
	Git  bool   `json:"git"`
	// Revision is the last one applied, and Author and Message are its commit's.
	Revision  string    `json:"revision"`
	Author    string    `json:"author,omitempty"`
	Message   string    `json:"message,omitempty"`
	AppliedAt time.Time `json:"appliedAt,omitzero"`
	CheckedAt time.Time `json:"checkedAt,omitzero"`
	State     State     `json:"state"`
	Activity  string    `json:"activity,omitempty"` // what a long sync is doing
	// WaitingFor says why the newest revision of a directory may not delete anything yet.
	WaitingFor string       `json:"waitingFor,omitempty"`
	Objects    int          `json:"objects"`
	Drift      int          `json:"drift"` // fields
	Pause      *state.Pause `json:"pause,omitempty"`
	Pin        *state.Pin   `json:"pin,omitempty"`
	// Rejected is the newest revision if it was refused or held, and Prunes what confirming it would delete.
	Rejected string   `json:"rejected,omitempty"`
	Prunes   []string `json:"prunes,omitempty"`
	// Landed is what a cluster took of a partial revision.
	Landed []string `json:"landed,omitempty"`
	// Unhealthy is the first of the UnhealthyCount objects that are not as their spec asks.
	Unhealthy      []Health      `json:"unhealthy"`
	UnhealthyCount int           `json:"unhealthyCount"`
	Errors         []Notice      `json:"errors"`
	Warnings       []Notice      `json:"warnings"`
	Skipped        []SkippedFile `json:"skipped"`
}

// Notice is an error or a warning. Message names the object and the field too.
type Notice struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
}

func (n Notice) String() string {
	return object.Problem{File: n.File, Line: n.Line, Message: n.Message}.Error()
}

// SkippedFile is a file that holds no manifests.
type SkippedFile struct {
	File   string `json:"file"`
	Reason string `json:"reason"`
}

// Status returns how the sources and the Pods stand.
func (e *Engine) Status() Status {
	view := e.View()
	status := Status{Pods: PodCounts{Total: view.Store.Count(object.Pod), Ready: view.Store.ReadyPods(), Stale: state.StalePods.Len(view.Store)}}
	status.Target, status.Observe = cmp.Or(e.config.Target.Kind, config.Embedded), e.config.Target.Observe
	status.Overrides, status.Runtime = len(e.report(view).overrides), e.runtimeStatus()
	status.Unobserved = e.unobservedKinds(view.Store)
	for _, l := range e.loops() {
		status.Sources = append(status.Sources, l.status(view))
	}
	return status
}

func (l *loop) status(view reconcile.View) SourceStatus {
	name := l.settings.Name
	known, _ := state.Sources.Get(view.Store, name)
	s := SourceStatus{
		Name: name, URL: source.Redact(l.settings.URL), Ref: l.settings.Ref, Path: l.settings.Path, Git: l.git,
		Revision: known.Revision.ID, Author: known.Revision.Author, Message: known.Revision.Message,
		AppliedAt: known.AppliedAt, Objects: known.Objects, State: Synced, Errors: []Notice{}, Skipped: []SkippedFile{},
	}
	if checked := l.checked.Load(); checked != nil {
		s.CheckedAt = *checked
	}
	s.Activity = l.progress.String()
	s.Drift, s.Pause, s.Pin = l.report(view).bySource[name], known.Pause, known.Pin
	if s.Pin != nil {
		s.Pin.Objects = nil // fingerprints, of Secrets too
	}
	s.Unhealthy, s.UnhealthyCount = unhealthy(view, name)
	for i, health := range s.Unhealthy {
		s.Unhealthy[i].Message = view.Store.Hidden(health.Key()).Text(health.Message)
	}
	failing := l.fault.Load()
	if err := l.target.Fault(); err != nil {
		failing = &fault{Unreachable, fmt.Errorf("%w: %w", ErrUnreachable, err)}
	}
	partial, wait := known.Rejected != nil && known.Rejected.Outcome == state.Partial, l.wait.Load()
	switch {
	case s.Pause != nil:
		s.State = Paused
	case failing != nil && !partial:
		s.State, s.Errors = failing.state, []Notice{{Message: failing.err.Error()}}
	case wait != nil && !partial:
		s.State, s.WaitingFor = Waiting, wait.reason
	case known.Rejected != nil:
		s.State, s.Rejected, s.Errors = State(known.Rejected.Outcome), known.Rejected.Revision.ID, Notices(known.Rejected.Problems)
		for _, key := range known.Rejected.Prunes {
			s.Prunes = append(s.Prunes, key.String())
		}
		for _, key := range known.Rejected.Landed {
			s.Landed = append(s.Landed, key.String())
		}
	case s.Revision == "":
		s.State = Pending
	case s.Pin != nil:
		s.State = Pinned
	case s.Drift > 0:
		s.State = Drifted
	case awaitsFinalizer(view.Store, name):
		s.State = Deleting
	}

	prefix := state.FileKey(name, "")
	warnings := slices.Concat(known.Warnings, reconcile.Contested(view, name), deferredWarnings(view, name), l.runtimeWarnings(view, name))
	for _, ofFile := range state.Warnings.All(view.Store, prefix) {
		warnings = append(warnings, ofFile...)
	}
	s.Warnings = Notices(warnings)
	for key, reason := range state.SkippedFiles.All(view.Store, prefix) {
		s.Skipped = append(s.Skipped, SkippedFile{strings.TrimPrefix(key, prefix), reason})
	}
	return s
}

// Notices gives problems the form in which they are reported.
func Notices(problems object.Problems) []Notice {
	notices := make([]Notice, len(problems))
	for i, p := range problems {
		notices[i] = Notice{File: p.File, Line: p.Line, Field: p.Field}
		p.File = ""
		notices[i].Message = p.Error()
	}
	return notices
}
