package notify

import (
	"fmt"
	"slices"
	"strings"

	"syncd/internal/config"
	"syncd/internal/state"
	"syncd/internal/sync"
)

// journalWatch follows the journal, which has one entry for a refusal or a hold
// however often the source is polled or syncd is restarted.
type journalWatch struct {
	seen uint64
	// partial has each source's partial revision, which gets an entry for every try that lands more of it.
	partial map[string]string
}

func watchJournal(books *state.ReadTxn) *journalWatch {
	j := &journalWatch{partial: map[string]string{}}
	for newest := range books.JournalBefore(0) {
		j.seen = newest.ID
		break
	}
	for name, known := range state.Sources.All(books, "") {
		if known.Rejected != nil && known.Rejected.Outcome == state.Partial {
			j.partial[name] = known.Rejected.Revision.ID
		}
	}
	return j
}

// news returns the messages of the entries since the last call, oldest first.
func (j *journalWatch) news(books *state.ReadTxn) (messages []message) {
	var entries []state.JournalEntry
	for entry := range books.JournalBefore(0) {
		if entry.ID <= j.seen {
			break
		}
		entries = append(entries, entry)
	}
	for _, entry := range slices.Backward(entries) {
		j.seen = entry.ID
		switch {
		case entry.Type == state.ExpiryEntry:
			messages = append(messages, expiry(books, entry))
		case entry.Type != state.RevisionEntry:
		case entry.Outcome == state.Applied:
			delete(j.partial, entry.Source)
		case entry.Outcome != state.Partial:
			messages = append(messages, rejection(entry))
		case j.partial[entry.Source] != entry.Revision.ID:
			j.partial[entry.Source] = entry.Revision.ID
			messages = append(messages, rejection(entry))
		}
	}
	return messages
}

func rejection(entry state.JournalEntry) message {
	m := message{
		Event: config.Refusal, Time: entry.Time, History: entry.ID, Source: entry.Source,
		Revision: entry.Revision.ID, Author: entry.Revision.Author, Outcome: entry.Outcome,
		Count: len(entry.Problems), Problems: sync.Notices(listed(entry.Problems)),
	}
	verdict := "was refused"
	switch entry.Outcome {
	case state.Held:
		m.Event, verdict = config.Holding, "is held until someone confirms it"
	case state.Partial:
		verdict = "landed only in part"
	}
	revision := strings.TrimSpace("revision " + sync.Short(m.Revision))
	if m.Author != "" {
		revision += " by " + m.Author
	}
	m.Summary = fmt.Sprintf("%s of source %s %s; %s", revision, m.Source, verdict, entry.Summary)
	for _, problem := range m.Problems {
		m.lines = append(m.lines, problem.String())
	}
	return m
}

func expiry(books *state.ReadTxn, entry state.JournalEntry) message {
	details, _ := state.Details.Get(books, state.JournalKey(entry.ID))
	m := message{
		Event: config.Expiration, Time: entry.Time, History: entry.ID, Summary: entry.Summary,
		Count: len(details), Problems: sync.Notices(listed(entry.Problems)),
	}
	for _, change := range listed(details) {
		m.Objects = append(m.Objects, sync.Reference(change.Key))
		m.lines = append(m.lines, change.Key.String()+" "+string(change.Action))
	}
	return m
}
