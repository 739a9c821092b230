package plan

import (
	"cmp"
	"maps"
	"slices"

	"syncd/internal/api"
	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// App is what a daemon would do with one app.
type App struct {
	Name    string       `json:"name"`
	Outcome Outcome      `json:"outcome"`
	Objects int          `json:"objects"` // zero if it is refused
	Errors  []api.Notice `json:"errors"`
	// Pointer makes the app, and Parent is the app that declares it.
	Pointer *api.Reference `json:"pointer,omitempty"`
	Parent  string         `json:"parent,omitempty"`
	// Manual says that its pointer has each revision wait for confirmation.
	Manual bool `json:"manual,omitempty"`
	// NotActedOn names the fields and objects of Flux and Argo CD that syncd passes over.
	NotActedOn []api.Notice `json:"notActedOn,omitempty"`
	// Inputs are the charts, bases and files that it fetched.
	Inputs state.Inputs `json:"inputs,omitempty"`
	// Waves is the order in which its objects land, if they have more than one.
	Waves []int `json:"waves,omitempty"`
	// Removed says that its folder or its pointer is gone.
	Removed bool `json:"removed,omitempty"`
	// WaitingFor says why it, or the prune of what has left it, waits, or why it is suspended or skipped.
	WaitingFor string `json:"waitingFor,omitempty"`
}

// Move is an object that passes from one app to another, and keeps its UID.
type Move struct {
	api.Reference
	From string `json:"from"`
	To   string `json:"to"`
}

// appsOf lists the apps of the head, and those that only the base has, by name.
func appsOf(r *Rehearsal) []App {
	byName, waves := map[string]App{}, wavesOf(r.After.Store)
	for _, a := range r.BaseApps {
		if a.Objects > 0 {
			byName[a.Name] = App{Name: a.Name, Outcome: Applies, Errors: []api.Notice{}, Pointer: a.Pointer, Parent: a.Parent, Removed: true}
		}
	}
	for _, a := range r.HeadApps {
		planned := App{
			Name: a.Name, Outcome: Applies, Objects: a.Objects, Errors: a.Errors, WaitingFor: a.WaitingFor, Inputs: a.Inputs,
			Pointer: a.Pointer, Parent: a.Parent, Manual: a.Manual, NotActedOn: a.NotActedOn,
		}
		switch {
		case len(a.Errors) > 0:
			planned.Outcome, planned.Objects, planned.Inputs = Refused, 0, nil
		case a.State == api.Suspended:
			planned.Outcome = Suspended
		case a.State == api.Skipped:
			planned.Outcome = Skipped
		case len(waves[a.Name]) > 1 && !new(r.After.Store.App(idOf(a))).Rules().NoWaves:
			planned.Waves = slices.Sorted(maps.Keys(waves[a.Name]))
		}
		byName[a.Name] = planned
	}
	for _, a := range r.Held {
		if planned := byName[a.Name]; planned.Outcome == Applies {
			planned.Outcome = Held
			byName[a.Name] = planned
		}
	}
	return append([]App{}, slices.SortedFunc(maps.Values(byName), func(a, b App) int { return cmp.Compare(a.Name, b.Name) })...)
}

func idOf(a api.AppStatus) app.ID {
	if a.Root {
		return app.Root(a.Source)
	}
	return app.Child(a.Source, a.Name)
}

// wavesOf returns the set of waves of each app.
func wavesOf(snapshot *state.ReadTxn) map[string]map[int]bool {
	waves := map[string]map[int]bool{}
	for _, record := range state.Records.All(snapshot, "") {
		name := record.App.Name()
		if waves[name] == nil {
			waves[name] = map[int]bool{}
		}
		wave, _ := app.WaveOf(record.Manifest) // a bad one refuses its app
		waves[name][wave] = true
	}
	return waves
}

func movesBetween(before, after reconcile.View) []Move {
	moves := []Move{}
	for id, was := range state.Records.All(before.Store, "") {
		key, _ := object.ParseID(id)
		if now := after.Record(key); now != nil && now.App != was.App {
			moves = append(moves, Move{api.Reference(key), was.App.Name(), now.App.Name()})
		}
	}
	return moves
}

// recordOf returns where an object is declared, or was. It is empty for an object that neither side declares.
func (r *Rehearsal) recordOf(key object.Key) *state.Record {
	return cmp.Or(r.After.Record(key), r.Before.Record(key), &state.Record{})
}

// holds says why apps are held.
func (r *Rehearsal) holds() []api.Notice {
	holds := []api.Notice{}
	for _, a := range r.Held {
		for _, hold := range a.Errors {
			if r.HasApps {
				hold.App = a.Name
			}
			holds = append(holds, hold)
		}
	}
	return holds
}

func (r *Report) countApps(outcome Outcome) (n int) {
	for _, a := range r.Apps {
		if a.Outcome == outcome {
			n++
		}
	}
	return n
}
