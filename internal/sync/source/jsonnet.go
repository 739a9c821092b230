package source

import (
	"path"
	"slices"
	"strings"
)

// This file finds a snapshot's Jsonnet files, and puts their output in their place.

func isJsonnet(name string) bool { return strings.EqualFold(path.Ext(name), ".jsonnet") }

// listsJsonnet leaves out the many libraries that jsonnet-bundler downloads into an app's folder.
func (s selection) listsJsonnet(file string) bool {
	if !isJsonnet(file) {
		return false
	}
	names, depth := strings.Split(s.relative(file), "/"), 0
	for _, glob := range s.apps {
		depth = max(depth, len(glob))
	}
	return !slices.Contains(names[min(depth, len(names)):], "vendor")
}

// holdsJsonnet reports whether a node is a Jsonnet file, or a folder that may have one.
func (n *node) holdsJsonnet() bool { return n.jsonnetBelow || isJsonnet(n.name) }

// JsonnetFiles returns the paths of the *.jsonnet files, sorted. It enters only the folders that have some.
func (s *Snapshot) JsonnetFiles() (paths []string) {
	var visit func(prefix string, n *node)
	visit = func(prefix string, n *node) {
		if !n.holdsJsonnet() {
			return
		}
		if !n.isFolder() {
			paths = append(paths, prefix+n.name)
		}
		for _, child := range n.children {
			visit(prefix+n.name, child)
		}
	}
	visit("", s.root)
	return paths
}

// WithOutputs returns a snapshot in which some Jsonnet files read as their output. Each output is a snapshot of that one file.
func (s *Snapshot) WithOutputs(revision Revision, outputs map[string]*Snapshot) *Snapshot {
	var replace func(prefix string, n *node) *node
	replace = func(prefix string, n *node) *node {
		if output := outputs[prefix+n.name]; output != nil {
			return &node{name: n.name, hash: output.root.hash}
		}
		if !n.jsonnetBelow {
			return n
		}
		folder := *n
		folder.children = slices.Clone(n.children)
		for i, child := range n.children {
			if child.holdsJsonnet() {
				folder.children[i] = replace(prefix+n.name, child)
			}
		}
		folder.hash = folder.sum()
		return &folder
	}
	return &Snapshot{Revision: revision, root: replace("", s.root), outputs: outputs, read: func(file File) ([]byte, error) {
		if output := outputs[file.Path]; output != nil {
			return output.Read(file)
		}
		return s.Read(file)
	}}
}

// RenderingOf says how a file's content was made. It is nil for a file as it was committed.
func (s *Snapshot) RenderingOf(path string) *Rendering {
	if output := s.outputs[path]; output != nil {
		return output.Rendering
	}
	return s.Rendering
}
