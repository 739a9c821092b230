package source

import (
	"path"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// Diff is what differs between two commits, anywhere in the repository.
type Diff struct {
	// entries has what was added, removed or changed. A folder that both have is not among them.
	entries map[string]bool
	// listings has the folders that gained or lost a name.
	listings map[string]bool
}

func newDiff() *Diff { return &Diff{entries: map[string]bool{}, listings: map[string]bool{}} }

// Diff compares the commits of two snapshots. It returns nil if it can't.
func (g *Git) Diff(earlier, newer *Snapshot) *Diff {
	g.mu.Lock()
	defer g.mu.Unlock()
	before, errBefore := openCommit(g.objects, plumbing.NewHash(earlier.Revision.ID))
	after, errAfter := openCommit(g.objects, plumbing.NewHash(newer.Revision.ID))
	d := newDiff()
	if errBefore != nil || errAfter != nil || d.compare(g.objects, "", before.tree, after.tree) != nil {
		return nil
	}
	return d
}

// compare adds the differences of two trees. The zero hash is an empty tree.
func (d *Diff) compare(o *objects, folder string, before, after plumbing.Hash) error {
	if before == after {
		return nil
	}
	var trees [2]object.Tree
	for side, id := range []plumbing.Hash{before, after} {
		if id.IsZero() {
			continue
		}
		if err := o.decode(id, &trees[side]); err != nil {
			return err
		}
	}
	// Most entries are the same on both sides, and in the same order.
	was, is := trees[0].Entries, trees[1].Entries
	for len(was) > 0 && len(is) > 0 && was[0] == is[0] {
		was, is = was[1:], is[1:]
	}
	for len(was) > 0 && len(is) > 0 && was[len(was)-1] == is[len(is)-1] {
		was, is = was[:len(was)-1], is[:len(is)-1]
	}
	pairs := map[string][2]object.TreeEntry{}
	for side, entries := range [][]object.TreeEntry{was, is} {
		for _, item := range entries {
			pair := pairs[item.Name]
			pair[side] = item
			pairs[item.Name] = pair
		}
	}
	for name, pair := range pairs {
		entry := path.Join(folder, name)
		if pair[0] != pair[1] && (pair[0].Mode != filemode.Dir || pair[1].Mode != filemode.Dir) {
			d.entries[entry] = true
		}
		if pair[0].Mode != pair[1].Mode {
			d.listings[folder] = true
		}
		if err := d.compare(o, entry, subtree(pair[0]), subtree(pair[1])); err != nil {
			return err
		}
	}
	return nil
}

func subtree(item object.TreeEntry) plumbing.Hash {
	if item.Mode != filemode.Dir {
		return plumbing.ZeroHash
	}
	return item.Hash
}

// Affects reports whether a Tree might answer differently after the diff, which may be nil. It costs what
// the smaller of the two holds, so a commit is checked against a thousand renderings at little cost.
func (d *Diff) Affects(inputs Inputs) bool {
	if d == nil || !inputs.AreDirect() {
		return true
	}
	if len(inputs) < len(d.entries) {
		for q := range inputs {
			if d.entries[q.path] || q.verb == list && d.listings[q.path] {
				return true
			}
		}
		return false
	}
	asked := func(v verb, path string) bool { _, ok := inputs[question{v, path}]; return ok }
	for entry := range d.entries {
		if asked(read, entry) || asked(stat, entry) || asked(list, entry) {
			return true
		}
	}
	for folder := range d.listings {
		if asked(list, folder) {
			return true
		}
	}
	return false
}
