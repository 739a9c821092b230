package source

import (
	"cmp"
	"context"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

// This file picks the folders that a source's `apps` globs match.

// AppFolder is one folder that a glob matches.
type AppFolder struct {
	Name string // its path from the source's path
	// Files has the folder's files, without those of any app within it.
	Files *Snapshot
	// Fault, if set, says why the folder can't be listed.
	Fault *ContentError
}

// reach is how a path stands to the globs.
type reach struct {
	matched bool // a glob matches it
	inside  bool // a glob matches a folder that holds it
	above   bool // a glob may match something that it holds
}

// reachOf takes a path from the source's path.
func (s selection) reachOf(relative string) (r reach) {
	names := strings.Split(relative, "/")
	for _, glob := range s.apps {
		matches := true
		for i := 0; matches && i < min(len(glob), len(names)); i++ {
			matches, _ = path.Match(glob[i], names[i]) // package config has checked the pattern
		}
		r.matched = r.matched || matches && len(names) == len(glob)
		r.inside = r.inside || matches && len(names) > len(glob)
		r.above = r.above || matches && len(names) < len(glob)
	}
	return r
}

// appMember is member for a source with globs. It passes over what no app holds,
// and keeps a fault within an app's folder to that app.
func (w *walk) appMember(ctx context.Context, e entry, path string, previousFolder *node) (n *node, listed bool, err error) {
	r := w.selection.reachOf(w.selection.relative(path))
	mayBeFolder := e.kind != fileEntry && e.kind != specialEntry
	if !r.inside && (!mayBeFolder || !r.matched && !r.above) {
		return nil, false, nil
	}
	n, listed, err = w.member(ctx, e, path, previousFolder)
	bad, ok := errors.AsType[*ContentError](at(path, err))
	if !ok || !mayBeFolder || !r.matched && !bad.Provisional {
		return n, listed, err
	}
	n = &node{name: e.name + "/", hash: sha1.Sum([]byte(bad.Error())), fault: bad}
	if bad.Provisional {
		n.unfetched = bad
	}
	return n, true, nil
}

// Apps returns, in no set order, the folders that the source's globs match. One that holds no file is none, as in git.
func (s *Snapshot) Apps() []AppFolder {
	folders, _ := s.split()
	return folders
}

// FaultOutsideApps says why Apps may lack some: a submodule that is in no app, and may hold apps, can't be fetched. Otherwise it is nil.
func (s *Snapshot) FaultOutsideApps() *ContentError {
	if s.root.unfetched == nil {
		return nil
	}
	_, rest := s.split()
	return rest.unfetched.of(s.Revision)
}

// FaultAbove says why a folder that would hold an app can't be listed, or is nil. Such an app is not known to be gone.
func (s *Snapshot) FaultAbove(app string) *ContentError {
	n := s.root
	for name := range strings.SplitSeq(app, "/") {
		n = n.child(name + "/")
		if n != nil && n.fault != nil {
			return n.fault.of(s.Revision)
		}
	}
	return nil
}

// split returns the apps, and the root without them.
func (s *Snapshot) split() (folders []AppFolder, rest *node) {
	var without func(n *node, name string) *node
	// without returns a folder without the apps in it, and adds those to folders.
	without = func(n *node, name string) *node {
		rest := &node{name: n.name, others: n.others, jsonnetBelow: n.jsonnetBelow}
		for _, child := range n.children {
			var r reach
			childName := name + strings.TrimSuffix(child.name, "/")
			if child.isFolder() {
				r = s.selection.reachOf(childName)
			}
			if r.above && child.fault == nil {
				child = without(child, childName+"/")
			}
			if !r.matched {
				rest.children, rest.unfetched = append(rest.children, child), cmp.Or(rest.unfetched, child.unfetched)
			} else if child.fault != nil || child.unfetched != nil || child.holdsFiles() {
				folders = append(folders, s.appFolder(child, childName))
			}
		}
		rest.hash = rest.sum()
		return rest
	}
	rest = without(s.root, "")
	return folders, rest
}

func (s *Snapshot) appFolder(n *node, name string) AppFolder {
	root := *n
	root.name = s.root.name + name + "/"
	folder := AppFolder{Name: name, Files: &Snapshot{Revision: s.Revision, root: &root, read: s.read}}
	if s.ofDirectory {
		folder.Files.Revision.ID = n.hash.String()
	}
	folder.Fault = cmp.Or(n.fault, n.unfetched).of(folder.Files.Revision)
	return folder
}

func (n *node) holdsFiles() bool {
	return len(n.others) > 0 || slices.ContainsFunc(n.children, func(child *node) bool { return !child.isFolder() || child.holdsFiles() })
}

// Content identifies the files that the snapshot lists. Unlike git's hash of a folder it leaves out
// a README, and so it costs as much as there are files.
func (s *Snapshot) Content() string {
	files, _ := s.Changes(nil)
	sum := sha1.New()
	for _, file := range files {
		fmt.Fprintf(sum, "%q %s\n", file.Path, file.Hash)
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// SameFiles reports whether another snapshot of the same folder, which may be nil, is known to have the same files.
func (s *Snapshot) SameFiles(other *Snapshot) bool {
	return other != nil && s.root.hash == other.root.hash
}
