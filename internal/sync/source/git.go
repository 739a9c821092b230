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
	options Options

	mu         sync.Mutex // go-git's storage is not safe even for concurrent reads
	objects    *objects
	repository repository
	last       *Snapshot
	repaired   bool // a Read has tried a repair since the last look
}

// NewGit returns a git source. It reads nothing until the first Snapshot.
func NewGit(o Options) *Git {
	g := &Git{options: o, objects: &objects{}}
	if isRemote(o.URL) {
		g.repository = newRemote(o, g.objects)
	} else {
		g.repository = &local{location: o.URL, ref: o.Ref, objects: g.objects}
	}
	return g
}

// Snapshot returns the commit that the ref names now, as the same pointer as
// before if that has not changed.
func (g *Git) Snapshot(ctx context.Context) (*Snapshot, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.repaired = false
	if _, ok := g.repository.(*local); ok {
		if err := checkTransport(g.options.Remote, "file"); err != nil {
			return nil, err
		}
	}
	id, err := g.repository.head(ctx)
	if err != nil {
		return nil, err
	}
	snapshot, err := g.load(ctx, id)
	if isDamage(err) {
		if err = g.repository.repair(ctx, id, err); err == nil {
			snapshot, err = g.load(ctx, id)
		}
	}
	if err != nil {
		return nil, err
	}
	g.last = snapshot
	return snapshot, nil
}

// Changed returns nil: a git source must be polled.
func (g *Git) Changed() <-chan struct{} { return nil }

// Close releases the repository's open files.
func (g *Git) Close() error {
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
	c, err := openCommit(g.objects, id)
	if err != nil {
		return nil, err
	}
	revision := c.revision
	root, err := buildTree(ctx, c, newSelection(g.options), g.last.tree())
	if err != nil {
		return nil, in(revision, err)
	}
	return &Snapshot{Revision: revision, root: root, read: func(file File) ([]byte, error) {
		return g.read(revision, file)
	}}, nil
}

func (g *Git) read(revision Revision, file File) ([]byte, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	id := plumbing.NewHash(file.Hash)
	_, content, err := g.objects.read(id)
	// One repair for each look, or a remote that is down would be tried for every file.
	if isDamage(err) && !g.repaired {
		g.repaired = true
		if err = g.repository.repair(context.Background(), plumbing.NewHash(revision.ID), err); err == nil {
			_, content, err = g.objects.read(id)
		}
	}
	if err != nil {
		return nil, in(revision, at(file.Path, fmt.Errorf("%s: %w", file.Path, err)))
	}
	return content, nil
}
