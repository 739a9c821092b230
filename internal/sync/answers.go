package sync

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
	"syncd/internal/sync/source"
)

// This file answers what pointers ask of the tree and the target, and finds out when an answer has changed.

type verb uint8

const (
	askDeclared verb = iota
	askAllDeclared
	askRevision
	askFind
	askSecrets
	askClusterCopy // the cluster's own copy of a pointer, if Flux or Argo CD acts on it
)

type question struct {
	verb    verb
	key     object.Key // without a name for a list
	version string     // in which to watch the kind
	label   string
}

// answer never changes. An answer that stays the same keeps its address.
type answer struct {
	found []*app.Declaration
	text  string // the revision, or how to stop Flux or Argo CD from acting on the cluster's copy
	fault string // why the target's objects are not known
}

func (a *answer) equal(other *answer) bool {
	return a.text == other.text && a.fault == other.fault && slices.EqualFunc(a.found, other.found, func(a, b *app.Declaration) bool {
		return a == b || bytes.Equal(a.JSON, b.JSON)
	})
}

// answered is the last answer to a question, with the live objects from which it was made.
type answered struct {
	*answer
	live []*state.Entry
}

// answers is one source's. The source's reading lock guards it.
type answers struct {
	source *sourceSyncer
	known  map[question]answered
	// snapshot is the one in which they were last checked, and watched has the kinds of which it is sure to have the objects.
	snapshot *state.ReadTxn
	watched  map[source.Lookup]bool
}

func (q question) asksTarget() bool { return q.verb >= askFind }

func (q question) kind() source.Lookup {
	return source.Lookup{APIVersion: schema.GroupVersion{Group: q.key.Group, Version: q.version}.String(), Kind: q.key.Kind}
}

// keepWatching is called at each fetch, since a cluster stops watching a kind that nobody asks for.
func (a *answers) keepWatching(ctx context.Context) error {
	if len(a.watched) == 0 {
		return nil
	}
	_, err := a.source.engine.watchFor(ctx, slices.Collect(maps.Keys(a.watched))...)
	return err
}

// check brings every answer up to date, and reports whether one has changed. Rebuilt says that the index is a new one.
func (a *answers) check(rebuilt bool) (changed bool) {
	index, snapshot := a.source.declarations, a.source.engine.target.Read()
	if !rebuilt && snapshot == a.snapshot && len(index.changedData) == 0 {
		return false
	}
	a.snapshot = snapshot
	for q, last := range a.known {
		due := rebuilt || index.changedData[q.key] || q.verb == askSecrets && len(index.changedData) > 0
		if due || q.asksTarget() && (last.fault != "" || !slices.Equal(last.live, entriesOf(snapshot, q.key))) {
			next := a.find(q)
			if next.equal(last.answer) {
				next.answer = last.answer
			}
			a.known[q], changed = next, changed || next.answer != last.answer
		}
	}
	clear(index.changedData)
	return changed
}

// ask returns an error only if the target can't be reached.
func (a *answers) ask(ctx context.Context, q question) (*answer, error) {
	if last, ok := a.known[q]; ok {
		return last.answer, nil
	}
	if q.asksTarget() && !a.watched[q.kind()] {
		snapshot, err := a.source.engine.watchFor(ctx, q.kind())
		if err != nil {
			return &answer{}, err
		}
		a.snapshot, a.watched[q.kind()] = snapshot, true
		defer func() { a.snapshot = nil }() // the other answers are of an earlier one
	}
	a.known[q] = a.find(q)
	return a.known[q].answer, nil
}

func (a *answers) find(q question) answered {
	e, index := a.source.engine, a.source.declarations
	snapshot, found := e.target.Read(), answered{answer: &answer{}}
	if q.asksTarget() {
		found.live = entriesOf(snapshot, q.key)
	}
	add := func(d *app.Declaration) {
		if d != nil {
			found.found = append(found.found, d)
		}
	}
	switch declared := index.byKey[q.key]; {
	case declared != nil && q.verb != askClusterCopy:
		add(declared.Declaration)
		return found
	case q.verb == askAllDeclared:
		for key, d := range index.byKey {
			if key.Is(q.key.GroupKind()) && (q.key.Namespace == "" || key.Namespace == q.key.Namespace) {
				add(d.Declaration)
			}
		}
	case q.verb == askRevision && !a.source.isDirectory():
		found.text = a.source.snapshot.Revision.ID
	case q.verb == askFind:
		add(a.findData(snapshot, q.key))
	case q.verb == askSecrets:
		for _, key := range a.secretsIn(snapshot, q.key.Namespace) {
			if d := a.findData(snapshot, key); d != nil && hasLabel(d, q.label) {
				add(d)
			}
		}
	case q.verb == askClusterCopy && len(found.live) > 0:
		found.text = toolOf(q.key).stillActive(&app.Declaration{Key: q.key, JSON: state.JSON(found.live[0].Tree())})
	}
	slices.SortFunc(found.found, func(a, b *app.Declaration) int { return a.Key.Compare(b.Key) })
	if err := e.WatchError(q.key.GroupKind()); err != nil && q.asksTarget() && len(found.found) == 0 && !meta.IsNoMatchError(err) && !apierrors.IsNotFound(err) {
		found.fault = fmt.Sprintf("the cluster's %s objects can't be read (%v); let syncd list and watch them", q.key.Kind, err)
	}
	return found
}

// findData returns an object as the tree declares it, or else as the target has it, or nil.
func (a *answers) findData(snapshot *state.ReadTxn, key object.Key) *app.Declaration {
	m, dropped := a.source.declarations.data(a.source.settings.Name, snapshot, key)
	if entry := snapshot.Get(key); m == nil && entry != nil && !dropped {
		m = &object.Manifest{Key: key, JSON: state.JSON(reconcile.Editable(entry))}
	}
	if m == nil {
		return nil
	}
	return a.source.engine.declarationOf(snapshot, m)
}

// secretsIn returns the Secrets that the target or the tree has in a namespace.
func (a *answers) secretsIn(snapshot *state.ReadTxn, namespace string) []object.Key {
	keys := map[object.Key]bool{}
	for entry := range snapshot.List(object.Secret, namespace) {
		keys[entry.Key] = true
	}
	for _, u := range a.source.declarations.unlanded {
		for key := range u.objects {
			if key.Is(object.Secret) && key.Namespace == namespace {
				keys[key] = true
			}
		}
	}
	return slices.Collect(maps.Keys(keys))
}

func hasLabel(d *app.Declaration, label string) bool {
	var declared metav1.PartialObjectMetadata
	_ = json.Unmarshal(d.JSON, &declared) // it was encoded from an object
	_, has := declared.Labels[label]
	return has
}

// unchanged reports whether some answers are still the ones given.
func (a *answers) unchanged(given map[question]*answer) bool {
	for q, was := range given {
		if a.known[q].answer != was {
			return false
		}
	}
	return true
}

// keepOnly forgets the answers that no app has been given.
func (a *answers) keepOnly(apps []*appSyncer) {
	kept := make(map[question]answered, len(a.known))
	for _, syncer := range apps {
		for q := range syncer.asked {
			kept[q] = a.known[q]
		}
	}
	a.known = kept
}
