package sync

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
	"syncd/internal/sync/render"
	"syncd/internal/sync/source"
)

// This file shows a chart the target's objects.

// lookupID is the name under which the answer to a lookup is stored.
func lookupID(q source.Lookup) string {
	return fmt.Sprintf("%s %s %s/%s", q.APIVersion, q.Kind, q.Namespace, q.Name)
}

// lookedUpKey returns the key of the object that a lookup names.
func lookedUpKey(live *state.ReadTxn, q source.Lookup) object.Key {
	kind := object.GroupKind{Group: schema.FromAPIVersionAndKind(q.APIVersion, q.Kind).Group, Kind: q.Kind}
	if !reconcile.KindOf(live, kind).Namespaced {
		q.Namespace = ""
	}
	return kind.Key(q.Namespace, q.Name)
}

// watchFor returns a snapshot that has the objects of some kinds, as far as the target shows them.
func (e *Engine) watchFor(ctx context.Context, names ...source.Lookup) (*state.ReadTxn, error) {
	if e.remote != nil {
		var kinds []schema.GroupVersionKind
		for _, q := range names {
			if kind := schema.FromAPIVersionAndKind(q.APIVersion, q.Kind); kind.Version != "" && kind.Kind != "" && !slices.Contains(kinds, kind) {
				kinds = append(kinds, kind)
			}
		}
		if err := cmp.Or(e.remote.Watch(ctx, kinds), e.Observe()); err != nil {
			return nil, unreachable(err)
		}
	}
	return e.target.Read(), nil
}

// Lookup answers a chart's lookup. Other apps' objects are given as they are now. The app's own are given as they were before
// the release's revision landed, since Helm asks only once: otherwise a chart that makes a Secret only if there is none would delete it again.
func (c *chartTarget) Lookup(ctx context.Context, release *source.Release, q source.Lookup) ([]byte, error) {
	if err := c.engine.mayLookUp(ctx, c.account(), q); err != nil {
		return nil, err
	}
	if isOfFirstRelease(c.engine.stored(c.engine.target.Read(), c.id)) {
		return nil, nil
	}
	life, _ := state.Releases.Get(c.engine.target.Read(), releaseRow(release.Namespace, release.Name, c.id))
	if revision := life.With(release.Sum); revision != nil {
		if found, kept := revision.Lookups[lookupID(q)]; kept && string(found) == "null" {
			return nil, nil
		} else if kept {
			return found, nil
		}
	}
	live, err := c.engine.watchFor(ctx, q)
	if err != nil {
		return nil, err
	}
	key := lookedUpKey(live, q)
	if err := c.engine.WatchError(key.GroupKind()); err != nil && !meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("%s objects can't be read: %w", q.Kind, err)
	}
	last := c.found[q]
	if last.in == live {
		return last.json, nil
	}
	if entries := entriesOf(live, key); last.in == nil || !slices.Equal(entries, last.entries) {
		last.entries, last.json = entries, encodeLookup(q, entries)
	}
	last.in, c.found[q] = live, last
	return last.json, nil
}

// lookedUp is the last answer to a lookup, which spares a poll the encoding.
type lookedUp struct {
	in      *state.ReadTxn
	entries []*state.Entry
	json    []byte
}

// entriesOf returns the object of a key or, if the key has no name, the list of its kind.
func entriesOf(live *state.ReadTxn, key object.Key) []*state.Entry {
	if key.Name == "" {
		return slices.Collect(live.List(key.GroupKind(), key.Namespace))
	} else if entry := live.Get(key); entry != nil {
		return []*state.Entry{entry}
	}
	return nil
}

func encodeLookup(q source.Lookup, entries []*state.Entry) []byte {
	items := []any{}
	for _, entry := range entries {
		items = append(items, asLookedUp(entry))
	}
	switch {
	case q.Name == "":
		return state.JSON(object.Tree{"apiVersion": q.APIVersion, "kind": q.Kind + "List", "metadata": object.Tree{}, "items": items})
	case len(items) == 0:
		return nil
	}
	return state.JSON(items[0])
}

// Hidden returns what is hidden of the objects that a lookup finds.
func (c *chartTarget) Hidden(q source.Lookup) (values []string) {
	live := c.engine.target.Read()
	for _, entry := range entriesOf(live, lookedUpKey(live, q)) {
		values = append(values, live.Hidden(entry.Key)...)
	}
	return values
}

// asLookedUp leaves out what changes with every write.
func asLookedUp(entry *state.Entry) object.Tree {
	tree := entry.Tree()
	metadata, _ := tree["metadata"].(object.Tree)
	delete(metadata, "resourceVersion")
	delete(metadata, "managedFields")
	return tree
}

// findsOwn reports whether a lookup is of one of an app's objects or hooks, or of a list that has one, before or after the transaction.
func (t *Txn) findsOwn(id app.ID, q source.Lookup) bool {
	key := lookedUpKey(t.View.Store, q)
	for _, live := range []*state.ReadTxn{t.Before, t.View.Store} {
		keys := []object.Key{key}
		if q.Name == "" {
			for entry := range live.List(key.GroupKind(), key.Namespace) {
				keys = append(keys, live.Root(entry).Key)
			}
		}
		for _, key := range keys {
			record, _ := state.Records.Get(live, key.ID())
			hook, _ := state.HookObjects.Get(live, key.ID())
			if record.App == id || hook.App == id {
				return true
			}
		}
	}
	return false
}

// Existing tells the objects that syncd has applied from those that it would take over.
func (c *chartTarget) Existing(ctx context.Context, names []source.Lookup) ([]render.Existing, error) {
	live, err := c.engine.watchFor(ctx, names...)
	if err != nil {
		return nil, err
	}
	found := make([]render.Existing, len(names))
	for i, q := range names {
		key := lookedUpKey(live, q)
		found[i].Ours = isOurs(live, key)
		if entry := live.Get(key); entry != nil && !found[i].Ours {
			found[i].Foreign = state.JSON(entry.Tree())
		}
	}
	return found, nil
}

func isOurs(live *state.ReadTxn, key object.Key) bool {
	record, recorded := state.Records.Get(live, key.ID())
	return recorded && !record.Observed || state.HookObjects.Has(live, key.ID()) || state.Intents.Has(live, key.ID())
}

// regenerationHolds says why a chart must not take objects over unasked.
func (l loader) regenerationHolds() (holds object.Problems) {
	if l.snapshot.Rendering == nil || l.app.source.engine.config.Target.Observe {
		return nil
	}
	live := l.app.source.engine.target.Read() // the loader's view lacks the kinds that the rendering has had watched
	for _, field := range l.snapshot.Rendering.Regenerated {
		key := lookedUpKey(live, field.Object)
		if live.Get(key) != nil && !isOurs(live, key) {
			holds = append(holds, object.Problem{
				File: field.File, Object: key.String(), Field: field.Field,
				Message: "the chart generates this value, and a new one would replace the one that is there; give the chart the live value, or confirm",
			})
		}
	}
	return holds
}
