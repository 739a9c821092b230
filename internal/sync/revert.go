package sync

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// Selection picks drift and overrides. An empty part matches anything.
type Selection struct {
	Source    string `json:"source,omitempty"`
	Kind      string `json:"kind,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	Field     string `json:"field,omitempty"`
	Override  string `json:"override,omitempty"` // an ID
}

func (s Selection) picks(source string, r Reference, field, override string) bool {
	matches := func(pattern, value string) bool { return pattern == "" || pattern == value }
	return matches(s.Source, source) && matches(s.Namespace, r.Namespace) && matches(s.Name, r.Name) && matches(s.Field, field) &&
		matches(s.Override, override) && (s.Kind == "" || r.Key().GroupKind().GoesBy(s.Kind))
}

// reversal is one way of putting things back.
type reversal struct {
	entry     state.EntryType
	actor     string
	verb      string
	overrides func(OverrideStatus) bool
	drift     func(Drift) bool
	// lenient notes what can't be put back on its drift and goes on, instead of failing.
	lenient bool
	// request is nil unless someone asked for it, and can be asked to confirm a loss of data.
	request *Reversion
}

// Revert ends the selected overrides and undoes the selected drift, added fields included.
func (e *Engine) Revert(ctx context.Context, actor string, request Reversion) (effect Effect, err error) {
	s := request.Selection
	err = e.byHand(ctx, request.DryRun, func(w *writer) error {
		if err := w.checkSelection(w.view, s); err != nil {
			return err
		}
		effect, err = w.reverse(reversal{
			entry: state.RevertEntry, actor: actor, verb: "reverted", lenient: s == Selection{Source: s.Source}, request: &request,
			overrides: func(o OverrideStatus) bool { return s.Field == "" && s.picks(o.SourceName, o.Reference, "", o.ID) },
			drift:     func(d Drift) bool { return s.Override == "" && s.picks(d.SourceName, d.Reference, d.Field, "") },
		})
		if err == nil && s.Kind+s.Name != "" && len(effect.Changes) == 0 {
			_, err = Find(w.view.Store, s.Kind, s.Namespace, s.Name) // tell a slip from an object without drift
		}
		return err
	})
	return effect, err
}

// revertAsApplyWould is the revert of a sync: fields that were added around syncd stay. A source whose
// newest revision is refused or held changes in nothing. It adds what it changed to the results.
func (e *Engine) revertAsApplyWould(ctx context.Context, request Request, results []Result) error {
	if err := e.writable(); err != nil || e.target.Fault() != nil {
		return err // the results say that the target is unreachable
	}
	return e.write(ctx, func(w *writer) error {
		picks := func(source string) bool {
			known, _ := state.Sources.Get(w.view.Store, source)
			return (request.Source == "" || request.Source == source) && known.Rejected == nil
		}
		effect, err := w.reverse(reversal{
			entry: state.RevertEntry, actor: request.Actor, verb: "reverted", lenient: true,
			overrides: func(o OverrideStatus) bool { return picks(o.SourceName) },
			drift:     func(d Drift) bool { return d.Change != state.Added && picks(d.SourceName) },
		})
		for _, change := range effect.Changes {
			at := 0
			if record := w.view.Record(change.Key()); record != nil && request.Source == "" {
				at = max(0, slices.IndexFunc(results, func(r Result) bool { return r.Name == record.Source }))
			}
			results[at].Changes = append(results[at].Changes, Outcome{change.Key().String(), change.Action})
		}
		return err
	})
}

func (e *Engine) checkSelection(view reconcile.View, s Selection) (err error) {
	if s.Override != "" {
		_, err = findOverride(view, s.Override)
	}
	if err == nil && s.Source != "" {
		_, err = e.loop(s.Source)
	}
	return err
}

// reverse puts fields back, and journals it if there were any.
func (w *writer) reverse(r reversal) (Effect, error) {
	overrides := state.Overrides.Len(w.view.Store)
	held, subjects := w.takeSelected(r)
	if len(subjects) == 0 {
		effect := Effect{Summary: "nothing to revert", DryRun: w.run.Dry, Changes: []ObjectChange{}, Consequences: []Consequence{}}
		return w.checkReversal(r, effect, nil, nil)
	}

	var changes []reconcile.Change
	var failures, lost object.Problems
	news := state.Overrides.Len(w.view.Store) < overrides
	version := w.txn.ResourceVersion()
	for _, key := range slices.SortedFunc(maps.Keys(held), namespacesFirst) {
		fields, withheld, why := held[key], []state.OverrideField(nil), object.Problems(nil)
		if r.request == nil {
			fields, withheld, why = withoutLosses(w.view, key, fields)
		}
		restored, problems := reconcile.Restore(w.view, key, fields)
		loses := losses(w.view.Store, restored)
		if problems == nil {
			cause := reconcile.Cause{Source: true, Actor: r.actor, Restored: fields}
			err := w.txn.Try(func() error { return asInvalid(w.apply(restored, cause)) })
			if refusal, ok := errors.AsType[*Invalid](err); ok {
				problems = refusal.Problems
			} else if err != nil {
				return Effect{}, err
			}
		}
		if problems != nil && !r.lenient {
			return Effect{}, &Invalid{problems}
		}
		if failures = slices.Concat(failures, problems, why); problems == nil {
			changes, lost = append(changes, restored...), append(lost, loses...)
		}
		news = w.markStuck(key, fields, problems) && problems != nil || news
		news = why != nil && w.markStuck(key, withheld, why) || news
	}

	if len(subjects) > 3 {
		subjects = append(subjects[:2], fmt.Sprintf("%d more", len(subjects)-2))
	}
	effect := w.effectOf(r.verb+" "+strings.Join(subjects, ", "), changes)
	if len(failures) > 0 {
		effect.Summary += "; but " + failures[0].Error()
	}
	if news || w.txn.ResourceVersion() != version && len(w.txn.Events()) > 0 {
		w.journal(state.JournalEntry{Type: r.entry, Actor: r.actor, Summary: effect.Summary, Problems: failures}, detailsOf(changes))
	}
	return w.checkReversal(r, effect, changes, lost)
}

// checkReversal refuses an effect that the request, if there is one, has not agreed to.
func (w *writer) checkReversal(r reversal, effect Effect, changes []reconcile.Change, lost object.Problems) (Effect, error) {
	if r.request == nil {
		return effect, nil
	}
	err := w.checkApproval(&effect, changes, lost, approval{r.request.DryRun, r.request.Confirm, r.request.Digest})
	return effect, err
}

// takeSelected ends the overrides that a reversal picks. It returns their fields and the
// picked drift's, by object, and words for each.
func (w *writer) takeSelected(r reversal) (held map[object.Key][]state.OverrideField, subjects []string) {
	report := w.survey(w.view)
	held, ended := map[object.Key][]state.OverrideField{}, map[string]bool{}
	for _, status := range report.overrides {
		if r.overrides(status) && w.target.Blind(status.Key().GroupKind()) == nil {
			override, _ := state.Overrides.Get(w.view.Store, state.OverridesOf(status.Key())+status.ID)
			state.Overrides.Delete(w.txn, override.Key())
			held[override.Object], ended[override.ID] = append(held[override.Object], override.Fields...), true
			subjects = append(subjects, fmt.Sprintf("override %s (%s)", override.ID, override.Summary))
		}
	}
	for _, d := range report.drift {
		if picked := r.drift(d) && w.target.Blind(d.Key().GroupKind()) == nil; picked || ended[d.Override] && d.Change == state.Missing {
			held[d.Key()] = append(held[d.Key()], state.OverrideField{Path: d.path, Declared: true, Added: d.added})
			if picked && !ended[d.Override] {
				subjects = append(subjects, strings.TrimSuffix(d.Key().String()+" "+d.Field, " "))
			}
		}
	}
	return held, subjects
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

// markStuck notes why declared fields still differ after they were put back, so that healing doesn't go round in circles.
// It reports whether the reason is a new one.
func (w *writer) markStuck(key object.Key, held []state.OverrideField, problems object.Problems) (news bool) {
	reason := "a controller undid it at once"
	if problems != nil {
		reason = problems[0].Error()
	}
	drift, found := state.Drifts.Get(w.view.Store, key.ID())
	for i, d := range drift {
		if slices.ContainsFunc(held, func(f state.OverrideField) bool {
			return f.Path.Overlaps(d.Path) && (problems != nil || f.Declared && d.Change != state.Added)
		}) {
			news = news || d.Stuck != reason
			if drift[i].Stuck, drift[i].Override = reason, ""; w.view.Store.Mirrors() {
				drift[i].StuckAt = w.now
			}
		}
	}
	state.Drifts.PutIf(w.txn, found, key.ID(), drift)
	return news
}
