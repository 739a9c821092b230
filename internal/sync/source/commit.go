package source

import (
	"cmp"
	"io/fs"
	"path"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// commit is a git commit as a volume. It reads trees one by one, since go-git's
// own walks end early, with no error, at a subtree that they can't read.
type commit struct {
	objects  *objects
	revision Revision
	tree     plumbing.Hash
	indexes  map[string]map[string]entry // folders that links pass through, by path

	git       *Git   // its repository, for a source's commit
	mountedAt string // a submodule's folder in the source, ending in a slash
}

func openCommit(o *objects, id plumbing.Hash) (*commit, error) {
	var c object.Commit
	if err := o.decode(id, &c); err != nil {
		return nil, err
	}
	return &commit{objects: o, tree: c.TreeHash, indexes: map[string]map[string]entry{}, revision: revisionOf(&c)}, nil
}

func revisionOf(c *object.Commit) Revision {
	return Revision{ID: c.Hash.String(), Author: c.Author.Name, Message: strings.TrimSpace(c.Message), Time: c.Committer.When}
}

func (c *commit) root() entry { return entry{kind: folderEntry, id: c.tree} }

// holding returns the commit whose repository has an entry's object.
func (c *commit) holding(e entry) *commit { return cmp.Or(e.in, c) }

// access runs a read of an entry's object. A submodule repairs its own damage, and the caller that of c.
func (c *commit) access(e entry, read func(*objects) error) error {
	if e.in == nil {
		return read(c.objects)
	}
	return e.in.git.repairing(plumbing.NewHash(e.in.revision.ID), func() error { return read(e.in.objects) })
}

func (c *commit) blob(file entry) (content []byte, err error) {
	err = c.access(file, func(o *objects) (err error) { _, content, err = o.read(file.id); return err })
	return content, err
}

func (c *commit) list(folder entry) ([]entry, error) {
	var tree object.Tree
	err := c.access(folder, func(o *objects) error { return o.decode(folder.id, &tree) })
	if err != nil {
		return nil, err
	}
	entries, parent := make([]entry, len(tree.Entries)), folder.prefix()
	for i, item := range tree.Entries {
		if item.Name == "" || strings.Contains(item.Name, "/") {
			return nil, errBadName
		}
		entries[i] = entry{parent: parent, name: item.Name, id: item.Hash, in: folder.in}
		switch item.Mode {
		case filemode.Dir:
			entries[i].kind = folderEntry
		case filemode.Symlink:
			entries[i].kind = linkEntry
		case filemode.Submodule:
			entries[i].kind = submoduleEntry
		}
	}
	return entries, nil
}

func (c *commit) find(folder entry, name string) (entry, error) {
	index, ok := c.indexes[folder.path()]
	if !ok {
		entries, err := c.list(folder)
		if err != nil {
			return entry{}, err
		}
		index = make(map[string]entry, len(entries))
		for _, e := range entries {
			index[e.name] = e
		}
		c.indexes[folder.path()] = index
	}
	if e, ok := index[name]; ok {
		return e, nil
	}
	return entry{}, fs.ErrNotExist
}

func (c *commit) target(link entry) (string, error) {
	target, err := c.blob(link)
	if err == nil && path.IsAbs(string(target)) {
		err = errLinkOutside
	}
	return string(target), err
}

func (c *commit) leadsToFile(entry) bool { return false }

func (c *commit) file(file entry, name string, previous *node) (*node, error) {
	if previous != nil && previous.hash == file.id {
		return previous, nil
	}
	return &node{name: name, hash: file.id}, nil
}
