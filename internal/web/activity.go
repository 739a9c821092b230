package web

import (
	"cmp"
	"net/http"
)

// activity answers with one line of text: the long work that a source is at, or without a name any source.
func (s *server) activity(r *http.Request) (*page, error) {
	name, doing := r.FormValue("source"), ""
	for _, source := range s.Engine.States(s.Engine.View()) {
		if name == "" || name == source.Settings.Name {
			doing = cmp.Or(doing, source.Activity)
		}
	}
	return &page{Download: "activity.txt", Data: doing}, nil
}
