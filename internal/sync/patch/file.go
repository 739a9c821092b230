package patch

import (
	"bytes"
	"errors"
	"slices"

	"syncd/internal/object"
)

// file is a manifest file's text, and the objects that it reads as.
type file struct {
	content   []byte
	manifests []object.Manifest
}

// method is one way to write steps into the text.
type method struct {
	literals bool // strings of several lines may be | blocks, which can't hold every string in every place
	stepwise bool // the text is parsed again after each step, which is slow but suits any layout
}

// apply makes the changes, which are in descending order of index, and sets err on those that it can't make.
func (f *file) apply(changes []*change) {
	changes = slices.DeleteFunc(slices.Clone(changes), func(c *change) bool { return c.err != nil })
	switch {
	case len(changes) == 0 || f.try(changes, method{literals: true}):
	case slices.ContainsFunc(changes, func(c *change) bool { return c.err != nil }):
		f.apply(changes) // again, without those
	case len(changes) > 1: // one of them spoils the text, and halving finds it
		f.apply(changes[:len(changes)/2])
		f.apply(changes[len(changes)/2:])
	case !f.try(changes, method{}) && !f.try(changes, method{stepwise: true}) && changes[0].err == nil:
		changes[0].err = errLayout
	}
}

// try makes all of the changes or none. It keeps the new text only if that reads back as the expected objects.
func (f *file) try(changes []*change, how method) bool {
	byIndex := make([]*change, len(f.manifests))
	for _, c := range changes {
		byIndex[c.index] = c
	}
	var want []object.Manifest
	for i, c := range byIndex {
		if c == nil {
			want = append(want, f.manifests[i])
		} else if !c.removes {
			want = append(want, c.result)
		}
	}
	if len(want) == 0 {
		*f = file{}
		return true
	}
	content, ok := rewrite(f.content, byIndex, how)
	if !ok {
		return false
	}
	got := read(content)
	if len(got.Problems) > 0 || !slices.EqualFunc(got.Manifests, want, func(a, b object.Manifest) bool { return bytes.Equal(a.JSON, b.JSON) }) {
		return false
	}
	*f = file{content, want}
	return true
}

// rewrite works in rounds. Each parses the text once, takes every step that doesn't
// touch the result of another step of that round, and then splices them all in.
// There is an entry in changes for each object of the file, which is nil if it stays as it is.
func rewrite(content []byte, changes []*change, how method) (_ []byte, ok bool) {
	t, taken := newText(content), map[*change]int{}
	wasJSON := t.jsonValues() != nil
	for again := true; again; {
		again, ok = false, true
		objects, editors, gone := t.objects(), map[*document]editor{}, map[*change]bool{}
		for i, c := range slices.Backward(changes) {
			if c == nil || !c.removes && taken[c] == len(c.steps) {
				continue
			}
			if i >= len(objects) {
				return nil, false
			}
			target := objects[i]
			e, known := editors[target.document]
			if !known {
				e = editor{t, styleOf(t, target.document, how.literals), target.document}
				editors[target.document] = e
			}
			var err error
			if c.removes {
				err = e.removeObject(target.node)
				gone[c] = err == nil
			}
			for err == nil && taken[c] < len(c.steps) {
				if how.stepwise && len(t.splices) > 0 {
					err = errStale
				} else if err = e.take(target.node, c.steps[taken[c]]); err == nil {
					taken[c]++
				}
			}
			switch {
			case errors.Is(err, errStale):
				again = true
			case errors.Is(err, errShared):
				c.err, ok = err, false // the others go on, so that one round finds every such refusal
			case err != nil:
				return nil, false
			}
		}
		if !ok || !t.commit() {
			return nil, false
		}
		changes = slices.DeleteFunc(changes, func(c *change) bool { return gone[c] })
	}
	// The manifest reader would take JSON with a stray comma as YAML, but other programs would not.
	return t.bytes(), !wasJSON || t.jsonValues() != nil
}
