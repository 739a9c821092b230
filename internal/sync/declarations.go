package sync

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/state"
)

// This file indexes what a source's apps declare of the kinds that pointers read. It is as of their newest revisions:
// the records, with the changes on top that have been read and have yet to land.

// declaration is an object of a delivery kind, with its place.
type declaration struct {
	*app.Declaration
	by   app.ID
	file string
	line int // zero in a rendered file
}

// unlanded is the part of an app's newest revision that pointers may read. An object that leaves is nil.
type unlanded struct {
	objects     map[object.Key]*object.Manifest
	hasDelivery bool
}

// isData reports whether pointers read objects of a kind from the target too.
func isData(kind object.GroupKind) bool { return kind == object.Secret || kind == object.ConfigMap }

// unlandedOf returns nil if the revision changes nothing that a pointer could read.
func unlandedOf(d *delta) *unlanded {
	u := &unlanded{objects: map[object.Key]*object.Manifest{}}
	matters := func(key object.Key) bool {
		if f := d.following; f != nil && f.spec.Rules.Forbids(key) != "" {
			return false // or an app could widen its own project
		}
		delivery := app.IsDelivery(key.GroupKind())
		u.hasDelivery = u.hasDelivery || delivery
		return delivery || isData(key.GroupKind())
	}
	for _, key := range d.touched {
		if matters(key) {
			u.objects[key] = nil
		}
	}
	for i := range d.manifests {
		if m := &d.manifests[i]; matters(m.Key) {
			u.objects[m.Key] = &object.Manifest{Key: m.Key, File: m.File, Line: m.Line, JSON: m.JSON, Decrypted: m.Decrypted}
		}
	}
	if len(u.objects) == 0 {
		return nil
	}
	return u
}

// declarations is one source's index. The source's reading lock guards it.
type declarations struct {
	byKey    map[object.Key]*declaration
	unlanded map[app.ID]*unlanded
	// outdated says that byKey must be built again. A rollback sets it without the lock.
	outdated atomic.Bool
	// changedData has the Secrets and ConfigMaps whose unlanded state has changed since the answers were last checked.
	changedData map[object.Key]bool
}

func newDeclarations() *declarations {
	index := &declarations{unlanded: map[app.ID]*unlanded{}, changedData: map[object.Key]bool{}}
	index.outdated.Store(true)
	return index
}

// setUnlanded takes an app's newest changes in place of its last. Nil says that its records tell all.
func (index *declarations) setUnlanded(id app.ID, next *unlanded) {
	for _, u := range []*unlanded{index.unlanded[id], next} {
		if u == nil {
			continue
		}
		if u.hasDelivery {
			index.outdated.Store(true)
		}
		for key := range u.objects {
			if len(index.byKey) > 0 && isData(key.GroupKind()) {
				index.changedData[key] = true
			}
		}
	}
	index.unlanded[id] = next
	if next == nil {
		delete(index.unlanded, id)
	}
}

// rebuild reads the source's records of the delivery kinds. Of two apps that declare one object, the one that has applied it counts.
func (index *declarations) rebuild(s *sourceSyncer, snapshot *state.ReadTxn) {
	next := make(map[object.Key]*declaration, len(index.byKey))
	add := func(by app.ID, m *object.Manifest) {
		d := &declaration{by: by, file: m.File, line: m.Line}
		if last := index.byKey[m.Key]; last != nil && bytes.Equal(last.JSON, m.JSON) {
			d.Declaration = last.Declaration
			if *d == *last {
				d = last
			}
		} else {
			d.Declaration = s.engine.declarationOf(snapshot, m)
		}
		next[m.Key] = d
	}
	for _, kind := range app.DeliveryKinds {
		for id, record := range state.Records.All(snapshot, state.KindKey(kind)+"/") {
			key, _ := object.ParseID(id)
			if record.App.Source() != s.settings.Name {
				continue
			}
			if m := index.newest(key, record); m != nil {
				add(record.App, m)
			}
		}
	}
	for _, id := range slices.SortedFunc(maps.Keys(index.unlanded), s.nearerRoot) {
		for key, m := range index.unlanded[id].objects {
			if m != nil && next[key] == nil && app.IsDelivery(key.GroupKind()) {
				add(id, m)
			}
		}
	}
	index.byKey = next
}

// newest returns what the app of a record now declares of its object, which may be nothing.
func (index *declarations) newest(key object.Key, record state.Record) *object.Manifest {
	if u := index.unlanded[record.App]; u != nil {
		if m, changed := u.objects[key]; changed {
			return m
		}
	}
	return &object.Manifest{Key: key, File: record.File, Line: record.Line, JSON: record.Manifest}
}

// data returns the manifest that the tree has of a Secret or a ConfigMap, or nil. Dropped says that the tree had it until its newest revision.
func (index *declarations) data(source string, snapshot *state.ReadTxn, key object.Key) (m *object.Manifest, dropped bool) {
	record, recorded := state.Records.Get(snapshot, key.ID())
	dropped = recorded && record.App.Source() == source
	if dropped {
		m = index.newest(key, record)
	}
	if m != nil {
		return m, false
	}
	var by app.ID
	for id, u := range index.unlanded {
		if found := u.objects[key]; found != nil && (m == nil || id < by) {
			m, by = found, id
		}
	}
	return m, dropped && m == nil
}

// declarationOf gives a manifest the same form before and after it has landed.
func (e *Engine) declarationOf(snapshot *state.ReadTxn, m *object.Manifest) *app.Declaration {
	d := &app.Declaration{Key: m.Key, JSON: m.JSON}
	addresses := addressesWithLogin(m) // the fetcher keeps their logins to itself, and nothing is made from them
	for _, value := range slices.Concat(m.Decrypted, snapshot.Hidden(m.Key)) {
		if !slices.Contains(addresses, value) && bytes.Contains(m.JSON, bytes.Trim(state.JSON(value), `"`)) { // the store also has those of earlier revisions
			d.Hidden = append(d.Hidden, value)
		}
	}
	slices.Sort(d.Hidden)
	d.Hidden = slices.Compact(d.Hidden)
	if !e.options.Preview {
		return d
	}
	d.Concealed = app.Placeholder.Match(m.JSON)
	if m.Key.Is(object.Secret) {
		var secret corev1.Secret
		_ = json.Unmarshal(m.JSON, &secret) // it has been checked
		d.Concealed = d.Concealed || slices.ContainsFunc(slices.Collect(maps.Values(secret.Data)), app.Placeholder.Match)
	}
	return d
}
