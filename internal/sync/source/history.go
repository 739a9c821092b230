package source

import (
	"errors"
	"maps"
	"path"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// maxWalk is the most commits that are read to compare two revisions.
const maxWalk = 1000

// Span is how a newer revision relates to an earlier one, as far as the commits at hand tell.
// A remote's cache holds no history from before its first fetch.
type Span struct {
	// Descends says that the newer one is built on the earlier one, and Precedes the reverse.
	Descends, Precedes bool
	// Complete says that Commits lacks none.
	Complete bool
	// Commits are those that only the newer one has, newest first.
	Commits []Commit
}

// Commit is one commit of a span.
type Commit struct {
	Revision
	// Paths are the files that it changed, and the folders that it added or removed. A merge has only those that it took from none of its parents.
	// They are left out if the span has just this commit.
	Paths map[string]bool
}

// Between compares two revisions. It never fetches.
func (g *Git) Between(earlier, newer string) (span Span) {
	g.mu.Lock()
	defer g.mu.Unlock()
	from, to := plumbing.NewHash(earlier), plumbing.NewHash(newer)
	w := historyWalk{objects: g.objects, commits: map[plumbing.Hash]*object.Commit{}, old: map[plumbing.Hash]bool{}}
	if tip := w.commit(to); tip != nil && slices.Equal(tip.ParentHashes, []plumbing.Hash{from}) {
		return Span{Descends: true, Complete: true, Commits: []Commit{{Revision: revisionOf(tip)}}}
	}
	added, complete := w.onlyIn(to, from)
	span.Complete, span.Precedes = complete, w.old[to]
	for _, c := range added {
		span.Descends = span.Descends || slices.Contains(c.ParentHashes, from)
		if paths, err := w.changedBy(c); err == nil {
			span.Commits = append(span.Commits, Commit{revisionOf(c), paths})
		} else {
			span.Complete = false
		}
	}
	if w.commit(from) == nil && !span.Descends { // nothing marked where the two histories meet
		span.Commits, span.Complete = nil, false
	}
	return span
}

type historyWalk struct {
	objects *objects
	commits map[plumbing.Hash]*object.Commit // nil for one that can't be read
	old     map[plumbing.Hash]bool           // the earlier revision and its ancestors
}

func (w *historyWalk) commit(id plumbing.Hash) *object.Commit {
	c, seen := w.commits[id]
	if !seen {
		c = new(object.Commit)
		if w.objects.decode(id, c) != nil {
			c = nil
		}
		w.commits[id] = c
	}
	return c
}

// onlyIn returns the commits that to has and from lacks. As git does, it walks
// back from both by date, until every line that is left belongs to from.
func (w *historyWalk) onlyIn(to, from plumbing.Hash) (added []*object.Commit, complete bool) {
	var queue []*object.Commit
	queued := map[plumbing.Hash]bool{}
	visit := func(id plumbing.Hash, old bool) {
		if queued[id] && (w.old[id] || !old) {
			return
		}
		queued[id], w.old[id] = true, old
		if w.commit(id) != nil {
			queue = append(queue, w.commit(id))
		}
	}
	visit(from, true)
	visit(to, false)
	for len(w.commits) < maxWalk && slices.ContainsFunc(queue, func(c *object.Commit) bool { return !w.old[c.Hash] }) {
		next := 0
		for i, c := range queue { // within one second the old go first, to mark what the two share
			if order := c.Committer.When.Compare(queue[next].Committer.When); order > 0 || order == 0 && w.old[c.Hash] && !w.old[queue[next].Hash] {
				next = i
			}
		}
		c := queue[next]
		queue, added = slices.Delete(queue, next, next+1), append(added, c)
		for _, parent := range c.ParentHashes {
			visit(parent, w.old[c.Hash])
		}
	}
	return slices.DeleteFunc(added, func(c *object.Commit) bool { return w.old[c.Hash] }), len(w.commits) < maxWalk
}

var errNoParent = errors.New("a parent is not at hand")

func (w *historyWalk) changedBy(c *object.Commit) (map[string]bool, error) {
	differences := func(parent plumbing.Hash) (map[string]bool, error) {
		d := newDiff()
		return d.entries, d.compare(w.objects, "", parent, c.TreeHash)
	}
	if len(c.ParentHashes) == 0 {
		return differences(plumbing.ZeroHash)
	}
	var changed map[string]bool
	for i, id := range c.ParentHashes {
		parent := w.commit(id)
		if parent == nil {
			return nil, errNoParent
		}
		differs, err := differences(parent.TreeHash)
		if err != nil {
			return nil, err
		}
		if maps.DeleteFunc(changed, func(path string, _ bool) bool { return !differs[path] }); i == 0 {
			changed = differs
		}
	}
	return changed, nil
}

// Covers returns a test of whether a file goes into what was read, or was taken out of a folder
// that was listed. It leaves out Markdown, which Helm reads with a chart and almost never uses.
func (in Inputs) Covers() func(file string) bool {
	var asked [read + 1]map[string]bool
	for verb := range asked {
		asked[verb] = map[string]bool{}
	}
	for q := range in {
		asked[q.verb][path.Clean(q.path)] = true
		if target := in[question{stat, q.path}].target; target != "" {
			asked[q.verb][target] = true
		}
	}
	return func(file string) bool {
		return path.Ext(file) != ".md" && (asked[read][file] || asked[list][path.Dir(file)] && !asked[stat][file])
	}
}
