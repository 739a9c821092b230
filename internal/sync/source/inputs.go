package source

import (
	"cmp"
	"crypto/sha1"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// Inputs is what a Tree was asked, with each answer.
type Inputs map[question]answer

type question struct {
	verb verb
	path string
}

type verb uint8

const (
	stat verb = iota
	list
	read
)

// indirectPaths is among the inputs if a path was not the plain one of its entry, as when it led through a link or into a submodule.
// The paths alone then don't say which changes matter.
var indirectPaths = question{stat, "/"}

// answer is zero for a path that leads nowhere.
type answer struct {
	exists  bool
	kind    entryKind
	target  string        // for stat, the path free of links
	names   string        // for list, joined by slashes
	content plumbing.Hash // for read
}

// Inputs returns what has been asked so far.
func (t *Tree) Inputs() Inputs { return t.inputs }

// Holds reports whether the tree gives the same answers. It leaves them out of its own Inputs.
func (t *Tree) Holds(inputs Inputs) bool {
	defer func() { t.inputs, t.fault = Inputs{}, nil }()
	for q, was := range inputs {
		if q == indirectPaths {
			continue
		}
		switch q.verb {
		case stat:
			t.Stat(q.path)
		case list:
			_, _ = t.List(q.path) // a failure leaves no answer
		case read:
			if e, err := t.find(q); err == nil && !e.id.IsZero() && e.id == was.content {
				continue // git knows the hash without reading
			}
			_, _ = t.Read(q.path)
		}
		if now, ok := t.inputs[q]; !ok || now != was {
			return false
		}
	}
	return true
}

// AreDirect reports whether each path was the plain one of its entry.
func (in Inputs) AreDirect() bool {
	_, indirect := in[indirectPaths]
	return !indirect
}

// EditedSince returns the files among some inputs that differ from an earlier commit's. It is false if any other
// answer may differ, or if it can't tell. Unlike Holds, it costs only what the commits changed.
func (t *Tree) EditedSince(earlier *Snapshot, inputs Inputs) (edited []string, only bool) {
	if t.diffFrom == nil {
		return nil, false
	}
	diff := t.diffFrom(earlier)
	if diff == nil {
		return nil, false
	}
	for path := range diff.entries {
		if inputs[question{read, path}].exists && !diff.listings[path[:max(0, strings.LastIndexByte(path, '/'))]] {
			edited = append(edited, path)
			delete(diff.entries, path)
		}
	}
	return edited, !diff.Affects(inputs)
}

// Sum names a state of the inputs, as a directory's revision.
func (in Inputs) Sum() string {
	h := sha1.New()
	for _, q := range slices.SortedFunc(maps.Keys(in), func(a, b question) int {
		return cmp.Or(strings.Compare(a.path, b.path), cmp.Compare(a.verb, b.verb))
	}) {
		if a := in[q]; q != indirectPaths {
			fmt.Fprintf(h, "%d %q %t %d %q %q %s\n", q.verb, q.path, a.exists, a.kind, a.target, a.names, a.content)
		}
	}
	return fmt.Sprintf("%x", h.Sum(nil))
}
