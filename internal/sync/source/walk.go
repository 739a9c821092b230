package source

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
)

// maxLinkedFolders stops a few nested links from unfolding into billions of paths.
const maxLinkedFolders = 100_000

// walk builds the tree of one snapshot.
type walk struct {
	volume    volume
	selection selection

	open          []string // prefixes in the volume of the folders being walked
	links         int      // links met so far
	linkedFolders int      // folders entered by way of a link
}

// buildTree lists what a selection takes from a volume. It reuses the nodes of
// the previous tree, which may be nil, wherever they still fit.
func buildTree(ctx context.Context, v volume, s selection, previous *node) (*node, error) {
	start, err := resolve(v, s.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, &PathError{Path: s.path}
	}
	if err != nil {
		return nil, at(s.path, err)
	}
	name := s.path
	if start.kind == folderEntry {
		name = asFolder(name)
	}
	if previous != nil && previous.name != name {
		previous = nil
	}
	w := walk{volume: v, selection: s}
	root, err := w.visit(ctx, start, s.path, name, previous)
	return root, at(s.path, err)
}

// visit returns the node, called name, for an entry that the snapshot shows at path.
func (w *walk) visit(ctx context.Context, e entry, path, name string, previous *node) (*node, error) {
	switch e.kind {
	case folderEntry:
		return w.folder(ctx, e, asFolder(path), name, previous)
	case fileEntry:
		return w.volume.file(e, name, previous)
	default:
		return nil, errSpecial
	}
}

func (w *walk) folder(ctx context.Context, e entry, prefix, name string, previous *node) (*node, error) {
	if previous != nil && previous.hash == e.id {
		return previous, nil
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	own := e.prefix()
	if own != prefix {
		w.linkedFolders++
		if w.linkedFolders > maxLinkedFolders {
			return nil, errLinkFanOut
		}
	}
	entries, err := w.volume.list(e)
	if err != nil {
		return nil, err
	}
	w.open = append(w.open, own)
	defer func() { w.open = w.open[:len(w.open)-1] }()

	n, linksBefore := &node{name: name, children: make([]*node, 0, len(entries))}, w.links
	visitMember := w.member
	if len(w.selection.apps) > 0 {
		visitMember = w.appMember
	}
	for _, member := range entries {
		child, listed, err := visitMember(ctx, member, prefix+member.name, previous)
		if err != nil {
			return nil, at(prefix+member.name, err)
		}
		if listed {
			n.children, n.jsonnetBelow = append(n.children, child), n.jsonnetBelow || child.holdsJsonnet()
			n.unfetched = cmp.Or(n.unfetched, child.unfetched)
		} else if child != nil {
			n.others = append(n.others, child)
		}
	}
	n.sort()
	// Git's hash stands for a folder's content only if no link in it looks elsewhere, and nothing is missing.
	n.hash = e.id
	if n.hash.IsZero() || w.links > linksBefore || n.unfetched != nil {
		n.hash = n.sum()
	}
	if previous != nil && previous.hash == n.hash && slices.Equal(previous.children, n.children) && slices.Equal(previous.others, n.others) {
		return previous, nil
	}
	return n, nil
}

// member returns the node for one entry of a folder, which may be nil if the snapshot does not list it.
func (w *walk) member(ctx context.Context, e entry, path string, previousFolder *node) (n *node, listed bool, err error) {
	name := e.name
	if strings.HasPrefix(name, ".") || w.selection.excludes(path) {
		return nil, false, nil
	}
	if e.kind == submoduleEntry {
		e, err = w.volume.enter(e)
		if err != nil {
			return nil, false, err
		}
	}
	if e.kind == linkEntry {
		w.links++
		target, ok, err := follow(w.volume, e)
		if !ok {
			return nil, false, err
		}
		holds := func(open string) bool { return strings.HasPrefix(open, target.prefix()) }
		if target.kind == folderEntry && slices.ContainsFunc(w.open, holds) {
			return nil, false, errLinkLoop
		}
		e = target
	}
	switch {
	case e.kind == folderEntry:
		name += "/"
	case isManifest(name):
	case e.kind != fileEntry:
		return nil, false, nil
	case languageOf(path) == "" && !w.selection.listsJsonnet(path):
		return w.other(e, name, previousFolder)
	}
	n, err = w.visit(ctx, e, path, name, previousFolder.child(name))
	return n, true, err
}
