package api

import (
	"slices"
	"strings"
	"time"

	"syncd/internal/app"
	"syncd/internal/config"
	"syncd/internal/state"
)

// State is how an app or a source stands.
type State string

// The states.
const (
	Pending     State = "pending"
	Synced      State = "synced"
	Drifted     State = "drifted"
	Deleting    State = "deleting"
	Pinned      State = "pinned"
	Waiting     State = "waiting"
	Paused      State = "paused"
	Suspended   State = "suspended"  // by its pointer
	Skipped     State = "skipped"    // it is for another cluster
	Incomplete  State = "incomplete" // it has landed, and declares something that syncd doesn't act on
	Held        State = "held"
	Refused     State = "refused"
	Failed      State = "failed"
	Partial     State = "partial"
	Unreachable State = "unreachable"
)

// States lists the states from the worst to the best.
var States = []State{Partial, Failed, Refused, Held, Unreachable, Waiting, Paused, Pinned, Pending, Drifted, Deleting, Incomplete, Suspended, Skipped, Synced}

// Compare orders states from the worst to the best.
func (s State) Compare(other State) int { return slices.Index(States, s) - slices.Index(States, other) }

// IsApplied reports whether the newest revision has landed whole.
func (s State) IsApplied() bool {
	return s == Synced || s == Drifted || s == Deleting || s == Incomplete
}

// IsLeftOut reports whether a pointer keeps syncd from applying the app. Nothing waits for such an app.
func (s State) IsLeftOut() bool { return s == Suspended || s == Skipped }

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

// PodCounts counts the Pods that have not succeeded or failed.
type PodCounts struct {
	Total int `json:"total"`
	Ready int `json:"ready"`
	Stale int `json:"stale"`
}

// RuntimeStatus is how the runtime stands.
type RuntimeStatus struct {
	Name  config.Runtime `json:"name"`
	Error string         `json:"error,omitempty"`
}

// SourceStatus is how one source stands. With apps, its state is the worst of theirs, and its counts and lists are of them all.
type SourceStatus struct {
	Name string `json:"name"`
	URL  string `json:"url"`
	Ref  string `json:"ref,omitempty"`
	Path string `json:"path,omitempty"`
	Git  bool   `json:"git"`
	// Chart is the name of the chart that the source is, if it is one.
	Chart string `json:"chart,omitempty"`
	// NotFollowed counts the pointers that are applied as they are, since the source doesn't follow them.
	NotFollowed int `json:"notFollowed,omitempty"`
	Standing
	CheckedAt time.Time `json:"checkedAt,omitzero"`
	Activity  string    `json:"activity,omitempty"` // what a long sync is doing
	// Apps counts its apps by state. It is nil for a source that is one app.
	Apps StateCounts `json:"apps,omitzero"`
	// IsApp says that its own folder is one of those apps, as when pointers make the others.
	IsApp bool `json:"isApp,omitempty"`
	// Attention has the first of the AttentionCount apps that are not synced or not healthy, the worst first.
	Attention      []AppStatus `json:"attention,omitempty"`
	AttentionCount int         `json:"attentionCount,omitempty"`
	// Own is how a source with apps stands apart from them. It is nil if that is synced and healthy.
	// With IsApp it is nil once the newest revision has landed in its own folder, which Attention then covers like any app.
	Own *Standing `json:"own,omitempty"`
}

// HasApps reports whether the source is a tree of apps, and not one app.
func (s SourceStatus) HasApps() bool { return s.Apps != nil }

// Itself returns how the source stands apart from its apps.
func (s SourceStatus) Itself() Standing {
	if s.Own != nil {
		return *s.Own
	} else if !s.HasApps() {
		return s.Standing
	}
	return Standing{State: Synced, Revision: s.Revision, Author: s.Author, Message: s.Message, AppliedAt: s.AppliedAt}
}

// Has reports whether the source or one of its apps is in any of the states. Its State tells only the worst.
func (s SourceStatus) Has(states ...State) bool {
	return slices.ContainsFunc(states, func(state State) bool { return s.State == state || s.Itself().State == state || s.Apps[state] > 0 })
}

// Origin is the words that go before the source's URL: "git", "directory", "artifact", or "chart NAME of".
func (s SourceStatus) Origin() string {
	switch {
	case s.Chart != "":
		return "chart " + s.Chart + " of"
	case s.Git:
		return "git"
	case strings.HasPrefix(s.URL, "oci://"):
		return "artifact"
	}
	return "directory"
}

// Only returns the status that the source would have if this were its only app.
func (s SourceStatus) Only(app AppStatus) SourceStatus {
	if !s.HasApps() {
		return s
	}
	s.Standing, s.Apps, s.Attention, s.AttentionCount = app.Standing, StateCounts{app.State: 1}, nil, 0
	if s.IsApp && s.Own != nil && s.Own.State != Unreachable && s.Own.State != Paused { // the others go on without the root
		s.Own = nil
	}
	if s.Own != nil && s.Own.State.Compare(s.State) < 0 { // a source that is refused as a whole has not read the app's newest files
		s.Standing = *s.Own
	}
	if (app.State != Synced || app.UnhealthyCount > 0) && !app.PausedWithSource {
		s.Attention, s.AttentionCount = []AppStatus{app}, 1
	}
	return s
}

// AppStatus is how one app stands.
type AppStatus struct {
	Name   string `json:"name"`
	Source string `json:"source"`
	// Parent is the app that declares it, and empty for one that the source's settings name.
	Parent string  `json:"parent"`
	Kind   AppKind `json:"kind"`
	// Pointer is the Kustomization, HelmRelease, Application or ApplicationSet that makes it, if one does.
	Pointer *Reference `json:"pointer,omitempty"`
	// DependsOn has the apps that must be ready before a revision starts to land in it.
	DependsOn []string `json:"dependsOn,omitempty"`
	// Manual says that its pointer has each revision wait for confirmation.
	Manual bool `json:"manual,omitempty"`
	// Root says that it is the source's own folder, and has the source's name.
	Root bool `json:"root,omitempty"`
	// Path is its folder, from the root of the repository or directory.
	Path string `json:"path"`
	Standing
	// PausedWithSource says that its Pause is that of the whole source.
	PausedWithSource bool `json:"pausedWithSource,omitempty"`
}

// Reason says in one line why the app needs attention, and is empty if it doesn't.
func (a AppStatus) Reason() string {
	switch {
	case len(a.Errors) > 0:
		return a.Errors[0].String()
	case a.Pause != nil:
		return strings.TrimSuffix("paused by "+a.Pause.Actor+": "+a.Pause.Reason, ": ")
	case a.WaitingFor != "":
		return a.WaitingFor
	case a.Pin != nil:
		return strings.TrimSuffix("rolled back by "+a.Pin.Actor+": "+a.Pin.Reason, ": ")
	case len(a.Unhealthy) > 0:
		return a.Unhealthy[0].String()
	case len(a.NotActedOn) > 0:
		return a.NotActedOn[0].String()
	}
	return ""
}

// AppKind says how an app's manifests are made. It is empty until the app has been read.
type AppKind string

// The kinds of app.
const (
	PlainApp     AppKind = "plain"
	KustomizeApp AppKind = "kustomize"
	HelmApp      AppKind = "helm"
)

// AppList is a page of apps.
type AppList struct {
	Items []AppStatus `json:"items"`
	Paging
}

// Standing is what the status of an app and that of a source share.
type Standing struct {
	// Revision is the last one applied, and Author and Message are its commit's.
	Revision  string    `json:"revision"`
	Author    string    `json:"author,omitempty"`
	Message   string    `json:"message,omitempty"`
	AppliedAt time.Time `json:"appliedAt,omitzero"`
	State     State     `json:"state"`
	Objects   int       `json:"objects"`
	Drift     int       `json:"drift"` // fields
	// Inputs are the charts, bases and files that the applied revision fetched.
	Inputs state.Inputs `json:"inputs,omitempty"`
	// WaitingFor says why the newest revision's next step can't start yet, or why the app is suspended or skipped.
	WaitingFor string       `json:"waitingFor"`
	Pause      *state.Pause `json:"pause,omitempty"`
	Pin        *state.Pin   `json:"pin,omitempty"`
	// Landing is the newest revision while it is between two steps.
	Landing string `json:"landing,omitempty"`
	// PruneWaits says that Revision has landed, and only its deletions wait.
	PruneWaits bool `json:"pruneWaits,omitempty"`
	// Rejected is the newest revision if it was refused or held, and Prunes what confirming it would delete.
	Rejected string   `json:"rejected,omitempty"`
	Prunes   []string `json:"prunes,omitempty"`
	// Unlanded describes the Rejected revision.
	Unlanded *Unlanded `json:"unlanded,omitempty"`
	// Landed is what a cluster took of a partial revision.
	Landed []string `json:"landed,omitempty"`
	// Cautions counts the objects that are not known to work, although no wait is for them. The first Warnings name them.
	Cautions int `json:"cautions,omitempty"`
	// Unhealthy is the first of the UnhealthyCount objects that are not as their spec asks.
	Unhealthy      []Health      `json:"unhealthy"`
	UnhealthyCount int           `json:"unhealthyCount"`
	Errors         []Notice      `json:"errors"`
	Warnings       []Notice      `json:"warnings"`
	Skipped        []SkippedFile `json:"skipped"`
	// NotActedOn names the fields and objects of Flux and Argo CD that syncd passes over.
	NotActedOn []Notice `json:"notActedOn,omitempty"`
	// Hooks are those of the revision that is landing, or else of the last that had any run.
	Hooks []Hook `json:"hooks,omitempty"`
}

// RevisionName is the applied revision, qualified by its inputs.
func (s Standing) RevisionName() string { return s.Inputs.Qualify(s.Revision) }

// Health is why a declared object is not as its spec asks.
type Health struct {
	Reference
	Status  string `json:"status"` // as kstatus has it
	Message string `json:"message"`
	// Ambiguous says that another group has a kind of the same name.
	Ambiguous bool `json:"ambiguous,omitempty"`
}

// Label names the object for people.
func (h Health) Label() string { return h.Key().Label(h.Ambiguous) }

func (h Health) String() string {
	return strings.TrimSuffix(h.Label()+" is "+h.Status+": "+h.Message, ": ")
}

// Failed reports whether waiting will not help.
func (h Health) Failed() bool { return h.Status == "Failed" }

// SkippedFile is a file that holds no manifests.
type SkippedFile struct {
	File   string `json:"file"`
	Reason string `json:"reason"`
}

// Hook is how far one hook has come.
type Hook struct {
	Reference
	Phase   app.Phase       `json:"phase"`
	State   state.HookState `json:"state"`
	Message string          `json:"message,omitempty"` // why it failed
	Exists  bool            `json:"exists"`
	// Pod and Container say where to read the output of one that has failed.
	Pod       string `json:"pod,omitempty"`
	Container string `json:"container,omitempty"`
}

// HasFailedHook reports whether a hook is what has stopped the app.
func (s Standing) HasFailedHook() bool {
	return s.State == Failed && slices.ContainsFunc(s.Hooks, func(h Hook) bool { return h.State == state.HookFailed })
}
