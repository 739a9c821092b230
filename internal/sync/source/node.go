package source

import (
	"crypto/sha1"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// node is a file or folder of a snapshot, immutable once built. Two nodes at
// one path with one hash hold the same files.
type node struct {
	// A folder's name ends in a slash, or is empty at the root. So names
	// concatenate into paths, and name order is path order.
	name     string
	hash     plumbing.Hash
	children []*node
	others   []*node       // the files of a folder that the snapshot does not list, and its hash does not cover
	fault    *ContentError // of a folder that can't be listed, in a source with apps
	stamp    *stamp        // of a file on disk, if it can vouch for the hash
	// unfetched is the first fault in a folder, at any depth, that is a submodule which can't be fetched for now.
	unfetched *ContentError
	// jsonnetBelow says that a folder may have a Jsonnet file, at any depth.
	jsonnetBelow bool
}

func (n *node) isFolder() bool { return n.name == "" || strings.HasSuffix(n.name, "/") }

func (n *node) sort() {
	for _, nodes := range [][]*node{n.children, n.others} {
		slices.SortFunc(nodes, func(a, b *node) int { return strings.Compare(a.name, b.name) })
	}
}

// child returns nil if there is no such child, or no n.
func (n *node) child(name string) *node {
	if n == nil {
		return nil
	}
	return named(n.children, name)
}

// other is child for the files that are not listed.
func (n *node) other(name string) *node {
	if n == nil {
		return nil
	}
	return named(n.others, name)
}

func named(sorted []*node, name string) *node {
	i, ok := slices.BinarySearchFunc(sorted, name, func(c *node, name string) int {
		return strings.Compare(c.name, name)
	})
	if !ok {
		return nil
	}
	return sorted[i]
}

// sum hashes the names and content below a folder. Folders without files leave no trace.
func (n *node) sum() plumbing.Hash {
	var listing []byte
	for _, c := range n.children {
		if !c.isFolder() || c.hash != emptyFolder {
			listing = append(append(append(listing, c.name...), 0), c.hash[:]...)
		}
	}
	return sha1.Sum(listing)
}

var emptyFolder = plumbing.Hash(sha1.Sum(nil))

// blobHash is git's name for content, so a file has one hash in every kind of source.
// It only tells a change, so it takes plain SHA-1, which is the faster.
func blobHash(content []byte) plumbing.Hash {
	h := sha1.New()
	h.Write([]byte("blob " + strconv.Itoa(len(content)) + "\x00"))
	h.Write(content)
	return plumbing.Hash(h.Sum(nil))
}

type difference struct {
	changed []File
	removed []string
}

// compare merges two sorted listings, and descends only where hashes differ.
func (d *difference) compare(prefix string, before, after []*node) {
	for len(before) > 0 || len(after) > 0 {
		switch {
		case len(after) == 0 || len(before) > 0 && before[0].name < after[0].name:
			if gone := before[0]; gone.isFolder() {
				d.compare(prefix+gone.name, gone.children, nil)
			} else {
				d.removed = append(d.removed, prefix+gone.name)
			}
			before = before[1:]
		case len(before) == 0 || after[0].name < before[0].name:
			d.change(prefix, nil, after[0])
			after = after[1:]
		default:
			if before[0].hash != after[0].hash {
				d.change(prefix, before[0].children, after[0])
			}
			before, after = before[1:], after[1:]
		}
	}
}

func (d *difference) change(prefix string, before []*node, n *node) {
	if n.isFolder() {
		d.compare(prefix+n.name, before, n.children)
	} else {
		d.changed = append(d.changed, File{Path: prefix + n.name, Hash: n.hash.String()})
	}
}
