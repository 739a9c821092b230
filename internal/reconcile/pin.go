package reconcile

import (
	"bytes"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/object/fields"
	"syncd/internal/state"
)

// Manifests holds manifests as JSON. An object that is not declared has none.
type Manifests map[object.Key][]byte

// Pinned is what a rollback undid, as three states of the same objects.
type Pinned struct {
	Now  Manifests // as the rollback left them
	From Manifests // in the revision that was rolled back
	Head Manifests // in the source's newest revision at the time

	stems map[object.Key]bool
}

// PinnedOf reads what an app's pin is about.
func PinnedOf(view View, id app.ID) Pinned {
	p, prefix := Pinned{Manifests{}, Manifests{}, Manifests{}, map[object.Key]bool{}}, id.Row("")
	for row, was := range state.RolledBack.All(view.Store, prefix) {
		key, _ := object.ParseID(strings.TrimPrefix(row, prefix))
		record := view.Record(key)
		if record != nil && record.App != id {
			continue // another app has taken it over
		}
		if p.Now[key], p.From[key], p.Head[key], p.stems[Stem(key)] = nil, was.From, was.Head, true; record != nil {
			p.Now[key] = record.Manifest
		}
	}
	return p
}

// Concerns reports whether an object was rolled back, or is generated in the place of one that was.
func (p Pinned) Concerns(key object.Key) bool { return p.stems[Stem(key)] }

// Empty reports whether later rollbacks have put everything back as it was before the first.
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

// Compare takes a revision's manifests of the objects that the pin Concerns.
func (p Pinned) Compare(revision Manifests) (verdict PinVerdict) {
	sides := withStems(p.Now, p.From, p.Head, revision)
	keys := slices.Concat(slices.Collect(maps.Keys(sides[0])), slices.Collect(maps.Keys(sides[1])))
	slices.SortFunc(keys, object.Key.Compare)
	for _, key := range slices.Compact(keys) {
		if bytes.Equal(sides[0][key], sides[1][key]) {
			continue
		}
		now, from, head, next := desire(sides[0][key]), desire(sides[1][key]), desire(sides[2][key]), desire(sides[3][key])
		paths := []fields.Path{nil}
		if now.declared != nil && from.declared != nil {
			paths = nil
			for _, difference := range now.schema.Diff(now.declared, from.declared) {
				paths = append(paths, difference.Path)
			}
		}
		for _, path := range paths {
			good, bad, known, proposed := now.at(path, now), from.at(path, now), head.at(path, now), next.at(path, now)
			changed := !reflect.DeepEqual(proposed, known)
			verdict.Ends = verdict.Ends || changed
			if !reflect.DeepEqual(proposed, good) && (!changed || keepsPartOf(bad, good, proposed)) {
				verdict.Holds = append(verdict.Holds, object.Problem{Object: key.String(), Field: path.String(), Message: comesBack(path, proposed)})
			}
		}
	}
	return verdict
}

func comesBack(path fields.Path, proposed any) string {
	switch {
	case len(path) > 0:
		return "was rolled back, and this revision would undo that"
	case proposed == nil:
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

// keepsPartOf reports whether proposed still has any of what made bad differ from good. A field may
// be a whole container or a list, of which a revision changes one part and leaves the faulty one.
func keepsPartOf(bad, good, proposed any) bool {
	if reflect.DeepEqual(bad, good) || reflect.DeepEqual(proposed, good) {
		return false
	}
	switch bad := bad.(type) {
	case object.Tree:
		goodMembers, _ := good.(object.Tree)
		if members, ok := proposed.(object.Tree); ok && len(bad)+len(goodMembers) > 0 {
			names := slices.AppendSeq(slices.Collect(maps.Keys(bad)), maps.Keys(goodMembers))
			return slices.ContainsFunc(names, func(name string) bool { return keepsPartOf(bad[name], goodMembers[name], members[name]) })
		}
	case []any:
		goodItems, _ := good.([]any)
		items, _ := proposed.([]any)
		for i, item := range bad {
			same := func(other any) bool { return reflect.DeepEqual(item, other) }
			if !slices.ContainsFunc(goodItems, same) &&
				(slices.ContainsFunc(items, same) || i < len(goodItems) && i < len(items) && keepsPartOf(item, goodItems[i], items[i])) {
				return true
			}
		}
	}
	return reflect.DeepEqual(bad, proposed)
}

var quotedName = regexp.MustCompile(`"[a-z0-9.-]+-[a-z0-9]{10}"`)

// withStems names each generated object by its Stem, in its key and wherever a manifest refers to
// it, so that its successive versions compare as one object. Two on one side that share a stem keep their names.
func withStems(sides ...Manifests) []Manifests {
	shared := map[object.Key]bool{}
	for _, side := range sides {
		seen := map[object.Key]bool{}
		for key, manifest := range side {
			if stem := Stem(key); manifest != nil {
				shared[stem], seen[stem] = shared[stem] || seen[stem], true
			}
		}
	}
	renamed := make([]Manifests, len(sides))
	for i, side := range sides {
		renamed[i] = Manifests{}
		names := map[string]string{}
		for key, manifest := range side {
			if stem := Stem(key); manifest != nil && stem != key && !shared[stem] {
				names[`"`+key.Name+`"`], renamed[i][stem] = `"`+stem.Name+`"`, manifest
			} else if manifest != nil {
				renamed[i][key] = manifest
			}
		}
		for key, manifest := range renamed[i] {
			renamed[i][key] = quotedName.ReplaceAllFunc(manifest, func(name []byte) []byte {
				if stem, ok := names[string(name)]; ok {
					return []byte(stem)
				}
				return name
			})
		}
	}
	return renamed
}
