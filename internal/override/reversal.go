package override

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"syncd/internal/api"
	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
	"syncd/internal/sync"
)

const nothingToRevert = "nothing to revert"

// reversal puts fields back: for a revert, at a deadline, or to heal drift.
type reversal struct {
	entry     state.EntryType
	actor     string
	verb      string
	overrides func(api.OverrideStatus) bool
	drift     func(api.Drift) bool
	// lenient notes what can't be put back on its drift and goes on, instead of failing.
	lenient bool
	// request is nil unless someone asked for it, and can be asked to confirm a loss of data.
	request *api.Reversion

	service *Service
	// refused has what the target has refused, which the next plan leaves out.
	refused map[object.Key]object.Problems

	step    sync.Step
	objects []restoration
	unseen  object.Problems // the picked objects whose kinds can't be watched
	effect  api.Effect
	partial error // why a cluster took only a part of a reversal that is not lenient
}

// restoration is the putting back of one object's fields.
type restoration struct {
	key      object.Key
	fields   []state.OverrideField
	problems object.Problems // why they can't be put back
	lost     object.Problems
	// withheld has the fields that need a confirmation which nobody is there to give, and why says so.
	withheld []state.OverrideField
	why      object.Problems
}

// reverse applies a reversal, and journals it if it had anything to do.
func (s *Service) reverse(ctx context.Context, r *reversal) (api.Effect, error) {
	r.service, r.refused = s, map[object.Key]object.Problems{}
	for {
		err := s.engine.Apply(ctx, sync.Write{Plan: r.plan, Record: r.record, DryRun: r.isDryRun(), Vetoable: r.request != nil})
		failure, refused := errors.AsType[*reconcile.Failure](err)
		if !refused || !r.lenient || len(r.step.Changes) == 0 {
			return r.effect, cmp.Or(asInvalid(err), r.partial)
		}
		r.leaveOut(failure)
	}
}

func (r *reversal) isDryRun() bool { return r.request != nil && r.request.DryRun }

// leaveOut notes the objects that a failure is about. If it names none of the step's, it is about all of them.
func (r *reversal) leaveOut(failure *reconcile.Failure) {
	before := len(r.refused)
	for _, refusal := range failure.Refusals {
		if r.step.Cause.Restored[refusal.Key] != nil {
			r.refused[refusal.Key] = append(r.refused[refusal.Key], refusal.Problem())
		}
	}
	if len(r.refused) == before {
		for _, change := range r.step.Changes {
			r.refused[change.Key] = failure.Problems()
		}
	}
}

func (r *reversal) plan(view reconcile.View) (sync.Step, error) {
	selected, ends, subjects := r.selectFields(view)
	if r.request != nil {
		r.unseen = r.unwatched(view)
	}
	r.objects, r.step = nil, sync.Step{
		Ends: ends, Cause: reconcile.Cause{Origin: reconcile.FromSource, Actor: r.actor, Restored: map[object.Key][]state.OverrideField{}},
		Entry: state.JournalEntry{Type: r.entry, Actor: r.actor},
	}
	for _, key := range slices.SortedFunc(maps.Keys(selected), namespacesFirst) {
		o := restoration{key: key, fields: selected[key]}
		if r.request == nil {
			o.fields, o.withheld, o.why = withoutLosses(view, key, o.fields)
		}
		changes, problems := reconcile.Restore(view, key, o.fields)
		o.problems = slices.Concat(problems, r.refused[key])
		if o.problems == nil {
			r.step.Changes, r.step.Cause.Restored[key], o.lost = append(r.step.Changes, changes...), o.fields, losses(view.Store, changes)
		} else if !r.lenient {
			return r.step, &api.Invalid{Problems: o.problems}
		}
		r.objects = append(r.objects, o)
	}
	r.step.Entry.Summary = r.summary(subjects)
	return r.step, nil
}

// subject is an override or a drifted field, in words.
type subject struct {
	words string
	// drifted is the object of a field. It is zero for an override, which ends whether or not its fields go back.
	drifted object.Key
}

// summary names what the step puts back, and not what it leaves out.
func (r *reversal) summary(subjects []subject) string {
	var named []string
	for _, s := range subjects {
		_, restored := r.step.Cause.Restored[s.drifted]
		if restored || s.drifted == (object.Key{}) {
			named = append(named, s.words)
		}
	}
	if len(named) > 3 {
		named = append(named[:2], fmt.Sprintf("%d more", len(named)-2))
	}
	return r.verb + " " + cmp.Or(strings.Join(named, ", "), "nothing")
}

// unwatched says which of the picked objects are left out because the cluster's copy of them can't be seen.
func (r *reversal) unwatched(view reconcile.View) (problems object.Problems) {
	drift, picked := r.service.reporter.DriftReport(view), map[object.Key]bool{}
	for _, status := range drift.Overrides {
		picked[status.Key()] = picked[status.Key()] || r.overrides(status)
	}
	for _, d := range drift.Drift {
		picked[d.Key()] = picked[d.Key()] || r.drift(d)
	}
	for _, key := range slices.SortedFunc(maps.Keys(picked), object.Key.Compare) {
		err := r.service.engine.WatchError(key.GroupKind())
		if picked[key] && err != nil {
			problems = append(problems, object.Problem{Object: key.String(), Message: err.Error()})
		}
	}
	return problems
}

// selectFields returns the fields of the picked overrides and drift by object, those overrides, and words for each.
func (r *reversal) selectFields(view reconcile.View) (selected map[object.Key][]state.OverrideField, ends []state.Override, subjects []subject) {
	drift, engine := r.service.reporter.DriftReport(view), r.service.engine
	selected, ended := map[object.Key][]state.OverrideField{}, map[string]bool{}
	for _, status := range drift.Overrides {
		if r.overrides(status) && engine.WatchError(status.Key().GroupKind()) == nil {
			override, _ := state.Overrides.Get(view.Store, state.OverridesOf(status.Key())+status.ID)
			selected[override.Object], ended[override.ID], ends = append(selected[override.Object], override.Fields...), true, append(ends, override)
			subjects = append(subjects, subject{words: fmt.Sprintf("override %s (%s)", override.ID, override.Summary)})
		}
	}
	for _, d := range drift.Drift {
		if picked := r.drift(d) && engine.WatchError(d.Key().GroupKind()) == nil; picked || ended[d.Override] && d.Change == state.Missing {
			selected[d.Key()] = append(selected[d.Key()], state.OverrideField{Path: d.Path, Declared: true, Added: d.Added})
			if picked && !ended[d.Override] {
				subjects = append(subjects, subject{strings.TrimSuffix(d.Label()+" "+d.Field, " "), d.Key()})
			}
		}
	}
	return selected, ends, subjects
}

// namespacesFirst keeps what a Namespace holds from returning before it, and making a bare one.
func namespacesFirst(a, b object.Key) int {
	if a.Is(object.Namespace) == b.Is(object.Namespace) {
		return a.Compare(b)
	} else if a.Is(object.Namespace) {
		return -1
	}
	return 1
}

func (r *reversal) record(txn *sync.Txn, result reconcile.Result) error {
	entry, isNew := r.step.Entry, len(r.step.Ends) > 0 || len(txn.Events()) > 0
	var lost object.Problems
	for _, o := range r.objects {
		if result.Failure != nil && result.Failure.Unwritten[o.key] {
			o.problems = result.Failure.Problems()
			if !r.lenient {
				r.partial = &api.Invalid{Problems: o.problems}
			}
		}
		entry.Problems, lost = append(append(entry.Problems, o.problems...), o.why...), append(lost, o.lost...)
		isNew = markStuck(txn, o.key, o.fields, o.problems) && o.problems != nil || isNew
		isNew = o.why != nil && markStuck(txn, o.key, o.withheld, o.why) || isNew
	}
	entry.Problems = append(entry.Problems, r.unseen...)
	switch {
	case len(entry.Problems) > 1:
		entry.Summary += fmt.Sprintf("; but %s (and %d more)", entry.Problems[0].Error(), len(entry.Problems)-1)
	case len(entry.Problems) == 1:
		entry.Summary += "; but " + entry.Problems[0].Error()
	case len(r.objects) == 0:
		entry.Summary = nothingToRevert
	}
	r.effect = r.service.effectOf(txn, entry.Summary, result.Changes, r.isDryRun())
	r.effect.LeftOut = api.Notices(entry.Problems)
	if isNew {
		entry.App = r.onlyApp(txn.View)
		txn.Journal(entry, reconcile.Details(result.Changes))
	}
	if r.request == nil {
		return nil
	}
	return approval{dryRun: r.request.DryRun, confirm: r.request.Confirm, digest: r.request.Digest}.check(&r.effect, result, lost)
}

// onlyApp returns the app that declares all the reversal's objects, if one does.
func (r *reversal) onlyApp(view reconcile.View) (only app.ID) {
	for _, o := range r.objects {
		record := view.Record(o.key)
		if record == nil || only != "" && record.App != only {
			return ""
		}
		only = record.App
	}
	return only
}

// markStuck notes why declared fields still differ after they were put back, so that healing doesn't go round in circles.
// It reports whether the reason is a new one.
func markStuck(txn *sync.Txn, key object.Key, restored []state.OverrideField, problems object.Problems) (isNew bool) {
	reason := "a controller undid it at once"
	if problems != nil {
		reason = problems[0].Error()
	}
	drift, found := state.Drifts.Get(txn.View.Store, key.ID())
	for i, d := range drift {
		if slices.ContainsFunc(restored, func(f state.OverrideField) bool {
			return f.Path.Overlaps(d.Path) && (problems != nil || f.Declared && d.Change != state.Added)
		}) {
			isNew = isNew || d.Stuck != reason
			drift[i].Stuck, drift[i].Override = reason, ""
			if txn.Shared {
				drift[i].StuckAt = txn.Now
			}
		}
	}
	state.Drifts.PutIf(txn.WriteTxn, found, key.ID(), drift)
	return isNew
}
