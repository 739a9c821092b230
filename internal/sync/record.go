package sync

import (
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"syncd/internal/api"
	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

const (
	maxProblems = 1000 // kept of one revision
	maxLogged   = 20   // objects or problems of one step that get a line in the log
)

// record stores what became of the try's step, in the transaction that applies it.
func (t *try) record(txn *Txn, result reconcile.Result) error {
	id := t.app.id
	if err := t.checkRelease(txn, result); err != nil {
		return err
	}
	if txn.App(id).Pin != nil {
		txn.unpin(id, t.unpinnedBy(), t.whyUnpinned())
	}
	stored, reported := txn.App(id), txn.AsReported(result.Changes)
	t.outcomes, t.state = nil, api.Synced
	txn.noteDeletedPointers(id.Source(), result.Changes)
	reported = t.recordHooks(txn, &stored, reported)
	t.noteUpgrade(txn, &stored, reported)
	t.outcomes = append(t.outcomes, outcomesOf(id, reported)...)
	t.progress.Begin("Saving", len(t.outcomes), "change")
	stored.Objects, stored.HasWaves = stored.Objects+growth(result.Changes), stored.HasWaves || t.plan.HasWaves
	if stored.URL == "" {
		t.app.source.setOrigin(&stored)
	}
	switch {
	case t.wait != nil:
		if t.state == api.Synced {
			t.state = ""
		}
		t.recordWait(txn, &stored)
	case result.Failure != nil:
		t.recordPartial(txn, &stored, reported, t.delta.place(result.Failure))
	case t.hasLater:
		t.recordWave(txn, &stored, reported)
	default:
		t.recordRevision(txn, &stored, reported)
	}
	if t.wait == nil {
		t.recordChartRelease(txn, &stored)
	}
	if t.complete && t.delta.appRemoved && len(t.plan.Kept) == 0 {
		state.Apps.Delete(txn.WriteTxn, string(id))
		state.KeptHooks.Delete(txn.WriteTxn, string(id))
		state.RollbackHooks.DeleteAll(txn.WriteTxn, id.Row(""))
		txn.RetireJournal(id)
		t.orphanedWarnings = t.plan.Warnings
	} else {
		state.Apps.Put(txn.WriteTxn, string(id), stored)
	}
	return nil
}

// recordWave stores a step that more follow. The files table stays as it is until the last, so the next try reads every file.
func (t *try) recordWave(txn *Txn, stored *state.App, changes []reconcile.Change) {
	stored.Wait = t.nextWait(txn, state.Wait{Wave: t.wave, Started: true}, stored.Wait)
	stored.Rejected, stored.Reload, t.advanced = nil, true, true
	if len(changes) == 0 { // it has only started or deleted hooks
		return
	}
	summary := fmt.Sprintf("wave %d: %s", t.wave, api.Summarize(t.outcomes))
	if !stored.HasWaves {
		summary = api.Summarize(t.outcomes) + "; hooks follow"
	}
	t.message = fmt.Sprintf("applied %s, %s", api.Short(t.delta.revision.ID), summary)
	t.journal(txn, state.JournalEntry{Outcome: state.Stepped, Summary: summary}, changes)
}

// recordRevision stores the last step of a revision, which for most is the only one.
func (t *try) recordRevision(txn *Txn, stored *state.App, changes []reconcile.Change) {
	s, d := t.app.source, t.delta
	t.recordFiles(txn)
	t.recordDeclaredHooks(txn, stored)
	for _, key := range txn.IntendedBy(t.app.id) {
		if t.round.others.declares[key] == "" && len(t.round.others.of(t.app.id, *stored).Unreadable) == 0 {
			state.Intents.Delete(txn.WriteTxn, key.ID())
		}
	}
	txn.recordPrunes(t.app.id, t.plan, stored.Objects-growth(changes))
	// A child that a commit leaves alone runs its source's revision, so that a thousand of them need no write.
	followsSource := !s.isDirectory() && d.leavesChildAlone() && stored.Revision.ID != ""
	isNewRevision, endsWaves := stored.Revision.ID != d.revision.ID && !followsSource, stored.Wait != nil && stored.Wait.Started
	newInputs := api.InputChanges(stored.Inputs, d.inputs)
	isNewResolution, isFirst := !slices.Equal(stored.Inputs, d.inputs), stored.Revision.ID == ""
	if isNewRevision || isNewResolution || len(changes) > 0 {
		stored.Revision, stored.Inputs, stored.AppliedAt, stored.Warnings = d.revision, d.inputs, txn.Now, t.plan.Warnings
	}
	// A commit that changes no object is in the history of its source, once, and in that of no child.
	if len(changes) > 0 || isNewResolution || isNewRevision && (endsWaves || t.app.id.IsRoot() && !t.round.hasNews()) {
		summary := api.Summarize(t.outcomes)
		if len(changes) == 0 && t.hookRun != nil && len(t.hookRun.Hooks) > 0 {
			summary = "its hooks have succeeded"
		} else if endsWaves && len(changes) > 0 && stored.HasWaves {
			summary = "last wave: " + summary
		}
		if !isFirst {
			summary += describeInputs(newInputs)
		}
		t.journal(txn, state.JournalEntry{Outcome: state.Applied, Summary: summary, Problems: t.plan.Warnings}, changes)
		if isNewRevision || isNewResolution || len(t.outcomes) > 0 {
			t.message = fmt.Sprintf("applied %s: %s", api.Short(d.revision.ID), summary)
		}
	}
	newlyKept := len(t.plan.Kept) > 0 && !stored.Reload
	t.complete, t.advanced = true, len(changes) > 0 || newlyKept || d.following != nil && (isFirst || stored.Wait != nil) // others may wait for it
	s.setOrigin(stored)
	stored.HandsOverTo = t.taker
	stored.Reader, stored.Bytes, stored.Observed = state.ReaderVersion, d.bytes, s.engine.config.Target.Observe
	stored.BeforeRollback, stored.Rejected, stored.Wait, stored.PruneWaitsFor = state.Revision{}, nil, nil, t.unreadable
	stored.Reload = len(t.plan.Kept) > 0 || stored.Reload && !d.whole
	if d.whole {
		stored.HasWaves = t.plan.HasWaves
	}
	stored.Follows = s.sendsNoPointers()
	if d.following == nil && !t.app.ofPointer {
		stored.Pointer = nil
	}
	if t.release == nil {
		t.releaseManifests(changes)
	}
}

// describeInputs returns the end of a summary, as "; podinfo 6.5.0 -> 6.7.1".
func describeInputs(changes []api.InputChange) (text string) {
	const named = 3
	for _, change := range changes[:min(len(changes), named)] {
		text += "; " + change.String()
	}
	if len(changes) > named {
		text += "; and " + reconcile.Count(len(changes)-named, "more input")
	}
	return text
}

// releaseManifests lets go of what is no longer needed. The commit that follows is the peak of a large sync's memory.
func (t *try) releaseManifests(reported []reconcile.Change) {
	clear(t.plan.Changes)
	clear(reported)
	t.delta.manifests = nil
	for i := range t.delta.files {
		t.delta.files[i].Manifests = nil
	}
}

// recordPartial stores a step that a cluster took only in part.
// The next try reads every file, and finds that what landed is already recorded.
func (t *try) recordPartial(txn *Txn, stored *state.App, landed []reconcile.Change, problems object.Problems) {
	rejection := t.describe(txn, state.Rejection{Outcome: state.Partial, Problems: problems}, stored.Rejected)
	again := stored.Rejected != nil && stored.Rejected.Outcome == state.Partial && t.delta.isOf(stored.Rejected)
	if again {
		rejection.Landed = stored.Rejected.Landed
	}
	for _, change := range landed {
		if change.Action != state.Unchanged {
			rejection.Landed = append(rejection.Landed, change.Key)
		}
	}
	stored.Rejected, stored.Wait, stored.Reload, t.state = &rejection, nil, true, api.Partial
	if !again || len(landed) > 0 {
		summary := api.Summarize(t.outcomes) + ", and then a write failed"
		t.message, t.plan.Warnings = fmt.Sprintf("partial %s: %s", api.Short(t.delta.revision.ID), summary), problems
		t.journal(txn, state.JournalEntry{Outcome: state.Partial, Summary: summary, Problems: problems}, landed)
	}
}

// journal adds an entry about the try's revision, credited to the commits behind its changes or else its problems.
func (t *try) journal(txn *Txn, entry state.JournalEntry, changes []reconcile.Change) {
	entry.Type, entry.App, entry.Revision, t.journaled = state.RevisionEntry, t.app.id, t.delta.revision, true
	entry.Inputs, entry.InSyncUntil = t.delta.inputs, t.app.status().inSyncUntil
	files := filesOfChanges(changes)
	if entry.Outcome == state.Refused || entry.Outcome == state.Held {
		files = filesOfProblems(entry.Problems)
	} else {
		entry.Actor = t.actor()
	}
	details := reconcile.Details(changes)
	if entry.Outcome == state.Held {
		for i := range details {
			details[i].Previous = nil // no record was replaced
		}
	}
	txn.Journal(t.delta.push.credit(entry, files), details)
}

func (t *try) recordFiles(txn *Txn) {
	id, d, w := t.app.id, t.delta, txn.WriteTxn
	for _, path := range d.removed {
		state.Files.Delete(w, id.Row(path))
		state.SkippedFiles.Delete(w, id.Row(path))
		state.Warnings.Delete(w, id.Row(path))
	}
	manifests := d.manifests // these have their scope, and the files' own may not
	for _, file := range d.files {
		key, row := id.Row(file.Path), state.File{Hash: file.Hash, Bytes: file.Bytes}
		for _, m := range manifests[:len(file.Manifests)] {
			row.Objects = append(row.Objects, m.Key)
		}
		manifests = manifests[len(file.Manifests):]
		state.Files.Put(w, key, row)
		state.SkippedFiles.PutIf(w, file.Skipped != "", key, file.Skipped)
		state.Warnings.PutIf(w, len(file.Warnings) > 0, key, file.Warnings)
	}
}

// growth is how many objects changes add to their app.
func growth(changes []reconcile.Change) (n int) {
	for _, change := range changes {
		if change.Record == nil && change.Previous != nil {
			n--
		} else if change.Record != nil && (change.Previous == nil || change.Previous.App != change.Record.App) {
			n++
		}
	}
	return n
}

func outcomesOf(id app.ID, changes []reconcile.Change) (outcomes []api.Outcome) {
	name := id.ChildName()
	var kinds object.KindNames
	for _, change := range changes {
		kinds.Add(change.Key.GroupKind())
	}
	for _, change := range changes {
		if change.Action != state.Unchanged {
			outcomes = append(outcomes, api.Outcome{App: name, Object: change.Key.Label(kinds.IsAmbiguous(change.Key)), Action: change.Action})
		}
	}
	return outcomes
}

func (t *try) logStep() {
	log, revision := t.app.log, zap.String("revision", t.delta.revision.ID)
	switch {
	case t.message == "":
		return
	case t.state == api.Partial || t.state == api.Failed:
		log.Warn(t.message, revision)
	default:
		log.Info(t.message, revision, zap.Int("objects", t.plan.Objects), zap.Duration("took", time.Since(t.round.start).Round(100*time.Microsecond)))
	}
	if len(t.outcomes) <= maxLogged {
		for _, outcome := range t.outcomes {
			log.Info(outcome.Object + " " + string(outcome.Action))
		}
	}
	if t.complete || t.state == api.Partial {
		warnings := slices.Clip(t.plan.Warnings)
		for _, file := range t.delta.files {
			warnings = append(warnings, file.Warnings...)
		}
		logProblems(log, warnings)
	}
}

func logProblems(log *zap.Logger, problems object.Problems) {
	for _, problem := range problems[:min(len(problems), maxLogged)] {
		log.Warn(problem.Error())
	}
	if len(problems) > maxLogged {
		log.Warn(fmt.Sprintf("and %d more, on the status page", len(problems)-maxLogged))
	}
}
