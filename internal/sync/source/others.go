package source

import (
	"errors"
	"io"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"syncd/internal/sync/sops"
)

// This file is about the files that are not named as manifests are. A snapshot lists one that SOPS
// encrypted, since it may hold manifests, and one in a language that makes manifests, to be reported.

// languages are those in which people write manifests, by extension.
var languages = map[string]string{
	".cue": "CUE", ".dhall": "Dhall", ".pkl": "Pkl", ".k": "KCL", ".ncl": "Nickel", ".star": "Starlark",
}

var (
	templateName  = regexp.MustCompile(`(?i)\.(ya?ml|json)\.(j2|jinja2?|erb|tpl|tmpl|gotmpl|template|envsubst)$`)
	encryptedName = regexp.MustCompile(`(?i)\.(enc|encrypted|sops)(\.|$)`)
)

// languageOf returns nothing for a file in none of them, and for the libraries that their tools download.
func languageOf(file string) string {
	switch {
	case strings.Contains("/"+file, "/cue.mod/"), strings.Contains("/"+file, "/vendor/"):
		return ""
	case templateName.MatchString(file):
		return "templates of this sort"
	}
	return languages[strings.ToLower(path.Ext(file))]
}

// Language names what a listed file is written in, if syncd can't read that. A file that is the whole source is always read.
func (s *Snapshot) Language(file File) string {
	if s.RenderingOf(file.Path) != nil || s.root.name == file.Path {
		return ""
	}
	if isJsonnet(file.Path) {
		return "Jsonnet in a library folder"
	}
	return languageOf(file.Path)
}

// Unlisted returns the paths of the files that the snapshot leaves out although they are neither hidden nor excluded.
func (s *Snapshot) Unlisted() []string {
	var paths []string
	var visit func(prefix string, n *node)
	visit = func(prefix string, n *node) {
		for _, other := range n.others {
			paths = append(paths, prefix+n.name+other.name)
		}
		for _, child := range n.children {
			visit(prefix+n.name, child)
		}
	}
	visit("", s.root)
	slices.Sort(paths)
	return paths
}

// other looks into a file, unless it is as it was, and reports whether the snapshot lists it.
// The node of one that it doesn't list only tells the next walk whether the file has changed.
func (w *walk) other(e entry, name string, previousFolder *node) (n *node, listed bool, err error) {
	previous := previousFolder.child(name)
	wasListed := previous != nil
	if !wasListed {
		previous = previousFolder.other(name)
	}
	n, content, err := w.volume.sniff(e, name, previous)
	switch {
	case err != nil:
		return nil, false, err
	case n == previous:
		listed = wasListed
	case wasListed || encryptedName.MatchString(name):
		// To pass over a damaged or half-written one would prune its objects.
		listed = content != nil && (len(content) == 0 || sops.Encrypted(content) || IsLFSPointer(content))
	default:
		listed = sops.Written(content)
	}
	if listed {
		n, err = w.volume.file(e, name, previousFolder.child(name))
		w.volume.heed(e)
	}
	return n, listed, err
}

func (c *commit) sniff(file entry, name string, previous *node) (*node, []byte, error) {
	if previous != nil && previous.hash == file.id {
		return previous, nil, nil
	}
	content, err := c.blob(file)
	if errors.Is(err, errTooLarge) {
		err = nil
	}
	return &node{name: name, hash: file.id}, content, err
}

func (c *commit) heed(entry) {}

// tailSize is how much of a file's end is sure to hold some of what SOPS appends.
const tailSize = 256 << 10

// sniff doesn't count as reading, so a log that grows doesn't keep the directory from being still.
func (d *disk) sniff(file entry, name string, previous *node) (*node, []byte, error) {
	path, n := d.locate(file), &node{name: name}
	now, err := stampOf(path)
	if err == nil && previous != nil && previous.stamp != nil && *previous.stamp == now {
		return previous, nil, nil
	}
	if err == nil && now.vouchesAt(d.started) {
		n.stamp = &now
	}
	if now.size > tailSize && !sops.Encrypted(tailOf(path, now.size)) {
		return n, nil, nil
	}
	content, err := readRegular(path, unix.O_NOFOLLOW)
	if _, isFault := errors.AsType[fault](err); isFault || errors.Is(err, os.ErrNotExist) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return n, nil, nil // it is too large, or has just changed
	}
	// A private key may lie beside manifests, unreadable. One that may hold objects must not be passed over.
	if errors.Is(err, os.ErrPermission) && !encryptedName.MatchString(name) && (previous == nil || previous.hash.IsZero()) {
		return n, nil, nil
	}
	if err != nil {
		return nil, nil, unreadable(err)
	}
	return n, content, nil
}

func (d *disk) heed(file entry) { d.watcher.heed(d.locate(file)) }

// tailOf returns what it can read of a file's end.
func tailOf(path string, size int64) []byte {
	f, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil
	}
	defer f.Close()
	tail := make([]byte, tailSize)
	n, _ := f.ReadAt(tail, size-tailSize)
	return tail[:n]
}
