package sync

import (
	"encoding/json"
	"maps"
	"strings"
	"sync"
	"sync/atomic"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// generatedValues keeps in the store the random values of an app's chart. They are never
// deleted: a template that leaves for a revision gets its password back.
//
// Two apps with the same release name make the same calls. If one is the other after a move, it must inherit
// the passwords. If they are staging and production, it must not. Only the rendered objects tell which.
type generatedValues struct {
	engine *Engine
	id     app.ID
	used   atomic.Bool // the chart has asked for one

	mu sync.Mutex
	// others has the apps that have a value for a call that this one lacks.
	// While there are any, new values stay in pending.
	others  map[app.ID]bool
	pending map[string]json.RawMessage
}

func valueKey(call string, id app.ID) string { return call + "/" + string(id) }

// Get returns the app's value for a call.
func (g *generatedValues) Get(call string) (json.RawMessage, bool) {
	g.used.Store(true)
	snapshot := g.engine.target.Read()
	if value, ok := state.GeneratedValues.Get(snapshot, valueKey(call, g.id)); ok {
		return value, true
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for key := range state.GeneratedValues.Keys(snapshot, valueKey(call, "")) {
		if g.others == nil {
			g.others, g.pending = map[app.ID]bool{}, map[string]json.RawMessage{}
		}
		g.others[app.ID(strings.TrimPrefix(key, valueKey(call, "")))] = true
	}
	value, ok := g.pending[call]
	return value, ok
}

// Keep stores new values, unless the app may yet inherit others.
func (g *generatedValues) Keep(values map[string]json.RawMessage) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.others != nil {
		maps.Copy(g.pending, values)
		return nil
	}
	return g.store(values)
}

func (g *generatedValues) store(values map[string]json.RawMessage) error {
	if len(values) == 0 {
		return nil
	}
	return g.engine.Update(func(txn *Txn) error {
		for call, value := range values {
			state.GeneratedValues.Put(txn.WriteTxn, valueKey(call, g.id), value)
		}
		return nil
	})
}

// settle decides between the pending values and another app's, given what the app now declares.
// It reports whether it inherited any, in which case the app must be rendered again.
func (g *generatedValues) settle(view reconcile.View, manifests []object.Manifest) (inherited bool, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.others == nil {
		return false, nil
	}
	if from, found := g.predecessor(view, manifests); found {
		inherited, err = true, g.inherit(from)
	} else {
		err = g.store(g.pending)
	}
	if err == nil {
		g.others, g.pending = nil, nil
	}
	return inherited, err
}

// predecessor finds the app that this one continues: one whose objects it now declares, or whose Secrets it brings back.
func (g *generatedValues) predecessor(view reconcile.View, manifests []object.Manifest) (app.ID, bool) {
	for _, m := range manifests {
		owner, _ := state.FormerOwners.Get(view.Store, m.Key.ID())
		if record, ok := state.Records.Get(view.Store, m.Key.ID()); ok {
			owner = record.App
		}
		if owner != "" && g.others[owner] {
			return owner, true
		}
	}
	return "", g.others[""] // the values of a migrated store in which nothing had landed
}

// inherit copies an app's values.
func (g *generatedValues) inherit(from app.ID) error {
	return g.engine.Update(func(txn *Txn) error {
		for key, value := range state.GeneratedValues.All(txn.Before, "") {
			call, owner, _ := strings.Cut(key, "/")
			if app.ID(owner) == from && !state.GeneratedValues.Has(txn.Before, valueKey(call, g.id)) {
				state.GeneratedValues.Put(txn.WriteTxn, valueKey(call, g.id), value)
			}
		}
		return nil
	})
}
