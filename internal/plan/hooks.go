package plan

import (
	"fmt"

	"syncd/internal/api"
	"syncd/internal/app"
	"syncd/internal/state"
)

// Hook is one that the revision would run.
type Hook struct {
	api.Reference
	App   string    `json:"app"`
	Phase app.Phase `json:"phase"`
}

// hooksBetween returns the hooks that started between two snapshots, in their order.
func hooksBetween(before, after *state.ReadTxn) []Hook {
	hooks := []Hook{}
	for key, entry := range state.Journal.All(after, "") {
		if state.Journal.Has(before, key) {
			continue
		}
		for _, hook := range entry.Hooks {
			hook.Key.Name = app.AnyRunsName(hook.Key.Name, hook.Mark)
			hooks = append(hooks, Hook{api.Reference(hook.Key), entry.App.Name(), hook.Phase})
		}
	}
	return hooks
}

func (r *Report) hookSection() section {
	s := section{title: "Hooks"}
	for _, hook := range r.Hooks {
		mark := byte('~')
		if hook.Phase.RunsOn(app.Delete) {
			mark = '!'
		}
		s.add(mark, 0, fmt.Sprintf("%s runs as a %s hook", hook.Key(), hook.Phase))
	}
	return s
}
