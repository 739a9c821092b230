package web

import (
	"net/http"

	"syncd/internal/api"
)

type historyPage struct {
	Items  []entryPage
	Before uint64
}

type entryPage struct {
	api.HistoryEntry
	CanRollBack bool
}

func (s *server) withRollbacks(history api.History) historyPage {
	p := historyPage{Before: history.Before}
	for _, entry := range history.Items {
		p.Items = append(p.Items, entryPage{entry, s.Reporter.CanRollBack(entry)})
	}
	return p
}

func (s *server) historyList(r *http.Request) (*page, error) {
	before, limit, err := historyRange(r)
	if err != nil {
		return nil, err
	}
	history, err := s.Reporter.History(s.selection(r), before, limit)
	paging := s.Reporter.HistoryPaging(s.selection(r), before, limit)
	return &page{Template: "history", Title: "History", Data: s.withRollbacks(history), Paging: &paging, Cursor: "before"}, err
}

func (s *server) historyEntryPage(r *http.Request) (*page, error) {
	entry, err := s.Reporter.HistoryEntry(entryID(r))
	return &page{Template: "entry", Title: "History", Data: entryPage{entry, s.Reporter.CanRollBack(entry)}}, err
}
