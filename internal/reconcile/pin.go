package reconcile

import (
	"bytes"
	"cmp"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/object/fields"
	"syncd/internal/state"
)

// Manifests holds manifests as JSON. An object that is not declared has none.
type Manifests map[object.Key][]byte

// Pinned is what an app's rollbacks undid. This file has one name for each state of the objects:
// Now, From, Head and Earlier as below, and next for the revision that is compared with them.
type Pinned struct {
	Now  Manifests // as the last rollback left them
	From Manifests // in the revision that the first rollback left
	Head Manifests // in the source's newest revision at the time of the last rollback
	// Earlier has their manifests in all other revisions that were undone.
	Earlier map[object.Key][][]byte

	view  View
	stems map[object.Key]bool
	rows  int
}

// PinnedOf reads what an app's pin is about.
func PinnedOf(view View, id app.ID) Pinned {
	p := Pinned{Now: Manifests{}, From: Manifests{}, Head: Manifests{}, Earlier: map[object.Key][][]byte{}, view: view, stems: map[object.Key]bool{}}
	prefix := id.Row("")
	for row, kept := range state.RolledBack.All(view.Store, prefix) {
		key, _ := object.ParseID(strings.TrimPrefix(row, prefix))
		record := view.Record(key)
		p.rows++
		if record != nil && record.App != id {
			continue // another app has taken it over
		}
		p.Now[key], p.From[key], p.Head[key], p.Earlier[key] = manifestOf(record), kept.From, kept.Head, kept.Earlier
		p.stems[Stem(key)] = true
	}
	return p
}

func manifestOf(record *state.Record) []byte {
	if record == nil {
		return nil
	}
	return record.Manifest
}

// Concerns reports whether an object was rolled back, or is generated in the place of one that was.
func (p Pinned) Concerns(key object.Key) bool { return p.stems[Stem(key)] }

// Unknown reports whether nothing is stored of what was undone, as for an older release's pin whose history was dropped.
func (p Pinned) Unknown() bool { return p.rows == 0 }

// Empty reports whether later rollbacks have put everything back as it was before the first, or other apps have taken it over.
func (p Pinned) Empty() bool {
	return maps.EqualFunc(p.Now, p.From, bytes.Equal)
}

// PinVerdict is what a revision means for a rollback.
type PinVerdict struct {
	// Ends says that it changes a field that was rolled back.
	Ends bool
	// Holds names each rolled-back field that it would bring back.
	Holds object.Problems
}

// Compare takes a revision's manifests of the objects that the pin Concerns, and all those of its changed files.
func (p Pinned) Compare(next Manifests, changed []object.Manifest) (verdict PinVerdict) {
	objects := p.withStems(next)
	gained := sync.OnceValue(func() map[setting]object.Key { return p.gains(objects, changed) })
	for _, key := range slices.SortedFunc(maps.Keys(objects), object.Key.Compare) {
		ends, holds := objects[key].compare(gained)
		verdict.Ends = verdict.Ends || ends
		for _, field := range slices.Sorted(maps.Keys(holds)) {
			verdict.Holds = append(verdict.Holds, object.Problem{Object: key.String(), Field: field, Message: holds[field]})
		}
	}
	return verdict
}

// versions is one object's manifest in each state.
type versions struct {
	now, from, head, next []byte
	earlier               [][]byte
}

// compare reports whether next changes a field that was rolled back, and says of each field that comes back how it does.
func (v *versions) compare(gained func() map[setting]object.Key) (ends bool, holds map[string]string) {
	now, head, next := desire(v.now), desire(v.head), desire(v.next)
	holds = map[string]string{}
	for i, manifest := range slices.Concat([][]byte{v.from}, v.earlier) {
		if bytes.Equal(manifest, v.now) {
			continue
		}
		undone, isFrom := desire(manifest), i == 0
		for _, path := range differingPaths(now, undone) {
			inNow, inUndone, inNext := now.at(path, now), undone.at(path, now), next.at(path, now)
			asInHead := reflect.DeepEqual(inNext, head.at(path, now))
			ends = ends || isFrom && !asInHead
			if isFrom && asInHead && !reflect.DeepEqual(inNext, inNow) || keepsPartOf(inUndone, inNow, inNext) {
				holds[path.String()] = comesBack(path, inNext)
			} else if place, moved := movedTo(gained, path, inUndone, inNow, inNext); moved {
				holds[path.String()] = "was rolled back, and this revision brings its value back under another name, in " + place.String()
			}
		}
	}
	return ends, holds
}

// differingPaths returns the fields in which two manifests differ, or the empty path if only one has the object.
func differingPaths(a, b desired) (paths []fields.Path) {
	if a.declared == nil || b.declared == nil {
		return []fields.Path{nil}
	}
	for _, difference := range a.schema.Diff(a.declared, b.declared) {
		paths = append(paths, difference.Path)
	}
	return paths
}

func comesBack(path fields.Path, next any) string {
	switch {
	case len(path) > 0:
		return "was rolled back, and this revision would undo that"
	case next == nil:
		return "the rollback restored it, and this revision would delete it again"
	}
	return "the rollback deleted it, and this revision would bring it back"
}

// at returns a declared field's value, without what only names it. An order has just the elements that other has too.
func (d desired) at(path fields.Path, other desired) any {
	if d.declared == nil {
		return nil
	}
	value := d.schema.Get(d.declared, path)
	members, isMap := value.(object.Tree)
	switch order, _ := value.([]any); {
	case len(path) == 0:
		for _, name := range []fields.Path{fields.Members("apiVersion"), fields.Members("kind"), fields.Members("metadata", "name"), fields.Members("metadata", "namespace")} {
			members = d.schema.Set(members, name, nil, nil)
		}
		if metadata, _ := members["metadata"].(object.Tree); len(metadata) == 0 {
			delete(members, "metadata")
		}
		return members
	case lastStep(path) == fields.Element && isMap:
		members = maps.Clone(members)
		delete(members, "name")
		return members
	case lastStep(path) == fields.Order:
		shared, _ := other.schema.Get(other.declared, path).([]any)
		return slices.DeleteFunc(order, func(name any) bool { return !slices.Contains(shared, name) })
	}
	return value
}

// keepsPartOf reports whether next still has any of what made undone differ from now. A field may
// be a whole container or a list, of which a revision changes one part and leaves the faulty one.
func keepsPartOf(undone, now, next any) bool {
	if reflect.DeepEqual(undone, now) || reflect.DeepEqual(next, now) {
		return false
	}
	switch undone := undone.(type) {
	case object.Tree:
		nowMembers, _ := now.(object.Tree)
		if members, ok := next.(object.Tree); ok && len(undone)+len(nowMembers) > 0 {
			names := slices.AppendSeq(slices.Collect(maps.Keys(undone)), maps.Keys(nowMembers))
			return slices.ContainsFunc(names, func(name string) bool { return keepsPartOf(undone[name], nowMembers[name], members[name]) })
		}
	case []any:
		nowItems, _ := now.([]any)
		items, _ := next.([]any)
		for i, item := range undone {
			same := func(other any) bool { return reflect.DeepEqual(item, other) }
			if !slices.ContainsFunc(nowItems, same) &&
				(slices.ContainsFunc(items, same) || i < len(nowItems) && i < len(items) && keepsPartOf(item, nowItems[i], items[i])) {
				return true
			}
		}
	}
	return reflect.DeepEqual(undone, next)
}

var quotedName = regexp.MustCompile(`"[a-z0-9.-]+-[a-z0-9]{10}"`)

// withStems gathers each object's versions. It names a generated object by its Stem, in its key and wherever a manifest
// refers to it, so that its successive versions compare as one object. Two in one state that share a stem keep their names.
func (p Pinned) withStems(next Manifests) map[object.Key]*versions {
	shared, generated := map[object.Key]bool{}, map[object.Key]bool{}
	for _, manifests := range []Manifests{p.Now, p.From, p.Head, next} {
		seen := map[object.Key]bool{}
		for key, manifest := range manifests {
			generated[key] = IsGenerated(key)
			if manifest != nil {
				stem := Stem(key)
				shared[stem], seen[stem] = shared[stem] || seen[stem], true
			}
		}
	}
	stems := map[string][]byte{} // by name, both in quotes
	for key := range generated {
		generated[key] = generated[key] && !shared[Stem(key)]
		if generated[key] {
			stems[`"`+key.Name+`"`] = []byte(`"` + Stem(key).Name + `"`)
		}
	}
	// rename returns a manifest with the stems in it, or otherwise if there is no manifest.
	rename := func(manifest, otherwise []byte) []byte {
		if manifest == nil {
			return otherwise
		}
		return quotedName.ReplaceAllFunc(manifest, func(name []byte) []byte {
			if stem, ok := stems[string(name)]; ok {
				return stem
			}
			return name
		})
	}
	objects := map[object.Key]*versions{}
	for key, hasStem := range generated {
		name := key
		if hasStem {
			name = Stem(key)
		}
		v := cmp.Or(objects[name], &versions{})
		v.now, v.from, v.head, v.next = rename(p.Now[key], v.now), rename(p.From[key], v.from), rename(p.Head[key], v.head), rename(next[key], v.next)
		for _, manifest := range p.Earlier[key] {
			if manifest != nil || !hasStem { // where one version was absent, another was there
				v.earlier = append(v.earlier, rename(manifest, nil))
			}
		}
		objects[name] = v
	}
	return objects
}
