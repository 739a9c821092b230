package source

import (
	"context"
	"fmt"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
)

// repository is where a git source finds commits: on this machine, or on a remote.
type repository interface {
	// head returns the commit that the source's ref names now, and makes it readable.
	head(ctx context.Context) (plumbing.Hash, error)
	// repair makes a commit readable again after damage was found, or says why it can't.
	repair(ctx context.Context, id plumbing.Hash, damage error) error
	close() error
}

// Git is a source that reads the commits of a local or remote repository.
type Git struct {
	options  Options
	lifetime context.Context // ends at Close
	end      context.CancelFunc

	mu         sync.Mutex // go-git's storage is not safe even for concurrent reads
	objects    *objects
	repository repository
	last       *Snapshot
	opened     *commit
	attempt    attempt // the latest
}

// NewGit returns a git source. It reads nothing until the first Snapshot.
func NewGit(o Options) *Git {
	g := &Git{options: o, objects: &objects{}}
	g.lifetime, g.end = context.WithCancel(context.Background())
	if isRemote(o.URL) {
		g.repository = newRemote(o, g.objects)
	} else {
		g.repository = &local{location: o.URL, ref: o.Ref, objects: g.objects}
	}
	return g
}

// Snapshot returns the commit that the ref names now, as the same pointer as
// before if that has not changed. ctx also bounds any repair that reading it needs.
func (g *Git) Snapshot(ctx context.Context) (*Snapshot, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.attempt = attempt{ctx: ctx}
	if _, ok := g.repository.(*local); ok {
		if err := checkTransport(g.options.Remote, "file"); err != nil {
			return nil, err
		}
	}
	id, err := g.repository.head(ctx)
	if err != nil {
		return nil, err
	}
	var snapshot *Snapshot
	err = g.repairing(id, func() (err error) { snapshot, err = g.load(ctx, id); return err })
	if err != nil {
		return nil, err
	}
	g.last = snapshot
	return snapshot, nil
}

// Tree returns the whole of a snapshot's commit.
func (g *Git) Tree(snapshot *Snapshot) (*Tree, error) {
	id := plumbing.NewHash(snapshot.Revision.ID)
	t := &Tree{inputs: Inputs{}, read: func(file entry) ([]byte, error) {
		return g.read(snapshot.Revision, File{Path: file.path(), Hash: file.id.String()})
	}}
	t.guard = func(access func() error) error {
		g.mu.Lock()
		defer g.mu.Unlock()
		return g.repairing(id, access)
	}
	return t, t.guard(func() (err error) { t.volume, err = g.commit(id); return err })
}

// Changed returns nil: a git source must be polled.
func (g *Git) Changed() <-chan struct{} { return nil }

// Close ends any repair, and releases the repository's open files.
func (g *Git) Close() error {
	g.end()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.objects.close()
	return g.repository.close()
}

func (g *Git) load(ctx context.Context, id plumbing.Hash) (*Snapshot, error) {
	// Also for a commit that passed before: its key may have left the list since.
	if len(g.options.SignedBy) > 0 {
		if err := requireSignature(g.objects, id, g.options.SignedBy); err != nil {
			return nil, err
		}
	}
	if g.last != nil && g.last.Revision.ID == id.String() {
		return g.last, nil
	}
	c, err := g.commit(id)
	if err != nil {
		return nil, err
	}
	revision := c.revision
	root, err := buildTree(ctx, c, newSelection(g.options), g.last.tree())
	if err != nil {
		return nil, in(revision, err)
	}
	return &Snapshot{Revision: revision, root: root, selection: newSelection(g.options), read: func(file File) ([]byte, error) {
		return g.read(revision, file)
	}}, nil
}

// commit keeps the last commit open, so that the renderings of many apps share the folders that it has indexed.
func (g *Git) commit(id plumbing.Hash) (*commit, error) {
	if g.opened == nil || g.opened.revision.ID != id.String() {
		c, err := openCommit(g.objects, id)
		if err != nil {
			return nil, err
		}
		g.opened = c
	}
	return g.opened, nil
}

func (g *Git) read(revision Revision, file File) (content []byte, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	err = g.repairing(plumbing.NewHash(revision.ID), func() (err error) {
		_, content, err = g.objects.read(plumbing.NewHash(file.Hash))
		return err
	})
	if err != nil {
		return nil, in(revision, at(file.Path, fmt.Errorf("%s: %w", file.Path, err)))
	}
	return content, nil
}
