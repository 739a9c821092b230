package sync

import (
	"fmt"
	"strings"
	"time"

	"go.uber.org/zap"

	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
	"syncd/internal/sync/source"
)

const (
	maxProblems = 1000 // kept of one revision
	maxLogged   = 20   // objects or problems of one sync that get a line in the log
)

// Outcome is what a sync did to one object.
type Outcome struct {
	Object string       `json:"object"`
	Action state.Action `json:"action"`
}

func outcomesOf(changes []reconcile.Change) []Outcome {
	var outcomes []Outcome
	for _, change := range changes {
		if change.Action != state.Unchanged {
			outcomes = append(outcomes, Outcome{change.Key.String(), change.Action})
		}
	}
	return outcomes
}

// Summarize reads "3 created, 1 deleted".
func Summarize(outcomes []Outcome) string {
	counts := map[state.Action]int{}
	for _, outcome := range outcomes {
		counts[outcome.Action]++
	}
	var parts []string
	for _, action := range []state.Action{state.Created, state.Configured, state.Replaced, state.Deleted, state.Deleting, state.Deferred, state.Released} {
		if counts[action] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[action], action))
		}
	}
	if parts == nil {
		return "no object changed"
	}
	return strings.Join(parts, ", ")
}

// record writes the books of an applied revision, in the transaction that applies it.
func (l *loop) record(w *writer, d *delta, plan *reconcile.Plan, known state.Source, news bool, actor string) {
	name := l.settings.Name
	l.recordFiles(w.txn, d)
	for _, key := range intended(w.view.Store, name) {
		state.Intents.Delete(w.txn, key.ID())
	}
	w.recordPrunes(name, plan, known.Objects)
	known.URL, known.Path, known.Objects = source.Redact(l.settings.URL), l.settings.Path, plan.Objects
	known.Reader = state.ReaderVersion
	known.Bytes, known.Observed, known.BeforeRollback = d.bytes, l.config.Target.Observe, state.Revision{}
	known.Rejected, known.Pin, known.Reload = nil, nil, plan.Passing || known.Reload && !d.whole
	if news || len(plan.Changes) > 0 {
		known.Revision, known.AppliedAt, known.Warnings = d.revision, w.now, plan.Warnings
		reported := w.asReported(plan.Changes)
		entry := state.JournalEntry{
			Type: state.RevisionEntry, Source: name, Revision: d.revision, Outcome: state.Applied,
			Actor: actor, Summary: Summarize(outcomesOf(reported)), Problems: plan.Warnings,
		}
		w.journal(d.push.credit(entry, filesOfChanges(plan.Changes)), detailsOf(reported))
	}
	state.Sources.Put(w.txn, name, known)
}

// recordPartial writes the books of a revision that a cluster took only in part.
// The next try reads every file, and finds that what landed is already recorded.
func (l *loop) recordPartial(w *writer, d *delta, landed []reconcile.Change, problems object.Problems, actor string) {
	w.updateSource(l.settings.Name, func(known *state.Source) {
		rejection := state.Rejection{Revision: d.revision, Outcome: state.Partial, Problems: problems}
		again := known.Rejected != nil && known.Rejected.Outcome == state.Partial && known.Rejected.Revision.ID == d.revision.ID
		if again {
			rejection.Landed = known.Rejected.Landed
		}
		for _, change := range landed {
			if change.Action != state.Unchanged {
				rejection.Landed = append(rejection.Landed, change.Key)
			}
		}
		known.Rejected, known.Reload, known.Objects = &rejection, true, known.Objects+growth(landed)
		if known.URL == "" {
			known.URL, known.Path = source.Redact(l.settings.URL), l.settings.Path
		}
		if !again || len(landed) > 0 {
			summary := Summarize(outcomesOf(landed)) + ", and then a write failed"
			w.journal(d.push.credit(state.JournalEntry{
				Type: state.RevisionEntry, Source: l.settings.Name, Revision: d.revision, Outcome: state.Partial, Actor: actor, Summary: summary, Problems: problems,
			}, filesOfChanges(landed)), detailsOf(landed))
			l.log.Warn(fmt.Sprintf("partial %s: %s", Short(d.revision.ID), summary), zap.String("revision", d.revision.ID))
			l.logProblems(problems)
		}
	})
}

// growth is how many objects changes add to their source.
func growth(changes []reconcile.Change) (n int) {
	for _, change := range changes {
		if change.Record == nil && change.Previous != nil {
			n--
		} else if change.Record != nil && (change.Previous == nil || change.Previous.Source != change.Record.Source) {
			n++
		}
	}
	return n
}

func (l *loop) recordFiles(txn *state.WriteTxn, d *delta) {
	for _, path := range d.removed {
		forgetFile(txn, state.FileKey(l.settings.Name, path))
	}
	manifests := d.manifests
	for _, file := range d.files {
		key, row := state.FileKey(l.settings.Name, file.Path), state.File{Hash: file.Hash, Bytes: file.Bytes}
		for _, m := range manifests[:len(file.Manifests)] {
			row.Objects = append(row.Objects, m.Key)
		}
		manifests = manifests[len(file.Manifests):]
		state.Files.Put(txn, key, row)
		state.SkippedFiles.PutIf(txn, file.Skipped != "", key, file.Skipped)
		state.Warnings.PutIf(txn, len(file.Warnings) > 0, key, file.Warnings)
	}
}

func forgetFile(txn *state.WriteTxn, key string) {
	state.Files.Delete(txn, key)
	state.SkippedFiles.Delete(txn, key)
	state.Warnings.Delete(txn, key)
}

// reject records why a revision did not land. Rejecting it again for the same reasons writes nothing.
func (l *loop) reject(d *delta, rejection state.Rejection) error {
	if extra := len(rejection.Problems) - maxProblems; extra > 0 {
		rejection.Problems = append(rejection.Problems[:maxProblems:maxProblems], object.Problem{Message: fmt.Sprintf("and %d more", extra)})
	}
	var news bool
	err := l.store.Write(func(txn *state.WriteTxn) error {
		known, _ := state.Sources.Get(&txn.ReadTxn, l.settings.Name)
		last := known.Rejected
		if last != nil && last.Outcome == state.Partial && last.Revision.ID == rejection.Revision.ID && rejection.Outcome == state.Refused {
			rejection.Outcome, rejection.Landed = state.Partial, last.Landed // what landed is still there
		}
		if last != nil {
			rejection.HeldSince = last.HeldSince
		}
		if rejection.HeldSince.IsZero() && rejection.Outcome == state.Held {
			rejection.HeldSince = time.Now()
		}
		if news = last == nil || last.Revision.ID != rejection.Revision.ID || last.Outcome != rejection.Outcome; news {
			txn.Append(d.push.credit(state.JournalEntry{
				Time: time.Now(), Type: state.RevisionEntry, Source: l.settings.Name, Revision: rejection.Revision,
				Outcome: rejection.Outcome, Summary: "nothing was changed", Problems: rejection.Problems,
			}, filesOfProblems(rejection.Problems)), nil, l.config.History.Limit)
		}
		known.Rejected = &rejection
		state.Sources.Put(txn, l.settings.Name, known)
		return nil
	})
	if err == nil && news {
		l.log.Warn(fmt.Sprintf("%s %s; nothing was changed", rejection.Outcome, Short(rejection.Revision.ID)), zap.String("revision", rejection.Revision.ID))
		l.logProblems(rejection.Problems)
	}
	return err
}

func (l *loop) logApplied(d *delta, plan *reconcile.Plan, outcomes []Outcome, took time.Duration) {
	l.log.Info(fmt.Sprintf("applied %s: %s", Short(d.revision.ID), Summarize(outcomes)),
		zap.String("revision", d.revision.ID), zap.Int("objects", plan.Objects), zap.Duration("took", took.Round(100*time.Microsecond)))
	if len(outcomes) <= maxLogged {
		for _, outcome := range outcomes {
			l.log.Info(outcome.Object + " " + string(outcome.Action))
		}
	}
	warnings := plan.Warnings
	for _, file := range d.files {
		warnings = append(warnings, file.Warnings...)
	}
	l.logProblems(warnings)
}

func (l *loop) logProblems(problems object.Problems) {
	for _, problem := range problems[:min(len(problems), maxLogged)] {
		l.log.Warn(problem.Error())
	}
	if len(problems) > maxLogged {
		l.log.Warn(fmt.Sprintf("and %d more, on the status page", len(problems)-maxLogged))
	}
}

// Short abbreviates a revision as git does.
func Short(revision string) string { return revision[:min(7, len(revision))] }
