package web

import (
	"net/http"

	"syncd/internal/api"
	"syncd/internal/state"
)

// revisions has the current revision of each source.
type revisions map[string]string

func (s *server) revisions() revisions {
	current := revisions{}
	for _, source := range s.Reporter.Status().Sources {
		current[source.Name] = source.Revision
	}
	return current
}

// CanRollBack reports whether an entry is an applied revision other than the current one.
func (r revisions) CanRollBack(entry api.HistoryEntry) bool {
	current, configured := r[entry.Source]
	return configured && entry.Type == state.RevisionEntry && entry.Outcome == state.Applied && entry.Revision != current
}

type historyPage struct {
	api.History
	revisions
}

func (s *server) timeline(r *http.Request) (*page, error) {
	history, err := s.historyOf(r)
	return &page{Template: "history", Title: "History", Data: historyPage{history, s.revisions()}}, err
}

type entryPage struct {
	api.HistoryEntry
	CanRollBack bool
}

func (s *server) timelineEntry(r *http.Request) (*page, error) {
	entry, err := s.Reporter.HistoryEntry(entryID(r))
	return &page{Template: "entry", Title: "History", Data: entryPage{entry, s.revisions().CanRollBack(entry)}}, err
}
