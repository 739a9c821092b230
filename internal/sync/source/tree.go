package source

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"
)

// Tree is every file of a revision, whatever its name and wherever it lies in
// the source, for a renderer to read. It notes each answer that it gives, so
// that a rendering can be kept for as long as those answers hold. Paths start at
// the source's root. It is not safe for concurrent use.
type Tree struct {
	volume volume
	read   func(file entry) ([]byte, error)
	// guard runs one access to the volume.
	guard func(access func() error) error
	// readLFS is nil unless the source is git.
	readLFS func(file entry, pointer []byte) ([]byte, error)
	// diffFrom is nil unless the source is git.
	diffFrom func(earlier *Snapshot) *Diff

	added  map[string][]byte
	inputs Inputs
	fault  error
}

// Stat reports whether a path exists, and whether it is a folder.
func (t *Tree) Stat(path string) (exists, folder bool) {
	e, err := t.stat(path)
	return err == nil, err == nil && e.kind == folderEntry
}

// Resolve returns a path without its links, or as it is if it leads nowhere.
func (t *Tree) Resolve(path string) string {
	if e, err := t.stat(path); err == nil {
		return e.path()
	}
	return path
}

func (t *Tree) stat(path string) (entry, error) {
	e, err := t.find(question{stat, path})
	if err == nil {
		t.inputs[question{stat, path}] = answer{exists: true, kind: e.kind, target: e.path()}
	}
	return e, err
}

// List returns the sorted names in a folder.
func (t *Tree) List(path string) (names []string, err error) {
	e, err := t.find(question{list, path})
	if err != nil {
		return nil, err
	}
	var entries []entry
	if err = t.guard(func() (err error) { entries, err = t.volume.list(e); return err }); err != nil {
		return nil, t.fail(path, err)
	}
	for _, member := range entries {
		if !isGitFolder(member.name) {
			names = append(names, member.name)
		}
	}
	slices.Sort(names)
	t.inputs[question{list, path}] = answer{exists: true, kind: e.kind, names: strings.Join(names, "/")}
	return names, nil
}

// Read returns a file's content as it was committed, which may be a Git LFS pointer.
func (t *Tree) Read(path string) ([]byte, error) {
	e, err := t.find(question{read, path})
	if err != nil {
		return nil, err
	}
	if e.kind == folderEntry {
		t.inputs[question{read, path}] = answer{exists: true, kind: e.kind}
		return nil, fmt.Errorf("%s is a folder", path)
	}
	content, isAdded := t.added[path]
	if !isAdded {
		content, err = t.read(e)
	}
	if err != nil {
		return nil, t.fail(path, err)
	}
	t.inputs[question{read, path}] = answer{exists: true, kind: e.kind, content: blobHash(content)}
	return content, nil
}

// ReadLFS returns the content that the Git LFS pointer at a path stands for. The error is a *ContentError if it can't be had.
func (t *Tree) ReadLFS(path string) ([]byte, error) {
	var file entry
	err := t.guard(func() (err error) { file, err = resolve(t.volume, path); return err })
	if err != nil || t.readLFS == nil || file.kind != fileEntry { // it may be in a packaged chart
		return nil, &ContentError{Path: path, Reason: LFSPointer}
	}
	pointer, err := t.read(file)
	if err != nil {
		return nil, err
	}
	return t.readLFS(file, pointer)
}

// Add gives the tree a file that is not the source's. It can be read, and is in no listing.
func (t *Tree) Add(path string, content []byte) {
	if t.added == nil {
		t.added = map[string][]byte{}
	}
	t.added[path] = content
}

func (t *Tree) find(q question) (e entry, err error) {
	if _, isAdded := t.added[q.path]; isAdded {
		return entry{name: q.path}, nil
	}
	links := &linkCounter{volume: t.volume}
	err = t.guard(func() (err error) { e, err = resolve(links, q.path); return err })
	if links.followed > 0 || q.path != "" && (q.path == "." || !fs.ValidPath(q.path)) {
		t.inputs[indirectPaths] = answer{}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		t.inputs[q] = answer{}
		return e, fmt.Errorf("%s: %w", q.path, fs.ErrNotExist)
	case err != nil:
		return e, t.fail(q.path, err)
	}
	return e, nil
}

// linkCounter counts the links and submodules that are followed in a volume.
type linkCounter struct {
	volume
	followed int
}

func (c *linkCounter) target(link entry) (string, error) {
	c.followed++
	return c.volume.target(link)
}

func (c *linkCounter) enter(submodule entry) (entry, error) {
	c.followed++
	return c.volume.enter(submodule)
}

func (t *Tree) fail(path string, err error) error {
	err = at(path, err)
	t.fault = cmp.Or(t.fault, err)
	return err
}

// Fault returns the first failure other than a missing file. A renderer may
// have taken it for one, so its result must not be used.
func (t *Tree) Fault() error { return t.fault }

// Unsettled returns how long to wait before trusting what was read of a directory, which may be the middle of an edit.
func (t *Tree) Unsettled() time.Duration {
	if v, ok := t.volume.(*disk); ok {
		if age := time.Since(time.Unix(0, v.newest)); age >= 0 { // a file server's clock may run ahead
			return max(0, quietPeriod-age)
		}
	}
	return 0
}
