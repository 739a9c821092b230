package notify

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"syncd/internal/api"
	"syncd/internal/app"
	"syncd/internal/config"
	"syncd/internal/state"
)

// journalWatch follows the journal, which has one entry for a refusal or a hold
// however often the source is polled or syncd is restarted.
type journalWatch struct {
	seen uint64
	// partial has each app's partial revision, which gets an entry for every try that lands more of it.
	partial map[app.ID]string
	// batch has the rejections of children that are yet to be told.
	batch batch
}

func watchJournal(snapshot *state.ReadTxn) *journalWatch {
	j := &journalWatch{partial: map[app.ID]string{}}
	for newest := range snapshot.JournalBefore(0) {
		j.seen = newest.ID
		break
	}
	for name, known := range state.Apps.All(snapshot, "") {
		if known.Rejected != nil && known.Rejected.Outcome == state.Partial {
			j.partial[app.ID(name)] = known.Rejected.Revision.ID
		}
	}
	return j
}

// news returns the messages of the entries since the last call, oldest first. A child's rejection goes to the batch instead.
func (j *journalWatch) news(snapshot *state.ReadTxn) (messages []message) {
	var entries []state.JournalEntry
	for entry := range snapshot.JournalBefore(0) {
		if entry.ID <= j.seen {
			break
		}
		entries = append(entries, entry)
	}
	reject := func(entry state.JournalEntry) {
		if entry.App.IsRoot() {
			messages = append(messages, rejection(entry))
		} else {
			j.batch.add(entry, time.Now())
		}
	}
	for _, entry := range slices.Backward(entries) {
		j.seen = entry.ID
		switch {
		case entry.Type == state.ExpiryEntry:
			messages = append(messages, expiry(snapshot, entry))
		case entry.Type != state.RevisionEntry, entry.Outcome == state.Stepped:
		case entry.Outcome == state.Applied:
			delete(j.partial, entry.App)
		case entry.Outcome != state.Partial:
			reject(entry)
		case j.partial[entry.App] != entry.Revision.ID:
			j.partial[entry.App] = entry.Revision.ID
			reject(entry)
		}
	}
	return messages
}

var verdicts = map[state.Outcome]string{
	state.Refused: "was refused", state.Held: "is held until someone confirms it", state.Partial: "landed only in part", state.Failed: "failed",
}

// revisionWords reads "revision 3f2a9c1 by ana".
func (m message) revisionWords() string {
	words := strings.TrimSpace("revision " + api.Short(m.Revision))
	if m.Author != "" {
		words += " by " + m.Author
	}
	return words
}

func rejection(entry state.JournalEntry) message {
	m := message{
		Event: config.Refusal, Time: entry.Time, History: entry.ID, Source: entry.App.Source(), App: entry.App.ChildName(),
		Revision: entry.Revision.ID, Author: entry.Revision.Author, Outcome: entry.Outcome,
		Count: len(entry.Problems), Problems: api.Notices(listed(entry.Problems)),
	}
	if entry.Outcome == state.Held {
		m.Event = config.Holding
	}
	subject := "source " + m.Source
	if m.App != "" {
		subject = "app " + m.App + " in " + subject
	}
	m.Summary = fmt.Sprintf("%s of %s %s; %s", m.revisionWords(), subject, verdicts[entry.Outcome], entry.Summary)
	for _, problem := range m.Problems {
		m.lines = append(m.lines, problem.String())
	}
	return m
}

func expiry(snapshot *state.ReadTxn, entry state.JournalEntry) message {
	details, _ := state.Details.Get(snapshot, state.JournalKey(entry.ID))
	m := message{
		Event: config.Expiration, Time: entry.Time, History: entry.ID, Summary: entry.Summary, Source: entry.App.Source(), App: entry.App.ChildName(),
		Count: len(details), Problems: api.Notices(listed(entry.Problems)),
	}
	for _, change := range listed(details) {
		m.Objects = append(m.Objects, api.Reference(change.Key))
		m.lines = append(m.lines, change.Key.String()+" "+string(change.Action))
	}
	return m
}
