package source

import (
	"cmp"
	"context"
	"crypto/sha1"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
)

// Tree is every file of a revision, whatever its name and wherever it lies in
// the source, for a renderer to read. It notes each answer that it gives, so
// that a rendering can be kept for as long as those answers hold. Paths start at
// the source's root. It is not safe for concurrent use.
type Tree struct {
	volume volume
	read   func(file entry) ([]byte, error)
	// guard runs one access to the volume.
	guard  func(access func() error) error
	inputs Inputs
	fault  error
}

// Inputs is what a Tree was asked, with a fingerprint of each answer.
type Inputs map[question]string

type question struct {
	verb verb
	path string
}

type verb uint8

const (
	stat verb = iota
	list
	read
)

// Tree returns the whole of a snapshot's commit.
func (g *Git) Tree(ctx context.Context, snapshot *Snapshot) (*Tree, error) {
	id := plumbing.NewHash(snapshot.Revision.ID)
	t := &Tree{inputs: Inputs{}, read: func(file entry) ([]byte, error) {
		return g.read(snapshot.Revision, File{Path: file.path(), Hash: file.id.String()})
	}}
	t.guard = func(access func() error) error {
		g.mu.Lock()
		defer g.mu.Unlock()
		err := access()
		if isDamage(err) {
			if err = g.repository.repair(ctx, id, err); err == nil {
				err = access()
			}
		}
		return err
	}
	return t, t.guard(func() (err error) { t.volume, err = openCommit(g.objects, id); return err })
}

// Tree returns the directory as it is now. What is asked of it is watched until the next Snapshot.
func (d *Directory) Tree(context.Context, *Snapshot) (*Tree, error) {
	actual, _, err := inspect(d.lastScan.base)
	v := &disk{dir: actual, alias: d.lastScan.base, skip: d.skipped(), watcher: d.watcher, listings: map[string]listing{}}
	return &Tree{volume: v, inputs: Inputs{}, guard: func(access func() error) error { return access() }, read: func(file entry) ([]byte, error) {
		_, _ = v.stat(v.locate(file)) // for Settled; reading reports any fault
		content, err := readRegular(filepath.Join(actual, file.path()), 0)
		if err != nil {
			return nil, unreadable(err)
		}
		return content, nil
	}}, err
}

// Stat reports whether a path exists, and whether it is a folder.
func (t *Tree) Stat(path string) (exists, folder bool) {
	e, err := t.find(question{stat, path})
	if err == nil {
		t.inputs[question{stat, path}] = fmt.Sprint(e.kind)
	}
	return err == nil, err == nil && e.kind == folderEntry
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
		if member.name != ".git" {
			names = append(names, member.name)
		}
	}
	slices.Sort(names)
	t.inputs[question{list, path}] = strings.Join(names, "/")
	return names, nil
}

// Read returns a file's content.
func (t *Tree) Read(path string) ([]byte, error) {
	e, err := t.find(question{read, path})
	if err != nil {
		return nil, err
	}
	if e.kind == folderEntry {
		t.inputs[question{read, path}] = "folder"
		return nil, fmt.Errorf("%s is a folder", path)
	}
	content, err := t.read(e)
	if err != nil {
		return nil, t.fail(path, err)
	}
	t.inputs[question{read, path}] = blobHash(content).String()
	return content, nil
}

func (t *Tree) find(q question) (e entry, err error) {
	if slices.Contains(strings.Split(q.path, "/"), ".git") { // it holds a work tree's credentials
		err = fs.ErrNotExist
	} else {
		err = t.guard(func() (err error) { e, err = resolve(t.volume, q.path); return err })
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		t.inputs[q] = "absent"
		return e, fmt.Errorf("%s: %w", q.path, fs.ErrNotExist)
	case err != nil:
		return e, t.fail(q.path, err)
	case e.kind == submoduleEntry:
		return e, t.fail(q.path, errSubmodule)
	}
	return e, nil
}

func (t *Tree) fail(path string, err error) error {
	err = at(path, err)
	t.fault = cmp.Or(t.fault, err)
	return err
}

// Fault returns the first failure other than a missing file. A renderer may
// have taken it for one, so its result must not be used.
func (t *Tree) Fault() error { return t.fault }

// Inputs returns what has been asked so far.
func (t *Tree) Inputs() Inputs { return t.inputs }

// Holds reports whether the tree gives the same answers. It leaves them out of its own Inputs.
func (t *Tree) Holds(inputs Inputs) bool {
	defer func() { t.inputs, t.fault = Inputs{}, nil }()
	for q, was := range inputs {
		switch q.verb {
		case stat:
			t.Stat(q.path)
		case list:
			_, _ = t.List(q.path) // a failure leaves no answer
		case read:
			if e, err := t.find(q); err == nil && e.id.String() == was {
				continue // git knows the hash without reading
			}
			_, _ = t.Read(q.path)
		}
		if now, ok := t.inputs[q]; !ok || now != was {
			return false
		}
	}
	return true
}

// Unsettled returns how long to wait before trusting what was read of a directory, which may be the middle of an edit.
func (t *Tree) Unsettled() time.Duration {
	if v, ok := t.volume.(*disk); ok {
		if age := time.Since(time.Unix(0, v.newest)); age >= 0 { // a file server's clock may run ahead
			return max(0, quietPeriod-age)
		}
	}
	return 0
}

// Sum names a state of the inputs, as a directory's revision.
func (in Inputs) Sum() string {
	h := sha1.New()
	for _, q := range slices.SortedFunc(maps.Keys(in), func(a, b question) int {
		return cmp.Or(strings.Compare(a.path, b.path), cmp.Compare(a.verb, b.verb))
	}) {
		fmt.Fprintf(h, "%d %q %q\n", q.verb, q.path, in[q])
	}
	return fmt.Sprintf("%x", h.Sum(nil))
}
