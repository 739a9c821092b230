package source

import (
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

func (c *commit) list(folder entry) ([]entry, error) {
	var tree object.Tree
	if err := c.objects.decode(folder.id, &tree); err != nil {
		return nil, err
	}
	entries, parent := make([]entry, len(tree.Entries)), folder.prefix()
	for i, item := range tree.Entries {
		if item.Name == "" || strings.Contains(item.Name, "/") {
			return nil, errBadName
		}
		entries[i] = entry{parent: parent, name: item.Name, id: item.Hash}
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
	_, target, err := c.objects.read(link.id)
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
