package notify

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"syncd/internal/api"
	"syncd/internal/state"
)

// A batch is sent once no rejection has come for batchQuiet, and at the latest batchLongest after its first.
const (
	batchQuiet   = time.Second
	batchLongest = 30 * time.Second
)

// batch gathers the rejections of apps, since one commit may break hundreds and each is stored by itself.
type batch struct {
	entries     []state.JournalEntry
	first, last time.Time
}

func (b *batch) add(entry state.JournalEntry, now time.Time) {
	if len(b.entries) == 0 {
		b.first = now
	}
	b.entries, b.last = append(b.entries, entry), now
}

// due returns a channel that says when to flush. It is nil while the batch is empty.
func (b *batch) due() <-chan time.Time {
	if len(b.entries) == 0 {
		return nil
	}
	return time.After(min(time.Until(b.last.Add(batchQuiet)), time.Until(b.first.Add(batchLongest))))
}

// flush returns one message for each source and outcome.
func (b *batch) flush() (messages []message) {
	compare := func(x, y state.JournalEntry) int {
		return cmp.Or(cmp.Compare(x.App.Source(), y.App.Source()), cmp.Compare(x.Outcome, y.Outcome))
	}
	rest := b.entries
	b.entries = nil
	for slices.SortStableFunc(rest, compare); len(rest) > 0; {
		n := 1
		for n < len(rest) && compare(rest[0], rest[n]) == 0 {
			n++
		}
		messages, rest = append(messages, rejections(newestOfEachApp(rest[:n]))), rest[n:]
	}
	return messages
}

// newestOfEachApp takes entries from the oldest to the newest, and returns each app's last, in order of name.
func newestOfEachApp(entries []state.JournalEntry) []state.JournalEntry {
	slices.Reverse(entries)
	slices.SortStableFunc(entries, func(x, y state.JournalEntry) int { return cmp.Compare(x.App.Name(), y.App.Name()) })
	return slices.CompactFunc(entries, func(x, y state.JournalEntry) bool { return x.App == y.App })
}

// rejections tells of several apps of one source with one outcome, and gives the first problem of each.
func rejections(entries []state.JournalEntry) message {
	m := rejection(entries[0])
	if len(entries) == 1 {
		return m
	}
	m.App, m.History, m.Count, m.Problems, m.lines = "", 0, len(entries), nil, nil
	if slices.ContainsFunc(entries, func(e state.JournalEntry) bool { return e.Revision.Author != m.Author }) {
		m.Author = ""
	}
	revision := m.revisionWords()
	if slices.ContainsFunc(entries, func(e state.JournalEntry) bool { return e.Revision.ID != m.Revision }) {
		m.Revision, revision = "", "the newest revision"
	}
	m.Summary = fmt.Sprintf("%s of %d apps in source %s %s", revision, len(entries), m.Source, verdicts[m.Outcome])
	for _, entry := range listed(entries) {
		name, why := entry.App.Name(), entry.Summary
		if len(entry.Problems) > 0 {
			problem := api.Notices(entry.Problems[:1])[0]
			problem.App, why = name, problem.String()
			m.Problems = append(m.Problems, problem)
		}
		m.Apps, m.lines = append(m.Apps, name), append(m.lines, "app "+name+": "+why)
	}
	return m
}
