package report

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"

	"syncd/internal/api"
	"syncd/internal/object"
	"syncd/internal/state"
)

// pageFrom cuts a page out of a whole list. The cursor of an item asks for the page that starts with it.
func pageFrom[T any](all []T, start, limit int, cursor func(T) string) ([]T, api.Paging) {
	limit = min(limit, api.MaxLimit)
	end := min(start+limit, len(all))
	paging := api.Paging{First: start + 1, Last: end, Total: len(all)}
	if start > limit {
		paging.Previous = cursor(all[start-limit])
	}
	if end < len(all) {
		paging.Continue = cursor(all[end])
	}
	return all[start:end], paging
}

func cursorOf(key object.Key) string { return base64.RawURLEncoding.EncodeToString([]byte(key.ID())) }

// keyAt is the inverse of cursorOf. No cursor gives the key that comes before all others.
func keyAt(cursor string) (key object.Key, err error) {
	id, err := base64.RawURLEncoding.DecodeString(cursor)
	if cursor != "" && (err != nil || key.UnmarshalText(id) != nil) {
		return key, fmt.Errorf("%w: continue is not from an earlier page", api.ErrBadRequest)
	}
	return key, nil
}

// HistoryPaging says where the page that History returns for the same arguments is among all the entries.
func (r *Reporter) HistoryPaging(of api.Selection, before uint64, limit int) api.Paging {
	var ids []uint64 // newest first
	if of.Source+of.App == "" {
		for key := range state.Journal.Keys(r.engine.View().Store, "") { // far cheaper than decoding every entry
			id, _ := strconv.ParseUint(key, 10, 64)
			ids = append(ids, id)
		}
		slices.Reverse(ids)
	} else {
		all, _ := r.History(of, 0, state.Journal.Len(r.engine.View().Store)) // the caller's own History has the error
		for _, entry := range all.Items {
			ids = append(ids, entry.ID)
		}
	}
	start := 0
	for before != 0 && start < len(ids) && ids[start] >= before {
		start++
	}
	_, paging := pageFrom(ids, start, limit, func(id uint64) string { return strconv.FormatUint(id+1, 10) })
	return paging
}
