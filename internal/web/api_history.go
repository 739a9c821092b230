package web

import (
	"net/http"
	"strconv"

	"syncd/internal/api"
)

func (s *server) history(r *http.Request, _ string) (reply, error) {
	history, err := s.historyOf(r)
	return ok(history), err
}

func (s *server) historyOf(r *http.Request) (api.History, error) {
	limit, err := numberParameter(r, "limit", pageSize)
	if err != nil {
		return api.History{}, err
	}
	before, err := numberParameter(r, "before", 0)
	if err != nil {
		return api.History{}, err
	}
	return s.Reporter.History(s.selection(r), uint64(before), limit)
}

func (s *server) historyEntry(r *http.Request, _ string) (reply, error) {
	entry, err := s.Reporter.HistoryEntry(entryID(r))
	return ok(entry), err
}

func entryID(r *http.Request) uint64 {
	id, _ := strconv.ParseUint(r.PathValue("id"), 10, 64) // no entry has the number zero
	return id
}
