package web

import (
	"errors"
	"net/http"
	"strconv"
)

func (s *server) history(r *http.Request, _ string) (reply, error) {
	before, limit, err := historyRange(r)
	if err != nil {
		return reply{}, err
	}
	history, err := s.Reporter.History(s.selection(r), before, limit)
	return ok(history), err
}

func historyRange(r *http.Request) (before uint64, limit int, err error) {
	limit, badLimit := numberParameter(r, "limit", pageSize)
	id, badID := numberParameter(r, "before", 0)
	return uint64(id), limit, errors.Join(badLimit, badID)
}

func (s *server) historyEntry(r *http.Request, _ string) (reply, error) {
	entry, err := s.Reporter.HistoryEntry(entryID(r))
	return ok(entry), err
}

func entryID(r *http.Request) uint64 {
	id, _ := strconv.ParseUint(r.PathValue("id"), 10, 64) // no entry has the number zero
	return id
}
