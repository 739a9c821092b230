package plan

import (
	"cmp"

	"syncd/internal/api"
	"syncd/internal/state"
)

// InputChange is a fetched chart, base or file in which an app differs from the base.
type InputChange struct {
	App string `json:"app"`
	api.InputChange
}

// inputChanges leaves out refused apps, which keep what they had.
func inputChanges(r *Rehearsal, apps []App) []InputChange {
	before := map[string]state.Inputs{}
	for _, a := range r.BaseApps {
		before[a.Name] = a.Inputs
	}
	changes := []InputChange{}
	for _, a := range apps {
		if a.Outcome == Refused {
			continue
		}
		for _, change := range api.InputChanges(before[a.Name], a.Inputs) {
			changes = append(changes, InputChange{a.Name, change})
		}
	}
	return changes
}

func (r *Report) inputSection() section {
	s := section{title: "Inputs", aside: r.byApp && r.isCheck()}
	var all []line
	var apps []string
	for _, change := range r.Inputs {
		mark, text := byte('~'), change.String()
		if change.Before == nil {
			mark = '+'
		} else if change.After == nil {
			mark = '-'
		}
		if in := cmp.Or(change.After, change.Before); in.Label() != in.URL {
			text += " (" + in.URL + ")"
		}
		all, apps = append(all, line{mark: mark, text: text}), append(apps, change.App)
	}
	if !r.byApp {
		clear(apps)
	}
	s.addGrouped("App", all, apps)
	return s
}
