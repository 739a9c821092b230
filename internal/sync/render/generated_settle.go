package render

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"syncd/internal/object"
	"syncd/internal/sync/source"
)

// This file corrects the values that calls get by their order. Three things show only in the output:
//
//   - A call in a loop or a helper must get the value that its field had, whichever calls now come before it.
//   - A call that names a Job must get a new value at each upgrade.
//   - A call whose field already exists on the target must get the value that is there.
//
// So such a value is also stored under keys that are made from its fields. Like a call's key, those are part of the store's format.

// maxRounds bounds the corrections. One may lead to another, as a CA does to the certificates that it signs.
const maxRounds = 8

// settleGenerated returns a chart's output once every call, and every checksum that may have been made from one, has its right value.
func (b *build) settleGenerated(r *stableRandom, release *source.Release, installed bool, files map[string]string, execute execution) (_ map[string]string, err error) {
	if installed {
		files, err = b.settleBlocks(r, release.Namespace, files, execute)
	}
	if err == nil {
		files, err = b.settleCalls(r, release, installed, files, execute)
	}
	if err == nil && installed && len(r.draws)+len(b.daemon.target.lookups) > 0 { // a call may be skipped because of what a lookup found
		b.keepChecksums(r, release.Namespace, files)
	}
	return files, err
}

func (b *build) settleCalls(r *stableRandom, release *source.Release, installed bool, files map[string]string, execute execution) (_ map[string]string, err error) {
	if len(r.draws) == 0 {
		return files, nil
	}
	for round := 1; ; round++ {
		t := &tracer{random: r, execute: execute, namespace: release.Namespace, fields: fieldsIn(files, release.Namespace)}
		var existing existingObjects
		if installed {
			existing = b.existing(t.fields)
		}
		if !r.correct(b.placementsOf(t, release, existing)) {
			b.Regenerated = existing.regenerated(t)
			return files, nil
		}
		if round == maxRounds {
			return nil, b.refuseChart(errors.New("the values that the chart generates decide where they end up, so they can't be kept; set them in its values"))
		}
		if files, err = execute(); err != nil {
			return nil, err
		}
	}
}

// placement is a draw with the keys, made from the fields that it fills, under which its value may be stored.
type placement struct {
	draw
	// keys has three levels, from the most exact to the least: by the words around the value in a field, by that field of that
	// object, and by that field of any object of the kind. A level has a list for each field, of which the first unshared key counts.
	keys [3][][]string
	// live is the value that the target has in its place, if any.
	live json.RawMessage
}

func (b *build) placementsOf(t *tracer, release *source.Release, existing existingObjects) (placements []placement) {
	hasJob := map[string]bool{}
	for _, f := range t.fields {
		hasJob[f.file] = hasJob[f.file] || namesJob(f)
	}
	var replacements []string
	for _, d := range t.random.draws {
		if wanted := d.searchText(); len(wanted) >= minSearchText {
			replacements = append(replacements, wanted, "\x00")
		}
	}
	markValues, seen := strings.NewReplacer(replacements...), map[string]bool{}
	for _, d := range slices.Clone(t.random.draws) {
		if seen[d.key] { // its template has been included by another, as for a checksum
			continue
		}
		seen[d.key] = true
		movable := d.movable && d.function != "now"
		if !movable && !hasJob[b.pathOf(d.template)] && len(existing.foreign) == 0 {
			continue
		}
		fields := t.fieldsOf(d)
		c := placement{draw: d, live: existing.valueFor(d, fields)}
		inSecret := slices.ContainsFunc(fields, func(f field) bool { return f.object.Kind == object.Secret.Kind && strings.HasPrefix(f.path, "data.") })
		switch {
		case slices.ContainsFunc(fields, namesJob) && !inSecret:
			c.keys[0] = [][]string{{keyOf("%s in release %d", d.key, release.Number)}}
		case movable:
			for _, f := range fields {
				name := f.object.Kind + "/" + f.object.Namespace + "/" + f.object.Name
				var labelled []string
				for _, label := range labelsOf(f.text, d.searchText(), markValues) {
					labelled = append(labelled, keyOf("%s in %q %q by %q", d.like, name, f.path, label))
				}
				c.keys[0] = append(c.keys[0], labelled)
				c.keys[1] = append(c.keys[1], []string{keyOf("%s in %q %q", d.like, name, f.path)})
				if loops := t.random.objectLoops[d.template]; loops == nil || !loops() { // the same object may get another name
					c.keys[2] = append(c.keys[2], []string{keyOf("%s in any %q %q", d.like, f.object.Kind, f.path)})
				}
			}
		}
		if c.keys[0] != nil || c.live != nil {
			placements = append(placements, c)
		}
	}
	return placements
}

func namesJob(f field) bool {
	return f.path == "metadata.name" && (f.object.Kind == object.Job.Kind || f.object.Kind == object.Pod.Kind)
}

// allKeys returns each of its keys once.
func (c placement) allKeys() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(slices.Concat(c.keys[:]...)...))))
}

// sharedKey is stored under a key that two calls have had at once, such as that of a checksum. It says nothing of either from then on.
var sharedKey = json.RawMessage("false")

// correct gives each placement its value, and reports whether any differs from what it had in the last execution.
func (r *stableRandom) correct(placements []placement) (changed bool) {
	used := map[string]bool{}
	for _, c := range placements {
		for _, key := range c.allKeys() {
			if used[key] {
				r.store(key, sharedKey)
			}
			used[key] = true
		}
	}
	isShared := func(key string) bool { return bytes.Equal(r.stored(key), sharedKey) }
	values, taken := make([]json.RawMessage, len(placements)), map[string]bool{}
	give := func(i int, value json.RawMessage) {
		if id := placements[i].like + string(value); values[i] == nil && value != nil && !taken[id] {
			values[i], taken[id] = value, true
		}
	}
	for i, c := range placements {
		values[i] = c.live
	}
	for level := range len(placement{}.keys) {
		for i, c := range placements {
			for _, keys := range c.keys[level] {
				if first := slices.IndexFunc(keys, func(key string) bool { return !isShared(key) }); first >= 0 {
					give(i, r.stored(keys[first]))
				}
			}
		}
	}
	for i, c := range placements {
		keys := slices.DeleteFunc(c.allKeys(), isShared)
		if values[i] == nil && (len(keys) == 0 || r.stored(placedKey(c.like, c.value)) == nil) {
			give(i, c.value)
		}
		if values[i] == nil { // its own value belongs to another field
			values[i] = c.again()
		}
		if len(keys) == 0 {
			r.store(c.key, values[i])
		} else {
			r.store(placedKey(c.like, values[i]), json.RawMessage("true"))
		}
		for _, key := range keys {
			r.store(key, values[i])
		}
		if !bytes.Equal(values[i], c.value) {
			r.chosen[c.key], changed = values[i], true
		}
	}
	return changed
}

// placedKey is in the store once a value has been given to a field.
func placedKey(like string, value json.RawMessage) string { return keyOf("%s placed %s", like, value) }

func (r *stableRandom) store(key string, value json.RawMessage) {
	if !bytes.Equal(r.stored(key), value) {
		r.keep(key, value)
	}
}
