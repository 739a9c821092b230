// Package plan tells a reviewer what a revision would do. It reads the two
// states that a rehearsal leaves, and words their difference as text, Markdown or JSON.
package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"syncd/internal/api"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// Outcome is what a daemon would do with the revision.
type Outcome string

// The outcomes.
const (
	Applies Outcome = "applies"
	Held    Outcome = "held"
	Refused Outcome = "refused"
	// Only an app has these, and the plan's outcome doesn't follow from them.
	Suspended Outcome = "suspended"
	Skipped   Outcome = "skipped"
)

// Report is a plan. It holds no Secret's value.
type Report struct {
	Outcome  Outcome `json:"outcome"`
	Revision string  `json:"revision"`
	// Base is the revision that it is compared with. Without one, the plan is a check.
	Base    string `json:"base,omitempty"`
	Objects int    `json:"objects"`

	// Apps has one element for a source that is one app. Outcome is the worst of theirs.
	Apps     []App         `json:"apps"`
	Errors   []api.Notice  `json:"errors"`
	Holds    []api.Notice  `json:"holds"`
	Inputs   []InputChange `json:"inputs"`
	Changes  []Change      `json:"changes"`
	Moves    []Move        `json:"moves"`
	Hooks    []Hook        `json:"hooks"`
	Pods     []PodEffect   `json:"pods"`
	Env      []EnvEffect   `json:"env"`
	Warnings []api.Notice  `json:"warnings"`
	// OldWarnings counts those that the base has too, which are not listed.
	OldWarnings int `json:"oldWarnings"`
	// Unknown names what only a cluster could tell, if that is new or in an app that changes.
	Unknown []api.Notice `json:"unknown"`
	// NotActedOn names what syncd passes over of Flux and Argo CD, if that is new or in an app that changes.
	NotActedOn []api.Notice      `json:"notActedOn"`
	Skipped    []api.SkippedFile `json:"skipped"`
	// Encrypted lists the files whose values were taken as opaque.
	Encrypted []string `json:"encrypted"`
	// Reencrypted lists those of them that are new or changed, with effects that may not show.
	Reencrypted []string `json:"reencrypted"`
	// BaseFault says why a base that was asked for, or some of its apps, is taken as empty.
	BaseFault string `json:"baseFault,omitempty"`

	// byApp says that the source has apps, and that it is not refused as a whole.
	byApp bool
	// oldUnknown and oldNotActedOn are left out of Unknown and NotActedOn.
	oldUnknown, oldNotActedOn []api.Notice
}

// Change is what happens to one declared object.
type Change struct {
	api.ObjectChange
	App  string `json:"app"`
	File string `json:"file"`
	Line int    `json:"line,omitempty"`
	// Succeeds names the pruned object that a created one differs from by the hash in its name. Fields then compares the two.
	Succeeds string `json:"succeeds,omitempty"`

	// toldBelow marks a change to a pointer whose effects follow it, so that its fields are given in brief.
	toldBelow bool
}

// New reads a rehearsal. Compared says whether a base was asked for.
func New(r *Rehearsal, compared bool) *Report {
	head := r.Head.Itself()
	// The apps of pointers go on when the source's own folder is refused.
	refusedWhole := len(head.Errors) > 0 && !r.Head.IsApp
	report := &Report{
		Outcome: Applies, Revision: cmp.Or(head.Rejected, head.Revision), Apps: appsOf(r), Errors: r.Head.Errors, Holds: r.holds(),
		byApp:  r.HasApps && !refusedWhole && r.Gone == nil && r.Empty == nil,
		Inputs: []InputChange{}, Changes: []Change{}, Moves: []Move{}, Hooks: []Hook{}, Pods: []PodEffect{}, Env: []EnvEffect{}, Warnings: []api.Notice{}, Skipped: []api.SkippedFile{},
		Unknown: []api.Notice{}, NotActedOn: []api.Notice{}, Encrypted: append([]string{}, r.Encrypted...), Reencrypted: append([]string{}, r.Reencrypted...),
	}
	var base api.SourceStatus
	if r.Base != nil {
		base = *r.Base
	}
	report.Base = cmp.Or(base.Itself().Rejected, base.Revision)
	switch {
	case len(base.Errors) > 0 && (base.IsApp || len(base.Itself().Errors) == 0):
		report.BaseFault = fmt.Sprintf("The base has %s, whose objects show as new. Its first error, in app %s: %s",
			reconcile.Count(base.Apps[api.Refused], "refused app"), base.Errors[0].App, base.Errors[0])
	case len(base.Errors) > 0:
		report.BaseFault = "The base is itself refused, so every object shows as new. Its first error: " + base.Errors[0].String()
	case compared && r.Base == nil:
		report.BaseFault = "The base has no such path, so every object is new."
	}
	if len(report.Errors) > 0 {
		report.Outcome = Refused
	} else if len(report.Holds) > 0 {
		report.Outcome = Held
	}
	if refusedWhole {
		return report
	}
	report.addEffects(r)
	report.addNotices(r, base)
	for _, skipped := range r.Head.Skipped {
		if r.Empty != nil || !slices.Contains(base.Skipped, skipped) {
			report.Skipped = append(report.Skipped, skipped)
		}
	}
	switch {
	case r.Gone != nil:
		report.Outcome, report.Revision, report.Holds = Refused, r.Gone.Revision.ID, []api.Notice{}
		report.Errors = []api.Notice{{File: r.Gone.Path, Message: "is gone, so a daemon reports its source as unreachable, keeps the last good revision and prunes nothing; " +
			"to prune its objects, keep the folder with only a .gitkeep in it, and confirm that revision"}}
	case r.Empty != nil:
		report.Errors = []api.Notice{*r.Empty}
		if len(report.Changes) == 0 {
			report.Outcome = Refused
		}
	}
	if !report.byApp && report.Outcome == Refused { // what is wrong with the whole source keeps every app as it is
		for i := range report.Apps {
			report.Apps[i].Outcome, report.Apps[i].Errors = Refused, report.Errors
		}
	}
	return report
}

// addEffects fills in what the apps that are not refused do.
func (r *Report) addEffects(run *Rehearsal) {
	for _, a := range r.Apps {
		r.Objects += a.Objects
	}
	for _, change := range run.Changes {
		record := run.recordOf(change.Key())
		change.File, change.Line = record.File, record.Line
		r.Changes = append(r.Changes, change)
	}
	pairGenerated(r.Changes, run)
	slices.SortStableFunc(r.Changes, func(a, b Change) int {
		return cmp.Or(slices.Index(actions, a.Action)-slices.Index(actions, b.Action), cmp.Compare(a.App, b.App))
	})
	r.Inputs = inputChanges(run, r.Apps)
	r.Hooks = hooksBetween(run.Before.Store, run.After.Store)
	r.Pods, r.Env = podEffects(run.Before.Store, run.After.Store), envEffects(run.Before, run.After)
	for i, effect := range r.Pods {
		r.Pods[i].App = run.recordOf(effect.Key()).App.Name()
	}
	for i, effect := range r.Env {
		r.Env[i].App = run.recordOf(effect.Key()).App.Name()
	}
	if run.HasApps {
		r.Moves = movesBetween(run.Before, run.After)
	}
}

// unknownMark is in each warning that names something which only a cluster could tell.
const unknownMark = "unknown to a plan"

// addNotices lists what is new since the base. What a plan can't know or syncd passes over bears on any change, so that is listed too where an app changes.
func (r *Report) addNotices(run *Rehearsal, base api.SourceStatus) {
	old, changed := map[string]bool{}, r.splitByApp()
	for _, notice := range slices.Concat(base.Warnings, base.NotActedOn, warnings(run.Before)) {
		old[notice.Message] = true
	}
	listIfRelevant := func(notice api.Notice, listed, unlisted *[]api.Notice) {
		if old[notice.Message] && changed[cmp.Or(notice.App, run.Head.Name)] == nil {
			listed = unlisted
		}
		*listed = append(*listed, notice)
	}
	for _, warning := range slices.Concat(run.Head.Warnings, warnings(run.After)) {
		switch {
		case strings.Contains(warning.Message, unknownMark):
			listIfRelevant(warning, &r.Unknown, &r.oldUnknown)
		case old[warning.Message]:
			r.OldWarnings++
		default:
			r.Warnings = append(r.Warnings, warning)
		}
	}
	for _, notice := range run.Head.NotActedOn {
		listIfRelevant(notice, &r.NotActedOn, &r.oldNotActedOn)
	}
}

// actions is in the order of a report: what can't be taken back comes first.
var actions = []state.Action{state.Deleted, state.Deferred, state.Replaced, state.Released, state.Configured, state.Created}

// Differs reports whether the revision changes an object of its base, or without a base, whether it has a warning.
func (r *Report) Differs() bool {
	if r.isCheck() {
		return len(r.Warnings) > 0
	}
	return len(r.Changes)+len(r.Hooks)+len(r.Reencrypted) > 0
}

func (r *Report) isCheck() bool { return r.Base == "" && r.BaseFault == "" }

// eachDeclared calls visit with each object that the source declares, other than CRDs.
func eachDeclared(snapshot *state.ReadTxn, visit func(key object.Key, live object.Typed)) {
	for id := range state.Records.Keys(snapshot, "") {
		key, _ := object.ParseID(id)
		if entry := snapshot.Get(key); entry != nil && !key.Is(object.CRD) { // they are large, and have no Pods
			visit(key, entry.Decode())
		}
	}
}

// pairGenerated shows what changed in a ConfigMap or Secret that Kustomize names by its content.
func pairGenerated(changes []Change, r *Rehearsal) {
	pruned := map[object.Key]*state.Entry{}
	for _, change := range changes {
		if key := change.Key(); reconcile.IsGenerated(key) && (change.Action == state.Deleted || change.Action == state.Deferred) {
			pruned[reconcile.Stem(key)] = r.Before.Store.Get(change.Key())
		}
	}
	for i, change := range changes {
		if key := reconcile.Stem(change.Key()); change.Action == state.Created && pruned[key] != nil {
			changes[i].Succeeds = pruned[key].Key.Name
			for _, d := range reconcile.Differences(&pruned[key].Object, &r.After.Store.Get(change.Key()).Object) {
				if field := d.Path.String(); field != "metadata.name" {
					changes[i].Fields = append(changes[i].Fields, state.FieldChange{Field: field, Before: state.JSON(d.Before), After: state.JSON(d.After)})
				}
			}
		}
	}
}
