package render

import (
	"encoding/json"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"syncd/internal/object"
	"syncd/internal/sync/source"
)

// This file keeps a generated value from replacing one that Helm, or anyone but syncd, has put on the target.

// existingObjects is what the target has of a chart's output.
type existingObjects struct {
	ours map[source.Lookup]bool
	// foreign has the fields, by path, of the objects that syncd has not applied.
	foreign map[source.Lookup]map[string]string
}

func (b *build) existing(fields []field) existingObjects {
	var names existingRequest
	for _, f := range fields {
		if f.object.Name != "" && (names == nil || names[len(names)-1] != f.object) { // an object's fields follow each other
			names = append(names, f.object)
		}
	}
	found := existingObjects{map[source.Lookup]bool{}, map[source.Lookup]map[string]string{}}
	if names == nil {
		return found
	}
	for i, existing := range ask[[]Existing](b.daemon, names) {
		var live object.Tree
		found.ours[names[i]] = existing.Ours
		if utiljson.Unmarshal(existing.Foreign, &live) == nil {
			found.foreign[names[i]] = map[string]string{}
			eachField(live, func(path, text string) { found.foreign[names[i]][path] = text })
		}
	}
	return found
}

// valueFor reads a draw's value off the target, if that has the text around it as it is rendered.
// It returns nil for a value that one of syncd's own objects already holds.
func (e existingObjects) valueFor(d draw, fields []field) json.RawMessage {
	var value string
	if json.Unmarshal(d.value, &value) != nil || value == "" || d.function == "now" || slices.ContainsFunc(fields, func(f field) bool { return e.ours[f.object] }) {
		return nil
	}
	for _, f := range fields {
		before, after, holds := strings.Cut(f.text, value)
		live, starts := strings.CutPrefix(e.foreign[f.object][f.path], before)
		live, ends := strings.CutSuffix(live, after)
		if holds && starts && ends && live != "" {
			adopted, _ := json.Marshal(live) // it is text
			return adopted
		}
	}
	return nil
}

// regenerated returns the fields of the target's that still differ from the output, and that depend on a generated value.
func (e existingObjects) regenerated(t *tracer) (found []source.Regenerated) {
	differs := func(f field) bool {
		live, exists := e.foreign[f.object][f.path]
		return exists && live != f.text
	}
	if !slices.ContainsFunc(t.fields, differs) {
		return nil
	}
	changed := t.changedBy(t.random.draws...)
	if changed == nil { // it may have failed, so go by what can be seen
		for _, d := range slices.Clone(t.random.draws) {
			changed = append(changed, t.fieldsOf(d)...)
		}
	}
	for _, f := range changed {
		if differs(f) {
			found = append(found, f.regenerated())
		}
	}
	return slices.Compact(found)
}

func (f field) regenerated() source.Regenerated {
	return source.Regenerated{File: f.file, Object: f.object, Field: f.path}
}
